#include "engine/model/trace.h"

#include "engine/base/units.h"
#include "engine/model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Enough for every mix of kind, direction and memory. */
enum { OVERFLOW_SITES = CALL_KIND_COUNT * DIRECTION_COUNT * HOST_MEMORY_COUNT };

static struct site *site_for(struct trace *trace, struct site wanted)
{
    FOR_EACH (struct site, site, trace->sites, trace->site_count)
        if (site->gpu == wanted.gpu && site_keys_equal(&site->key, &wanted.key) &&
            (wanted.key.place > 0 || strcmp(site->name, wanted.name) == 0))
            return site;
    const struct site others = {
        "other sites",
        -1,
        {PLACE_UNKNOWN, wanted.key.kind, wanted.key.direction, wanted.key.memory},
        wanted.smallest_bytes};
    if (trace->site_count >= SITE_MAX - OVERFLOW_SITES &&
        (wanted.gpu >= 0 || !site_keys_equal(&wanted.key, &others.key) ||
         strcmp(wanted.name, others.name) != 0))
        return site_for(trace, others);
    trace->sites[trace->site_count] = wanted;
    return &trace->sites[trace->site_count++];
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
    const int64_t now_ns = MAX(model->now_ns, 1);
    struct site wanted = {.gpu = gpu, .key = calls->key, .smallest_bytes = calls->smallest_bytes};
    text_copy(wanted.name, sizeof wanted.name, calls->site);
    struct site *site = site_for(trace, wanted);
    if (calls->sums.count) {
        site->smallest_bytes = MIN(site->smallest_bytes, calls->smallest_bytes);
        site->largest_bytes = MAX(site->largest_bytes, calls->largest_bytes);
    }
    call_sums_add(&site->sums, &calls->sums);
    const enum direction direction = calls->key.direction;
    if (!model->keeps_history || gpu < 0 || calls->key.kind != CALL_COPY ||
        direction > DIRECTION_D2D)
        return;
    struct trace_history **history = &trace->histories[gpu][direction];
    if (!*history)
        *history = allocate(1, sizeof **history);
    spread_bytes(*history, MAX(now_ns - MAX(calls->span_ns, 1), 0), now_ns,
                 (double)calls->sums.bytes);
}

static void fold_share(struct traced_phase *phase, const struct share *share)
{
    size_t row = 0;
    while (row < phase->share_count && !site_keys_equal(&phase->shares[row].key, &share->key))
        row++;
    if (row == SITE_MAX)
        return;
    if (row == phase->share_count)
        phase->shares = grow(phase->shares, phase->share_count++, sizeof *phase->shares);
    phase->shares[row] = *share;
}

static void fold_step(struct traced_phase *phase, const struct step_part *part)
{
    if (!phase->step)
        phase->step = allocate(1, sizeof *phase->step);
    struct step *step = phase->step;
    if (step->began_ns != part->began_ns || !step->elapsed_ns)
        *step = (struct step){part->began_ns, MAX(part->elapsed_ns, 1)};
    for (int i = 0; i < part->count && step->counts[part->track] < TRACK_PIECES_MAX; i++)
        step->pieces[part->track][step->counts[part->track]++] = part->pieces[i];
}

/* The link's traffic is the program's only while it has the GPU to itself. In a container its pids
 * are not the driver's, so its processes are counted. */
static void fold_link(struct model *model, int gpu, const struct telemetry *reading)
{
    struct trace *trace = model->trace;
    const struct process_list *processes = &model->gpus[gpu]->processes;
    const int64_t now_ns = model->now_ns;
    int computing = 0;
    for (int i = 0; i < processes->count; i++)
        computing += !processes->items[i].graphics;
    const bool is_alone = processes->known && computing <= trace->program.processes;
    const double gb_per_s = reading->to_gpu_gb_per_s + reading->from_gpu_gb_per_s;
    if (isnan(gb_per_s) || !trace->program.began_ns)
        return;
    if (trace->link_read_ns[gpu] && is_alone)
        trace->link_bytes[gpu] += gb_per_s * (double)(now_ns - trace->link_read_ns[gpu]);
    trace->link_read_ns[gpu] = now_ns;
}

static void fold_phase(struct model *model, int gpu, const struct phase *phase)
{
    struct traced_phase **kept = &model->trace->phases[phase->number];
    *kept = *kept ? *kept : allocate(1, sizeof **kept);
    (*kept)->phase = *phase;
    (*kept)->gpu = gpu;
    if (gpu >= 0 && phase->pid && process_find(&model->gpus[gpu]->processes, phase->pid))
        model->trace->rivals[gpu].lists_traced_pid = true;
}

