#include "engine/trace/idle.h"

#include <stdlib.h>

/* Work that starts this soon after a copy was waiting for it. */
#define PROMPTLY_NS (600 * NS_PER_US)
/* Work that is ready may wait this long while other programs take their turns, of 2 ms each. */
#define TURNS_MAX_NS (12 * NS_PER_MS)
/* Calls and records are timed by different clocks, so work may seem to end before its launch. */
#define CLOCKS_APART_NS (100 * NS_PER_US)
#define SAMPLE_REACH_NS (15 * NS_PER_MS)
/* A call that spends less than this beside the GPU's work has not waited for it. */
#define WAIT_MIN_NS (20 * NS_PER_US)
/* This is the most that records take of a thread's time. */
enum { RECORDS_TAKE_ONE_IN = 5 };
enum { CALLS_LOOKED_BACK = 64, WORK_LOOKED_BACK = 1024, MANY_DOWNLOADS = 5 };

/* Gives each claim what it overlaps of `idle`, and leaves the rest there. Where claims overlap, the
 * earlier one wins. It frees the claims. */
static void settle(struct charges *idle, struct charges *claims, struct charges *settled)
{
    struct charges rest = {0};
    size_t next = 0;
    LIST_SORT(*claims);
    for (size_t i = 0; i < idle->count; i++) {
        struct charge gap = idle->items[i];
        for (; next < claims->count && claims->items[next].time.start_ns < gap.time.end_ns;
             next++) {
            struct charge won = claims->items[next];
            won.time = overlap_of(won.time, gap.time);
            if (length_of(won.time) == 0)
                continue;
            if (won.time.start_ns > gap.time.start_ns)
                LIST_ADD(rest, (struct charge){{gap.time.start_ns, won.time.start_ns}});
            LIST_ADD(*settled, won);
            gap.time.start_ns = won.time.end_ns;
            if (claims->items[next].time.end_ns > gap.time.end_ns)
                break;
        }
        if (length_of(gap.time) > 0)
            LIST_ADD(rest, gap);
    }
    free(idle->items);
    free(claims->items);
    *idle = rest;
    *claims = (struct charges){0};
}

static struct charges gaps_in(const struct timeline *timeline, const struct interval *observed,
                              size_t count)
{
    struct charges gaps = {0};
    FOR_EACH (const struct interval, stretch, observed, count) {
        int64_t free_ns = stretch->start_ns;
        const size_t first = LIST_BEFORE(timeline->work, free_ns);
        for (size_t i = first - (first > 0);
             i < timeline->work.count && timeline->work.items[i].time.start_ns < stretch->end_ns;
             i++) {
            if (timeline->work.items[i].time.start_ns > free_ns)
                LIST_ADD(gaps, (struct charge){{free_ns, timeline->work.items[i].time.start_ns}});
            free_ns = MAX(free_ns, timeline->work.items[i].time.end_ns);
        }
        if (free_ns < stretch->end_ns)
            LIST_ADD(gaps, (struct charge){{free_ns, stretch->end_ns}});
    }
    return gaps;
}

static bool is_in_call(const struct timeline *timeline, const struct stack_sample *sample)
{
    const size_t after = LIST_BEFORE(timeline->calls, sample->time.start_ns + 1);
    for (size_t i = after; i-- > 0 && after - i <= CALLS_LOOKED_BACK;)
        if (timeline->calls.items[i].thread == sample->thread &&
            length_of(timeline->calls.items[i].time) > 0)
            return timeline->calls.items[i].time.end_ns > sample->time.start_ns;
    return false;
}

/* Of the samples of one moment, that of a thread which is at work goes before one which waits. One
 * that is in a call of CUDA says nothing of the time between calls. */
static const struct stack_sample *nearest_sample(const struct timeline *timeline, size_t index,
                                                 int way, int64_t time_ns)
{
    const struct stack_sample *best = NULL;
    for (; index < timeline->samples.count; index += (size_t)way) {
        const struct stack_sample *sample = &timeline->samples.items[index];
        if (llabs(sample->time.start_ns - time_ns) > SAMPLE_REACH_NS ||
            (best && sample->time.start_ns != best->time.start_ns))
            break;
        const bool is_better =
            !best || (best->waits == sample->waits ? sample < best : best->waits);
        if (is_better && !is_in_call(timeline, sample))
            best = sample;
    }
    return best;
}

