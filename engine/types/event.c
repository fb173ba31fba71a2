#include "engine/types/event.h"

#include <math.h>

static const struct term overlap_terms[OVERLAP_ROW_COUNT] = {
    [OVERLAP_COPY] = {"copy", "copy alone"},          [OVERLAP_KERNEL] = {"kernel", "kernel alone"},
    [OVERLAP_SEQUENCE] = {"sequence", "in sequence"}, [OVERLAP_2] = {"2-streams", "2 streams"},
    [OVERLAP_4] = {"4-streams", "4 streams"},         [OVERLAP_8] = {"8-streams", "8 streams"},
};
const struct vocabulary overlap_rows = VOCABULARY(overlap_terms);

static const struct term cause_terms[CAUSE_COUNT] = {
    [CAUSE_NONE] = {"none"}, [CAUSE_SETTING] = {"setting"},
    [CAUSE_LOAD] = {"load"}, [CAUSE_PROCESS] = {"process"},
    [CAUSE_LINK] = {"link"}, [CAUSE_THROTTLING] = {"throttling"},
    [CAUSE_HOST] = {"host"},
};
const struct vocabulary causes = VOCABULARY(cause_terms);

static const struct term pattern_terms[PATTERN_COUNT] = {[PATTERN_NONE] = {"none"},
                                                         [PATTERN_RANDOM] = {"random"},
                                                         [PATTERN_SLICES] = {"slices"},
                                                         [PATTERN_FRAMES] = {"frames"},
                                                         [PATTERN_TURNS] = {"turns"}};
const struct vocabulary patterns = VOCABULARY(pattern_terms);

static const struct term host_terms[HOST_KERNEL_COUNT] = {
    [HOST_COPY] = {"copy", NULL},
    [HOST_SCALE] = {"scale", NULL},
    [HOST_ADD] = {"add", NULL},
    [HOST_TRIAD] = {"triad", NULL},
};
const struct vocabulary host_kernels = VOCABULARY(host_terms);

static const struct term state_terms[GPU_STATE_COUNT] = {
    [GPU_STARTING] = {"starting", NULL},
    [GPU_PREPARING] = {"preparing", NULL},
    [GPU_READY] = {"ready", NULL},
    [GPU_FAILED] = {"failed", NULL},
};
const struct vocabulary gpu_states = VOCABULARY(state_terms);

static const struct term reason_terms[REASON_COUNT] = {
    [REASON_FREE] = {"free", "no other program needs the GPU"},
    [REASON_OWN_LOAD] = {"own-load", "bwscope's own load is there to be measured"},
    [REASON_UNTRIED] = {"untried", "the GPU looks busy"},
    [REASON_TAKES_GPU] = {"takes-gpu", "needs the GPU"},
    [REASON_COMPUTES] = {"computes", "computes on the GPU"},
    [REASON_TAKES_LINK] = {"takes-link", "needs the link"},
    [REASON_MAY_COMPUTE] = {"may-compute", "may be computing on the GPU"},
};
const struct vocabulary pace_reasons = VOCABULARY(reason_terms);

struct label pace_reason_clause(const struct pace_state *state)
{
    const char *reason = HELP_OF(pace_reasons, state->reason);
    if (state->reason < REASON_TAKES_GPU)
        return label("%s", reason);
    return label("%s %s",
                 state->process.pid ? process_name(&state->process).text : "another program",
                 reason);
}

bool event_may_drop(const struct event *event)
{
    return event->type == EVENT_SAMPLE || event->type == EVENT_TELEMETRY ||
           event->type == EVENT_USE || (event->type == EVENT_TICK && !event->tick.gap);
}

struct copy_spec copy_spec_from(const struct settings *settings, enum direction direction)
{
    return (struct copy_spec){
        .direction = direction,
        .memory = settings->memory,
        .engine = settings->engine,
        .size_bytes = settings->size_bytes,
        .node = settings->node,
        .peer = -1,
        .both_ways = bit_has(settings->directions, DIRECTION_BOTH),
        .pace = settings->pace,
        .load = settings->load,
    };
}

bool copy_spec_equal(const struct copy_spec *a, const struct copy_spec *b)
{
    return a->size_bytes == b->size_bytes && a->direction == b->direction &&
           a->memory == b->memory && a->engine == b->engine && a->node == b->node &&
           a->peer == b->peer && a->both_ways == b->both_ways && a->together == b->together &&
           a->waited == b->waited && a->hot == b->hot && a->pace == b->pace && a->load == b->load;
}

struct label copy_spec_notes(const struct copy_spec *spec)
{
    const struct {
        bool applies;
        struct label note;
    } notes[] = {
        {spec->peer >= 0, label("to GPU %d", spec->peer)},
        {spec->engine != ENGINE_DMA, label("%s", NAME_OF(copy_engines, spec->engine))},
        {spec->both_ways && spec->direction != DIRECTION_BOTH, {"both ways"}},
        {spec->together, {"together"}},
        {spec->waited, {"waiting for each"}},
        {spec->hot, {"hot cache"}},
        {spec->node != NODE_NEAR, label("numa %s", node_name(spec->node).text)},
        {spec->pace != PACE_FULL, label("%s", NAME_OF(paces, spec->pace))},
        {spec->load != LOAD_NONE, label("load %s", NAME_OF(load_kinds, spec->load))},
    };
    struct label all = {""};
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (notes[i].applies)
            text_join(all.text, sizeof all.text, ", ", notes[i].note.text);
    return all;
}

struct result result_unknown(enum experiment experiment, struct copy_spec spec)
{
    return (struct result){
        .experiment = experiment,
        .spec = spec,
        .gb_per_s = NAN,
        .p5 = NAN,
        .p95 = NAN,
        .cpu_cores = NAN,
        .peak_gb_per_s = NAN,
        .setup_ms_per_gib = NAN,
        .landed_node = NODE_UNKNOWN,
        .through_host_gb_per_s = NAN,
    };
}

struct condition condition_unknown(void)
{
    return (struct condition){.quiet_utilisation_percent = NAN,
                              .quiet_traffic_gb_per_s = NAN,
                              .pstate = -1,
                              .link_errors = NAN,
                              .earlier_link_errors = NAN};
}

struct copy_spec link_spec(const struct settings *settings, enum direction direction, int32_t node)
{
    return (struct copy_spec){.direction = direction,
                              .size_bytes = settings->size_bytes,
                              .node = node,
                              .peer = -1,
                              .load = settings->load};
}

struct copy_spec peer_spec(const struct settings *settings, int peer, bool both_ways)
{
    struct copy_spec spec = link_spec(settings, DIRECTION_PEER, NODE_NEAR);
    spec.peer = peer;
    spec.both_ways = both_ways;
    return spec;
}

struct stalls stalls_unknown(enum direction direction)
{
    return (struct stalls){direction, .stalled_percent = NAN, .median_ns = NAN, .worst_ns = NAN,
                           .period_ns = NAN};
}
