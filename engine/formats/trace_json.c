#include "engine/formats/trace_json.h"

#include "engine/formats/event_json.h"
#include "engine/model/trace_summary.h"

#include <math.h>
#include <stdlib.h>

static json_t *stack_of(const struct trace *trace, const struct site *site)
{
    const struct place *place = trace_place(trace, site->key.place);
    json_t *frames = json_array();
    for (int i = 0; i < place->depth; i++)
        json_array_append_new(frames, json_string(place->stack[i].text));
    return frames;
}

static json_t *copy_row(const struct trace *trace, const struct site_cost *cost, bool has_only_sums)
{
    const struct site *site = cost->site;
    const struct call_sums *sums = &site->sums;
    return json_pack(
        "{ss so ss ss? sI sI so sI sI sI sI sI sI sI sb so so sb sb so}", "site",
        site_name(trace, site).text, "gpu", json_index_or_null(site->gpu), "direction",
        NAME_OF(directions, site->key.direction), "memory",
        site->key.memory == HOST_MEMORY_NONE ? NULL : NAME_OF(host_memories, site->key.memory),
        "copies", (json_int_t)sums->count, "bytes", (json_int_t)sums->bytes, "gb_per_s",
        json_number_or_null(call_sums_gb_per_s(sums)), "copy_ns", (json_int_t)sums->copy_ns,
        "blocked_ns", (json_int_t)sums->blocked_ns, "gain_at_most_ns",
        (json_int_t)(has_only_sums ? MAX(sums->blocked_ns, sums->copy_ns) : cost->idle_ns),
        "waited_ns", (json_int_t)sums->waited_ns, "smallest_bytes",
        (json_int_t)site->smallest_bytes, "largest_bytes", (json_int_t)site->largest_bytes,
        "slow_copies", (json_int_t)sums->slow, "in_loop", cost->in_loop, "idle_ns",
        has_only_sums ? json_null() : json_integer(cost->idle_ns), "step_idle_ns",
        cost->in_longest_loop ? json_integer(cost->step_idle_ns) : json_null(), "in_graph",
        site->key.in_graph, "staged", cost->is_staged, "stack", stack_of(trace, site));
}

static json_t *other_row(const struct trace *trace, const struct site_cost *cost,
                         bool has_only_sums)
{
    const struct call_sums *sums = &cost->site->sums;
    json_t *row = json_pack("{ss sI}", "site", site_name(trace, cost->site).text, "calls",
                            (json_int_t)sums->count);
    json_object_update_new(row, cost->site->key.kind == CALL_PIN
                                    ? json_pack("{sI sI sI}", "frees", (json_int_t)sums->frees,
                                                "bytes", (json_int_t)sums->bytes, "blocked_ns",
                                                (json_int_t)sums->blocked_ns)
                                    : json_pack("{sI}", "waited_ns", (json_int_t)sums->waited_ns));
    json_object_update_new(row, json_pack("{sb so so}", "in_loop", cost->in_loop, "idle_ns",
                                          has_only_sums ? json_null() : json_integer(cost->idle_ns),
                                          "stack", stack_of(trace, cost->site)));
    return row;
}

static json_t *phase_row(const struct trace *trace, const struct traced_phase *phase)
{
    const struct phase *own = &phase->phase;
    const struct process *rival = trace_rival(trace, phase);
    return json_pack("{sI sI so so sI si so ss? ss?}", "began_ns", (json_int_t)own->began_ns,
                     "elapsed_ns", (json_int_t)own->elapsed_ns, "step_ns",
                     own->step_ns ? json_integer(own->step_ns) : json_null(), "idle_percent",
                     json_number_or_null(100 * phase_share(phase, own->idle_ns)), "steps",
                     (json_int_t)own->steps, "process", own->process, "gpu",
                     json_index_or_null(phase->gpu), "site",
                     own->place ? place_name(trace, own->place).text : NULL, "shared_with",
                     rival ? process_name(rival).text : NULL);
}

/* Its threads' times may overlap, so each share is cut to what the others leave. */
static json_t *loop_row(const struct trace *trace, const struct traced_phase *loop)
{
    double copying = 0;
    double pinning = 0;
    double waiting = 0;
    const double elapsed_ns = (double)MAX(loop->phase.elapsed_ns, 1);
    FOR_EACH (const struct share, share, loop->shares, loop->share_count) {
        *(share->key.kind == CALL_PIN ? &pinning : &copying) +=
            (double)share->sums.blocked_ns / elapsed_ns;
        waiting += (double)share->sums.waited_ns / elapsed_ns;
    }
    copying = fmin(copying, 1);
    pinning = fmin(pinning, 1 - copying);
    json_t *row = phase_row(trace, loop);
    json_object_update_new(
        row, json_pack("{sf sf sf so}", "copying_percent", 100 * copying, "waiting_percent",
                       100 * fmin(waiting, 1 - copying - pinning), "pinning_percent", 100 * pinning,
                       "utilisation_percent",
                       json_number_or_null(100 - 100 * phase_share(loop, loop->phase.idle_ns))));
    return row;
}

json_t *trace_json(const struct trace *trace)
{
    struct trace_summary *summary = trace_summary_create(trace);
    json_t *object = json_object();
    json_t *phases = json_array();
    json_t *rows[] = {
        [CALL_COPY] = json_array(), [CALL_PIN] = json_array(), [CALL_WAIT] = json_array()};
    event_write_fields(&(struct event){EVENT_PROGRAM, .program = trace->program}, object);
    FOR_EACH (const struct site_cost, cost, summary->sites, summary->site_count) {
        const enum call_kind kind = cost->site->key.kind;
        if (kind != CALL_NONE)
            json_array_append_new(rows[kind], (kind == CALL_COPY ? copy_row : other_row)(
                                                  trace, cost, summary->has_only_sums));
    }
    for (size_t i = 0; i < summary->phase_count; i++)
        json_array_append_new(phases, phase_row(trace, summary->phases[i]));
    json_object_update_new(object,
                           json_pack("{so so so so so}", "loop",
                                     summary->loop ? loop_row(trace, summary->loop) : json_null(),
                                     "phases", phases, "sites", rows[CALL_COPY], "pinning",
                                     rows[CALL_PIN], "waits", rows[CALL_WAIT]));
    free(summary);
    return object;
}

json_t *trace_json_columns(const struct trace *trace)
{
    json_t *row = copy_row(trace, &(struct site_cost){&(struct site){.gpu = -1}}, false);
    json_object_del(row, "stack");
    return row;
}
