/* Internal to the model: the parts of the fold that have files of their own. */
#pragma once

#include "engine/model/model.h"

/* markers.c adds the markers that are shown on the time axis. */
struct marker *markers_add(struct model *model, enum marker_kind kind, int gpu, const char *name,
                           const char *format, ...) PRINTF_LIKE(5);
/* Call these before the model stores the new value, since they compare it with the old one. */
void markers_from_settings(struct model *model, const struct settings *now);
void markers_from_processes(struct model *model, int gpu, const struct process_list *now);
void markers_from_status(struct model *model, int gpu, const struct status *now);
void markers_from_pace(struct model *model, int gpu, const struct pace_state *now);
/* Call it before the model's time moves on to the tick's. */
void markers_from_gap(struct model *model, const struct event *tick);

/* condition.c sums up a GPU's telemetry readings as its condition, and adds markers when
 * its link, throttling or replay counter changes. */
/* Call it before the model stores the reading, since it compares with the previous one. */
void condition_follow(struct model *model, int gpu, const struct telemetry *now);
/* Forgets all but the link, so that a new examination is not judged by an earlier one's readings.
 */
void condition_restart(struct condition *condition);
/* The reasons that really hold the GPU back. Some cards always name their power cap at rest. */
uint64_t condition_throttles(const struct telemetry *now);

/* results.c keeps the list of results, and the index that finds one in constant time. */
/* Replaces the result of the same GPU, experiment and spec, or adds one. */
void results_put(struct model *model, int gpu, const struct result *result);
void results_forget(struct model *model, enum experiment experiment);

/* blame.c finds the cause of a shift. */
struct blame blame_for(const struct model *model, const struct shift *shift);
