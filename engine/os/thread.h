/* Threads that leave signals to the main one. */
#pragma once

#include "engine/base/common.h"

struct thread;

/* NULL if it could not be started. A thread that is never joined must last until the process ends.
 */
struct thread *thread_start(void (*run)(void *argument), void *argument);
/* Frees the thread once it has ended. False if it still runs after `timeout_ns`, which may be
 * NEVER. */
bool thread_join(struct thread *thread, int64_t timeout_ns);
/* NULL stands for the calling thread. */
int64_t thread_cpu_ns(const struct thread *thread);
