#include "engine/formats/trace_json.h"

#include "engine/formats/event_json.h"

#include <math.h>
#include <stdlib.h>

static json_t *copy_row(const struct site *site, bool steady)
{
    const struct call_sums *sums = &site->whole;
    return json_pack(
        "{ss so ss ss? sI sI so sI sI sI sI sI sI sI sb}", "site", site->name, "gpu",
        json_index_or_null(site->gpu), "direction", NAME_OF(directions, site->direction), "memory",
        site->memory == HOST_MEMORY_NONE ? NULL : NAME_OF(host_memories, site->memory), "copies",
        (json_int_t)sums->count, "bytes", (json_int_t)sums->bytes, "gb_per_s",
        json_number_or_null(sums->copy_ns ? (double)sums->bytes / (double)sums->copy_ns
                                          : (double)NAN),
        "copy_ns", (json_int_t)sums->copy_ns, "blocked_ns", (json_int_t)sums->blocked_ns,
        "gain_at_most_ns", (json_int_t)sums_gain_ns(sums), "waited_ns", (json_int_t)sums->waited_ns,
        "smallest_bytes", (json_int_t)site->smallest_bytes, "largest_bytes",
        (json_int_t)site->largest_bytes, "slow_copies", (json_int_t)sums->slow, "in_loop", steady);
}

static json_t *pin_row(const struct site *site, bool steady)
{
    return json_pack("{ss sI sI sI sI sb}", "site", site->name, "calls",
                     (json_int_t)site->whole.count, "frees", (json_int_t)site->whole.repeats,
                     "bytes", (json_int_t)site->whole.bytes, "blocked_ns",
                     (json_int_t)site->whole.blocked_ns, "in_loop", steady);
}

json_t *trace_json(const struct model *model)
{
    struct trace_summary *summary = allocate(1, sizeof *summary);
    trace_summarise(model, summary);
    json_t *object = json_object();
    json_t *copies = json_array();
    json_t *pins = json_array();
    event_write_fields(&(struct event){EVENT_PROGRAM, .program = model->trace->program}, object);
    for (size_t i = 0; i < summary->count; i++) {
        const struct site *site = summary->sites[i];
        const bool steady = summary->has_loop && site_is_judged(site, summary);
        if (site->kind == CALL_COPY)
            json_array_append_new(copies, copy_row(site, steady));
        else
            json_array_append_new(pins, pin_row(site, steady));
    }
    json_object_set_new(object, "loop",
                        !summary->has_loop
                            ? json_null()
                            : json_pack("{sI sf sf sf so}", "elapsed_ns",
                                        (json_int_t)summary->span_ns, "copying_percent",
                                        100 * summary->copying_share, "waiting_percent",
                                        100 * summary->waiting_share, "pinning_percent",
                                        100 * summary->pinning_share, "utilisation_percent",
                                        json_number_or_null(summary->utilisation_percent)));
    json_object_set_new(object, "sites", copies);
    json_object_set_new(object, "pinning", pins);
    free(summary);
    return object;
}

json_t *trace_json_columns(void)
{
    return copy_row(&(struct site){.gpu = -1}, false);
}
