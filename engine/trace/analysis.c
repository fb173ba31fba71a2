/* Calls wait here until their records have come. Then they go to their GPU's phases. */
#include "engine/trace/analysis.h"

#include "engine/base/units.h"
#include "engine/trace/graph_table.h"
#include "engine/trace/phases.h"
#include "engine/trace/pinned_memory.h"
#include "engine/trace/record_pool.h"

#include <stdlib.h>

/* PyTorch's blocking copy is an asynchronous one and a wait. */
#define STRAIGHT_AFTER_NS (30 * NS_PER_US)
/* These keep a recording below 20 kB a second. */
#define NS_PER_CALLS_EVENT (35 * NS_PER_MS)
#define NS_PER_PHASE_EVENT (90 * NS_PER_MS)
#define PHASES_EVERY_NS (500 * NS_PER_MS)
/* No thread copies memory faster, so less time than that was no staging. */
#define STAGING_MAX_GB_PER_S 40
enum { WAITING_MAX = 200000, CONTEXTS = 256 };
enum { THREADS = 251, THREADS_LOOKED_BACK = 16, UNANSWERED_MAX = 16 };

struct waiting_call {
    struct wire_span span;
    struct origin origin;
    bool had_records, shares_id;
    uint32_t launches, launching_thread;
};

struct analysis {
    struct analysis_config config;
    struct phases *by_device[WIRE_DEVICES];
    struct phases *in_use[WIRE_DEVICES + 1]; /* the same, ending with NULL */
    uint8_t devices[CONTEXTS];               /* of each context, counted from 1 */
    uint8_t first_device;
    LIST_OF(struct waiting_call) calls;
    struct record_pool records;
    uint32_t last_ids[THREADS]; /* the correlations of the threads' last calls */
    struct pinned_memory pinned;
    struct graph_table graphs;
    int64_t flushed_ns, whole_ns, latest_ns;
    int64_t window_ns; /* when the current window began, or NEVER */
    bool records_are_on, has_had_window, has_had_records;
    int32_t pin_place;
    bool has_freed;
    uint32_t launches;         /* that had a span */
    uint32_t launching_thread; /* of the last of those */
    uint32_t highest_settled;  /* of the correlations */
    uint64_t lost_copies, unanswered;
    int64_t calls_due_ns, phases_due_ns;
};

struct analysis *analysis_create(struct analysis_config config)
{
    struct analysis *analysis = allocate(1, sizeof *analysis);
    analysis->config = config;
    analysis->window_ns = NEVER;
    analysis->whole_ns = analysis->flushed_ns = config.began_ns;
    return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
    for (int device = 0; device < WIRE_DEVICES; device++) {
        if (analysis->by_device[device])
            phases_finish(analysis->by_device[device]);
        free(analysis->by_device[device]);
    }
    free(analysis->calls.items);
    record_pool_finish(&analysis->records);
    free(analysis->pinned.ranges.items);
    free(analysis);
}

static struct phases *phases_on(struct analysis *analysis, uint8_t device)
{
    struct phases **own = &analysis->by_device[device];
    if (*own)
        return *own;
    const struct analysis_config *config = &analysis->config;
    const bool is_first = !analysis->first_device;
    if (is_first)
        analysis->first_device = device + 1;
    *own = allocate(1, sizeof **own);
    struct phases **end = analysis->in_use;
    while (*end)
        end++;
    *end = *own;
    (*own)->device = device;
    (*own)->process = config->process;
    (*own)->numbers_used = config->phases_used;
    (*own)->done_ns = (*own)->sites.sent_ns = is_first ? config->began_ns : analysis->whole_ns;
    (*own)->sites.sink = config->sink;
    (*own)->sites.context = config->context;
    if (analysis->window_ns < NEVER)
        LIST_ADD((*own)->timeline.windows, (struct interval){analysis->window_ns, NEVER});
    return *own;
}

static void open_window(struct analysis *analysis, int64_t time_ns)
{
    if (analysis->window_ns < NEVER)
        return;
    analysis->window_ns = time_ns;
    for (struct phases *const *own = analysis->in_use; *own; own++)
        LIST_ADD((*own)->timeline.windows, (struct interval){time_ns, NEVER});
}

static void close_window(struct analysis *analysis, int64_t time_ns)
{
    analysis->window_ns = NEVER;
    for (struct phases *const *own = analysis->in_use; *own; own++)
        for (size_t i = 0; i < (*own)->timeline.windows.count; i++)
            (*own)->timeline.windows.items[i].end_ns =
                MIN((*own)->timeline.windows.items[i].end_ns, time_ns);
}

