#include "engine/formats/replay.h"

/* What is read before the time sought, to fill the graphs. */
#define LEAD_NS (70 * NS_PER_S)

void replay_init(struct replay *replay, struct recording_reader *reader)
{
    *replay = (struct replay){.reader = reader, .position_ns = -1, .speed = 1};
}

void replay_finish(struct replay *replay)
{
    recording_reader_destroy(replay->reader);
    replay->reader = NULL;
}

void replay_advance(struct replay *replay, int64_t elapsed_ns)
{
    if (replay->position_ns >= 0 && !replay->paused && !replay->ended)
        replay->position_ns += (int64_t)((double)elapsed_ns * replay->speed);
}

bool replay_poll(struct replay *replay, struct event *event)
{
    if (!replay->has_next && !replay->ended) {
        const enum reading outcome = recording_read(replay->reader, &replay->next, &replay->fault);
        replay->has_next = outcome == READ_EVENT;
        replay->ended = outcome == READ_END || outcome == READ_FAILED;
    }
    if (!replay->has_next)
        return false;
    /* The header has no time, and a recording may begin long after its engine did. */
    if (replay->position_ns < 0 && replay->next.time_ns > 0)
        replay->position_ns = replay->first_ns = replay->next.time_ns;
    if (replay->next.time_ns > MAX(replay->position_ns, 0))
        return false;
    *event = replay->next;
    replay->has_next = false;
    return true;
}

bool replay_seek(struct replay *replay, struct model *model, int64_t time_ns)
{
    if (replay->position_ns < 0)
        return false;
    time_ns = MAX(time_ns, replay->first_ns);
    const bool backwards = time_ns < model->now_ns;
    if ((backwards || time_ns - model->now_ns > LEAD_NS) &&
        recording_seek(replay->reader, time_ns - LEAD_NS)) {
        model_finish(model);
        replay->has_next = replay->ended = false;
        replay->fault.kind = FAULT_NONE;
    } else if (backwards) {
        return false;
    }
    replay->position_ns = time_ns;
    return true;
}
