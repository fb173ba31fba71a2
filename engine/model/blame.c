#include "engine/model/blame.h"

#include <math.h>

/* Signs are compared over this long before and after a shift. Readings within the margin of it may
 * be of either side. */
#define EVIDENCE_NS (1500 * NS_PER_MS)
#define MARGIN_NS (300 * NS_PER_MS)
/* NVML names one program at a time, so it may take some seconds to name the one at work. */
#define NAMING_NS (3 * NS_PER_S)
#define TOGETHER_NS (2 * NS_PER_S)
/* How long before a shift, and how long after it, the marker of the load that explains it may come.
 * A fall may begin under one load and be completed by the next. */
#define LOAD_LEAD_NS (4 * NS_PER_S)
#define LOAD_START_LAG_NS (1500 * NS_PER_MS)
#define LOAD_END_LAG_NS (500 * NS_PER_MS)
#define MIN_GPU_POINTS 8.0
#define MIN_HOST_POINTS 15.0
#define MIN_LINK_SHARE 0.05
#define IDLE_PERCENT 5.0

struct inquiry {
    const struct model *model;
    const struct gpu_model *gpu;
    const struct shift *shift;
    bool fell, over_link;
};

/* A marker explains one fall and one rise. The next has another cause. */
static bool is_spent(const struct inquiry *inquiry, const struct marker *marker)
{
    const struct shift *shift = inquiry->shift;
    const struct shift *other = NULL;
    for (size_t age = 0;
         (other = model_shift(inquiry->model, age)) && other->found_ns >= marker->time_ns; age++)
        if (other != shift && other->gpu == shift->gpu &&
            other->blame.marker_ns == marker->time_ns && other->direction == shift->direction &&
            (shift_percent(other) < 0) == inquiry->fell)
            return true;
    return false;
}

/* The newest marker of a kind from `before_s` before the shift until `after_s` after it, or NULL.
 */
static const struct marker *marker_near(const struct inquiry *inquiry, enum marker_kind kind,
                                        double before_s, double after_s)
{
    const struct step *step = &inquiry->shift->step;
    const struct marker *marker = NULL;
    for (size_t age = 0; (marker = model_marker(inquiry->model, age)); age++) {
        const double lead_s = (double)(step->time_ns - marker->time_ns) / 1e9;
        if (lead_s > before_s + (double)step->doubt_ns / 1e9)
            break;
        if (marker->kind == kind && lead_s >= -after_s &&
            (marker->gpu < 0 || marker->gpu == inquiry->shift->gpu))
            return is_spent(inquiry, marker) ? NULL : marker;
    }
    return NULL;
}

static struct blame blame_marker(enum cause cause, const struct marker *marker)
{
    return marker ? (struct blame){cause, label(" when %s", marker->clause), marker->process,
                                   marker->time_ns}
                  : (struct blame){CAUSE_NONE};
}

static double sign_at(const struct inquiry *inquiry, enum sign sign, bool after)
{
    const struct step *step = &inquiry->shift->step;
    const int64_t from_ns = after ? step->time_ns + step->doubt_ns / 3 + MARGIN_NS
                                  : step->time_ns - step->doubt_ns - MARGIN_NS - EVIDENCE_NS;
    return others_mean(&inquiry->gpu->others, sign, from_ns, from_ns + EVIDENCE_NS);
}

/* By how much a sign moved in the way that would explain the shift; NAN if that is unknown. */
static double sign_change(const struct inquiry *inquiry, enum sign sign)
{
    const double rise = sign_at(inquiry, sign, true) - sign_at(inquiry, sign, false);
    return inquiry->fell ? rise : -rise;
}

static struct blame blame_setting(const struct inquiry *inquiry)
{
    if (!inquiry->shift->step.by_setting)
        return (struct blame){CAUSE_NONE};
    const struct marker *marker = marker_near(inquiry, MARKER_SETTING, 0, 0);
    return marker ? blame_marker(CAUSE_SETTING, marker)
                  : (struct blame){CAUSE_SETTING, label(" when the settings changed"),
                                   .marker_ns = -1};
}

static struct blame blame_link(const struct inquiry *inquiry)
{
    const struct marker *marker = marker_near(inquiry, MARKER_LINK, 2, 4);
    const bool fits = marker && inquiry->over_link && marker->worse == inquiry->fell;
    return blame_marker(CAUSE_LINK, fits ? marker : NULL);
}

/* Someone who steps through the loads leaves several markers near one shift. The load that counts
 * is the one that ran while the rate was low, so this is the marker of its start for a fall, and of
 * its end for a rise. */
