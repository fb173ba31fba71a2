#include "engine/trace/phases.h"

#include "engine/base/stats.h"
#include "engine/trace/pauses.h"
#include "engine/trace/phase_sums.h"
#include "engine/trace/step_picture.h"

#include <stdlib.h>

/* A loop that still runs is taken up only when it is this old. A younger one may be the layers of a
 * model in its first slow step. */
#define LOOP_AGE_NS (2500 * NS_PER_MS)
#define SEARCH_EVERY_NS (400 * NS_PER_MS)
#define PENDING_MAX_NS (90 * NS_PER_S)
/* Steps that are longer than this do not fit into a window of records, so parts of them count. */
#define WHOLE_STEP_MAX_NS (700 * NS_PER_MS)
#define PICTURE_EVERY_NS (20 * NS_PER_S)
/* Large copies that fell between windows may come again, as an evaluation's do. */
#define AWAIT_SITE_NS (120 * NS_PER_S)
enum { PENDING_MAX = 150000, NESTING_MAX = 16, WINDOW_STEPS = 3, YOUNG_WINDOW_STEPS = 30 };

struct kept_phase {
    struct phase phase;
    uint64_t key; /* a loop's path, or else the site that copies the most */
    bool is_loop, changed;
    struct phase_sums sums;
    struct pauses pauses;
    int64_t pictured_ns, pictured_step_ns;
    struct decimator workers;
    uint64_t moments, moments_fetching; /* at which threads were sampled */
};

void phases_finish(struct phases *phases)
{
    for (size_t i = 0; i < phases->all.count; i++) {
        phase_sums_finish(&phases->all.items[i]->sums);
        free(phases->all.items[i]);
    }
    free(phases->all.items);
    free(phases->sites.items);
    timeline_finish(&phases->timeline);
}

/* Once there are too many, the current one is NULL. */
static void enter(struct phases *phases, bool is_loop, uint64_t key, int32_t place)
{
    phases->current = NULL;
    phases->idle.wait_left_ns = 0;
    for (size_t i = 0; i < phases->all.count; i++)
        if (phases->all.items[i]->is_loop == is_loop && phases->all.items[i]->key == key)
            phases->current = phases->all.items[i];
    if (phases->current || *phases->numbers_used > PHASE_MAX ||
        (*phases->numbers_used)++ == PHASE_MAX)
        return;
    phases->current = allocate(1, sizeof *phases->current);
    *phases->current = (struct kept_phase){
        {*phases->numbers_used - 1, phases->process, place, phases->done_ns}, key, is_loop};
    LIST_ADD(phases->all, phases->current);
}

static int64_t first_record_ns(const struct timeline *timeline, int64_t from_ns)
{
    const int64_t work_ns = timeline_gap_at(timeline, from_ns).end_ns;
    for (size_t i = LIST_BEFORE(timeline->calls, from_ns);
         i < timeline->calls.count && timeline->calls.items[i].time.start_ns < work_ns; i++)
        if (length_of(timeline->calls.items[i].copy) > 0)
            return MIN(timeline->calls.items[i].copy.start_ns, work_ns);
    return work_ns;
}

/* Adds the parts of a stretch for which there are records of kernels, or with `only_whole` all of
 * it or nothing. Returns whether any records were made in it. */
static bool add_observed(const struct timeline *timeline, struct interval stretch, bool only_whole,
                         struct intervals *observed)
{
    bool touched = false;
    for (size_t i = 0; i < timeline->windows.count; i++) {
        struct interval window = timeline->windows.items[i];
        if (length_of(overlap_of(window, stretch)) == 0)
            continue;
        touched = true;
        /* Kernels from before the window have no records, and may run until the first that has. */
        if (window.start_ns > 0)
            window.start_ns = first_record_ns(timeline, window.start_ns);
        const struct interval part = overlap_of(window, stretch);
        if (length_of(part) == 0 || (only_whole && length_of(part) < length_of(stretch)))
            continue;
        if (observed->count && observed->items[observed->count - 1].end_ns >= part.start_ns)
            observed->items[observed->count - 1].end_ns =
                MAX(observed->items[observed->count - 1].end_ns, part.end_ns);
        else
            LIST_ADD(*observed, part);
    }
    return touched;
}

