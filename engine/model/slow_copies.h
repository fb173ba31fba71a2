/* Latency's slow copies over time, each with what coincided with it. */
#pragma once

#include "engine/base/stats.h"
#include "engine/types/event.h"

struct slow_entry {
    int64_t time_ns;
    struct slow_run run;
    bool judged; /* the telemetry that covers it has come */
    enum cause cause;
};

struct slow_tally {
    uint64_t copies, episodes, by_cause[CAUSE_COUNT];
    int64_t began_ns, ended_ns; /* the latest episode */
    struct decimator gaps;
    char process[20];
};

enum { SLOW_ENTRY_MAX = 2048 };

/* Zeroed memory has seen none. */
struct slow_log {
    struct slow_entry entries[SLOW_ENTRY_MAX]; /* circular */
    uint64_t count, judged_count;
    struct slow_tally tallies[LIVE_DIRECTION_COUNT];
};

struct model;
struct gpu_model;

void slow_copies_add(struct gpu_model *gpu, int64_t time_ns, const struct slow_run *run);
/* Judges the entries that telemetry now covers, and brings each `latency.slow` up to date. */
void slow_copies_judge(struct model *model, int index);
/* The entry `age` places before the newest, or NULL. */
const struct slow_entry *slow_copies_at(const struct gpu_model *gpu, uint64_t age);
/* ", in episodes typically 1.50 s apart, mostly while the host's CPUs were busy" */
struct sentence slow_copies_when(const struct slow_summary *slow);
/* Says how many copies were slow, how often they came, and what coincided. */
struct sentence slow_copies_clause(const struct latency *latency);