static const struct marker *load_marker(const struct inquiry *inquiry)
{
    const struct step *step = &inquiry->shift->step;
    const struct marker *start = NULL;
    const struct marker *end = NULL;
    const struct marker *marker = NULL;
    for (size_t age = 0; !start && (marker = model_marker(inquiry->model, age)); age++) {
        if (marker->kind != MARKER_LOAD || (marker->gpu >= 0 && marker->gpu != inquiry->shift->gpu))
            continue;
        if (marker->time_ns > step->slow_ns)
            end = marker;
        else
            start = marker;
    }
    marker = inquiry->fell ? start : end;
    const int64_t lag_ns = inquiry->fell ? LOAD_START_LAG_NS : LOAD_END_LAG_NS;
    const bool near = marker && marker->time_ns >= step->time_ns - step->doubt_ns - LOAD_LEAD_NS &&
                      marker->time_ns <= step->time_ns + lag_ns;
    return near && !is_spent(inquiry, marker) ? marker : NULL;
}

/* When one load replaces another, a fall is due to the new one and a rise to the old one. */
static struct blame blame_load(const struct inquiry *inquiry)
{
    const struct marker *marker = load_marker(inquiry);
    if (!marker)
        return (struct blame){CAUSE_NONE};
    const struct settings *with = inquiry->fell ? &marker->settings : &marker->previous;
    if (with->load == LOAD_NONE ||
        (with->load != LOAD_HOST && with->load_gpu != inquiry->shift->gpu))
        return (struct blame){CAUSE_NONE};
    return (struct blame){CAUSE_LOAD,
                          label(" when the %s load %s", NAME_OF(load_kinds, with->load),
                                inquiry->fell ? "started" : "ended"),
                          .marker_ns = marker->time_ns};
}

/* The program that NVML named most often on the slow side of the shift, with more weight on what it
 * was not named on the fast side. NULL if it named none. */
static const struct process *program_at_work(const struct inquiry *inquiry)
{
    const struct others *others = &inquiry->gpu->others;
    const struct process_list *list = &inquiry->gpu->processes;
    const int64_t time_ns = inquiry->shift->step.time_ns;
    const int64_t doubt_ns = inquiry->shift->step.doubt_ns;
    const struct process *best = NULL;
    double best_score = -1;
    for (const struct process *process = list->items; process < list->items + list->count;
         process++) {
        const double before = others_named_share(
            others, process->pid, time_ns - doubt_ns - NAMING_NS, time_ns - doubt_ns);
        const double after =
            others_named_share(others, process->pid, time_ns, time_ns + doubt_ns + NAMING_NS);
        const double score = inquiry->fell ? after - 0.9 * before : before - 0.9 * after;
        if (before + after > 0 && score > best_score) {
            best = process;
            best_score = score;
        }
    }
    return best;
}

/* What the signs show that other programs did, or NULL. */
static const char *change_of_work(const struct inquiry *inquiry)
{
    const struct step *step = &inquiry->shift->step;
    const bool link_moved = sign_change(inquiry, SIGN_LINK_GB_PER_S) >=
                            MIN_LINK_SHARE * fmax(step->before_gb_per_s, step->after_gb_per_s);
    const bool idle = sign_at(inquiry, SIGN_GPU_PERCENT, !inquiry->fell) < IDLE_PERCENT;
    if (inquiry->over_link && link_moved)
        return inquiry->fell ? "put more traffic on the link" : "put less traffic on the link";
    if (!(sign_change(inquiry, SIGN_GPU_PERCENT) >= MIN_GPU_POINTS))
        return NULL;
    return inquiry->fell ? (idle ? "became busy" : "became busier")
                         : (idle ? "went idle" : "eased off");
}

static double named_share(const struct inquiry *inquiry, const struct marker *marker)
{
    const struct step *step = &inquiry->shift->step;
    return others_named_share(&inquiry->gpu->others, marker->process.pid,
                              step->time_ns - step->doubt_ns - NAMING_NS, NEVER);
}

