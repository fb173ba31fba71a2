/* Tells when the whole process was stopped, as by Ctrl-Z, a debugger or a frozen container.
 *
 * One thread, which never blocks, beats at least ten times a second. A longer silence can only be
 * a stop. Any thread may ask about it. Zeroed memory has beaten at time zero. */
#pragma once

#include "engine/base/common.h"

#include <stdatomic.h>

#define HEARTBEAT_SILENCE_NS (400 * NS_PER_MS)

struct heartbeat {
    _Atomic int64_t beat_ns;
    _Atomic int64_t stopped_ns, resumed_ns; /* of the latest stop */
};

/* True if this beat ends a stop. */
bool heartbeat_beat(struct heartbeat *heartbeat, int64_t now_ns);
/* Whether the process was stopped at some time between two that have passed. */
bool heartbeat_stopped_during(const struct heartbeat *heartbeat, int64_t from_ns, int64_t to_ns);
