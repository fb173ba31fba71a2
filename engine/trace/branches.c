#include "engine/trace/branches.h"

#include <math.h>
#include <stdlib.h>

/* Steps whose times vary by less than this have no gaps to fill. */
#define GAPS_VARIATION_MIN 0.05
/* A step's time depends little on which branch comes next, and more on its own. */
#define LEAD_RATIO_MAX 2.0
#define LENGTH_RATIO_MAX 4.0

/* The loop that its marks among the calls make. Without one, the variation is infinite. */
static struct candidate join(const struct timeline *timeline, const struct loop *loop,
                             struct marks calls)
{
    struct marks marks = {allocate(calls.count, sizeof(const struct call *))};
    for (size_t i = 0; i < calls.count; i++)
        if (loop_is_marked_by(loop, calls.calls[i]))
            marks.calls[marks.count++] = calls.calls[i];
    struct candidate joined;
    const bool is_loop = candidate_consider(timeline, marks, &joined);
    free(marks.calls);
    return is_loop ? (struct candidate){.loop = joined.loop, .variation = joined.variation}
                   : (struct candidate){.variation = HUGE_VAL};
}

/* Whether the calls of two paths alternate, and the second copies more. */
static bool goes_with_larger(struct marks calls, const uint32_t paths[static 2])
{
    uint64_t bytes[2] = {0};
    uint32_t last = 0;
    for (size_t i = 0; i < calls.count; i++) {
        const uint32_t path = calls.calls[i]->path;
        if (path == last)
            return false;
        if (path == paths[0] || path == paths[1]) {
            bytes[path == paths[1]] = calls.calls[i]->sums.bytes;
            last = path;
        }
    }
    return bytes[0] != bytes[1] ? bytes[0] < bytes[1] : paths[0] < paths[1];
}

static uint32_t path_at(const struct loop *loop, size_t index)
{
    return index ? loop->branches[index - 1] : loop->path;
}

/* Of two lines that always come together, such as an image's and its mask's, one is kept. */
static struct loop without_pairs(const struct loop *whole, struct marks calls)
{
    struct loop loop = *whole;
    size_t kept = 0;
    for (size_t i = 0; i <= whole->branch_count; i++) {
        bool is_second = false;
        for (size_t other = 0; !is_second && other <= whole->branch_count; other++)
            is_second =
                other != i && goes_with_larger(calls, (const uint32_t[]){path_at(whole, i),
                                                                         path_at(whole, other)});
        if (is_second)
            continue;
        *(kept ? &loop.branches[kept - 1] : &loop.path) = path_at(whole, i);
        loop.branch_count = kept++;
    }
    return loop;
}

struct mean_time {
    double sum_ns;
    int count;
};

static double mean_ns(struct mean_time time)
{
    return time.count ? time.sum_ns / time.count : (double)NAN;
}

/* How one path's calls fall among the other marks. The usual path is the loop's own. */
struct order {
    bool comes_alone, follows_branch, precedes_branch, has_usual_size;
    /* From a usual mark to this path's, from a usual one to any other, and from this path's on. */
    struct mean_time lead, other_lead, step;
    int steps_with_launch;
};

static struct order order_of(struct loop loop, uint32_t path, struct marks calls)
{
    struct order order = {0};
    uint64_t bytes[2] = {0};
    int in_a_row = 0;
    const struct call *last = NULL;
    loop.launches = calls.calls[0]->launches - 1;
    for (size_t i = 0; i < calls.count; i++) {
        const struct call *call = calls.calls[i];
        if (!loop_take_mark(&loop, call))
            continue;
        const bool is_own = call->path == path;
        order.comes_alone |= !is_own && in_a_row == 1;
        order.follows_branch |= is_own && last && last->path != loop.path;
        order.precedes_branch |= in_a_row && call->path != loop.path;
        if (last && (in_a_row || last->path == loop.path)) {
            struct mean_time *lead = is_own ? &order.lead : &order.other_lead;
            struct mean_time *time = in_a_row ? &order.step : lead;
            time->sum_ns += (double)(call->time.start_ns - last->time.start_ns);
            time->count++;
            order.steps_with_launch += in_a_row && call->launches != last->launches;
        }
        in_a_row = is_own ? in_a_row + 1 : 0;
        if (is_own || call->path == loop.path)
            bytes[is_own] = call->sums.bytes;
        last = call;
    }
    order.has_usual_size = bytes[0] == bytes[1];
    return order;
}