void trace_fold(struct model *model, const struct event *event)
{
    const int gpu = bit_has(model->gpu_set, event->gpu) ? event->gpu : -1;
    if (!model->trace && (event->type == EVENT_PROGRAM || event->type == EVENT_PLACE)) {
        model->trace = allocate(1, sizeof *model->trace);
        model->trace->program.exit_status = -1;
    }
    struct trace *trace = model->trace;
    if (!trace)
        return;
    if (event->type == EVENT_PROGRAM) {
        if (!trace->program.began_ns)
            FOR_EACH_BIT (each, model->gpu_set)
                trace->rivals[each].earlier = model->gpus[each]->processes;
        trace->program = event->program;
    } else if (event->type == EVENT_PLACE) {
        struct place **place = &trace->places[event->place.number];
        *place = *place ? *place : allocate(1, sizeof **place);
        **place = event->place;
    } else if (event->type == EVENT_CALLS) {
        fold_calls(model, gpu, &event->calls);
    } else if (event->type == EVENT_PHASE) {
        fold_phase(model, gpu, &event->phase);
    } else if (event->type == EVENT_SHARE && trace->phases[event->share.phase]) {
        fold_share(trace->phases[event->share.phase], &event->share);
    } else if (event->type == EVENT_STEP && trace->phases[event->step.phase]) {
        fold_step(trace->phases[event->step.phase], &event->step);
    } else if (event->type == EVENT_TELEMETRY && gpu >= 0) {
        fold_link(model, gpu, &event->telemetry);
    } else if (event->type == EVENT_USE && gpu >= 0 && trace->program.processes) {
        rivals_add_use(&trace->rivals[gpu], &model->gpus[gpu]->processes, &event->processes);
    }
}

void trace_destroy(struct trace *trace)
{
    if (!trace)
        return;
    for (int gpu = 0; gpu < GPU_MAX; gpu++)
        for (int direction = 0; direction < DIRECTION_BOTH; direction++)
            free(trace->histories[gpu][direction]);
    for (size_t i = 0; i < PLACE_MAX; i++)
        free(trace->places[i]);
    for (size_t i = 0; i < PHASE_MAX; i++) {
        if (trace->phases[i]) {
            free(trace->phases[i]->shares);
            free(trace->phases[i]->step);
        }
        free(trace->phases[i]);
    }
    free(trace);
}

const struct place *trace_place(const struct trace *trace, int32_t number)
{
    static const struct place unknown = {.name = "an unknown line"};
    return number > 0 && trace->places[number] ? trace->places[number] : &unknown;
}

struct label place_name(const struct trace *trace, int32_t number)
{
    const struct place *own = trace_place(trace, number);
    const size_t file_bytes = strcspn(own->name, ":") + 1;
    for (size_t i = 0; own->folder[0] && i < PLACE_MAX; i++) {
        const struct place *other = trace->places[i];
        if (other && other->folder[0] && strncmp(other->name, own->name, file_bytes) == 0 &&
            strcmp(other->folder, own->folder) != 0)
            return label("%.30s/%s", own->folder, own->name);
    }
    return label("%s", own->name);
}

struct label site_name(const struct trace *trace, const struct site *site)
{
    return site->key.place > 0 ? place_name(trace, site->key.place) : label("%s", site->name);
}

struct label idle_name(const struct trace *trace, const struct traced_phase *phase,
                       const struct step_piece *piece)
{
    const char *what = HELP_OF(idle_causes, piece->cause);
    if (piece->cause == IDLE_CPU && trace_rival(trace, phase))
        what = "others' turns, or CPU work";
    if (!piece->place)
        return label("%s", piece->cause == IDLE_CALL ? "between kernels" : what);
    for (size_t i = 0; piece->cause == IDLE_CALL && i < trace->site_count; i++)
        if (trace->sites[i].key.place == piece->place && trace->sites[i].key.kind == CALL_COPY)
            what = "the copy";
    return label("%s at %s", what, place_name(trace, piece->place).text);
}

struct label site_sizes(const struct site *site)
{
    if (site->key.kind == CALL_PIN)
        return format_amount(site->sums.bytes / MAX(site->sums.count, 1));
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

bool trace_is_of_release_1_1(const struct trace *trace)
{
    return trace->site_count && trace->sites[0].key.place < 0;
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