void analysis_add_workers(struct analysis *analysis, int64_t time_ns, double share)
{
    for (struct phases *const *own = analysis->in_use; *own; own++)
        LIST_ADD((*own)->timeline.workers, (struct workers_reading){{time_ns, time_ns}, share});
}

void analysis_note_loss(struct analysis *analysis)
{
    close_window(analysis, analysis->whole_ns);
}

static struct interval time_of(const struct wire_span *span)
{
    return (struct interval){(int64_t)span->start_ns, (int64_t)span->end_ns};
}

/* One call may make several kinds of copy in a step, and another kind in another loop. An offloaded
 * model copies weights in each layer, and has made a step only when the same weight comes again. */
static uint32_t path_of(const struct waiting_call *made, const struct wire_span *copy)
{
    const struct origin *origin = &made->origin;
    const uint32_t kind =
        (copy->direction * 4U + copy->memory) * 2U + (copy->bytes >= SMALL_COPY_BYTES);
    const uint64_t weight = origin->moves_weights ? made->span.host_address : 0;
    return origin->path ? (uint32_t)hash_with(hash_with(origin->path, kind), weight) | 1U : 0;
}

/* Adds one copy, or the copies of a batch. `first` is whether the call's own time goes with it. */
static void add_copy(struct analysis *analysis, const struct waiting_call *made,
                     const struct wire_span *copy, bool first)
{
    static const enum direction ways[] = {[WIRE_H2D] = DIRECTION_H2D,
                                          [WIRE_D2H] = DIRECTION_D2H,
                                          [WIRE_D2D] = DIRECTION_D2D,
                                          [WIRE_PEER] = DIRECTION_PEER};
    static const enum host_memory memories[] = {HOST_MEMORY_NONE, HOST_MEMORY_PINNED,
                                                HOST_MEMORY_PAGEABLE};
    const struct wire_span *span = &made->span;
    if (copy->direction == WIRE_H2H || copy->direction == WIRE_UNSTATED)
        return;
    struct phases *phases = phases_on(analysis, copy->device);
    const struct site_key key = {made->origin.place, CALL_COPY, ways[copy->direction],
                                 memories[copy->memory], span->kind == WIRE_GRAPH_CALL};
    struct call call = {
        .time = {(int64_t)(first ? span->start_ns : span->end_ns), (int64_t)span->end_ns},
        .copy = time_of(copy),
        .site = site_for(&phases->sites, key),
        .thread = span->thread,
        .path = first ? path_of(made, copy) : 0,
        .depth = made->origin.depth,
        .kind = CALL_COPY,
        .copies_host = copy->direction != WIRE_D2D,
        .moves_weights = made->origin.moves_weights,
        .is_large_upload = copy->direction == WIRE_H2D && copy->bytes >= SMALL_COPY_BYTES,
        .awaited_at = made->origin.awaited_at,
        .launches = made->launches,
        .follows_own_launch = made->launching_thread == span->thread,
        .deputy_ns = first ? span->deputy_ns : 0,
        .gpu_address = span->gpu_address,
        .sums = {.count = MAX(copy->copies, 1), .bytes = copy->bytes}};
    if (span->cpu_ns >= copy->bytes / STAGING_MAX_GB_PER_S)
        call.staging_ns = (int64_t)MIN(span->cpu_ns, 2 * copy->bytes);
    site_time_copy(&phases->sites, &call);
    /* What slow copies cost is weighed against the time in windows. */
    if (!made->had_records) {
        call.sums.slow = 0;
        call.sums.excess_ns = 0;
    }
    site_add_call(&phases->sites, &call, made->origin.instruction);
    /* One that has come too late still counts in its site's sums. */
    if (call.time.start_ns >= phases->done_ns)
        LIST_ADD(phases->timeline.calls, call);
}

static uint8_t device_of(const struct analysis *analysis, const struct wire_span *call)
{
    const uint8_t known = analysis->devices[call->context % CONTEXTS];
    return (uint8_t)(MAX(known ? known : analysis->first_device, 1) - 1);
}

