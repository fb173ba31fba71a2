/* Threads that leave signals to the main one. */
#pragma once

#include "engine/base/common.h"

#include <pthread.h>

/* The new thread, and any that it starts, takes no signal but those of its own crash. False if no
 * thread could be had. */
bool thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);
int64_t thread_cpu_ns(pthread_t thread);
