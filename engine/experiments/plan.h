/* An experiment is a series of passes, and each pass is a list of stages. Passes are planned one at
 * a time, so each can use what earlier ones found. A pass with no stages ends the experiment. */
#pragma once

#include "engine/measure/job.h"
#include "engine/model/model.h"
#include "engine/types/config.h"

/* One job, given to several GPUs at once. The next stage starts when they have all finished. */
struct stage {
    struct job job;
    uint64_t gpus;  /* none for the host's worker */
    bool decisive;  /* if it is refused, the explorer falls back to other settings */
    bool throwaway; /* its samples make no result */
};

struct plan {
    const struct engine_config *config;
    const struct model *model;
    const struct settings *settings;
    uint64_t gpus; /* the GPUs that have not failed */
    int pass;
    int64_t elapsed_ns;
    int64_t load_due_in_ns; /* positive while the built-in load is still starting */
    struct stage *stages;
    size_t count;
};

/* Replaces the stages with those of pass `plan->pass`. */
void plan_make(struct plan *plan);

/* The rest is for the plan_*.c files, which plan the experiments. */

/* A sampling job with the current settings, at full pace. */
struct job plan_job(const struct plan *plan);
/* A job for so many sweeps of each of these directions. */
struct job plan_sweeps(const struct plan *plan, uint64_t direction_set, uint32_t sweeps);
/* Appends a stage. The pointer stays valid until the next stage is added. */
struct stage *plan_add(struct plan *plan, uint64_t gpus, struct job job);
/* Appends one stage for each GPU, so that they run the job one after another. */
void plan_add_each(struct plan *plan, uint64_t gpus, struct job job);
/* Appends a stage in which all the GPUs are opened and get their buffers for `job`. */
struct stage *plan_prepare(struct plan *plan, uint64_t gpus, struct job job);
/* Appends a stage that prepares the GPUs, and one in which they all run the job at once. */
void plan_add_together(struct plan *plan, uint64_t gpus, struct job job);
/* Appends a peer copy. With one GPU in `gpus`, it copies to GPU `to`. With two, each copies to the
 * other at the same time. */
void plan_add_peer(struct plan *plan, uint64_t gpus, int to);
void plan_add_host(struct plan *plan, int32_t node, int32_t threads, uint64_t kernels);
/* Whether to plan this pass, for an experiment that is complete after `enough` passes. The explorer
 * repeats for ever at full pace, and a headless run with a duration until that is over. */
bool plan_goes_on(const struct plan *plan, int enough);
/* The GPUs to measure: the selected one in the explorer, and all of them in a headless run. */
uint64_t plan_focus(const struct plan *plan);
/* The memory kinds to measure: those that the run lists, or else `usual` and the selected kind.
 * Kinds that cannot work with the other settings are left out. */
uint64_t plan_memories(const struct plan *plan, uint64_t usual);

void plan_live(struct plan *plan);
void plan_sizes(struct plan *plan);
void plan_latency(struct plan *plan);
void plan_stalls(struct plan *plan);
void plan_overlap(struct plan *plan);
void plan_host(struct plan *plan);
void plan_peers(struct plan *plan);
void plan_ranking(struct plan *plan);
/* `measure` with several engines, which is a ranking with an end. */
void plan_measure_ways(struct plan *plan, struct job job);
void plan_trace(struct plan *plan);
void plan_doctor(struct plan *plan);
