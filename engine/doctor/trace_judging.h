/* What a trace's verdict (trace_verdict.c) needs of its findings (trace_rules.c). */
#pragma once

#include "engine/doctor/trace_rules.h"

struct judging {
    const struct model *model;
    const struct trace *trace;
    const struct trace_summary *summary;
    enum rate_unit unit;
    struct diagnosis *diagnosis;
};

struct finding *add_finding(struct diagnosis *diagnosis, const char *id, int gpu);
/* The share of a phase that the GPU waited for copies, and the site that it waited for longest. */
double copies_share(const struct traced_phase *phase, const struct share **worst);
/* Returns whether the start is slow. */
bool tell_slow_start(const struct judging *judging);
/* Returns whether the longest loop has a finding. */
bool tell_flaws(const struct judging *judging, bool start_is_slow);
/* A site whose copies blocked long enough for a finding, though no window saw one; or NULL. */
const struct share *missed_in(const struct trace_summary *summary,
                              const struct traced_phase *phase);