const struct stack_sample *idle_sample_at(const struct timeline *timeline, int64_t time_ns,
                                          int64_t *until_ns)
{
    const size_t next = LIST_BEFORE(timeline->samples, time_ns + 1);
    const struct stack_sample *before = nearest_sample(timeline, next - 1, -1, time_ns);
    const struct stack_sample *after = nearest_sample(timeline, next, 1, time_ns);
    if (before && after) {
        const int64_t middle_ns = (before->time.start_ns + after->time.start_ns + 1) / 2;
        *until_ns = time_ns < middle_ns ? middle_ns : after->time.start_ns;
        return time_ns < middle_ns ? before : after;
    }
    if (before || after) {
        *until_ns = after ? after->time.start_ns : time_ns + SAMPLE_REACH_NS;
        return after ? after : before;
    }
    *until_ns =
        next < timeline->samples.count ? timeline->samples.items[next].time.start_ns : NEVER;
    *until_ns = MAX(*until_ns - SAMPLE_REACH_NS, time_ns + SAMPLE_REACH_NS);
    return NULL;
}

struct scene {
    const struct timeline *timeline;
    struct interval whole;

    bool has_one_caller;
};

static bool has_one_caller(const struct timeline *timeline)
{
    const struct call *first = NULL;
    for (size_t i = 0; i < timeline->calls.count; i++) {
        const struct call *call = &timeline->calls.items[i];
        if (call->kind == CALL_COPY && !call->copies_host)
            continue;
        first = first ? first : call;
        if (call->thread != first->thread)
            return false;
    }
    return true;
}

/* Whether the GPU's next work had to wait for this thread. A thread that prefetches may copy all
 * the time, and hold nothing up while another thread is at work. */
static bool feeds_gpu(const struct scene *scene, const struct call *call)
{
    int64_t until_ns = 0;
    if (scene->has_one_caller)
        return true;
    const struct stack_sample *sample =
        idle_sample_at(scene->timeline, call->time.start_ns + length_of(call->time) / 2, &until_ns);
    if (!sample)
        return !call->copies_host || call->sums.bytes < SMALL_COPY_BYTES;
    return sample->thread == call->thread || sample->waits;
}

static void claim(struct charges *claims, const struct call *call, enum idle_cause cause,
                  int64_t start_ns, int64_t end_ns)
{
    if (end_ns > start_ns)
        LIST_ADD(*claims, (struct charge){{start_ns, end_ns}, call->site, PLACE_UNKNOWN, cause});
}

static int by_end_of_copy(const void *first, const void *second)
{
    const struct call *a = *(const struct call *const *)first;
    const struct call *b = *(const struct call *const *)second;
    return (a->copy.end_ns < b->copy.end_ns) - (a->copy.end_ns > b->copy.end_ns);
}

/* The later call in which a thread waited for a copy, or NULL. */
static const struct call *awaiting_call(const struct scene *scene, const struct call *copy)
{
    const struct timeline *timeline = scene->timeline;
    const size_t after = LIST_BEFORE(timeline->calls, copy->copy.end_ns);
    for (size_t i = after; i-- > 0 && after - i <= CALLS_LOOKED_BACK;) {
        const struct call *call = &timeline->calls.items[i];
        if (call != copy && call->thread == copy->thread &&
            call->time.end_ns >= copy->copy.end_ns && feeds_gpu(scene, call))
            return call;
    }
    return NULL;
}

/* Whether work was queued behind a copy, and would have started right after it on a free GPU. */
static bool lost_turn_after(const struct timeline *timeline, const struct call *call,
                            struct interval gap)
{
    const size_t next =
        LIST_BEFORE(timeline->launches, MAX(call->time.end_ns, gap.start_ns + CLOCKS_APART_NS));
    return length_of(gap) > 0 && gap.end_ns - call->copy.end_ns <= TURNS_MAX_NS &&
           next < timeline->launches.count &&
           timeline->launches.items[next].end_ns <= call->copy.end_ns + PROMPTLY_NS;
}

