#include "engine/formats/replay.h"

#include "engine/formats/event_json.h"
#include "engine/os/clock.h"

#include <stdlib.h>

/* A seek starts reading this long before its target, so that the graphs have history to show. */
#define LEAD_NS (70 * NS_PER_S)

struct replay {
    struct source source;
    struct recording_reader *reader;
    int64_t position_ns; /* -1 before the first event */
    bool has_next;
    bool has_program; /* a trace's sums are in no snapshot, so it is always read from its start */
    struct event next;
    struct sentence warning;
};

static bool destroy(struct source *source)
{
    recording_reader_destroy(((struct replay *)source)->reader);
    free(source);
    return true;
}

static void advance(struct source *source, int64_t elapsed_ns)
{
    struct replay *replay = (struct replay *)source;
    if (replay->position_ns >= 0 && !source->paused && !source->ended)
        replay->position_ns += (int64_t)((double)elapsed_ns * source->speed);
}

/* Makes all remaining events due at once. If no event is ready, as on an empty pipe, it sleeps for
 * 1 ms so that the caller does not spin. */
static void make_all_due(struct source *source, int64_t timeout_ns)
{
    struct replay *replay = (struct replay *)source;
    if (!replay->has_next && timeout_ns >= NS_PER_MS)
        sleep_ns(NS_PER_MS);
    if (replay->position_ns >= 0)
        replay->position_ns = NEVER;
}

static bool next_event(struct source *source, struct event *event)
{
    struct replay *replay = (struct replay *)source;
    if (!replay->has_next && !source->ended) {
        const enum reading outcome = recording_read(replay->reader, &replay->next, &source->fault);
        replay->has_next = outcome == READ_EVENT;
        source->ended = outcome == READ_END || outcome == READ_FAILED;
        if (!source->warning && recording_passed_over(replay->reader)[0]) {
            replay->warning =
                sentence("the recording: " PASSED_OVER, recording_passed_over(replay->reader));
            source->warning = replay->warning.text;
        }
        if (recording_was_cut(replay->reader))
            source->warning = "the recording's last line was cut short, and is left out";
    }
    if (!replay->has_next)
        return false;
    /* The clock starts at the first event that has a time. The header's events have none, and a
     * recording may begin long after its engine started. */
    if (replay->position_ns < 0 && replay->next.time_ns > 0)
        replay->position_ns = source->first_ns = replay->next.time_ns;
    if (replay->next.time_ns > MAX(replay->position_ns, 0))
        return false;
    *event = replay->next;
    replay->has_program |= event->type == EVENT_PROGRAM;
    replay->has_next = false;
    return true;
}

static enum seek_outcome seek(struct source *source, int64_t now_ns, int64_t by_ns)
{
    struct replay *replay = (struct replay *)source;
    if (replay->position_ns < 0)
        return SEEK_REFUSED;
    const int64_t time_ns =
        MAX((source->ended ? now_ns : replay->position_ns) + by_ns, source->first_ns);
    const bool backwards = time_ns < now_ns;
    const bool restarts =
        (backwards || time_ns - now_ns > LEAD_NS) &&
        recording_seek(replay->reader, replay->has_program ? -1 : time_ns - LEAD_NS);
    if (backwards && !restarts)
        return SEEK_REFUSED;
    if (restarts) {
        replay->has_next = source->ended = false;
        source->fault.kind = FAULT_NONE;
    }
    replay->position_ns = time_ns;
    return restarts ? SEEK_RESTARTS : SEEK_CONTINUES;
}

struct source *replay_create(struct recording_reader *reader)
{
    static const struct source_ops ops = {destroy, advance, make_all_due, next_event, .seek = seek};
    struct replay *replay = allocate(1, sizeof *replay);
    replay->source =
        (struct source){&ops, "REPLAY", .speed = 1, .last_ns = recording_last_ns(reader)};
    replay->reader = reader;
    replay->position_ns = -1;
    return &replay->source;
}
