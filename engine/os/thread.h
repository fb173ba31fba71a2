/* Threads that leave signals to the main one. */
#pragma once

#include "engine/base/common.h"

#include <pthread.h>

/* The new thread, and any that it starts, blocks all signals except those that its own crash would
 * raise. False if the thread could not be started. */
bool thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);
int64_t thread_cpu_ns(pthread_t thread);
