#include "engine/analysis/markers.h"

#include "engine/base/units.h"

#include <math.h>

/* A link takes a moment to wake, and a slowdown reason can flicker during a clock change. */
enum { LASTING_READINGS = 3 };
#define REPLAY_MARKER_EVERY_NS (10 * NS_PER_S)
/* Far more than a desktop puts on the link. */
#define BUSY_TRAFFIC_SHARE 0.15

static struct marker *add_marker(struct model *model, enum marker_kind kind, int gpu,
                                 const char *name, const char *clause)
{
    struct marker *marker = &model->markers[model->marker_count++ % MARKER_MOST];
    *marker = (struct marker){
        .kind = kind, .gpu = gpu, .time_ns = model->now_ns, .settings = model->settings};
    text_copy(marker->label, sizeof marker->label, name);
    text_copy(marker->clause, sizeof marker->clause, clause);
    return marker;
}

static struct label describe_change(const struct settings *old, const struct settings *now,
                                    bool first)
{
    const struct {
        bool changed;
        struct label name;
    } parts[] = {
        {first || old->memory != now->memory, label("%s", NAME_OF(memory_kinds, now->memory))},
        {old->size_bytes != now->size_bytes, format_size(now->size_bytes)},
        {old->directions != now->directions, directions_name(now->directions)},
        {old->engine != now->engine, label("%s", NAME_OF(copy_engines, now->engine))},
        {old->node != now->node, label("numa %s", node_name(now->node).text)},
        {old->pace != now->pace, label("%s", NAME_OF(paces, now->pace))},
        {old->together != now->together, label(now->together ? "together" : "in turn")},
    };
    struct label all = {""};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].changed)
            text_join(all.text, sizeof all.text, ", ", parts[i].name.text);
    return all;
}

/* As after a refused size: the last change is reversed before anything was measured under it. */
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
    const struct label change = describe_change(old, now, !model->ready);
    if (change.text[0] && undoes_last_change(model, now))
        model->marker_count--;
    else if (change.text[0])
        add_marker(model, MARKER_SETTING, -1, now->pace == PACE_WATCH ? "watch" : change.text,
                   "the settings changed")
            ->settings = *now;
    if (old->load == now->load)
        return;
    const bool starts = now->load != LOAD_NONE;
    const enum load_kind kind = starts ? now->load : old->load;
    add_marker(
        model, MARKER_LOAD, kind == LOAD_HOST ? -1 : (starts ? now : old)->load_gpu,
        label("load: %s", NAME_OF(load_kinds, now->load)).text,
        label("the %s load %s", NAME_OF(load_kinds, kind), starts ? "started" : "stopped").text)
        ->settings = *now;
}

/* Only a link that is being used can be said to have slowed: at rest it may just be saving power.
 */
static void follow_link(struct model *model, int index, const struct telemetry *now)
{
    struct gpu_model *gpu = model->gpus[index];
    struct condition *condition = &gpu->condition;
    const bool copying = now->activity == ACTIVITY_COPYING;
    const double ceiling = link_ceiling_gb_per_s(now->link);
    if (!link_known(now->link))
        return;
    if (!copying && !(link_ceiling_gb_per_s(condition->rest_link) <= ceiling))
        condition->rest_link = now->link;

    const bool slower = ceiling < link_ceiling_gb_per_s(condition->link);
    const bool faster = !slower && !link_equal(now->link, condition->link);
    if (copying)
        gpu->slower_link_readings = slower ? gpu->slower_link_readings + 1 : 0;
    const bool fell = slower && gpu->slower_link_readings >= LASTING_READINGS;
    if (fell || (faster && condition->link_fell)) {
        const struct label name = link_name(now->link);
        add_marker(model, MARKER_LINK, index, name.text,
                   label("the link retrained to %s", name.text).text);
        condition->link_fell = fell;
        gpu->slower_link_readings = 0;
    }
    if (fell || faster)
        condition->link = now->link;
    condition->link_confirmed = condition->link_confirmed || copying;
}

