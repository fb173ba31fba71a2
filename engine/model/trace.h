/* A traced program: its sites' sums for the whole run, and its phases with their typical steps. */
#pragma once

#include "engine/model/rivals.h"
#include "engine/types/event.h"

struct site {
    char name[64];
    int32_t gpu; /* -1 if unknown */
    struct site_key key;
    uint64_t smallest_bytes, largest_bytes;
    struct call_sums sums;
};

struct step {
    int64_t began_ns, elapsed_ns;
    int counts[TRACK_COUNT];
    struct step_piece pieces[TRACK_COUNT][TRACK_PIECES_MAX];
};

struct traced_phase {
    struct phase phase;
    int32_t gpu;
    struct share *shares;
    size_t share_count;
    struct step *step; /* a typical one, or NULL */
};

#define TRACE_BUCKET_NS (100 * NS_PER_MS)
enum { SITE_MAX = 1024, TRACE_BUCKETS = 36000 };

/* The last hour of one GPU's bytes in one direction. */
struct trace_history {
    int64_t newest;
    float bytes[TRACE_BUCKETS];
};

struct trace {
    struct program program;
    struct place *places[PLACE_MAX]; /* NULL until it has been told of */
    /* When it is full, further sites are added to a few that are called "other sites". */
    struct site sites[SITE_MAX];
    size_t site_count;
    struct traced_phase *phases[PHASE_MAX];                   /* likewise */
    struct trace_history *histories[GPU_MAX][DIRECTION_BOTH]; /* NULL until there is a copy */
    /* All traffic on each GPU's link since the program began, whoever made it. */
    double link_bytes[GPU_MAX];
    int64_t link_read_ns[GPU_MAX];
    struct rivals rivals[GPU_MAX];
};

struct model;

void trace_fold(struct model *model, const struct event *event);
void trace_destroy(struct trace *trace);

/* Never NULL: an unknown place has only a name. */
const struct place *trace_place(const struct trace *trace, int32_t number);
/* With its folder, if another file of the same name has a place too. */
struct label place_name(const struct trace *trace, int32_t number);
struct label site_name(const struct trace *trace, const struct site *site);
/* "the copy at train.py:28", for a piece of the GPU's idle time */
struct label idle_name(const struct trace *trace, const struct traced_phase *phase,
                       const struct step_piece *piece);
/* "4 KiB", or "4 KiB to 1.50 MiB" */
struct label site_sizes(const struct site *site);
/* The mean rate between two times, or NAN outside of what has been reported. */
double trace_gb_per_s(const struct trace *trace, int gpu, enum direction direction, int64_t from_ns,
                      int64_t to_ns);
/* What pinned copies reached before the program began, or NAN. */
double trace_own_gb_per_s(const struct model *model, int gpu, enum direction direction);
/* Such a trace has sums of calls, and no stacks or phases. */
bool trace_is_of_release_1_1(const struct trace *trace);
