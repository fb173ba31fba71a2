/* A source of events, the model that they make, and the recording of them. The explorer and the
 * headless commands each own one. */
#pragma once

#include "engine/engine.h"
#include "engine/formats/recorder.h"
#include "engine/formats/replay.h"

struct feed {
    struct engine *engine; /* NULL for a replay */
    struct replay replay;
    struct model model;
    struct recorder *recorder; /* may be NULL; the feed's to destroy */
};

/* Both are for zeroed or finished memory, and leave `recorder` as it is. */
void feed_init(struct feed *feed, struct machine *machine, const struct engine_config *config,
               bool keeps_history);
void feed_init_replay(struct feed *feed, struct recording_reader *reader);
/* As engine_destroy. It leaves the recorder alone. */
bool feed_finish(struct feed *feed);

/* Folds the next event that is waiting. False if there is none. */
bool feed_next(struct feed *feed, struct event *event);