static void follow_throttles(struct model *model, int index, const struct telemetry *now)
{
    struct gpu_model *gpu = model->gpus[index];
    const bool throttled = now->throttles != 0;
    gpu->condition.throttled_readings += throttled;
    gpu->condition.throttles |= now->throttles;
    gpu->throttle_run = throttled == gpu->throttling ? 0 : gpu->throttle_run + 1;
    if (gpu->throttle_run < LASTING_READINGS)
        return;
    gpu->throttling = throttled;
    gpu->throttle_run = 0;
    add_marker(model, MARKER_THROTTLE, index, throttled ? "throttled" : "full speed",
               throttled ? label("throttling began (%s)", throttles_name(now->throttles).text).text
                         : "throttling ended");
}

static void follow_replays(struct model *model, int index, const struct telemetry *now)
{
    struct gpu_model *gpu = model->gpus[index];
    const double rise = fmod(now->replays - gpu->telemetry.replays + 0x1p32, 0x1p32);
    /* Half the counter's range is no rise, but a reset. */
    if (!(rise > 0 && rise < 0x1p31))
        return;
    gpu->condition.replay_rises++;
    gpu->condition.replays += (uint64_t)rise;
    if (!gpu->last_replay_ns || model->now_ns - gpu->last_replay_ns > REPLAY_MARKER_EVERY_NS)
        add_marker(model, MARKER_REPLAYS, index, "replays", "the link began to replay packets");
    gpu->last_replay_ns = model->now_ns;
}

static void follow_quiet(struct gpu_model *gpu, const struct telemetry *now, bool first)
{
    struct condition *condition = &gpu->condition;
    const double traffic = fmax(now->to_gpu_gb_per_s, now->from_gpu_gb_per_s);
    condition->quiet_utilisation_percent = now->utilisation_percent;
    if (!isnan(traffic))
        condition->quiet_traffic_gb_per_s = traffic;
    /* The first reading may still show a program that has just ended. */
    const bool doubtful = first && gpu->processes.known && gpu->processes.count == 0;
    const struct link best = link_lesser(gpu->info.system_link, gpu->info.card_link);
    condition->busy =
        (now->utilisation_percent >= BUSY_PERCENT && !doubtful) ||
        condition->quiet_traffic_gb_per_s > BUSY_TRAFFIC_SHARE * link_ceiling_gb_per_s(best);
}

void markers_from_telemetry(struct model *model, int gpu, const struct telemetry *now)
{
    follow_link(model, gpu, now);
    follow_throttles(model, gpu, now);
    follow_replays(model, gpu, now);
    if (now->activity == ACTIVITY_QUIET)
        follow_quiet(model->gpus[gpu], now, model->now_ns < NS_PER_S || !model->ready);
    model->gpus[gpu]->condition.readings++;
}

static void mark_strangers(struct model *model, int gpu, const struct process_list *list,
                           const struct process_list *other, enum marker_kind kind)
{
    for (int i = 0; i < list->count; i++) {
        const struct process *process = &list->items[i];
        if (process->ours || process_find(other, process->pid))
            continue;
        const struct label full = process_name(process);
        const char *name = process->name[0] ? process->name : full.text;
        const bool arrives = kind == MARKER_ARRIVAL;
        add_marker(model, kind, gpu, arrives ? name : label("%s left", name).text,
                   label("%s %s", full.text, arrives ? "started" : "ended").text);
        if (arrives && !process->graphics)
            model->gpus[gpu]->condition.newcomer = *process;
    }
}

void markers_from_processes(struct model *model, int gpu, const struct process_list *now)
{
    const struct process_list *old = &model->gpus[gpu]->processes;
    if (!old->known || !now->known)
        return;
    mark_strangers(model, gpu, old, now, MARKER_DEPARTURE);
    mark_strangers(model, gpu, now, old, MARKER_ARRIVAL);
}