/* A copy held the GPU up if work started right after it, or after a chain of copies that it is
 * part of. So they are taken from the last to the first. */
static void claim_for_copies(const struct scene *scene, struct charges *claims,
                             struct charges *staging, struct charges *rest)
{
    const struct timeline *timeline = scene->timeline;
    LIST_OF(const struct call *) copies = {0};
    for (size_t i = 0; i < scene->timeline->calls.count; i++)
        if (timeline->calls.items[i].copies_host && length_of(timeline->calls.items[i].copy) > 0)
            LIST_ADD(copies, &timeline->calls.items[i]);
    if (copies.count)
        qsort(copies.items, copies.count, sizeof(const struct call *), by_end_of_copy);
    int64_t chain_ns = NEVER;
    for (size_t i = 0; i < copies.count; i++) {
        const struct call *call = copies.items[i];
        const struct interval gap = timeline_gap_at(timeline, call->copy.end_ns - 1);
        const bool blocks = call->time.end_ns >= call->copy.end_ns;
        const struct interval whole = blocks ? call->time : call->copy;
        const struct call *wait = awaiting_call(scene, call);
        const struct interval after = {whole.end_ns, MIN(gap.end_ns, chain_ns)};
        const bool is_late = length_of(after) > PROMPTLY_NS;
        /* With several GPUs, late work more likely waits for another of them than for a turn. */
        const bool lost_turn =
            is_late && !timeline->has_other_gpus && lost_turn_after(timeline, call, gap);
        const bool is_hidden = is_late && timeline->has_other_gpus && wait &&
                               wait->time.end_ns - whole.end_ns > PROMPTLY_NS;
        int64_t from_ns = wait && !is_hidden ? wait->time.start_ns : NEVER;
        if (lost_turn)
            LIST_ADD(*rest, (struct charge){after, NO_SITE, PLACE_UNKNOWN, IDLE_CALL});
        if (lost_turn || (length_of(gap) > 0 && !is_late)) {
            from_ns = whole.start_ns;
            chain_ns = MIN(chain_ns, MAX(from_ns, gap.start_ns));
            claim(staging, call, IDLE_STAGING, call->time.start_ns - call->staging_ns,
                  call->time.start_ns);
        }
        if (length_of(gap) > 0 && from_ns < NEVER)
            claim(claims, call, IDLE_CALL, MAX(MAX(from_ns, whole.start_ns), gap.start_ns),
                  whole.end_ns);
    }
    free(copies.items);
}

/* The line waits for kernels too, so only samples within the copy's gap count. */
static void claim_while_awaited(const struct timeline *timeline, const struct call *call,
                                struct interval gap, struct interval stretch,
                                struct charges *claims, struct charges *staging)
{
    stretch = overlap_of(stretch, gap);
    for (int64_t until_ns = 0; length_of(stretch) > 0; stretch.start_ns = until_ns) {
        const struct stack_sample *sample = idle_sample_at(timeline, stretch.start_ns, &until_ns);
        if (!sample || !sample->awaits_download || sample->place != call->awaited_at ||
            sample->time.start_ns < gap.start_ns || sample->time.start_ns >= gap.end_ns)
            continue;
        const struct interval awaited = {stretch.start_ns, MIN(until_ns, stretch.end_ns)};
        const struct interval copying = overlap_of(awaited, call->copy);
        claim(claims, call, IDLE_CALL, copying.start_ns, copying.end_ns);
        claim(staging, call, IDLE_STAGING, awaited.start_ns, awaited.end_ns);
    }
}

/* JAX's own thread makes an array, downloads into a buffer, and copies from there into the array.
 */