static void note_loader(const struct phases *phases, int64_t until_ns)
{
    const struct timeline *timeline = &phases->timeline;
    struct kept_phase *kept = phases->current;
    const size_t end = LIST_BEFORE(timeline->samples, until_ns);
    int64_t moment_ns = NEVER;
    for (size_t i = LIST_BEFORE(timeline->samples, phases->done_ns); i < end; i++) {
        const struct stack_sample *sample = &timeline->samples.items[i];
        kept->phase.uses_loader |= sample->in_loader;
        kept->moments += sample->time.start_ns != moment_ns;
        kept->moments_fetching += sample->fetches;
        moment_ns = sample->time.start_ns;
    }
    if (kept->moments_fetching)
        kept->phase.fetching_percent =
            (int32_t)CLAMP(100 * kept->moments_fetching / kept->moments, 1, 100);
    for (size_t i = LIST_BEFORE(timeline->workers, phases->done_ns);
         i < LIST_BEFORE(timeline->workers, until_ns); i++) {
        decimator_add(&kept->workers, timeline->workers.items[i].share);
        kept->phase.workers_percent = (int32_t)(100 * decimator_spread(&kept->workers).median);
    }
}

/* Adds the time up to `until_ns` to the current phase. `pictured` may be empty. */
static void take(struct phases *phases, int64_t until_ns, struct intervals observed,
                 struct interval pictured)
{
    const struct timeline *timeline = &phases->timeline;
    struct kept_phase *kept = phases->current;
    phases->idle.site_at = site_at_instruction;
    phases->idle.context = &phases->sites;
    if (kept) {
        const struct charges charges =
            idle_charge(timeline, observed.items, observed.count, &phases->idle);
        const int32_t unseen =
            phase_sums_add(&kept->sums, timeline, &phases->sites,
                           (struct interval){phases->done_ns, until_ns}, observed, &charges);
        if (unseen != NO_SITE)
            phases->missed = (struct missed_site){kept, unseen, until_ns};
        if (kept->phase.step_ns)
            pauses_add(&kept->pauses, &charges, kept->phase.step_ns,
                       kept->sums.overhead.observed_ns);
        kept->phase.pauses_percent = pauses_percent(&kept->pauses);
        note_loader(phases, until_ns);
        kept->phase.elapsed_ns += until_ns - phases->done_ns;
        kept->changed = true;
        if (length_of(pictured) > 0) {
            phases_send(phases);
            step_picture_send(
                timeline, &charges, &phases->sites, pictured,
                &(struct event){EVENT_STEP, phases->gpu, .step.phase = kept->phase.number});
            kept->pictured_ns = pictured.start_ns;
            kept->pictured_step_ns = length_of(pictured);
        }
        free(charges.items);
    }
    free(observed.items);
    phases->done_ns = until_ns;
}

/* What lies before the first loop is the start-up. A later stretch goes by its largest copy, so
 * that all checkpoints make one phase. */
static void take_without_loop(struct phases *phases, int64_t until_ns)
{
    const struct timeline *timeline = &phases->timeline;
    if (until_ns <= phases->done_ns)
        return;
    const struct call *largest = NULL;
    for (size_t i = LIST_BEFORE(timeline->calls, phases->done_ns);
         i < LIST_BEFORE(timeline->calls, until_ns); i++) {
        const struct call *call = &timeline->calls.items[i];
        if (call->copies_host &&
            call->sums.bytes >= (largest ? largest->sums.bytes : SMALL_COPY_BYTES))
            largest = call;
    }
    const int32_t place = largest ? phases->sites.items[largest->site].key.place : PLACE_UNKNOWN;
    if (!phases->all.count)
        enter(phases, false, UINT64_MAX, place);
    else if (!phases->current || phases->current->is_loop)
        enter(phases, false, (uint64_t)place, place);
    struct intervals observed = {0};
    add_observed(timeline, (struct interval){phases->done_ns, until_ns}, false, &observed);
    take(phases, until_ns, observed, (struct interval){0});
}

/* A step starts where the GPU ran dry before its mark, so that a copy's preparation is part of it.
 */
static int64_t start_of_step(const struct phases *phases, int64_t mark_ns, int64_t earliest_ns)
{
    const struct timeline *timeline = &phases->timeline;
    const int64_t dry_ns = timeline_gap_at(timeline, mark_ns).start_ns;
    /* Outside a window the GPU only seems to be dry. */
    FOR_EACH (const struct interval, window, timeline->windows.items, timeline->windows.count)
        if (dry_ns > earliest_ns && dry_ns >= window->start_ns && mark_ns <= window->end_ns)
            return dry_ns;
    return mark_ns;
}

