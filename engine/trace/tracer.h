/* The source of events while a program is traced. It passes on the engine's events, starts the
 * program once the engine has given the GPUs back, and adds the program's calls. */
#pragma once

#include "engine/device/device.h"
#include "engine/trace/child.h"
#include "engine/types/source.h"

struct tracer;

/* `child` is NULL for the simulated job, which ends after `demo_ns` unless that is 0. */
struct tracer *tracer_create(const struct child *child, int64_t demo_ns);
/* Takes over the engine, which runs EXPERIMENT_TRACE on `machine`. Destroying the source destroys
 * both. The source has `ended` once the program has, and its `fault` says why one could not start.
 */
struct source *tracer_source(struct tracer *tracer, struct source *engine, struct machine *machine);
/* Ends the simulated job now. */
void tracer_stop(struct tracer *tracer);
