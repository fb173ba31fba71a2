/* What a direction's sweeps add up to: how much time is lost, in what pattern, and to whom. */
#pragma once

#include "engine/base/stats.h"
#include "engine/types/event.h"

struct sweep_tally {
    uint64_t sweeps; /* that had a stall; a program may be at work for only part of a run */
    uint64_t sliced_sweeps, count;
    double elapsed_ns, stalled_ns, worst_ns;
    struct decimator medians, periods;
};

enum { RECENT_SWEEPS = 3, STALLING_PROGRAMS_MAX = 4 };

/* The sweeps in which one program took its turns. */
struct program_sweeps {
    struct process process;
    bool likely;
    struct sweep_tally tally;
};

/* Zeroed memory has had no sweep. */
struct sweep_log {
    struct sweep sweeps[RECENT_SWEEPS]; /* the newest first */
    double periods_ns[RECENT_SWEEPS];
    struct sweep_tally whole_run;
    struct program_sweeps programs[STALLING_PROGRAMS_MAX];
    int program_count;
    struct stalls recent; /* of those sweeps alone, for the screen */
};

struct model;
struct gpu_model;

/* Updates the log of the sweep's direction, and the GPU's `stalls`. */
void sweeps_add(struct model *model, int index, const struct sweep *sweep);
/* A direction's stalls, the GPU's `stalls` first. If several programs took turns in the run, each
 * has a row of its own, of the time in which it did. Returns how many there are. */
size_t stalls_rows(const struct gpu_model *gpu, enum direction direction,
                   struct stalls rows[static STALLING_PROGRAMS_MAX]);
/* Whether a program is taking its turns, in frames or in time slices. */
bool stalls_are_regular(const struct stalls *stalls);
/* "D2D is stalled 24% of the time: 3.7 ms every 16.7 ms (60 Hz), while kwin_wayland draws" */
struct sentence stalls_clause(const struct stalls *stalls);
/* A time to two or three digits, which is all that a sweep resolves. */
struct label stall_time(double time_ns);