/* A program creates its context seconds before it gets to work, and ends a while after its work. */
static struct blame blame_arrival(const struct inquiry *inquiry)
{
    const enum marker_kind kind = inquiry->fell ? MARKER_ARRIVAL : MARKER_DEPARTURE;
    const struct marker *newest =
        inquiry->fell ? marker_near(inquiry, kind, 10, 1.5) : marker_near(inquiry, kind, 1.5, 3);
    if (!newest)
        return (struct blame){CAUSE_NONE};
    /* NVML can tell apart programs that came together only if they use the multiprocessors. */
    const struct marker *best = newest;
    const struct marker *marker = NULL;
    int together = 0;
    for (size_t age = 0; (marker = model_marker(inquiry->model, age)) &&
                         marker->time_ns > newest->time_ns - TOGETHER_NS;
         age++) {
        if (marker->kind != kind || marker->gpu != newest->gpu || marker->time_ns > newest->time_ns)
            continue;
        together++;
        best = named_share(inquiry, marker) > named_share(inquiry, best) ? marker : best;
    }
    if (together > 1 && (inquiry->over_link || !(named_share(inquiry, best) > 0)))
        return (struct blame){
            CAUSE_PROCESS,
            label(" when %d programs %s", together, inquiry->fell ? "started" : "ended"),
            .marker_ns = -1};
    /* Windows open and close on a desktop all the time, and most of them do little. */
    const struct process *at_work = program_at_work(inquiry);
    const bool bystander = at_work && at_work->pid != best->process.pid && best->process.graphics &&
                           !(named_share(inquiry, best) > 0);
    return blame_marker(CAUSE_PROCESS, bystander ? NULL : best);
}

static const struct process *only_program(const struct inquiry *inquiry)
{
    const struct process_list *list = &inquiry->gpu->processes;
    return list->count == 1 && !list->items[0].ours ? &list->items[0] : NULL;
}

static struct blame blame_work(const struct inquiry *inquiry)
{
    const char *change = change_of_work(inquiry);
    const struct process *named = program_at_work(inquiry);
    const struct process *only = only_program(inquiry);
    if (!change)
        return (struct blame){CAUSE_NONE};
    if (named && !named->ours)
        return (struct blame){CAUSE_PROCESS, label(" when %s %s", process_name(named).text, change),
                              *named, -1};
    if (only)
        return (struct blame){
            CAUSE_PROCESS,
            label(" when another program %s, probably %s", change, process_name(only).text), *only,
            -1};
    return (struct blame){CAUSE_PROCESS, label(" when another program %s", change),
                          .marker_ns = -1};
}

static struct blame blame_throttling(const struct inquiry *inquiry)
{
    const struct marker *marker = marker_near(inquiry, MARKER_THROTTLE, 5, 3);
    return blame_marker(CAUSE_THROTTLING, marker && marker->worse == inquiry->fell ? marker : NULL);
}

static struct blame blame_host(const struct inquiry *inquiry)
{
    if (!inquiry->over_link || !(sign_change(inquiry, SIGN_HOST_CPU_PERCENT) >= MIN_HOST_POINTS))
        return (struct blame){CAUSE_NONE};
    return (struct blame){CAUSE_HOST,
                          label(" when the host's CPUs went from %.0f%% to %.0f%% busy",
                                sign_at(inquiry, SIGN_HOST_CPU_PERCENT, false),
                                sign_at(inquiry, SIGN_HOST_CPU_PERCENT, true)),
                          .marker_ns = -1};
}

static struct blame blame_replays(const struct inquiry *inquiry)
{
    return blame_marker(CAUSE_LINK, inquiry->fell && inquiry->over_link
                                        ? marker_near(inquiry, MARKER_REPLAYS, 3, 3)
                                        : NULL);
}

/* A program is a suspect only where the sign that would show its work cannot be read. */
static struct blame blame_suspect(const struct inquiry *inquiry)
{
    const struct process *only = only_program(inquiry);
    const struct process *suspect = only ? only : program_at_work(inquiry);
    const enum sign sign = inquiry->over_link ? SIGN_LINK_GB_PER_S : SIGN_GPU_PERCENT;
    if (!suspect || suspect->ours || !isnan(sign_change(inquiry, sign)))
        return (struct blame){CAUSE_NONE};
    return (struct blame){CAUSE_PROCESS,
                          label(", probably because of %s, %s", process_name(suspect).text,
                                only ? "the only other program" : "which is at work"),
                          *suspect, -1, true};
}

struct blame blame_for(const struct model *model, const struct shift *shift)
{
    /* The surest come first. Throttling often follows from a program's work, which is then the
     * better answer. */
    static struct blame (*const suspects[])(const struct inquiry *) = {
        blame_setting,    blame_link, blame_load,    blame_arrival, blame_work,
        blame_throttling, blame_host, blame_replays, blame_suspect};
    const struct inquiry inquiry = {model, model->gpus[shift->gpu], shift, shift_percent(shift) < 0,
                                    shift->direction != DIRECTION_D2D};
    for (size_t i = 0; i < COUNT_OF(suspects); i++) {
        const struct blame blame = suspects[i](&inquiry);
        if (blame.cause != CAUSE_NONE)
            return blame;
    }
    return (struct blame){CAUSE_NONE, label(", with no cause in sight"), .marker_ns = -1};
}
