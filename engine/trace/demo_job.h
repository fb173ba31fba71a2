/* The simulated training job of `trace --demo`. It loads a model, and then for each step takes a
 * batch from a loader, copies it from pageable memory, computes, and reads the loss. Its spans go
 * through the same analysis as a real program's. */
#pragma once

#include "engine/trace/area_reader.h"

struct demo_job;

/* `pinned_gb_per_s` is what the link of GPU 0, which it uses, gives. */
struct demo_job *demo_job_create(struct trace_context *context, double pinned_gb_per_s);
/* Safe on NULL. */
void demo_job_destroy(struct demo_job *job);
void demo_job_run(struct demo_job *job, int64_t until_ns, bool last);
