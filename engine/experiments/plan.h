/* Experiments as lists of jobs. A plan is made a pass at a time, so it can use what earlier passes
 * found; it ends with a pass that has no stage. */
#pragma once

#include "engine/measure/job.h"
#include "engine/model/model.h"
#include "engine/types/config.h"

/* One job, given to several GPUs at once. The next stage starts when they have all finished. */
struct stage {
    struct job job;
    uint64_t gpus;  /* none for the host's worker */
    bool decisive;  /* if it is refused, the explorer goes back to the settings before */
    bool throwaway; /* its samples make no result */
};

struct plan {
    const struct engine_config *config;
    const struct model *model;
    const struct settings *settings;
    uint64_t gpus; /* those that work */
    int pass;
    int64_t elapsed_ns;
    struct stage *stages;
    size_t count;
};

/* Replaces the stages with those of pass `plan->pass`. */
void plan_make(struct plan *plan);

/* For the experiments themselves. */

/* A sampling job at the settings, at full pace. */
struct job plan_job(const struct plan *plan);
/* The stage stays valid until the next is added. */
struct stage *plan_add(struct plan *plan, uint64_t gpus, struct job job);
void plan_add_each(struct plan *plan, uint64_t gpus, struct job job);
/* Opens the GPUs and gets their buffers, all at once. */
struct stage *plan_prepare(struct plan *plan, uint64_t gpus, struct job job);
/* The GPUs start together, once all are prepared. */
void plan_add_together(struct plan *plan, uint64_t gpus, struct job job);
/* One way from each of `gpus` to the other. Two GPUs make it both ways. */
void plan_add_peer(struct plan *plan, uint64_t gpus, int to);
void plan_add_host(struct plan *plan, int32_t node, int32_t threads, uint64_t kernels);
/* Whether there is another pass, for an experiment that is complete after `enough` of them. */
bool plan_goes_on(const struct plan *plan, int enough);
/* In the explorer only the selected GPU; otherwise all. */
uint64_t plan_focus(const struct plan *plan);
/* The set of memory kinds to go through. */
uint64_t plan_memories(const struct plan *plan, uint64_t usual);

void plan_live(struct plan *plan);
void plan_sizes(struct plan *plan);
void plan_latency(struct plan *plan);
void plan_overlap(struct plan *plan);
void plan_host(struct plan *plan);
void plan_peers(struct plan *plan);
void plan_doctor(struct plan *plan);
