/* Wakes a sleeping thread, such as one that waits for items in a ring. Any thread may signal; only
 * one thread waits. */
#pragma once

#include "engine/base/common.h"

struct wakeup *wakeup_create(void);
void wakeup_destroy(struct wakeup *wakeup);
void wakeup_signal(struct wakeup *wakeup);
/* Returns at once if the wakeup has been signalled since the last wait. */
void wakeup_wait(struct wakeup *wakeup, int64_t timeout_ns);