/* The step that is nearest to the usual length, if the picture is due for a change. */
static struct interval choose_picture(const struct kept_phase *kept, const struct intervals *steps)
{
    struct interval best = {0};
    if (!kept)
        return best;
    const int64_t usual_ns = kept->phase.step_ns;
    for (size_t i = 0; i < steps->count; i++)
        if (!i || llabs(length_of(steps->items[i]) - usual_ns) <= llabs(length_of(best) - usual_ns))
            best = steps->items[i];
    if (length_of(best) == 0 || !kept->pictured_step_ns)
        return best;
    const int64_t error_ns = llabs(length_of(best) - usual_ns);
    const int64_t shown_error_ns = llabs(kept->pictured_step_ns - usual_ns);
    const bool is_old = best.start_ns - kept->pictured_ns > PICTURE_EVERY_NS;
    const bool is_due = is_old ? error_ns <= MAX(shown_error_ns, usual_ns / 20)
                               : shown_error_ns > usual_ns / 10 && error_ns < shown_error_ns / 4 &&
                                     best.start_ns - kept->pictured_ns > PICTURE_EVERY_NS / 5;
    return is_due ? best : (struct interval){0};
}

/* No mark ends it, so it is as long as the others, or ends at a call that they did not make. */
static int64_t end_of_last_step(const struct phases *phases, int64_t start_ns, int64_t until_ns)
{
    const struct timeline *timeline = &phases->timeline;
    const struct kept_phase *kept = phases->current;
    bool *is_known = allocate(phases->sites.count, sizeof *is_known);
    int64_t end_ns = CLAMP(start_ns + kept->phase.step_ns, phases->last_call_ns + 1, until_ns);
    for (size_t site = 0; site < phases->sites.count; site++)
        is_known[site] = phase_sums_has_calls(&kept->sums, (int32_t)site);
    for (size_t i = LIST_BEFORE(timeline->calls, phases->done_ns);
         i < LIST_BEFORE(timeline->calls, end_ns); i++) {
        const struct call *call = &timeline->calls.items[i];
        is_known[call->site] |= call->time.start_ns <= phases->last_call_ns;
        end_ns = is_known[call->site] ? end_ns : call->time.start_ns;
    }
    free(is_known);
    return end_ns;
}

/* Takes the whole steps before `until_ns`, and ends the loop if it has stopped. */
static void follow_loop(struct phases *phases, int64_t until_ns, bool last)
{
    const struct timeline *timeline = &phases->timeline;
    struct loop *loop = &phases->loop;
    struct intervals observed = {0};
    struct intervals whole_steps = {0};
    int64_t start_ns = phases->done_ns;
    const size_t end = LIST_BEFORE(timeline->calls, until_ns);
    for (size_t i = LIST_BEFORE(timeline->calls, phases->last_call_ns + 1); i < end; i++) {
        const int64_t mark_ns = timeline->calls.items[i].time.start_ns;
        const struct interval since = {phases->last_call_ns, mark_ns};
        if (mark_ns - phases->mark_ns > loop->longest_ns)
            break;
        if (!loop_take_mark(loop, &timeline->calls.items[i]))
            continue;
        phases->last_call_ns = mark_ns;
        if (!loop_steps_on(loop, timeline, since))
            continue;
        const struct interval step = {start_ns, start_of_step(phases, mark_ns, phases->mark_ns)};
        const bool had_records =
            add_observed(timeline, step, length_of(step) < WHOLE_STEP_MAX_NS, &observed);
        const bool is_whole =
            observed.count &&
            length_of(overlap_of(observed.items[observed.count - 1], step)) == length_of(step);
        if (is_whole)
            LIST_ADD(whole_steps, step);
        if (phases->current) {
            struct kept_phase *kept = phases->current;
            overhead_add_step(&kept->sums.overhead, mark_ns - phases->mark_ns, had_records,
                              is_whole);
            kept->phase.steps++;
            kept->phase.step_ns = overhead_step_ns(&kept->sums.overhead);
        }
        phases->mark_ns = mark_ns;
        start_ns = step.end_ns;
    }
    phases->in_loop = !last && until_ns - phases->mark_ns <= loop->longest_ns &&
                      timeline->calls.count - LIST_BEFORE(timeline->calls, start_ns) < PENDING_MAX;
    if (!phases->in_loop && phases->current) {
        const struct interval step = {start_ns, end_of_last_step(phases, start_ns, until_ns)};
        add_observed(timeline, step, length_of(step) < WHOLE_STEP_MAX_NS, &observed);
        phases->current->phase.steps++;
        start_ns = step.end_ns;
    }
    if (start_ns > phases->done_ns)
        take(phases, start_ns, observed, choose_picture(phases->current, &whole_steps));
    else
        free(observed.items);
    free(whole_steps.items);
}

