/* Tells when the whole process was stopped, as by Ctrl-Z, a debugger or a frozen container.
 *
 * One thread, which never blocks, beats at least ten times a second, so a silence of over 400 ms is
 * taken for a stop. Any thread may ask about stops. A zeroed heartbeat last beat at time zero. */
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
/* Whether the process was stopped between `from_ns` and `to_ns`. Neither may be in the future. */
bool heartbeat_stopped_during(const struct heartbeat *heartbeat, int64_t from_ns, int64_t to_ns);
