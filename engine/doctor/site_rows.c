#include "engine/doctor/site_rows.h"

#include <inttypes.h>
#include <stdlib.h>

/* Below this share of its phase, a line that copies nothing gets no row. */
#define NOTABLE_SHARE 0.01

static int in_order(const void *first, const void *second)
{
    const struct site_row *a = first;
    const struct site_row *b = second;
    const struct phase *ours = &a->phase->phase;
    const struct phase *theirs = &b->phase->phase;
    if (!ours->step_ns != !theirs->step_ns)
        return ours->step_ns ? -1 : 1;
    if (ours->elapsed_ns != theirs->elapsed_ns)
        return ours->elapsed_ns > theirs->elapsed_ns ? -1 : 1;
    if (ours != theirs)
        return ours->number - theirs->number;
    const int64_t more_ns = share_idle_ns(b->share) - share_idle_ns(a->share);
    return more_ns ? (more_ns > 0) - (more_ns < 0) : (a->share > b->share) - (a->share < b->share);
}

/* A short phase has no rows, and nor has a stretch in which copies cost nothing. */
static bool is_beside_the_point(const struct trace_summary *summary,
                                const struct traced_phase *phase)
{
    bool matters = phase->phase.step_ns;
    for (size_t i = 0; i < phase->share_count; i++)
        matters |= phase->shares[i].key.kind == CALL_COPY &&
                   phase_share(phase, share_idle_ns(&phase->shares[i])) >= NOTABLE_SHARE;
    return phase != summary->main &&
           (!matters ||
            (double)phase->phase.elapsed_ns <
                NOTABLE_SHARE * (double)trace_run_ns(summary, phase, phase->phase.step_ns));
}

struct site_rows site_rows_create(const struct model *model, const struct trace_summary *summary)
{
    const struct trace *trace = model->trace;
    struct site_rows rows = {0};
    bool is_shown[SITE_MAX] = {false};
    for (size_t i = 0; i < summary->phase_count; i++) {
        const struct traced_phase *phase = summary->phases[i];
        const bool is_slight = is_beside_the_point(summary, phase);
        FOR_EACH (const struct share, share, phase->shares, phase->share_count) {
            const struct site *site = share_site(trace, phase, share);
            if (site)
                is_shown[site - trace->sites] = true;
            if (!is_slight && ((share->key.kind == CALL_COPY && share->sums.count) ||
                               phase_share(phase, share_idle_ns(share)) >= NOTABLE_SHARE))
                APPEND(rows.items, rows.count,
                       (struct site_row){phase, share, site, share_gain(model, phase, share)});
        }
    }
    if (rows.count)
        qsort(rows.items, rows.count, sizeof *rows.items, in_order);
    for (size_t i = 0; i < summary->site_count; i++) {
        const struct site *site = summary->sites[i].site;
        if (!is_shown[site - trace->sites] && site->key.kind != CALL_WAIT)
            APPEND(rows.items, rows.count, (struct site_row){.site = site});
    }
    return rows;
}

static const char *kind_of(const struct site_row *row, const struct site_key *key)
{
    switch (key->kind) {
    case CALL_COPY: return direction_title(key->direction);
    case CALL_PIN: return "pin";
    case CALL_WAIT: return "wait";
    default:
        return row->share && row->share->idle_ns[IDLE_STARVED] > row->share->idle_ns[IDLE_CPU]
                   ? "data"
                   : "CPU";
    }
}

static bool gain_is_known(const struct model *model, const struct site_row *row)
{
    bool is_known = true;
    for (int flaw = 0; flaw < FLAW_COUNT; flaw++)
        is_known &= flaw_gain(model, row->phase, row->share, (enum flaw)flaw) == 0 ||
                    !gain_doubt(model, row->phase, row->share, (enum flaw)flaw, row->gain);
    return is_known;
}

struct site_cells site_row_cells(const struct model *model, const struct site_row *row,
                                 enum rate_unit unit)
{
    const struct site_key *key = row->share ? &row->share->key : &row->site->key;
    const struct call_sums *sums = row->share ? &row->share->sums : &row->site->sums;
    const struct place *place = trace_place(model->trace, key->place);
    struct site_cells cells = {place,
                               key,
                               sums,
                               place->stack[MAX(place->depth, 1) - 1].source,
                               kind_of(row, key),
                               "",
                               .name = row->site ? site_name(model->trace, row->site)
                                                 : place_name(model->trace, key->place)};
    if (key->memory != HOST_MEMORY_NONE)
        cells.memory = row->share && share_is_staged(model->trace, row->phase, row->share)
                           ? "staged"
                           : NAME_OF(host_memories, key->memory);
    if (sums->bytes)
        cells.size = format_amount(sums->bytes / MAX(sums->count, 1));
    /* A call that began in the phase before may still keep the GPU idle in this one. */
    if (key->kind != CALL_NONE && sums->count)
        cells.count = sums->count < 10000000 ? label("%" PRIu64, sums->count)
                                             : label("%.0fM", (double)sums->count / 1e6);
    if (sums->copy_ns && sums->bytes / MAX(sums->count, 1) >= SMALL_COPY_BYTES)
        cells.rate = format_rate_number(call_sums_gb_per_s(sums), unit);
    if (sums->blocked_ns)
        cells.blocked = format_duration((double)sums->blocked_ns);
    const double idle = row->share ? phase_share(row->phase, share_idle_ns(row->share)) : 0;
    if (idle > 0) {
        const struct phase *phase = &row->phase->phase;
        cells.idle =
            format_duration(idle * (double)(phase->step_ns ? phase->step_ns : phase->elapsed_ns));
    }
    if (row->gain >= NOTABLE_SHARE / 2 && row->phase->phase.step_ns)
        cells.gain = gain_is_known(model, row) ? label("%.0f%%", 100 * row->gain) : label("?");
    return cells;
}