static void claim_for_downloads(const struct scene *scene, struct charges *claims,
                                struct charges *staging)
{
    const struct timeline *timeline = scene->timeline;
    LIST_OF(const struct call *) downloads = {0};
    FOR_EACH (const struct call, call, timeline->calls.items, timeline->calls.count)
        if (call->awaited_at && length_of(call->copy) > 0)
            LIST_ADD(downloads, call);
    for (size_t first = 0, end = 0; first < downloads.count; first = end) {
        const struct interval gap =
            timeline_gap_at(timeline, downloads.items[end++]->copy.end_ns - 1);
        while (end < downloads.count && downloads.items[end]->copy.end_ns <= gap.end_ns)
            end++;
        for (size_t i = first; i < end; i++) {
            const struct call *call = downloads.items[i];
            const struct interval between = {
                i ? downloads.items[i - 1]->time.start_ns : 0,
                i + 1 < downloads.count ? downloads.items[i + 1]->time.start_ns : NEVER};
            /* The time that a line takes to read a loss or two goes to waking up, not to copying.
             */
            if (call->sums.bytes >= SMALL_COPY_BYTES || end - first >= MANY_DOWNLOADS)
                claim_while_awaited(timeline, call, gap, overlap_of(between, scene->whole), claims,
                                    staging);
        }
    }
    free(downloads.items);
}

/* Gaps between kernels that were queued before a call ended are no fault of that call's, nor of the
 * CPU's. */
static void claim_for_calls(const struct scene *scene, struct charges *claims, struct charges *rest)
{
    for (size_t i = 0; i < scene->timeline->calls.count; i++) {
        const struct call *call = &scene->timeline->calls.items[i];
        if (call->kind == CALL_NONE || !feeds_gpu(scene, call))
            continue;
        const bool has_copy = call->copies_host && length_of(call->copy) > 0;
        const int64_t ready_ns =
            has_copy ? MIN(call->copy.start_ns, call->time.end_ns) : call->time.end_ns;
        const int64_t dry_ns =
            call->kind == CALL_PIN ? 0 : timeline_gap_at(scene->timeline, ready_ns).start_ns;
        claim(claims, call, IDLE_CALL, MAX(call->time.start_ns, dry_ns), call->time.end_ns);
        LIST_ADD(*rest, (struct charge){call->time, NO_SITE, PLACE_UNKNOWN, IDLE_CALL});
    }
}

/* A deputy's cost held the GPU up only as far as that had run dry before the thread's next call. */
static void claim_for_deputies(const struct timeline *timeline, struct charges *claims)
{
    FOR_EACH (const struct call, call, timeline->calls.items, timeline->calls.count)
        if (call->deputy_ns > 0)
            LIST_ADD(*claims,
                     (struct charge){{call->time.start_ns - call->deputy_ns, call->time.start_ns},
                                     NO_SITE,
                                     PLACE_UNKNOWN,
                                     IDLE_CPU,
                                     .is_deputys = true});
}

/* Records slow the CPU, so it comes later to a wait and finds less work left. Quicker launches
 * would first have closed the gaps between the kernels, and only then have made the wait longer. */
static int64_t wait_lost_to_records_ns(const struct timeline *timeline, struct interval wait,
                                       int64_t since_ns)
{
    const size_t end = LIST_BEFORE(timeline->work, wait.end_ns);
    int64_t lost_ns = 0;
    int64_t records = 0;
    int64_t gaps_ns = 0;
    for (size_t i = end; i-- > 0 && end - i <= WORK_LOOKED_BACK;) {
        const struct work *work = &timeline->work.items[i];
        if (work->time.end_ns <= since_ns)
            break;
        const int64_t launching_ns = wait.start_ns - MAX(work->time.start_ns, since_ns);
        records += work->records;
        gaps_ns += i + 1 < end ? work[1].time.start_ns - work->time.end_ns : 0;
        lost_ns = MAX(lost_ns,
                      MIN(records * RECORD_COST_NS, launching_ns / RECORDS_TAKE_ONE_IN) - gaps_ns);
    }
    return lost_ns;
}

/* Without a wait, the CPU would have got that much further while the GPU worked. A large copy that
 * blocks would have made it wait anyway. */
