/* Wakes a thread that sleeps on a ring. Any thread may ring; one thread waits. */
#pragma once

#include "engine/base/common.h"

struct bell {
    int fd;
};

void bell_init(struct bell *bell);
void bell_finish(const struct bell *bell);
void bell_ring(const struct bell *bell);
/* Returns at once if the bell has rung since the last wait. */
void bell_wait(const struct bell *bell, int64_t timeout_ns);
