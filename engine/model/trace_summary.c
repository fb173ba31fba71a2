/* Reading a trace; trace.c has the folding. */
#include "engine/base/units.h"
#include "engine/model/model.h"

#include <math.h>
#include <stdlib.h>

/* A site is part of the loop if it has been steady for this long, and for a fifth as long as any.
 */
#define LOOP_MIN_NS (300 * NS_PER_MS)
enum { LOOP_MIN_REPEATS = 3, LOOP_ONE_IN = 5, MIN_READINGS = 4 };

static int64_t steady_ns(const struct site *site)
{
    const bool repeats = site->whole.repeats >= LOOP_MIN_REPEATS &&
                         site->whole.repeats >= site->whole.count / LOOP_ONE_IN;
    return repeats && site->steady_since.time_ns ? site->last.time_ns - site->steady_since.time_ns
                                                 : 0;
}

static bool is_steady(const struct site *site, const struct trace_summary *summary)
{
    return summary->has_loop && steady_ns(site) >= summary->steady_min_ns;
}

/* A site that keeps filling new memory for half of the loop is part of it too. */
bool site_is_judged(const struct site *site, const struct trace_summary *summary)
{
    const int64_t beside_ns = MIN(site->last.time_ns, summary->from_ns + summary->span_ns) -
                              MAX(site->first_ns, summary->from_ns);
    return !summary->has_loop || is_steady(site, summary) ||
           (site->whole.count >= 2 * LOOP_ONE_IN && beside_ns >= summary->span_ns / 2);
}

const struct call_sums *site_sums(const struct site *site, const struct trace_summary *summary)
{
    return is_steady(site, summary) ? &site->steady : &site->whole;
}

int64_t sums_gain_ns(const struct call_sums *sums)
{
    return MAX(sums->blocked_ns, sums->copy_ns);
}

double site_share(const struct site *site, const struct trace_summary *summary, int64_t time_ns)
{
    return fmin((double)time_ns / MAX(bit_count(site->processes), 1) / (double)summary->span_ns, 1);
}

static int worst_first(const void *first, const void *second, void *summary)
{
    const struct site *a = *(const struct site *const *)first;
    const struct site *b = *(const struct site *const *)second;
    const int judged = site_is_judged(b, summary) - site_is_judged(a, summary);
    const int64_t more_ns = sums_gain_ns(&b->whole) - sums_gain_ns(&a->whole);
    return judged ? judged : more_ns ? (more_ns > 0) - (more_ns < 0) : (a > b) - (a < b);
}

void trace_summarise(const struct model *model, struct trace_summary *summary)
{
    const struct trace *trace = model->trace;
    const struct site *longest = NULL;
    const struct site *largest = NULL;
    uint64_t processes = 0;
    summary->count = trace->site_count;
    for (size_t i = 0; i < trace->site_count; i++) {
        const struct site *site = summary->sites[i] = &trace->sites[i];
        processes |= site->processes;
        if (site->kind == CALL_COPY &&
            steady_ns(site) >= (longest ? steady_ns(longest) : LOOP_MIN_NS))
            longest = site;
        if (site->gpu >= 0 && (!largest || site->whole.bytes > largest->whole.bytes))
            largest = site;
    }
    const struct program *program = &trace->program;
    const int64_t run_ns =
        program->exit_status < 0 ? model->now_ns - program->began_ns : program->elapsed_ns;
    struct trace_mark from = longest ? longest->steady_since : (struct trace_mark){0};
    struct trace_mark to = longest ? longest->last : trace->totals;
    summary->utilisation_percent =
        to.readings - from.readings >= MIN_READINGS
            ? (to.utilisation_sum - from.utilisation_sum) / (to.readings - from.readings)
            : (double)NAN;
    summary->has_loop = longest != NULL;
    summary->steady_min_ns = MAX(LOOP_MIN_NS, (to.time_ns - from.time_ns) / LOOP_ONE_IN);
    /* A program may have several loops, one after another, and they are judged together. */
    for (const struct site *site = trace->sites; site < trace->sites + trace->site_count; site++) {
        if (is_steady(site, summary) && site->steady_since.time_ns < from.time_ns)
            from = site->steady_since;
        if (is_steady(site, summary) && site->last.time_ns > to.time_ns)
            to = site->last;
    }
    summary->from_ns = from.time_ns;
    summary->span_ns = longest ? to.time_ns - from.time_ns : MAX(run_ns, 1);
    summary->gpu = largest ? largest->gpu : -1;
    const double all_ns = (double)summary->span_ns * MAX(bit_count(processes), 1);
    summary->copying_share = fmin((to.blocked_ns - from.blocked_ns) / all_ns, 1);
    summary->pinning_share =
        fmin((to.pinning_ns - from.pinning_ns) / all_ns, 1 - summary->copying_share);
    summary->waiting_share = fmin((to.waited_ns - from.waited_ns) / all_ns,
                                  1 - summary->copying_share - summary->pinning_share);
    qsort_r(summary->sites, summary->count, sizeof(const struct site *), worst_first, summary);
}

struct label site_sizes(const struct site *site)
{
    if (site->kind == CALL_PIN)
        return format_amount(site->whole.bytes / MAX(site->whole.count, 1));
    return site->smallest_bytes == site->largest_bytes
               ? format_amount(site->largest_bytes)
               : label("%s to %s", format_amount(site->smallest_bytes).text,
                       format_amount(site->largest_bytes).text);
}

double trace_own_gb_per_s(const struct model *model, int gpu, enum direction direction)
{
    return model_gb_per_s(model, gpu, EXPERIMENT_TRACE,
                          link_spec(&model->settings, direction, NODE_NEAR));
}
