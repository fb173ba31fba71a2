#include "engine/model/trace.h"

#include "engine/model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Enough for every mix of kind, direction and memory. */
enum { OVERFLOW_SITES = CALL_KIND_COUNT * DIRECTION_COUNT * HOST_MEMORY_COUNT };

static struct site *site_for(struct trace *trace, const char *name, int gpu,
                             const struct calls *calls)
{
    for (struct site *site = trace->sites; site < trace->sites + trace->site_count; site++)
        if (site->gpu == gpu && site->kind == calls->kind && site->direction == calls->direction &&
            site->memory == calls->memory && strcmp(site->name, name) == 0)
            return site;
    static const char others[] = "other sites";
    if (trace->site_count >= SITE_MAX - OVERFLOW_SITES && name != others)
        return site_for(trace, others, -1, calls);
    struct site *site = &trace->sites[trace->site_count++];
    *site = (struct site){"",
                          gpu,
                          calls->kind,
                          calls->direction,
                          calls->memory,
                          .smallest_bytes = calls->smallest_bytes,
                          .first_ns = trace->totals.time_ns};
    text_copy(site->name, sizeof site->name, name);
    return site;
}

/* A recording may hold any figures, so sums stop short of overflowing. */
static void add_sums(struct call_sums *sums, const struct call_sums *more)
{
#define ADD(member, type) sums->member = MIN(sums->member + more->member, (type)NEVER)
    ADD(count, uint64_t);
    ADD(bytes, uint64_t);
    ADD(copy_ns, int64_t);
    ADD(blocked_ns, int64_t);
    ADD(waited_ns, int64_t);
    ADD(repeats, uint64_t);
    ADD(blocking, uint64_t);
    ADD(slow, uint64_t);
    ADD(slow_ns, int64_t);
#undef ADD
}

static void spread_bytes(struct trace_history *history, int64_t from_ns, int64_t to_ns,
                         double bytes)
{
    const int64_t last = (to_ns - 1) / TRACE_BUCKET_NS;
    for (int64_t i = MAX(history->newest + 1, last - TRACE_BUCKETS + 1); i <= last; i++)
        history->bytes[i % TRACE_BUCKETS] = 0;
    history->newest = MAX(history->newest, last);
    for (int64_t i = MAX(from_ns / TRACE_BUCKET_NS, last - TRACE_BUCKETS + 1); i <= last; i++) {
        const int64_t inside_ns =
            MIN(to_ns, (i + 1) * TRACE_BUCKET_NS) - MAX(from_ns, i * TRACE_BUCKET_NS);
        history->bytes[i % TRACE_BUCKETS] +=
            (float)(bytes * (double)inside_ns / (double)(to_ns - from_ns));
    }
}

static void fold_calls(struct model *model, int gpu, const struct calls *calls)
{
    struct trace *trace = model->trace;
    struct trace_mark *totals = &trace->totals;
    totals->time_ns = trace->reported_ns = MAX(model->now_ns, 1);
    totals->waited_ns += (double)calls->sums.waited_ns;
    *(calls->kind == CALL_PIN ? &totals->pinning_ns : &totals->blocked_ns) +=
        (double)calls->sums.blocked_ns;
    if (calls->kind == CALL_WAIT)
        return;
    struct site *site = site_for(trace, calls->site, gpu, calls);
    site->processes |= BIT(calls->process);
    site->smallest_bytes = MIN(site->smallest_bytes, calls->smallest_bytes);
    site->largest_bytes = MAX(site->largest_bytes, calls->largest_bytes);
    site->last = *totals;
    site->last.utilisation_sum = gpu < 0 ? 0 : trace->utilisation_sums[gpu];
    site->last.readings = gpu < 0 ? 0 : trace->readings[gpu];
    add_sums(&site->whole, &calls->sums);
    if (site->steady_since.time_ns)
        add_sums(&site->steady, &calls->sums);
    else if (calls->sums.repeats)
        site->steady_since = site->last;
    if (!model->keeps_history || gpu < 0 || calls->kind != CALL_COPY ||
        calls->direction > DIRECTION_D2D)
        return;
    struct trace_history **history = &trace->histories[gpu][calls->direction];
    if (!*history)
        *history = allocate(1, sizeof **history);
    spread_bytes(*history, MAX(totals->time_ns - MAX(calls->span_ns, 1), 0), totals->time_ns,
                 (double)calls->sums.bytes);
}

void trace_fold(struct model *model, const struct event *event)
{
    const int gpu = bit_has(model->gpu_set, event->gpu) ? event->gpu : -1;
    if (event->type == EVENT_PROGRAM && !model->trace)
        model->trace = allocate(1, sizeof *model->trace);
    if (!model->trace)
        return;
    if (event->type == EVENT_PROGRAM) {
        model->trace->program = event->program;
    } else if (event->type == EVENT_CALLS) {
        fold_calls(model, gpu, &event->calls);
    } else if (event->type == EVENT_TELEMETRY && gpu >= 0 &&
               !isnan(event->telemetry.utilisation_percent)) {
        model->trace->utilisation_sums[gpu] += event->telemetry.utilisation_percent;
        model->trace->readings[gpu]++;
    }
}

void trace_destroy(struct trace *trace)
{
    for (int gpu = 0; trace && gpu < GPU_MAX; gpu++)
        for (int direction = 0; direction < DIRECTION_BOTH; direction++)
            free(trace->histories[gpu][direction]);
    free(trace);
}

double trace_gb_per_s(const struct trace *trace, int gpu, enum direction direction, int64_t from_ns,
                      int64_t to_ns)
{
    const struct trace_history *history = trace->histories[gpu][direction];
    const int64_t first = MAX(from_ns, trace->program.began_ns) / TRACE_BUCKET_NS;
    const int64_t last = (to_ns - 1) / TRACE_BUCKET_NS;
    if (!trace->program.began_ns || to_ns <= trace->program.began_ns || last < first)
        return NAN;
    double bytes = 0;
    for (int64_t i = history ? MAX(first, history->newest - TRACE_BUCKETS + 1) : 0;
         history && i <= MIN(last, history->newest); i++)
        bytes += (double)history->bytes[i % TRACE_BUCKETS];
    return bytes / (double)((last - first + 1) * TRACE_BUCKET_NS);
}
