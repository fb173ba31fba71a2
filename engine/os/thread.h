/* Threads that leave signals to the main one, and the wakeups between them. */
#pragma once

#include "engine/base/common.h"

struct thread;

/* NULL if it could not be started. A thread that is never joined must last until the process ends.
 */
struct thread *thread_start(void (*run)(void *argument), void *argument);
/* Frees the thread once it has ended. False if it still runs after `timeout_ns`, which may be
 * NEVER. It is then left to itself, and must not be used again. */
bool thread_join(struct thread *thread, int64_t timeout_ns);
/* NULL stands for the calling thread. */
int64_t thread_cpu_ns(const struct thread *thread);

/* Wakes a sleeping thread, such as one that waits for items in a ring. Any thread may signal; only
 * one thread waits. */
struct wakeup *wakeup_create(void);
void wakeup_destroy(struct wakeup *wakeup);
void wakeup_signal(struct wakeup *wakeup);
/* Returns at once if the wakeup has been signalled since the last wait. */
void wakeup_wait(struct wakeup *wakeup, int64_t timeout_ns);