/* Validation never comes for one step alone. An upload that some steps add always comes straight
 * after their usual one, and is known from a branch only by its other size. */
static bool takes_turns(struct order order)
{
    return order.comes_alone && (order.follows_branch || order.has_usual_size);
}

static bool differ(struct mean_time a, struct mean_time b, double ratio)
{
    return mean_ns(a) > ratio * mean_ns(b) || mean_ns(b) > ratio * mean_ns(a);
}

/* Branches of different lengths leave the steps uneven, so it takes more to know them. An upload
 * within a step comes soon after the usual one, or soon before it with no kernels of its own. */
static bool comes_at_random(struct order order)
{
    return order.comes_alone && order.follows_branch && order.precedes_branch &&
           order.other_lead.count && !differ(order.lead, order.other_lead, LEAD_RATIO_MAX) &&
           (order.steps_with_launch > order.step.count / 2 ||
            !differ(order.step, order.other_lead, LENGTH_RATIO_MAX));
}

static struct loop with_only(bool (*is_branch)(struct order), const struct loop *whole,
                             struct marks calls)
{
    struct loop loop = *whole;
    loop.branch_count = 0;
    FOR_EACH (const uint32_t, branch, whole->branches, whole->branch_count)
        if (is_branch(order_of(*whole, *branch, calls)))
            loop.branches[loop.branch_count++] = *branch;
    return loop;
}

/* Lines that come together may also be branches in a fixed order, so both readings are tried. */
static struct loop choose_branches(const struct timeline *timeline, const struct loop *all,
                                   struct marks calls, double own_variation)
{
    struct loop single = without_pairs(all, calls);
    struct loop every = *all;
    const struct candidate with_all = join(timeline, all, calls);
    const struct candidate with_single = join(timeline, &single, calls);
    single.uploads_in_parts = with_single.loop.uploads_in_parts;
    every.uploads_in_parts = with_all.loop.uploads_in_parts;
    const struct loop even = with_only(
        takes_turns, with_single.variation < with_all.variation ? &single : &every, calls);
    if (even.branch_count && join(timeline, &even, calls).variation < own_variation / 3)
        return even;
    return with_only(comes_at_random, &single, calls);
}

/* Adds the path of each batch within the loop's time, as far as there is room. */
static struct loop with_every_batch(const struct timeline *timeline, struct loop loop)
{
    const size_t end = LIST_BEFORE(timeline->calls, loop.time.end_ns);
    for (size_t i = LIST_BEFORE(timeline->calls, loop.time.start_ns); i < end; i++) {
        const struct call *call = &timeline->calls.items[i];
        if (loop.branch_count < BRANCHES_MAX && call_uploads_batch(call) &&
            !loop_is_marked_by(&loop, call))
            loop.branches[loop.branch_count++] = call->path;
    }
    return loop;
}

struct loop branches_join(const struct timeline *timeline, struct interval stretch,
                          const struct candidate *best)
{
    if (!call_uploads_batch(best->marks.calls[0]) || best->variation < GAPS_VARIATION_MIN)
        return best->loop;
    struct loop loop = with_every_batch(timeline, best->loop);
    if (!loop.branch_count)
        return loop;
    struct marks calls = {allocate(timeline->calls.count, sizeof(const struct call *))};
    const size_t end = LIST_BEFORE(timeline->calls, stretch.end_ns);
    for (size_t i = LIST_BEFORE(timeline->calls, stretch.start_ns); i < end; i++)
        if (loop_is_marked_by(&loop, &timeline->calls.items[i]))
            calls.calls[calls.count++] = &timeline->calls.items[i];
    const size_t first = marks_before(calls, loop.time.start_ns);
    const struct marks during = {calls.calls + first,
                                 marks_before(calls, loop.time.end_ns + 1) - first};
    loop = choose_branches(timeline, &loop, during, best->variation);
    /* The steps of other branches may come before the first of its own, and after the last. */
    const struct candidate whole =
        loop.branch_count ? join(timeline, &loop, calls) : (struct candidate){0};
    free(calls.calls);
    if (length_of(overlap_of(whole.loop.time, loop.time)) == 0)
        return best->loop;
    loop.time = whole.loop.time;
    loop.shortest_ns = whole.loop.shortest_ns;
    loop.uploads_in_parts = whole.loop.uploads_in_parts;
    loop.launches = whole.loop.launches;
    return loop;
}