static void add_other_call(struct analysis *analysis, const struct waiting_call *made)
{
    const struct wire_span *span = &made->span;
    struct phases *phases = phases_on(analysis, device_of(analysis, span));
    struct call call = {.time = time_of(span),
                        .thread = span->thread,
                        .path = made->origin.path,
                        .depth = made->origin.depth,
                        .kind = CALL_NONE,
                        .deputy_ns = span->deputy_ns,
                        .sums.count = 1};
    int32_t place = made->origin.place;
    if (span->kind == WIRE_WAIT_CALL) {
        call.kind = CALL_WAIT;
        call.sums.waited_ns = length_of(call.time);
    } else if (span->kind != WIRE_GRAPH_CALL) {
        /* Memory is freed wherever its last user happens to be, so that counts where it was pinned.
         */
        const bool pins = span->kind == WIRE_PIN_CALL;
        place = analysis->pin_place = pins ? place : analysis->pin_place;
        call.kind = CALL_PIN;
        call.path = 0;
        call.sums = (struct call_sums){.count = pins,
                                       .bytes = span->bytes,
                                       .frees = !pins,
                                       .blocked_ns = length_of(call.time),
                                       .repins = pins && analysis->has_freed};
        analysis->has_freed = !pins;
    }
    call.site = site_for(&phases->sites, (struct site_key){place, call.kind});
    site_add_call(&phases->sites, &call, (struct instruction){0});
    if (call.time.start_ns >= phases->done_ns)
        LIST_ADD(phases->timeline.calls, call);
}

static void take_records(struct analysis *analysis, const struct waiting_call *made)
{
    analysis->records.taken.count = 0;
    if (!made->shares_id)
        record_pool_take(&analysis->records, &made->span);
    else if (made->had_records ||
             (made->span.kind == WIRE_COPY_CALL && made->span.direction == WIRE_UNSTATED))
        record_pool_take_in_order(&analysis->records, &made->span);
}

static void add_launch(struct analysis *analysis, const struct waiting_call *made)
{
    if (made->had_records)
        LIST_ADD(phases_on(analysis, device_of(analysis, &made->span))->timeline.launches,
                 time_of(&made->span));
}

static void add_graph_launch(struct analysis *analysis, const struct waiting_call *made)
{
    const uint64_t handle = made->span.gpu_address;
    const struct record_pool *records = &analysis->records;
    struct graph *graph = graph_for(&analysis->graphs, handle, made->origin.path);
    add_other_call(analysis, made);
    /* A graph that copies to or from the host may have no work for the GPU at all. */
    if (graph->is_known && !graph_copies_host(graph))
        add_launch(analysis, made);
    /* In order, a graph without copies would take those of the next. */
    if (made->shares_id && graph->is_known && !graph->copies[0].copies)
        return;
    take_records(analysis, made);
    if (records->taken.count)
        *graph = (struct graph){handle, made->origin.path};
    graph->is_known |= made->had_records;
    for (size_t i = 0; i < records->taken.count; i++) {
        add_copy(analysis, made, &records->taken.items[i], false);
        graph_add_copy(graph, &records->taken.items[i]);
    }
    for (int i = 0; !records->taken.count && i < GRAPH_COPY_KINDS && graph->copies[i].copies; i++)
        add_copy(analysis, made, &graph->copies[i], false);
}

static void add_copy_call(struct analysis *analysis, const struct waiting_call *made)
{
    const struct wire_span *span = &made->span;
    const struct record_pool *records = &analysis->records;
    take_records(analysis, made);
    for (size_t i = 0; i < records->taken.count; i++)
        add_copy(analysis, made, &records->taken.items[i], i == 0);
    if (records->taken.count || span->capturing ||
        (span->direction != WIRE_UNSTATED && !span->bytes))
        return;
    analysis->unanswered += made->had_records;
    /* With records on, one without any was empty. */
    analysis->lost_copies += span->direction == WIRE_UNSTATED && !made->had_records;
    add_copy(analysis, made,
             &(struct wire_span){.bytes = span->bytes,
                                 .direction = span->direction,
                                 .memory = span->memory,
                                 .device = device_of(analysis, span)},
             true);
}

/* Correlation ids wrap around. */
static bool is_newer(const struct analysis *analysis, const struct wire_span *span)
{
    return (int32_t)(span->correlation - analysis->highest_settled) > 0;
}

