/* Wakes a sleeping thread, such as one that waits for items in a ring. Any thread may signal; only
 * one thread waits. */
#pragma once

#include "engine/base/common.h"

struct wakeup {
    int fd;
};

void wakeup_init(struct wakeup *wakeup);
void wakeup_finish(const struct wakeup *wakeup);
void wakeup_signal(const struct wakeup *wakeup);
/* Returns at once if the wakeup has been signalled since the last wait. */
void wakeup_wait(const struct wakeup *wakeup, int64_t timeout_ns);
