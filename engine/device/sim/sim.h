/* The simulator implements device.h with a model of links, caches, time slices and noise.
 *
 * Its clock is virtual and its noise is seeded, so a run is the same every time. */
#pragma once

#include "engine/device/device.h"
#include "engine/device/sim/scenario.h"

/* Keeps its own copy of the scenario. */
struct machine *sim_machine_create(const struct scenario *scenario);
