#include "engine/model/trace_summary.h"

#include <math.h>
#include <stdlib.h>

/* A process that gives its GPU less than this share of the busiest one's work is a helper. */
#define HELPER_SHARE 0.1
/* A framework that is not known to stage its uploads may spend this long on any call. */
#define CALL_OVERHEAD_MAX_NS 5e5

static bool are_of_one_run(const struct traced_phase *a, const struct traced_phase *b)
{
    return a->phase.process == b->phase.process && a->gpu == b->gpu;
}

double phase_share(const struct traced_phase *phase, int64_t idle_ns)
{
    return phase->phase.observed_ns ? fmin((double)idle_ns / (double)phase->phase.observed_ns, 1)
                                    : (double)NAN;
}

double phase_cause_share(const struct traced_phase *phase, enum idle_cause cause)
{
    int64_t idle_ns = 0;
    for (size_t i = 0; i < phase->share_count; i++)
        idle_ns = MIN(idle_ns + phase->shares[i].idle_ns[cause], NEVER);
    return phase_share(phase, idle_ns);
}

bool share_is_staged(const struct trace *trace, const struct traced_phase *phase,
                     const struct share *share)
{
    const enum framework framework = trace_place(trace, share->key.place)->framework;
    const double each_ns = phase_share(phase, share->idle_ns[IDLE_STAGING]) *
                           (double)phase->phase.elapsed_ns / (double)MAX(share->sums.count, 1);
    if (framework != FRAMEWORK_CUPY && framework != FRAMEWORK_JAX && each_ns < CALL_OVERHEAD_MAX_NS)
        return false;
    return site_copies_host(&share->key) && share->key.memory == HOST_MEMORY_PINNED &&
           share->sums.bytes / MAX(share->sums.count, 1) >= SMALL_COPY_BYTES &&
           share->idle_ns[IDLE_STAGING] > share->idle_ns[IDLE_CALL];
}

const struct site *share_site(const struct trace *trace, const struct traced_phase *phase,
                              const struct share *share)
{
    FOR_EACH (const struct site, site, trace->sites, trace->site_count)
        if (site->gpu == phase->gpu && site_keys_equal(&site->key, &share->key))
            return site;
    return NULL;
}

/* The time in which it had the GPU work or copy. */
static double activity_ns(const struct traced_phase *phase)
{
    const double active = 1 - phase_share(phase, phase->phase.idle_ns) +
                          phase_cause_share(phase, IDLE_CALL) +
                          phase_cause_share(phase, IDLE_STAGING);
    return (double)phase->phase.elapsed_ns * (isnan(active) ? 1 : active);
}

static int by_beginning(const void *first, const void *second)
{
    const struct phase *a = &(*(const struct traced_phase *const *)first)->phase;
    const struct phase *b = &(*(const struct traced_phase *const *)second)->phase;
    return a->began_ns != b->began_ns ? (a->began_ns > b->began_ns) - (a->began_ns < b->began_ns)
                                      : a->number - b->number;
}

static void choose_phases(const struct trace *trace, struct trace_summary *summary)
{
    double active_ns[TRACED_PROCESS_MAX][GPU_MAX + 1] = {{0}};
    double most = 0;
    for (struct traced_phase *const *own = trace->phases; own < trace->phases + PHASE_MAX; own++)
        if (*own)
            most =
                fmax(most, active_ns[(*own)->phase.process][(*own)->gpu + 1] += activity_ns(*own));
    for (size_t i = 0; i < PHASE_MAX; i++) {
        const struct traced_phase *own = trace->phases[i];
        if (!own || active_ns[own->phase.process][own->gpu + 1] < HELPER_SHARE * most)
            continue;
        summary->phases[summary->phase_count++] = own;
        if (!summary->main || own->phase.elapsed_ns > summary->main->phase.elapsed_ns)
            summary->main = own;
        if (own->phase.step_ns &&
            (!summary->loop || own->phase.elapsed_ns > summary->loop->phase.elapsed_ns))
            summary->loop = own;
    }
    summary->main = summary->loop ? summary->loop : summary->main;
    qsort(summary->phases, summary->phase_count, sizeof(const struct traced_phase *), by_beginning);
}

/* Processes that share a GPU stand idle side by side, so a site costs what it costs the worst hit.
 */
