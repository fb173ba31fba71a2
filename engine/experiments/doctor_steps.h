/* What doctor is doing, in terms that a person can follow. */
#pragma once

#include "engine/model/model.h"

enum doctor_step {
    DOCTOR_LISTENING,
    DOCTOR_TIMING,
    DOCTOR_SWEEPING,
    DOCTOR_COPYING,
    DOCTOR_VARYING,
    DOCTOR_HOST,
    DOCTOR_DONE
};
extern const char *const doctor_step_names[DOCTOR_DONE];

enum doctor_step doctor_step_of(const struct model *model);
