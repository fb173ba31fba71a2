/* What the simulated machine's other programs, and the built-in load, do to a GPU. */
#pragma once

#include "engine/device/sim/world.h"

enum { LOAD_PID = 9000 };

/* Fills in the programs that are on a GPU now, the built-in load first. Returns how many. */
int programs_on(const struct world *world, int gpu,
                struct scenario_process programs[static PROCESS_MAX]);
/* The set of load kinds that are at work on a GPU. */
uint64_t programs_loads(const struct world *world, int gpu);
/* Whether a program is loading the host's memory at a time. */
bool programs_load_host(const struct world *world, int64_t time_ns);
/* The share of time for which a program keeps a resource busy. */
double program_share(const struct world *world, const struct scenario_process *program,
                     enum resource resource);
/* When `work_ns` on a resource ends, after waiting out the frames and bursts that fall into it. */
int64_t programs_delay(const struct world *world, int gpu, enum resource resource, int64_t start_ns,
                       int64_t work_ns);
/* The bytes that programs move across the link between two times. */
double programs_bytes(const struct world *world, int gpu, enum resource resource, int64_t from_ns,
                      int64_t to_ns);