static void settle_calls(struct analysis *analysis, bool all)
{
    struct record_pool *records = &analysis->records;
    size_t kept = 0;
    record_pool_sort(records);
    for (size_t i = 0; i < analysis->calls.count; i++) {
        const struct waiting_call *made = &analysis->calls.items[i];
        if (!all && (int64_t)made->span.start_ns >= analysis->whole_ns) {
            analysis->calls.items[kept++] = *made;
            continue;
        }
        if (is_newer(analysis, &made->span))
            analysis->highest_settled = made->span.correlation;
        if (made->span.kind == WIRE_COPY_CALL)
            add_copy_call(analysis, made);
        else if (made->span.kind == WIRE_GRAPH_CALL && !made->span.capturing)
            add_graph_launch(analysis, made);
        else if (made->span.kind == WIRE_LAUNCH)
            add_launch(analysis, made);
        else
            add_other_call(analysis, made);
    }
    analysis->calls.count = kept;
    /* A record whose call never came is counted without a place, unless a call stood in for it. */
    record_pool_sweep(records, all ? NEVER : analysis->whole_ns - WIRE_LATE_MAX_NS);
    for (size_t i = 0; i < records->taken.count; i++)
        if (is_newer(analysis, &records->taken.items[i]))
            add_copy(analysis, &(struct waiting_call){records->taken.items[i]},
                     &records->taken.items[i], true);
}

static void advance(struct analysis *analysis, bool last)
{
    const int64_t now_ns = analysis->whole_ns;
    /* Only a record tells which GPU the calls went to, so they wait unless none will come. */
    const bool knows_gpu = analysis->has_had_records || analysis->unanswered;
    const bool sends_calls = last || (knows_gpu && now_ns >= analysis->calls_due_ns);
    const bool sends_phases = last || now_ns >= analysis->phases_due_ns;
    int calls_sent = 0;
    int phases_sent = 0;
    settle_calls(analysis, last);
    for (struct phases **own = analysis->in_use; *own; own++) {
        struct phases *phases = *own;
        phases->timeline.whole_ns = now_ns;
        phases->timeline.has_other_gpus = analysis->in_use[1] != NULL;
        phases->gpu = analysis->config.gpus[phases->device];
        if (sends_calls)
            calls_sent += site_list_send(
                &phases->sites,
                &(struct event){EVENT_CALLS, phases->gpu, .calls.process = phases->process},
                now_ns);
        phases_advance(phases, last);
        phases_sent += sends_phases ? phases_send(phases) : 0;
    }
    if (calls_sent)
        analysis->calls_due_ns = now_ns + MAX(calls_sent, 2) * NS_PER_CALLS_EVENT;
    if (phases_sent)
        analysis->phases_due_ns = now_ns + MAX(phases_sent * NS_PER_PHASE_EVENT, PHASES_EVERY_NS);
}

/* A few records come one flush later than they should, so the flush before this one counts. */
static void note_flush(struct analysis *analysis, struct interval flush)
{
    const bool is_late = flush.end_ns - flush.start_ns > WIRE_LATE_MAX_NS;
    if (is_late)
        close_window(analysis, flush.start_ns);
    else if (analysis->records_are_on)
        open_window(analysis, flush.end_ns);
    analysis->whole_ns = MAX(analysis->whole_ns, analysis->flushed_ns);
    analysis->flushed_ns = is_late ? flush.end_ns - WIRE_LATE_MAX_NS : flush.start_ns;
    advance(analysis, false);
}

/* A thread's last call, if that is still waiting. Few launches have a span, so none counts. */
static struct waiting_call *last_call_of(const struct analysis *analysis, uint32_t thread)
{
    for (size_t i = analysis->calls.count;
         i-- > 0 && analysis->calls.count - i <= THREADS_LOOKED_BACK;)
        if (analysis->calls.items[i].span.thread == thread &&
            analysis->calls.items[i].span.kind != WIRE_LAUNCH)
            return &analysis->calls.items[i];
    return NULL;
}

static bool is_second_half(const struct waiting_call *wait, const struct waiting_call *copy)
{
    const struct instruction *own = &wait->origin.instruction;
    if (wait->span.kind != WIRE_WAIT_CALL || copy->span.kind != WIRE_COPY_CALL ||
        wait->span.start_ns < copy->span.end_ns)
        return false;
    return own->line ? own->line == copy->origin.instruction.line &&
                           own->position == copy->origin.instruction.position
                     : wait->span.start_ns - copy->span.end_ns <= STRAIGHT_AFTER_NS;
}

static void count_launch(struct analysis *analysis, const struct wire_span *span)
{
    analysis->launches++;
    analysis->launching_thread = span->thread;
}

