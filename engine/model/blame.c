/* A shift is put down to a marker that fits it in time and in direction, or else to its culprit. */
#include "engine/model/fold.h"

#include "engine/model/culprit.h"

#include <math.h>

/* Signs are compared over this long before and after a shift. Readings within the margin of it may
 * be of either side. */
#define EVIDENCE_NS (1500 * NS_PER_MS)
#define MARGIN_NS (300 * NS_PER_MS)
#define IDLE_PERCENT 5.0

/* For how many seconds before and after a shift a marker can explain it. A link and throttling are
 * marked once they have lasted. A program makes its context seconds before it gets to work, and
 * ends a while after its work. */
static const struct reach {
    double before_s, after_s;
} reaches[] = {[MARKER_LOAD] = {4, 0}, [MARKER_ARRIVAL] = {10, 1.5}, [MARKER_DEPARTURE] = {1.5, 3},
               [MARKER_LINK] = {2, 4}, [MARKER_THROTTLE] = {5, 3},   [MARKER_REPLAYS] = {3, 3}};

/* The next marker of a kind within reach, from `*age` on. One from before the level that the shift
 * ends has had its effect already. */
static const struct marker *marker_near(const struct model *model, const struct shift *shift,
                                        enum marker_kind kind, size_t *age)
{
    const struct level_change *change = &shift->change;
    const int64_t from_ns =
        MAX(change->time_ns - change->uncertainty_ns - llround(reaches[kind].before_s * 1e9),
            change->held_since_ns);
    for (const struct marker *marker;
         (marker = model_marker(model, (*age)++)) && marker->time_ns >= from_ns;)
        if (marker->kind == kind && (marker->gpu < 0 || marker->gpu == shift->gpu) &&
            marker->time_ns <= change->time_ns + llround(reaches[kind].after_s * 1e9))
            return marker;
    return NULL;
}

static struct blame blame_marker(enum cause cause, const struct marker *marker)
{
    return (struct blame){cause, label(" when %s", marker->clause), marker->process,
                          marker->time_ns};
}

/* The settings may have changed several times, or in another view, since the old level held. */
static struct blame blame_setting(const struct model *model, const struct shift *shift)
{
    const struct settings *before = &shift->change.settings_before;
    const struct settings *after = &shift->change.settings_after;
    struct blame blame = {CAUSE_SETTING,
                          label(" when the settings changed from %s to %s",
                                settings_difference(after, before, false).text,
                                settings_difference(before, after, false).text),
                          .marker_ns = -1};
    const struct marker *marker = NULL;
    for (size_t age = 0; (marker = model_marker(model, age)); age++)
        if (marker->kind == MARKER_SETTING && marker->time_ns == shift->change.time_ns)
            blame.marker_ns = marker->time_ns;
    return blame;
}

/* A fall is due to the load that runs now, and a rise to the one under which the old level held. */
static struct blame blame_load(const struct model *model, const struct shift *shift, bool fell)
{
    const struct marker *marker = marker_near(model, shift, MARKER_LOAD, &(size_t){0});
    const enum load_kind load = fell ? shift->change.load_after : shift->change.load_before;
    if ((!marker && !shift->change.by_load) || load == LOAD_NONE)
        return (struct blame){CAUSE_NONE};
    return (struct blame){
        CAUSE_LOAD,
        label(" when the %s load %s", NAME_OF(load_kinds, load), fell ? "started" : "ended"),
        .marker_ns = marker ? marker->time_ns : -1};
}

static const char *change_of_work(const struct culprit *culprit, bool fell)
{
    if (culprit->indicator == INDICATOR_LINK_GB_PER_S)
        return fell ? "put more traffic on the link" : "put less traffic on the link";
    if (culprit->usual < IDLE_PERCENT)
        return fell ? "became busy" : "went idle";
    return fell ? "became busier" : "eased off";
}

/* NVML names only programs that use the multiprocessors, so over the link one that computes and has
 * just come or gone is the better guess. Windows open and close all the time, and most do little.
 */
