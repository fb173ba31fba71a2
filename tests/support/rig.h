/* An engine on a simulated machine, with the model that its events make. Time passes only when a
 * test lets it. */
#pragma once

#include "engine/engine.h"
#include "tests/support/run.h"

struct rig {
    struct engine *engine;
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
