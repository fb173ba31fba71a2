/* Auto pace, for one GPU: decides when to give way to another program, and when to come back.
 *
 * It goes by how long our own D2D copies had to wait. NVML's utilisation would not do, since at
 * resting clocks a little work fills much of the time. */
#pragma once

#include "engine/measure/job.h"
#include "engine/model/model.h"

enum { PACER_SAMPLES = 64 };

/* Zeroed memory is at full pace. */
struct pacer {
    struct pace_state state;
    enum restraint restraint;
    struct timed_sample {
        int64_t time_ns;
        struct sample sample;
    } samples[PACER_SAMPLES]; /* D2D's, since the pace last changed; circular */
    uint64_t count;
    int64_t changed_ns;
    int64_t loaded_ns;   /* when the built-in load last ran */
    int64_t patience_ns; /* for how long the GPU must be free before full pace comes back */
};

/* Starts over. A GPU that looks busy is tried gently first. */
void pacer_begin(struct pacer *pacer, const struct model *model, int gpu);
void pacer_add_sample(struct pacer *pacer, int64_t time_ns, const struct sample *sample);
/* Returns whether `state` has changed. */
bool pacer_decide(struct pacer *pacer, const struct model *model, int gpu);
