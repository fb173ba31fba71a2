/* Writes a recording on a thread of its own, so that a slow disk or pipe holds nobody up.
 *
 * If its ring fills, events are dropped, and a snapshot makes up for them once there is room. One
 * thread calls all of these. */
#pragma once

#include "engine/analysis/model.h"

struct recorder;

/* "-" is standard output. A file that exists is refused unless `overwrite`. NULL on failure. With
 * `patient`, the caller waits for room and nothing is dropped. A file is neither replaced nor left
 * behind unless something is measured or a GPU breaks. */
struct recorder *recorder_create(const char *path, bool overwrite, bool patient,
                                 struct fault *fault);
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
