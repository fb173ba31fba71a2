/* What was on a GPU at an earlier time, worked back from the markers. */
#pragma once

#include "engine/model/model.h"

struct process_list past_processes(const struct model *model, int gpu, int64_t time_ns);
/* Whether the link has changed since then. If so, `name` is what it was, or empty if that is
 * unknown. */
bool past_link_differs(const struct model *model, int gpu, int64_t time_ns, struct label *name);
