#include "engine/feed.h"

void feed_init(struct feed *feed, struct machine *machine, const struct engine_config *config,
               bool keeps_history)
{
    model_init(&feed->model, keeps_history);
    feed->engine = engine_create(machine, config);
}

void feed_init_replay(struct feed *feed, struct recording_reader *reader)
{
    model_init(&feed->model, true);
    replay_init(&feed->replay, reader);
}

bool feed_finish(struct feed *feed)
{
    const bool whole = engine_destroy(feed->engine);
    feed->engine = NULL;
    replay_finish(&feed->replay);
    model_finish(&feed->model);
    return whole;
}

bool feed_next(struct feed *feed, struct event *event)
{
    if (!(feed->engine ? engine_poll(feed->engine, event) : replay_poll(&feed->replay, event)))
        return false;
    model_fold(&feed->model, event);
    if (feed->recorder)
        recorder_take(feed->recorder, &feed->model, event);
    return true;
}