static void add_costs(const struct trace *trace, struct trace_summary *summary)
{
    double(*idle_ns)[TRACED_PROCESS_MAX] = allocate(trace->site_count + 1, sizeof *idle_ns);
    for (size_t i = 0; i < PHASE_MAX; i++) {
        const struct traced_phase *phase = trace->phases[i];
        for (size_t row = 0; phase && row < phase->share_count; row++) {
            const struct site *site = share_site(trace, phase, &phase->shares[row]);
            if (!site)
                continue;
            struct site_cost *cost = &summary->sites[site - trace->sites];
            double *own_ns = &idle_ns[site - trace->sites][phase->phase.process];
            *own_ns += fmax(phase_share(phase, share_idle_ns(&phase->shares[row])), 0) *
                       (double)phase->phase.elapsed_ns;
            cost->idle_ns = MAX(cost->idle_ns, (int64_t)fmin(*own_ns, (double)NEVER));
            if (phase == summary->loop)
                cost->step_idle_ns =
                    llround(fmax(phase_share(phase, share_idle_ns(&phase->shares[row])), 0) *
                            (double)phase->phase.step_ns);
            cost->in_longest_loop |= phase == summary->loop;
            cost->is_staged |= share_is_staged(trace, phase, &phase->shares[row]);
            cost->in_loop |= phase->phase.step_ns && phase->shares[row].sums.count > 0;
        }
    }
    free(idle_ns);
}

static int worst_first(const void *first, const void *second)
{
    const struct site_cost *a = first;
    const struct site_cost *b = second;
    if (a->in_loop != b->in_loop)
        return b->in_loop - a->in_loop;
    if (a->idle_ns != b->idle_ns)
        return a->idle_ns < b->idle_ns ? 1 : -1;
    if (a->site->sums.blocked_ns != b->site->sums.blocked_ns)
        return a->site->sums.blocked_ns < b->site->sums.blocked_ns ? 1 : -1;
    return (a->site > b->site) - (a->site < b->site);
}

/* Release 1.1 stored no loops, but counted the calls that used an address again. */
static bool repeats(const struct site *site)
{
    enum { REPEATS_MIN = 3, ONE_IN = 5 };
    return site->key.place < 0 && site->sums.frees >= MAX(site->sums.count / ONE_IN, REPEATS_MIN);
}

struct trace_summary *trace_summary_create(const struct trace *trace)
{
    struct trace_summary *summary = allocate(1, sizeof *summary);
    summary->has_only_sums =
        bit_has(trace->program.troubles, TROUBLE_NO_RECORDS) || trace_is_of_release_1_1(trace);
    FOR_EACH (const struct site, site, trace->sites, trace->site_count)
        summary->sites[summary->site_count++] = (struct site_cost){site, .in_loop = repeats(site)};
    if (!summary->has_only_sums) {
        choose_phases(trace, summary);
        add_costs(trace, summary);
    }
    qsort(summary->sites, summary->site_count, sizeof *summary->sites, worst_first);
    return summary;
}

int64_t trace_run_ns(const struct trace_summary *summary, const struct traced_phase *phase,
                     bool only_loops)
{
    int64_t run_ns = 0;
    for (size_t i = 0; i < summary->phase_count; i++)
        if (are_of_one_run(summary->phases[i], phase) &&
            (summary->phases[i]->phase.step_ns || !only_loops))
            run_ns = MIN(run_ns + summary->phases[i]->phase.elapsed_ns, NEVER);
    return run_ns;
}

bool phase_is_start_up(const struct trace_summary *summary, const struct traced_phase *phase)
{
    for (size_t i = 0; summary->phases[i] != phase; i++)
        if (are_of_one_run(summary->phases[i], phase))
            return false;
    return !phase->phase.step_ns;
}

/* Its number among the loops that would have one name, as a warm-up and the training have, or 0 if
 * it is the only one. */
static int loop_number(const struct trace_summary *summary, const struct traced_phase *loop)
{
    int count = 0;
    int number = 0;
    for (size_t i = 0; i < summary->phase_count; i++) {
        const struct traced_phase *other = summary->phases[i];
        count += other->phase.step_ns && other->phase.place == loop->phase.place &&
                 other->gpu == loop->gpu;
        number = other == loop ? count : number;
    }
    return count > 1 ? number : 0;
}

struct label phase_name(const struct trace *trace, const struct trace_summary *summary,
                        const struct traced_phase *phase)
{
    const struct label place = place_name(trace, phase->phase.place);
    if (phase->phase.step_ns) {
        const int number = loop_number(summary, phase);
        return number ? label("loop %d at %s", number, place.text)
                      : label("the loop at %s", place.text);
    }
    if (phase_is_start_up(summary, phase))
        return label("%s", summary->loop ? "the start-up" : "the run");
    return phase->phase.place ? label("the stretch at %s", place.text)
                              : label("the time outside loops");
}