static void take_call(struct analysis *analysis, const struct wire_span *span,
                      const struct origin *origin)
{
    uint32_t *last_id = &analysis->last_ids[span->thread % THREADS];
    struct waiting_call made = {*span,
                                *origin,
                                analysis->records_are_on,
                                span->correlation == *last_id,
                                analysis->launches,
                                analysis->launching_thread};
    struct waiting_call *before = last_call_of(analysis, span->thread);
    *last_id = span->correlation;
    if (span->kind == WIRE_GRAPH_CALL)
        count_launch(analysis, span);
    if (before && before->span.correlation == span->correlation)
        before->shares_id = true;
    if (span->kind == WIRE_PIN_CALL)
        pinned_memory_add(&analysis->pinned, span->host_address, span->bytes);
    if (span->kind == WIRE_UNPIN_CALL)
        pinned_memory_remove(&analysis->pinned, span->host_address);
    if (before && is_second_half(&made, before))
        before->span.end_ns = span->end_ns;
    else
        LIST_ADD(analysis->calls, made);
}

static void take_record(struct analysis *analysis, const struct wire_span *span)
{
    struct timeline *timeline = &phases_on(analysis, span->device)->timeline;
    analysis->devices[span->context % CONTEXTS] = span->device + 1;
    analysis->has_had_records = true;
    if (span->kind == WIRE_COPY)
        LIST_ADD(analysis->records.waiting, *span);
    if (span->start_ns && (span->kind == WIRE_KERNEL || span->direction == WIRE_D2D))
        LIST_ADD(timeline->work, (struct work){time_of(span), 1});
}

void analysis_classify(const struct analysis *analysis, struct wire_span *span)
{
    if (span->kind == WIRE_COPY_CALL)
        pinned_memory_classify(&analysis->pinned, span);
}

void analysis_add(struct analysis *analysis, const struct wire_span *span,
                  const struct origin *origin)
{
    const struct interval time = time_of(span);
    if (span->kind != WIRE_FLUSH && span->kind != WIRE_SAMPLE)
        analysis->latest_ns = MAX(analysis->latest_ns, time.end_ns);
    if (span->kind == WIRE_COPY || span->kind == WIRE_KERNEL) {
        take_record(analysis, span);
    } else if (span->kind == WIRE_SAMPLE) {
        for (struct phases *const *own = analysis->in_use; *own; own++)
            LIST_ADD((*own)->timeline.samples,
                     (struct stack_sample){time, span->thread, origin->instruction, origin->place,
                                           origin->waits, origin->in_loader, origin->fetches,
                                           origin->awaits_download});
    } else if (span->kind == WIRE_RECORDS_ON) {
        /* Nothing has been launched before the first window. */
        open_window(analysis, analysis->has_had_window ? time.start_ns : 0);
        analysis->has_had_window = true;
        analysis->records_are_on = true;
    } else if (span->kind == WIRE_RECORDS_OFF) {
        close_window(analysis, time.start_ns);
        analysis->records_are_on = false;
    } else if (span->kind == WIRE_FLUSH) {
        note_flush(analysis, time);
    } else if (span->kind == WIRE_LAUNCH) {
        count_launch(analysis, span);
        LIST_ADD(analysis->calls, (struct waiting_call){*span, *origin, analysis->records_are_on});
    } else {
        take_call(analysis, span, origin);
    }
    if (analysis->calls.count >= WAITING_MAX ||
        analysis->records.waiting.count >= (size_t)2 * WAITING_MAX) {
        analysis_note_loss(analysis);
        settle_calls(analysis, true);
    }
}

void analysis_end(struct analysis *analysis)
{
    const int64_t recorded_ns = MAX(analysis->flushed_ns, analysis->whole_ns);
    analysis->whole_ns = MAX(analysis->whole_ns, analysis->latest_ns + 1);
    settle_calls(analysis, true);
    close_window(analysis, recorded_ns);
    advance(analysis, true);
}

int64_t analysis_window_ns(const struct analysis *analysis)
{
    int64_t window_ns = 0;
    for (struct phases *const *own = analysis->in_use; *own; own++)
        window_ns = MAX(window_ns, phases_window_ns(*own));
    return window_ns ? window_ns : FIRST_WINDOW_NS;
}

bool analysis_records_slow_loop(const struct analysis *analysis)
{
    for (struct phases *const *own = analysis->in_use; *own; own++)
        if (phases_records_slow_loop(*own))
            return true;
    return false;
}

uint64_t analysis_lost_copies(const struct analysis *analysis)
{
    return analysis->lost_copies;
}

bool analysis_lacks_records(const struct analysis *analysis)
{
    return analysis->unanswered > UNANSWERED_MAX && !analysis->has_had_records;
}
