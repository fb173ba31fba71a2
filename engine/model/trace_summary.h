/* What is read off a trace: which phases matter, and what each site costs. docs/trace.md has the
 * reasoning. */
#pragma once

#include "engine/model/trace.h"

struct trace_summary {
    /* A recording of release 1.1 has sums alone, and so has a process without records of kernels.
     */
    bool has_only_sums;
    /* In the order of time, without those of processes that hardly use their GPUs. */
    const struct traced_phase *phases[PHASE_MAX];
    size_t phase_count;
    const struct traced_phase *loop; /* the longest that repeats, or NULL */
    const struct traced_phase *main; /* that, or else the longest phase */
    struct site_cost {
        const struct site *site;
        int64_t idle_ns;      /* in the whole run */
        int64_t step_idle_ns; /* in a step of `loop` */
        bool in_loop, in_longest_loop;
        bool is_staged; /* in any phase */
    } sites[SITE_MAX];  /* the worst first, and those of loops before the rest */
    size_t site_count;
};

/* The caller frees it. */
struct trace_summary *trace_summary_create(const struct trace *trace);
/* All the time of the phases of one process on one GPU. */
int64_t trace_run_ns(const struct trace_summary *summary, const struct traced_phase *phase,
                     bool only_loops);
/* Whether it is the first of its process on its GPU, and no loop. */
bool phase_is_start_up(const struct trace_summary *summary, const struct traced_phase *phase);
/* "the start-up", "the loop at train.py:28", "loop 2 at train.py:28" */
struct label phase_name(const struct trace *trace, const struct trace_summary *summary,
                        const struct traced_phase *phase);
/* An idle time as a share of the phase, or NAN if none of the phase was observed. */
double phase_share(const struct traced_phase *phase, int64_t idle_ns);
/* The share of a phase in which the GPU stood idle for a cause. */
double phase_cause_share(const struct traced_phase *phase, enum idle_cause cause);
/* Whether the framework copies the site's data into a pinned buffer of its own first. */
bool share_is_staged(const struct trace *trace, const struct traced_phase *phase,
                     const struct share *share);
/* The site that a share is part of, or NULL. */
const struct site *share_site(const struct trace *trace, const struct traced_phase *phase,
                              const struct share *share);
