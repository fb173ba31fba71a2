#include "engine/base/heartbeat.h"

bool heartbeat_beat(struct heartbeat *heartbeat, int64_t now_ns)
{
    const int64_t before_ns = heartbeat->beat_ns;
    const bool resumed = now_ns - before_ns > HEARTBEAT_SILENCE_NS;
    if (resumed) {
        heartbeat->stopped_ns = before_ns;
        heartbeat->resumed_ns = now_ns;
    }
    heartbeat->beat_ns = now_ns;
    return resumed;
}

bool heartbeat_stopped_during(const struct heartbeat *heartbeat, int64_t from_ns, int64_t to_ns)
{
    /* After a stop, the asking thread may wake before the beating one. The beat is read first and
     * written last, so one of the two tests sees the stop. */
    return to_ns - heartbeat->beat_ns > HEARTBEAT_SILENCE_NS ||
           (from_ns < heartbeat->resumed_ns && to_ns > heartbeat->stopped_ns);
}
