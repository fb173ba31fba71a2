/* The simulated training job of `trace --demo`. It loads a model, and then for each step copies a
 * batch from pageable memory, computes, and reads the loss. */
#pragma once

#include "engine/types/event.h"

enum { DEMO_EVENTS_MAX = 4 };

/* Writes the calls that it made between two times since its start, and returns how many events that
 * is. `pinned_gb_per_s` is what the link of GPU 0, which it uses, gives. */
size_t demo_job_calls(double pinned_gb_per_s, int64_t from_ns, int64_t to_ns,
                      struct event events[static DEMO_EVENTS_MAX]);
