/* A traced program's calls, summed by site, with its start-up kept apart from its steady loop.
 *
 * A loop copies to and from the same GPU memory again and again, while loading a model keeps
 * filling new memory. So a site is steady from the moment that it first comes back to an address.
 */
#pragma once

#include "engine/types/event.h"

/* Running totals at one moment, so that any stretch of time can be judged by two of them. */
struct trace_mark {
    int64_t time_ns;
    double blocked_ns, waited_ns, pinning_ns;
    double utilisation_sum, readings; /* of the site's GPU */
};

struct site {
    char name[64];
    int32_t gpu; /* -1 if unknown */
    enum call_kind kind;
    enum direction direction;
    enum host_memory memory;
    uint64_t processes; /* a set */
    uint64_t smallest_bytes, largest_bytes;
    int64_t first_ns;
    struct call_sums whole, steady;
    struct trace_mark steady_since, last; /* the first has a time of 0 until the site is steady */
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
    struct trace_mark totals;
    double utilisation_sums[GPU_MAX], readings[GPU_MAX];
    /* When it is full, further sites are added to a few that are called "other sites". */
    struct site sites[SITE_MAX];
    size_t site_count;
    struct trace_history *histories[GPU_MAX][DIRECTION_BOTH]; /* NULL until there is a copy */
    int64_t reported_ns;
};

/* The stretch of time that is judged, and where it went, as shares of one process's time. */
struct trace_summary {
    bool has_loop; /* otherwise it is the whole run */
    int64_t from_ns, span_ns;
    int64_t steady_min_ns; /* a site that has been steady for this long is part of the loop */
    int32_t gpu;           /* the one with the most bytes, or -1 */
    double copying_share, waiting_share, pinning_share;
    double utilisation_percent; /* or NAN */
    size_t count;
    const struct site *sites[SITE_MAX]; /* the worst first, and those of start-up last */
};

struct model;

void trace_fold(struct model *model, const struct event *event);
void trace_destroy(struct trace *trace);

void trace_summarise(const struct model *model, struct trace_summary *summary);
/* Whether the summary's stretch of time has this site in it. */
bool site_is_judged(const struct site *site, const struct trace_summary *summary);
/* A judged site's sums in that stretch. */
const struct call_sums *site_sums(const struct site *site, const struct trace_summary *summary);
/* The most that mending some calls could save: the time that they blocked, or ran for if longer. */
int64_t sums_gain_ns(const struct call_sums *sums);
/* A time of a site's, as a share of one process's time in the stretch. */
double site_share(const struct site *site, const struct trace_summary *summary, int64_t time_ns);
/* "4 KiB", or "4 KiB to 1.50 MiB" */
struct label site_sizes(const struct site *site);
/* The mean rate between two times, or NAN outside of what has been reported. */
double trace_gb_per_s(const struct trace *trace, int gpu, enum direction direction, int64_t from_ns,
                      int64_t to_ns);
/* What pinned copies reached before the program began, or NAN. */
double trace_own_gb_per_s(const struct model *model, int gpu, enum direction direction);
