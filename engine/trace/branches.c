#include "engine/trace/branches.h"

#include <math.h>
#include <stdlib.h>

/* Steps whose times vary by less than this have no gaps to fill. */
#define GAPS_VARIATION_MIN 0.15
/* A step's time does not depend on which branch comes next, but it varies by chance. */
#define LEAD_RATIO_MAX 1.5

static bool uploads_batch(const struct call *call)
{
    return call->path && call->is_large_upload && !call->moves_weights;
}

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

/* How one path's calls fall among the other marks. The usual path is the loop's own. */
struct order {
    bool comes_alone, follows_branch, precedes_branch, has_usual_size;
    /* The time from a usual mark to the next, if that is this path's and if it is not. */
    double lead_ns, other_lead_ns;
};

static struct order order_of(struct loop loop, uint32_t path, struct marks calls)
{
    struct order order = {0};
    uint64_t bytes[2] = {0};
    double leads_ns[2] = {0};
    int leads[2] = {0};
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
        in_a_row = is_own ? in_a_row + 1 : 0;
        if (is_own || call->path == loop.path)
            bytes[is_own] = call->sums.bytes;
        if (last && last->path == loop.path) {
            leads_ns[is_own] += (double)(call->time.start_ns - last->time.start_ns);
            leads[is_own]++;
        }
        last = call;
    }
    order.has_usual_size = bytes[0] == bytes[1];
    order.lead_ns = leads[1] ? leads_ns[1] / leads[1] : 0;
    order.other_lead_ns = leads[0] ? leads_ns[0] / leads[0] : 0;
    return order;
}

/* Validation never comes for one step alone, and an upload within a step comes early. One that some
 * steps add at their end always lies next to a usual one. If the steps are even with it, it is
 * known from a branch only by its other size. */
static bool takes_turns(struct order order, bool steps_are_even)
{
    const bool is_within_step =
        order.lead_ns > 0 && (order.lead_ns * LEAD_RATIO_MAX < order.other_lead_ns ||
                              order.lead_ns > order.other_lead_ns * LEAD_RATIO_MAX);
    return order.comes_alone && !is_within_step &&
           (steps_are_even ? order.follows_branch || order.has_usual_size
                           : order.follows_branch && order.precedes_branch);
}

static struct loop with_turns_only(const struct loop *whole, struct marks calls,
                                   bool steps_are_even)
{
    struct loop loop = *whole;
    loop.branch_count = 0;
    FOR_EACH (const uint32_t, branch, whole->branches, whole->branch_count)
        if (takes_turns(order_of(*whole, *branch, calls), steps_are_even))
            loop.branches[loop.branch_count++] = *branch;
    return loop;
}

/* Lines that come together may also be branches in a fixed order, so both readings are tried. */
static struct loop choose_branches(const struct timeline *timeline, const struct loop *all,
                                   struct marks calls, double own_variation)
{
    const struct loop single = without_pairs(all, calls);
    const struct candidate with_all = join(timeline, all, calls);
    const struct candidate with_single = join(timeline, &single, calls);
    const bool has_pairs = with_single.variation < with_all.variation;
    struct loop loop = has_pairs ? single : *all;
    loop.uploads_in_parts = (has_pairs ? with_single : with_all).loop.uploads_in_parts;
    const struct loop even = with_turns_only(&loop, calls, true);
    if (!even.branch_count || join(timeline, &even, calls).variation < own_variation / 3)
        return even;
    return with_turns_only(&loop, calls, false);
}

/* Adds the path of each batch within the loop's time, as far as there is room. */
static struct loop with_every_batch(const struct timeline *timeline, struct loop loop)
{
    const size_t end = LIST_BEFORE(timeline->calls, loop.time.end_ns);
    for (size_t i = LIST_BEFORE(timeline->calls, loop.time.start_ns); i < end; i++) {
        const struct call *call = &timeline->calls.items[i];
        if (loop.branch_count < BRANCHES_MAX && uploads_batch(call) &&
            !loop_is_marked_by(&loop, call))
            loop.branches[loop.branch_count++] = call->path;
    }
    return loop;
}

struct loop branches_join(const struct timeline *timeline, struct interval stretch,
                          const struct candidate *best)
{
    if (!uploads_batch(best->marks.calls[0]) || best->variation < GAPS_VARIATION_MIN)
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
    loop.uploads_in_parts = whole.loop.uploads_in_parts;
    loop.launches = whole.loop.launches;
    return loop;
}
