/* What other programs are doing to one GPU, as far as samples and telemetry show it.
 *
 * How much of the GPU they take is measured: it is the share of time for which our D2D copies had
 * to wait. When bwscope makes few copies or none, it is NVML's utilisation. Who takes it comes from
 * NVML, which names one program at a time. */
#pragma once

#include "engine/types/event.h"

enum indicator {
    INDICATOR_GPU_PERCENT,
    INDICATOR_LINK_GB_PER_S,
    INDICATOR_HOST_CPU_PERCENT,
    INDICATOR_COUNT
};
enum { OBSERVATION_MAX = 96 };

/* How much of a reading goes to a program. NVML names one program at a time, which gets all of it.
 * Windows' counters give each its share of the GPU. */
struct active_program {
    int32_t pid;
    float share;
};

/* One reading of telemetry. An indicator is NAN where it is unknown. */
struct observation {
    int64_t time_ns;
    float indicators[INDICATOR_COUNT];
    struct active_program active[PROCESS_MAX]; /* up to the first without a pid */
};

/* Zeroed memory has seen nothing. */
struct others {
    struct observation observations[OBSERVATION_MAX]; /* circular */
    uint64_t count;
    struct process_list use; /* the latest EVENT_USE */
    int64_t use_ns;
    /* Our own copies since the last reading. */
    double link_bytes, copying_ns, timed_ns, alone_ns;
    bool had_unsampled; /* at the last reading */
    double waited_percent;
    int64_t waited_ns; /* when that was last known */
};

void others_add_sample(struct others *others, const struct sample *sample);
/* `sparing` says that our own copies have been too few, for long enough, to fill the GPU's
 * utilisation. `all_sampled` says that each of them comes as a sample, so that the rest of the
 * link's traffic is that of others. */
void others_observe(struct others *others, int64_t time_ns, const struct telemetry *now,
                    bool sparing, bool all_sampled);

/* The mean of an indicator between two times, or NAN. */
double others_mean(const struct others *others, enum indicator indicator, int64_t from_ns,
                   int64_t to_ns);
/* The same for its median, which needs three readings. */
double others_median(const struct others *others, enum indicator indicator, int64_t from_ns,
                     int64_t to_ns);
/* The mean of an indicator over the last few readings, or NAN if the last one lacks it. */
double others_now(const struct others *others, enum indicator indicator);
/* The share of the readings between two times that went to a program; to any for a `pid` of 0. */
double others_named_share(const struct others *others, int32_t pid, int64_t from_ns, int64_t to_ns);
/* A program's use of the GPU in the last seconds, or NAN. */
double others_use_percent(const struct others *others, int32_t pid);
/* The one of these programs that got most of the readings of the last seconds, or NULL. */
const struct process *others_busiest(const struct others *others, const struct process_list *list);
