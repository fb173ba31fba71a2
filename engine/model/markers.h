/* Internal to the model: adds the markers that are shown on the time axis. */
#pragma once

#include "engine/model/model.h"

struct marker *markers_add(struct model *model, enum marker_kind kind, int gpu, const char *name,
                           const char *clause);
/* Call these before the model stores the new value, since they compare it with the old one. */
void markers_from_settings(struct model *model, const struct settings *now);
void markers_from_processes(struct model *model, int gpu, const struct process_list *now);
void markers_from_status(struct model *model, int gpu, const struct status *now);
void markers_from_pace(struct model *model, int gpu, const struct pace_state *now);
/* Call it before the model's time moves on to the tick's. */
void markers_from_gap(struct model *model, const struct event *tick);
