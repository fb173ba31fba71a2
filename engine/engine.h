/* The measurement engine, as a source: requests go in, events come out.
 *
 * On a real machine it runs on threads of its own, and none of its operations waits for a GPU. Its
 * `wait` returns early for an event that must not be dropped, but not for a sample or a telemetry
 * reading. On a simulated machine it runs inside `wait` and `advance`, unless it is `paced`. */
#pragma once

#include "engine/device/device.h"
#include "engine/types/source.h"

/* Takes over the machine. What `config` points to must outlive the engine. */
struct source *engine_create(struct machine *machine, const struct engine_config *config);
