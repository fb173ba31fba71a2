/* Doctor's rules, applied to the rates that Live shows. */
#pragma once

#include "engine/doctor/doctor.h"

struct glance {
    enum severity severity;
    struct label text;   /* empty while there is nothing to say */
    struct label detail; /* worth adding where there is room; may be empty */
    bool excused;        /* the rate is low for a reason that is no fault, which `text` gives */
};

struct glance glance_at(const struct model *model, int gpu, enum direction direction);
/* A direction's ceiling as it would be without a fault in the link. */
double glance_due_gb_per_s(const struct model *model, int gpu, enum direction direction);
/* The ceiling that pinned copies are judged by: that of the narrowest link on their way. May be
 * NAN. */
double glance_path_gb_per_s(const struct model *model, int gpu);
