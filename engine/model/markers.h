/* The model's own: the markers on the time axis. */
#pragma once

#include "engine/model/model.h"

struct marker *markers_add(struct model *model, enum marker_kind kind, int gpu, const char *name,
                           const char *clause);
/* Each is called before the model takes the new value. */
void markers_from_settings(struct model *model, const struct settings *now);
void markers_from_processes(struct model *model, int gpu, const struct process_list *now);
