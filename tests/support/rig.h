/* An engine on a simulated machine, with the model that its events make. Time passes only when a
 * test lets it. */
#pragma once

#include "engine/engine.h"
#include "tests/support/run.h"

/* A rig has one thread, so long runs are cut short where only races are being looked for. */
#ifdef __SANITIZE_THREAD__
enum { UNDER_THREAD_SANITIZER = true };
#else
enum { UNDER_THREAD_SANITIZER = false };
#endif

struct rig {
    struct source *engine;
    struct machine *machine; /* the engine's */
    struct model model;
    struct settings settings; /* as last asked for */
    uint64_t requests;
};

/* `scenario` is a built-in name, or INI text that starts with '['. `config` may be NULL. */
struct rig *rig_create(const char *scenario, const struct engine_config *config);
void rig_destroy(struct rig *rig);
void rig_run(struct rig *rig, double seconds);
/* Asks for `rig->settings`. */
void rig_apply(struct rig *rig);
/* Runs an experiment as its headless command does, to its end. `settings` may be NULL. */
struct rig *rig_finished(const char *scenario, enum experiment experiment,
                         const struct settings *settings);
/* A result that must be there. */
const struct result *rig_result(const struct rig *rig, int gpu, struct copy_spec spec);

/* What the default scenario's RTX 4090 gives at large sizes: 80% of a Gen4 x16 link, 4% more on the
 * way down, and 86% of half its memory's bandwidth. */
#define SIM_H2D_GB_PER_S (31.5077 * 0.8)
#define SIM_D2H_GB_PER_S (SIM_H2D_GB_PER_S * 1.04)
#define SIM_D2D_GB_PER_S (504 * 0.86)