static struct blame blame_program(const struct model *model, const struct shift *shift,
                                  const struct culprit *culprit, bool fell)
{
    const struct process *process = &culprit->process;
    const struct marker *found = NULL;
    int count = 0;
    size_t age = 0;
    for (const struct marker *marker;
         (marker = marker_near(model, shift, fell ? MARKER_ARRIVAL : MARKER_DEPARTURE, &age));) {
        const bool may_copy = shift->direction != DIRECTION_D2D && !marker->process.graphics;
        if (!process->pid || marker->process.pid == process->pid || may_copy) {
            found = marker;
            count++;
        }
    }
    if (count == 1)
        return blame_marker(CAUSE_PROCESS, found);
    struct blame blame = {CAUSE_PROCESS, .process = *process, .marker_ns = -1};
    const struct label name = culprit_name(model, culprit);
    const char *change = change_of_work(culprit, fell);
    blame.likely = !count && culprit->indicator == INDICATOR_COUNT;
    if (count)
        return (struct blame){CAUSE_PROCESS,
                              label(" when %d programs %s", count, fell ? "started" : "ended"),
                              .marker_ns = -1};
    if (blame.likely)
        blame.clause = label(", probably because of %s, %s", name.text,
                             culprit->unnamed ? "the only other program" : "which is at work");
    else if (culprit->unnamed)
        blame.clause = label(" when another program %s, probably %s", change, name.text);
    else
        blame.clause = label(" when %s %s", name.text, change);
    return blame;
}

struct blame blame_for(const struct model *model, const struct shift *shift)
{
    const struct level_change *change = &shift->change;
    const bool fell = shift_percent(shift) < 0;
    const bool over_link = shift->direction != DIRECTION_D2D;
    const int64_t ended_ns = change->time_ns - change->uncertainty_ns - MARGIN_NS;
    const int64_t began_ns = change->time_ns + change->uncertainty_ns / 3 + MARGIN_NS;
    const struct time_span before = {ended_ns - EVIDENCE_NS, ended_ns};
    const struct time_span after = {began_ns, began_ns + EVIDENCE_NS};
    const struct culprit culprit = culprit_of(model, shift->gpu, shift->direction,
                                              fmax(change->before_gb_per_s, change->after_gb_per_s),
                                              fell ? after : before, fell ? &before : &after);
    const struct blame load = blame_load(model, shift, fell);
    const struct marker *link = marker_near(model, shift, MARKER_LINK, &(size_t){0});
    const struct marker *throttle = marker_near(model, shift, MARKER_THROTTLE, &(size_t){0});
    const struct marker *replays = marker_near(model, shift, MARKER_REPLAYS, &(size_t){0});
    /* The surest come first. Throttling often follows from a program's work, which is then the
     * better answer. */
    if (change->by_setting)
        return blame_setting(model, shift);
    if (link && over_link && link->worse == fell)
        return blame_marker(CAUSE_LINK, link);
    if (load.cause != CAUSE_NONE)
        return load;
    if (culprit.cause == CAUSE_PROCESS && culprit.indicator != INDICATOR_COUNT)
        return blame_program(model, shift, &culprit, fell);
    if (culprit.cause == CAUSE_LOAD && fell && change->load_after != LOAD_NONE)
        return (struct blame){CAUSE_LOAD,
                              label(" under the %s load", NAME_OF(load_kinds, change->load_after)),
                              .marker_ns = -1};
    if (throttle && throttle->worse == fell)
        return blame_marker(CAUSE_THROTTLING, throttle);
    if (culprit.cause == CAUSE_HOST)
        return (struct blame){CAUSE_HOST,
                              label(" when the host's CPUs went from %.0f%% to %.0f%% busy",
                                    fell ? culprit.usual : culprit.level,
                                    fell ? culprit.level : culprit.usual),
                              .marker_ns = -1};
    if (replays && over_link && fell)
        return blame_marker(CAUSE_LINK, replays);
    if (culprit.cause == CAUSE_PROCESS)
        return blame_program(model, shift, &culprit, fell);
    return (struct blame){CAUSE_NONE, label(", with no cause in sight"), .marker_ns = -1};
}
