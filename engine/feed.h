/* A feed joins a source of events, the model built from those events, and an optional recorder. The
 * explorer and the headless commands each own one, and need not know what kind of source it has. */
#pragma once

#include "engine/formats/recorder.h"
#include "engine/types/source.h"

struct feed {
    struct source *source;
    struct model model;
    struct recorder *recorder; /* may be NULL; whoever owns the feed destroys it */
};

/* `feed` must be zeroed or finished. It takes over the source, and leaves `recorder` as it is. */
void feed_init(struct feed *feed, struct source *source, bool keeps_history);
/* False if a thread is stuck in the driver; see source_ops. Safe on zeroed memory. */
bool feed_finish(struct feed *feed);

/* Takes the next event that is due, applies it to the model and records it. False if there is
 * none. */
bool feed_next(struct feed *feed, struct event *event);

/* The rest are the operations of struct source_ops. */
void feed_advance(const struct feed *feed, int64_t elapsed_ns);
void feed_wait(const struct feed *feed, int64_t timeout_ns);
bool feed_takes_requests(const struct feed *feed);
bool feed_request(const struct feed *feed, const struct request *request);
bool feed_can_seek(const struct feed *feed);
/* False if the source cannot go there. */
bool feed_seek(struct feed *feed, int64_t by_ns);
