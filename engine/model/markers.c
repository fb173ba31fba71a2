#include "engine/model/fold.h"

#include "engine/base/units.h"

struct marker *markers_add(struct model *model, enum marker_kind kind, int gpu, const char *name,
                           const char *format, ...)
{
    if (!model->markers) {
        /* A model without history has no time axis to show markers on, so one slot is enough. */
        model->marker_slots = model->keeps_history ? MARKER_MAX : 1;
        model->markers = allocate(model->marker_slots, sizeof *model->markers);
    }
    struct marker *marker = &model->markers[model->marker_count++ % model->marker_slots];
    *marker = (struct marker){.kind = kind,
                              .gpu = gpu,
                              .time_ns = model->now_ns,
                              .settings = model->settings,
                              .previous = model->settings};
    text_copy(marker->label, sizeof marker->label, name);
    FORMAT_INTO(marker->clause, sizeof marker->clause, format);
    return marker;
}

struct label settings_difference(const struct settings *from, const struct settings *to, bool first)
{
    const struct {
        bool changed;
        struct label name;
    } parts[] = {
        {first || from->memory != to->memory, label("%s", NAME_OF(memory_kinds, to->memory))},
        {from->size_bytes != to->size_bytes, format_size(to->size_bytes)},
        {from->directions != to->directions, directions_name(to->directions)},
        {from->engine != to->engine, label("%s", NAME_OF(copy_engines, to->engine))},
        {from->node != to->node, label("numa %s", node_name(to->node).text)},
        {from->pace != to->pace, label("%s", NAME_OF(paces, to->pace))},
        {from->together != to->together, label(to->together ? "together" : "in turn")},
    };
    struct label all = {""};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].changed)
            text_join(all.text, sizeof all.text, ", ", parts[i].name.text);
    return all;
}

/* Whether the new settings reverse the last change before any sample was taken under it, as when
 * the engine refuses a size. The marker for that change is then removed. */
static bool undoes_last_change(const struct model *model, const struct settings *now)
{
    const struct marker *last = model_marker(model, 0);
    const struct marker *before = model_marker(model, 1);
    return last && before && last->kind == MARKER_SETTING && last->time_ns >= model->sampled_ns &&
           settings_copy_alike(&before->settings, now);
}

void markers_from_settings(struct model *model, const struct settings *now)
{
    const struct settings *old = model->ready ? &model->settings : now;
    const struct label change = settings_difference(old, now, !model->ready);
    if (change.text[0] && undoes_last_change(model, now))
        model->marker_count--;
    else if (change.text[0])
        markers_add(model, MARKER_SETTING, -1, now->pace == PACE_WATCH ? "watch" : change.text,
                    model->ready ? "the settings changed from %s to %s" : "measuring began",
                    settings_difference(now, old, false).text, change.text)
            ->settings = *now;
    if (old->experiment == EXPERIMENT_LIVE && now->experiment != EXPERIMENT_LIVE)
        markers_add(model, MARKER_VIEW, -1,
                    label("in %s", NAME_OF(experiments, now->experiment)).text,
                    "Live paused for another view")
            ->settings = *now;
    if (old->load == now->load)
        return;
    const bool starts = now->load != LOAD_NONE;
    const enum load_kind kind = starts ? now->load : old->load;
    const bool everywhere = old->load == LOAD_HOST || now->load == LOAD_HOST ||
                            (starts && old->load != LOAD_NONE && old->load_gpu != now->load_gpu);
    markers_add(model, MARKER_LOAD, everywhere ? -1 : (starts ? now : old)->load_gpu,
                label("load: %s", NAME_OF(load_kinds, now->load)).text, "the %s load %s",
                NAME_OF(load_kinds, kind), starts ? "started" : "ended")
        ->settings = *now;
}

static void add_process_markers(struct model *model, int gpu, const struct process_list *list,
                                const struct process_list *other, enum marker_kind kind)
{
    for (int i = 0; i < list->count; i++) {
        const struct process *process = &list->items[i];
        if (process->ours || process_find(other, process->pid))
            continue;
        const struct label full = process_name(process);
        const char *name = process->name[0] ? process->name : full.text;
        const bool arrives = kind == MARKER_ARRIVAL;
        if (arrives && !process->graphics)
            model->gpus[gpu]->condition.newcomer = *process;
        if (arrives ? list->from_counters : other->from_counters && other->count == PROCESS_MAX)
            continue;
        markers_add(model, kind, gpu, arrives ? name : label("%s left", name).text, "%s %s",
                    full.text, arrives ? "started" : "ended")
            ->process = *process;
    }
}

void markers_from_processes(struct model *model, int gpu, const struct process_list *now)
{
    const struct process_list *old = &model->gpus[gpu]->processes;
    if (!old->known || !now->known)
        return;
    add_process_markers(model, gpu, old, now, MARKER_DEPARTURE);
    add_process_markers(model, gpu, now, old, MARKER_ARRIVAL);
}

void markers_from_status(struct model *model, int gpu, const struct status *now)
{
    if (now->state == GPU_FAILED && model->gpus[gpu]->status.state != GPU_FAILED)
        markers_add(model, MARKER_FAILURE, gpu, "failed", "measuring stopped: %s",
                    now->fault.cause);
}

/* The first look at a busy GPU is no news. */
void markers_from_pace(struct model *model, int gpu, const struct pace_state *now)
{
    const struct pace_state *old = &model->gpus[gpu]->pace;
    const bool gave_way = old->reason >= REASON_TAKES_GPU;
    if (gave_way == (now->reason >= REASON_TAKES_GPU))
        return;
    const char *name = NAME_OF(paces, now->pace);
    markers_add(model, MARKER_PACE, gpu, name, "%s pace, since %s", name,
                pace_reason_clause(now).text);
    model->gpus[gpu]->paced_ns = MAX(model->now_ns, 1);
}

/* A recorder that has fallen behind marks a gap too, and counts what it lost. */
void markers_from_gap(struct model *model, const struct event *tick)
{
    const struct label length = format_duration((double)(tick->time_ns - model->now_ns));
    if (model->ready && tick->time_ns > model->now_ns)
        markers_add(model, MARKER_GAP, -1, "gap",
                    tick->tick.dropped > model->dropped
                        ? "%s are missing, since bwscope fell behind"
                        : "bwscope was stopped for %s",
                    length.text);
}
