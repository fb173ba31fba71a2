#include "engine/feed.h"

void feed_init(struct feed *feed, struct source *source, bool keeps_history)
{
    model_init(&feed->model, keeps_history);
    feed->source = source;
}

bool feed_finish(struct feed *feed)
{
    const bool whole = !feed->source || feed->source->ops->destroy(feed->source);
    feed->source = NULL;
    model_finish(&feed->model);
    return whole;
}

bool feed_next(struct feed *feed, struct event *event)
{
    if (!feed->source->ops->poll(feed->source, event))
        return false;
    model_fold(&feed->model, event);
    if (feed->recorder)
        recorder_take(feed->recorder, &feed->model, event);
    return true;
}

void feed_advance(const struct feed *feed, int64_t elapsed_ns)
{
    feed->source->ops->advance(feed->source, elapsed_ns);
}

void feed_wait(const struct feed *feed, int64_t timeout_ns)
{
    feed->source->ops->wait(feed->source, timeout_ns);
}

bool feed_takes_requests(const struct feed *feed)
{
    return feed->source->ops->request != NULL;
}

bool feed_request(const struct feed *feed, const struct request *request)
{
    return feed->source->ops->request(feed->source, request);
}

bool feed_can_seek(const struct feed *feed)
{
    return feed->source->ops->seek != NULL;
}

bool feed_seek(struct feed *feed, int64_t by_ns)
{
    const enum seek_outcome outcome =
        feed->source->ops->seek(feed->source, feed->model.now_ns, by_ns);
    if (outcome == SEEK_RESTARTS)
        model_finish(&feed->model);
    return outcome != SEEK_REFUSED;
}