static bool is_young(const struct loop *loop, int64_t now_ns)
{
    return now_ns - loop->time.start_ns < loop->patience_ns ||
           (now_ns - loop->time.end_ns <= loop->longest_ns && length_of(loop->time) < LOOP_AGE_NS);
}

/* A loop must be taken up before its first steps are given away for want of room. */
static bool has_room(const struct timeline *timeline)
{
    return timeline->calls.count < PENDING_MAX && timeline->work.count < (size_t)3 * PENDING_MAX;
}

/* Takes the time up to `until_ns`, as far as it is clear which phases that holds. */
static void search(struct phases *phases, int64_t until_ns, bool last, int nesting)
{
    struct loop loop;
    phases->young_step_ns = 0;
    while (!phases->in_loop && nesting < NESTING_MAX &&
           loop_find(&phases->timeline, (struct interval){phases->done_ns, until_ns}, &loop)) {
        const int64_t step_ns = loop.shortest_ns * 20;
        if (!last && is_young(&loop, until_ns) && has_room(&phases->timeline)) {
            phases->young_step_ns = step_ns;
            return;
        }
        search(phases,
               start_of_step(phases, loop.time.start_ns,
                             MAX(phases->done_ns, loop.time.start_ns - step_ns)),
               true, nesting + 1);
        enter(phases, true, loop.path, phases->sites.items[loop.site].key.place);
        phases->loop = loop;
        phases->mark_ns = phases->last_call_ns = loop.time.start_ns;
        follow_loop(phases, until_ns, last);
        if (!phases->in_loop && phases->done_ns <= loop.time.start_ns)
            break;
    }
    if (last)
        take_without_loop(phases, until_ns);
}

/* The time after which there is little enough to be kept. */
static int64_t oldest_kept_ns(const struct timeline *timeline)
{
    int64_t time_ns = timeline->whole_ns - PENDING_MAX_NS;
    if (timeline->calls.count > PENDING_MAX)
        time_ns = MAX(time_ns,
                      timeline->calls.items[timeline->calls.count - PENDING_MAX / 2].time.start_ns);
    if (timeline->work.count > (size_t)4 * PENDING_MAX)
        time_ns =
            MAX(time_ns,
                timeline->work.items[timeline->work.count - (size_t)2 * PENDING_MAX].time.start_ns);
    return MIN(time_ns, timeline->whole_ns);
}

void phases_advance(struct phases *phases, bool last)
{
    struct timeline *timeline = &phases->timeline;
    const int64_t until_ns = MAX(timeline->whole_ns, phases->done_ns);
    if (!phases->in_loop && !last && until_ns - phases->searched_ns < SEARCH_EVERY_NS)
        return;
    timeline_order(timeline);
    if (phases->in_loop)
        follow_loop(phases, until_ns, last);
    if (!phases->in_loop) {
        search(phases, until_ns, last, 0);
        phases->searched_ns = until_ns;
    }
    if (!phases->in_loop)
        take_without_loop(phases, oldest_kept_ns(timeline));
    timeline_trim(timeline, phases->done_ns);
}

int phases_send(struct phases *phases)
{
    int sent = 0;
    for (size_t i = 0; i < phases->all.count; i++) {
        struct kept_phase *kept = phases->all.items[i];
        if (kept->changed)
            sent += phase_sums_send(&kept->sums, &phases->sites,
                                    (struct event){EVENT_PHASE, phases->gpu, .phase = kept->phase});
        kept->changed = false;
    }
    return sent;
}

/* A young loop may be the layers of a longer step, so its windows are generous. */
int64_t phases_window_ns(const struct phases *phases)
{
    if (phases->in_loop)
        return phases->current ? WINDOW_STEPS * phases->current->phase.step_ns : 0;
    return MAX(MIN(YOUNG_WINDOW_STEPS * phases->young_step_ns, FIRST_WINDOW_NS),
               WINDOW_STEPS * phases->young_step_ns);
}

bool phases_records_slow_loop(const struct phases *phases)
{
    const struct missed_site *missed = &phases->missed;
    const bool awaits_site = missed->phase && phases->done_ns - missed->time_ns < AWAIT_SITE_NS &&
                             !phase_sums_has_seen_large(&missed->phase->sums, missed->site);
    return phases->in_loop && phases->current && !awaits_site &&
           phase_sums_feel_records(&phases->current->sums);
}
