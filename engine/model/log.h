/* Markers and shifts as one list in the order of their times. */
#pragma once

#include "engine/model/model.h"

struct log_entry {
    int64_t time_ns;
    int32_t gpu; /* -1 for all */
    bool is_shift;
    struct shift shift;
    char text[256];
    uint64_t alike_gpus; /* others that changed in much the same way, at much the same time */
};

/* Fills in the latest entries, the newest first, and returns how many. For brevity, shifts that
 * came together make one entry, on however many GPUs, and a marker that one of them cites is left
 * out. */
size_t log_latest(const struct model *model, int64_t until_ns, struct log_entry *entries,
                  size_t capacity);

/* Gives every entry of a model once, while the model is being folded, in fixed memory. A shift is
 * found some time after it happened, so entries are held back for a while. Zeroed memory is a
 * reader at the start. */
enum { LOG_HELD_MAX = 2048 };
struct log_reader {
    uint64_t markers_taken, shifts_taken;
    struct log_entry held[LOG_HELD_MAX]; /* the newest first */
    size_t count;
};

/* Call it after each event until it returns false, and the same with `ended` after the last. */
bool log_next(struct log_reader *reader, const struct model *model, bool ended,
              struct log_entry *entry);
