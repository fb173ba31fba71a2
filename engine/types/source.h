/* Where a feed's events come from: the engine, or a recording. One thread uses a source. */
#pragma once

#include "engine/types/config.h"
#include "engine/types/event.h"

enum seek_outcome {
    SEEK_REFUSED,
    SEEK_CONTINUES, /* the events on the way follow */
    SEEK_RESTARTS,  /* a snapshot follows, and the model must start afresh */
};

/* Each kind of source has this struct as its first member. */
struct source {
    const struct source_ops *ops;
    const char *badge; /* what the screen calls it, such as "REPLAY"; NULL for the engine */
    /* The caller sets these two. Only a source that can seek uses them. */
    double speed;
    bool paused;
    /* The source sets the rest. */
    int64_t first_ns,
        last_ns; /* a recording's span; `last_ns` is 0 if it is unknown, as on a pipe */
    bool ended;
    struct fault fault;  /* why it ended early */
    const char *warning; /* to be told at the end, or NULL */
};

struct source_ops {
    /* False if a thread is stuck in the driver. That thread and all that it uses are then leaked,
     * and the process should end with process_end. */
    bool (*destroy)(struct source *source);
    /* Tells it how much real time has passed. It does not wait. */
    void (*advance)(struct source *source, int64_t elapsed_ns);
    /* Moves on by up to `timeout_ns` as fast as it can, for a caller that does not need real
     * time. */
    void (*wait)(struct source *source, int64_t timeout_ns);
    /* Gives the next event that is due. */
    bool (*poll)(struct source *source, struct event *event);
    /* NULL if what it measures cannot be changed. False means to ask again later. */
    bool (*request)(struct source *source, const struct request *request);
    /* NULL if it cannot seek. Moves `by_ns` on, or back; `now_ns` is the last event's time. */
    enum seek_outcome (*seek)(struct source *source, int64_t now_ns, int64_t by_ns);
};
