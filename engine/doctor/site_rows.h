/* The table of a trace's sites, as the screen and the report both show it. */
#pragma once

#include "engine/base/units.h"
#include "engine/doctor/trace_gain.h"

/* A site's part in one phase. One that is in no phase has only `site`, and a line without calls has
 * none. */
struct site_row {
    const struct traced_phase *phase;
    const struct share *share;
    const struct site *site;
    double gain; /* as a share of the phase */
};

struct site_rows {
    struct site_row *items; /* by phase, the longest loop first, and in each the worst first */
    size_t count;
};

/* The caller frees the items. */
struct site_rows site_rows_create(const struct model *model, const struct trace_summary *summary);

/* What does not apply is empty. */
struct site_cells {
    const struct place *place;
    const struct site_key *key;
    const struct call_sums *sums;
    const char *line, *kind, *memory;
    struct label name, size, count, rate, blocked, idle, gain;
};

struct site_cells site_row_cells(const struct model *model, const struct site_row *row,
                                 enum rate_unit unit);
