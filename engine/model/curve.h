/* Rate against size, and what can be read off it. */
#pragma once

#include "engine/model/model.h"

enum { CURVE_POINTS = 52 };
#define CURVE_USUAL_MEMORIES (BIT(MEMORY_PINNED) | BIT(MEMORY_PAGEABLE))

/* Lists the sizes to measure: `from_bytes`, doubled again and again, and last `to_bytes`. Returns
 * how many there are. */
size_t curve_sizes(const struct settings *settings, uint64_t sizes[static CURVE_POINTS]);

/* Unknown figures are NAN. */
struct curve {
    struct copy_spec spec;
    size_t count, measured;
    uint64_t sizes[CURVE_POINTS];
    double gb_per_s[CURVE_POINTS];
    double peak_gb_per_s;
    double fixed_ns;                     /* what a copy costs besides its bytes */
    double size_50_bytes, size_90_bytes; /* the sizes that reach 50% and 90% of the peak */
};

/* The curve for the model's settings, with these in place of theirs. */
struct curve curve_read(const struct model *model, int gpu, enum memory_kind memory,
                        enum copy_engine engine, enum direction direction);
/* A size read off a curve: "180 KiB", or "-". */
struct label curve_size_name(double size_bytes);
