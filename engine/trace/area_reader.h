/* Reads one process's shared memory. The process may write anything there at any time, so each span
 * is copied and checked before it is used. */
#pragma once

#include "engine/trace/places.h"

/* What the readers of all processes share. */
struct trace_context {
    char uuids[GPU_MAX][48];
    struct place_list places; /* its sink gets all events */
    int32_t phases_used;
    struct program program; /* readers add to its troubles and its dropped records */
};

struct area_reader;

/* `engine_ahead_ns` is how far the engine's clock is ahead of the monotonic one. */
struct area_reader *area_reader_create(struct trace_context *context, struct wire_area *area,
                                       int32_t process, int32_t pid, int64_t engine_ahead_ns);
/* Reads what has come. With `has_ended` it takes the process to have gone. Returns false once it
 * has sent the last events. */
bool area_reader_read(struct area_reader *reader, bool has_ended);
void area_reader_destroy(struct area_reader *reader);
