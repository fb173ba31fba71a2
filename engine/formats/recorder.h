/* Writes a recording on a thread of its own, so that a slow disk or pipe does not block the caller.
 *
 * If the ring of queued events fills, events are dropped. Once it has drained, a snapshot of the
 * model is written to make up for them. Call all of these functions from one thread. */
#pragma once

#include "engine/model/model.h"

struct recorder;

struct recorder_config {
    const char *path; /* "-" is standard output */
    bool overwrite;   /* without it, a file that exists is refused */
    bool patient;     /* when the ring is full, wait for the writer and drop nothing */
    /* Returns true once the process should end, which cuts short any wait for a pipe. Any thread
     * may call it. If it is NULL, the recorder hurries as soon as recorder_destroy is called. */
    bool (*must_hurry)(void);
};

/* NULL on failure. It waits for a named pipe to get a reader. A file is neither replaced nor left
 * behind unless something is measured or a GPU breaks. */
struct recorder *recorder_create(struct recorder_config config, struct fault *fault);
/* Writes what is left, giving up on an output that has stopped taking data. False on an error,
 * and if no file was written. */
bool recorder_destroy(struct recorder *recorder, struct fault *fault);

/* Call it with each event, after the model has folded that event. */
void recorder_take(struct recorder *recorder, const struct model *model, const struct event *event);
/* True, with the cause, once a write has failed. Nothing more is written then. */
bool recorder_failed(const struct recorder *recorder, struct fault *fault);
/* Whether that failure was only the reader of a pipe going away. */
bool recorder_lost_reader(const struct recorder *recorder);
uint64_t recorder_dropped(const struct recorder *recorder);
