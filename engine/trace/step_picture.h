/* Turns one step of a timeline into the few pieces that draw it. */
#pragma once

#include "engine/trace/idle.h"
#include "engine/trace/site_list.h"

/* `blank` is an EVENT_STEP with its GPU and phase. */
void step_picture_send(const struct timeline *timeline, const struct charges *charges,
                       const struct site_list *sites, struct interval step,
                       const struct event *blank);