static void note_waits(const struct scene *scene, size_t *next, int64_t until_ns,
                       struct idle_state *state)
{
    for (; *next < scene->timeline->calls.count &&
           scene->timeline->calls.items[*next].time.start_ns < until_ns;
         ++*next) {
        const struct call *call = &scene->timeline->calls.items[*next];
        if (call->time.start_ns < scene->whole.start_ns ||
            !(call->kind == CALL_WAIT || (call->copies_host && call->sums.blocking)) ||
            !feeds_gpu(scene, call))
            continue;
        const int64_t waited_ns = timeline_work_ns(scene->timeline, call->time);
        if (waited_ns >= WAIT_MIN_NS || call->sums.bytes >= SMALL_COPY_BYTES) {
            state->wait_site = call->site;
            state->wait_left_ns = waited_ns;
            state->wait_was_small = call->sums.bytes < SMALL_COPY_BYTES;
        }
        if (waited_ns >= WAIT_MIN_NS)
            state->wait_left_ns +=
                wait_lost_to_records_ns(scene->timeline, call->time, state->waited_until_ns);
        state->waited_until_ns = call->time.end_ns;
    }
}

static struct charge charge_cpu(const struct timeline *timeline, struct interval time,
                                struct idle_state *state)
{
    int64_t until_ns = 0;
    const struct stack_sample *sample = idle_sample_at(timeline, time.start_ns, &until_ns);
    struct charge charge = {
        {time.start_ns, MIN(time.end_ns, until_ns)}, NO_SITE, PLACE_UNKNOWN, IDLE_CPU};
    if (sample) {
        charge.place = sample->place;
        charge.site = state->site_at(state->context, sample->instruction);
    }
    /* After a wait, a thread may have to queue for Python's lock at the same instruction. */
    const bool still_waits =
        charge.site == state->wait_site && state->wait_was_small && state->wait_left_ns > 0;
    if (charge.site != NO_SITE && !still_waits) {
        charge.cause = IDLE_STAGING;
    } else if (sample && sample->waits) {
        charge.cause = IDLE_STARVED;
    } else if (state->wait_left_ns > 0) {
        charge.cause = IDLE_AFTER_WAIT;
        charge.site = state->wait_site;
        charge.time.end_ns = MIN(charge.time.end_ns, time.start_ns + state->wait_left_ns);
        state->wait_left_ns -= length_of(charge.time);
    } else {
        charge.follows_wait = state->wait_was_small;
        charge.wait_site = state->wait_site;
    }
    return charge;
}

struct charges idle_charge(const struct timeline *timeline, const struct interval *observed,
                           size_t count, struct idle_state *state)
{
    struct charges charges = {0};
    if (!count)
        return charges;
    const struct scene scene = {
        timeline, {observed[0].start_ns, observed[count - 1].end_ns}, has_one_caller(timeline)};
    struct charges idle = gaps_in(timeline, observed, count);
    enum { COPIES, CALLS, BETWEEN_KERNELS, STAGING, DEPUTIES, RANKS };
    struct charges claims[RANKS] = {{0}};
    claim_for_copies(&scene, &claims[COPIES], &claims[STAGING], &claims[BETWEEN_KERNELS]);
    claim_for_downloads(&scene, &claims[COPIES], &claims[STAGING]);
    claim_for_calls(&scene, &claims[CALLS], &claims[BETWEEN_KERNELS]);
    claim_for_deputies(timeline, &claims[DEPUTIES]);
    for (int rank = 0; rank < RANKS; rank++)
        settle(&idle, &claims[rank], &charges);
    size_t next_call = 0;
    for (size_t i = 0; i < idle.count; i++) {
        struct interval left = idle.items[i].time;
        note_waits(&scene, &next_call, left.start_ns, state);
        for (; length_of(left) > 0; left.start_ns = charges.items[charges.count - 1].time.end_ns)
            LIST_ADD(charges, charge_cpu(timeline, left, state));
    }
    note_waits(&scene, &next_call, scene.whole.end_ns, state);
    free(idle.items);
    LIST_SORT(charges);
    return charges;
}
