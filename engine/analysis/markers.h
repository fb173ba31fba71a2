/* The model's own: how settings, telemetry and process lists become markers and a condition. */
#pragma once

#include "engine/analysis/model.h"

/* Each is called before the model takes the new value. */
void markers_from_settings(struct model *model, const struct settings *now);
void markers_from_telemetry(struct model *model, int gpu, const struct telemetry *now);
void markers_from_processes(struct model *model, int gpu, const struct process_list *now);
