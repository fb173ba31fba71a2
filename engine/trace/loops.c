#include "engine/trace/loops.h"

#include "engine/trace/branches.h"
#include "engine/trace/patience.h"

#include <math.h>
#include <stdlib.h>

enum { CANDIDATES_MAX = 256, LEFT_OUT_MIN = 2 };
/* A call in a model's layers is at least this much deeper than one in the loop around the model. */
enum { INNER_DEPTH = 4 };

bool loop_is_marked_by(const struct loop *loop, const struct call *call)
{
    for (size_t i = 0; i < loop->branch_count; i++)
        if (call->path == loop->branches[i])
            return true;
    return call->path == loop->path;
}

bool loop_take_mark(struct loop *loop, const struct call *call)
{
    if (!loop_is_marked_by(loop, call) ||
        (loop->uploads_in_parts && call->launches == loop->launches))
        return false;
    loop->launches = call->launches;
    return true;
}

bool loop_steps_on(const struct loop *loop, const struct timeline *timeline, struct interval since)
{
    return length_of(since) >= loop->shortest_ns ||
           (length_of(since) >= NS_PER_MS &&
            timeline_work_ns(timeline, since) > length_of(since) / 2);
}

/* How many steps it takes while the other runs too. One may go on at another pace afterwards. */
static double steps_beside(const struct candidate *own, const struct candidate *other)
{
    const struct interval both = overlap_of(own->loop.time, other->loop.time);
    const size_t marks = length_of(both) ? marks_before(own->marks, both.end_ns) -
                                               marks_before(own->marks, both.start_ns)
                                         : 0;
    return (double)marks * own->steps / (double)(own->marks.count - 1);
}

static bool keep_pace(const struct candidate *a, const struct candidate *b)
{
    const double ours = steps_beside(a, b);
    const double theirs = steps_beside(b, a);
    return ours > 0 && theirs > 0 && fabs(ours - theirs) <= 1 + 0.15 * ours;
}

static int sites_in_pace(const struct candidate *all, size_t count, const struct candidate *own)
{
    int sites = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_new = keep_pace(&all[i], own);
        for (size_t earlier = 0; is_new && earlier < i; earlier++)
            is_new = all[earlier].loop.site != all[i].loop.site || !keep_pace(&all[earlier], own);
        sites += is_new;
    }
    return sites;
}

/* A call that comes more seldom is usually a log line or a checkpoint. It marks the true steps only
 * if the frequent one is uneven, or lies inside them, as a layer's does. */
static bool encloses(const struct candidate *seldom, const struct candidate *frequent)
{
    return (candidate_is_uneven(frequent) && !frequent->is_branch && seldom->variation < 0.5) ||
           (seldom->sites > frequent->sites && seldom->depth + INNER_DEPTH <= frequent->depth);
}

static bool is_better_in_pace(const struct candidate *a, const struct candidate *b)
{
    const struct call *ours = a->marks.calls[0];
    const struct call *theirs = b->marks.calls[0];
    /* A weight may move to another address, and would then mark no more steps. */
    if (ours->moves_weights != theirs->moves_weights)
        return theirs->moves_weights;
    /* An upload that a few steps leave out still keeps pace. */
    if (call_uploads_batch(ours) && call_uploads_batch(theirs) &&
        fabs(steps_beside(a, b) - steps_beside(b, a)) >= LEFT_OUT_MIN)
        return a->variation < b->variation;
    return a->bytes != b->bytes ? a->bytes > b->bytes : a->loop.path < b->loop.path;
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (a->stays_on_gpu != b->stays_on_gpu)
        return b->stays_on_gpu;
    if (keep_pace(a, b))
        return is_better_in_pace(a, b);
    if (length_of(overlap_of(a->loop.time, b->loop.time)) == 0)
        return a->loop.time.start_ns < b->loop.time.start_ns;
    return steps_beside(a, b) < steps_beside(b, a) ? encloses(a, b) : !encloses(b, a);
}

static int by_path(const void *first, const void *second)
{
    const struct call *a = *(const struct call *const *)first;
    const struct call *b = *(const struct call *const *)second;
    if (a->path != b->path)
        return a->path < b->path ? -1 : 1;
    return (a > b) - (a < b);
}

bool loop_find(const struct timeline *timeline, struct interval stretch, struct loop *loop)
{
    const struct call **calls = allocate(timeline->calls.count + 1, sizeof(const struct call *));
    struct candidate *all = allocate(CANDIDATES_MAX, sizeof *all);
    size_t call_count = 0;
    size_t count = 0;
    int64_t longest_ns = 0;
    const size_t end = LIST_BEFORE(timeline->calls, stretch.end_ns);
    for (size_t i = LIST_BEFORE(timeline->calls, stretch.start_ns); i < end; i++)
        if (timeline->calls.items[i].path)
            calls[call_count++] = &timeline->calls.items[i];
    qsort(calls, call_count, sizeof(const struct call *), by_path);
    for (size_t first = 0, i = 1; i <= call_count && count < CANDIDATES_MAX; i++) {
        if (i < call_count && calls[i]->path == calls[first]->path)
            continue;
        if (candidate_consider(timeline, (struct marks){calls + first, i - first}, &all[count])) {
            longest_ns = MAX(longest_ns, length_of(all[count].loop.time));
            count++;
        }
        first = i;
    }
    const struct candidate *best = NULL;
    FOR_EACH (struct candidate, candidate, all, count)
        if (length_of(candidate->loop.time) >= longest_ns / 2 && candidate_is_uneven(candidate))
            candidate->is_branch = branches_join(timeline, stretch, candidate).branch_count > 0;
    FOR_EACH (struct candidate, candidate, all, count) {
        if (length_of(candidate->loop.time) < longest_ns / 2)
            continue;
        candidate->sites = sites_in_pace(all, count, candidate);
        if (!best || is_better(candidate, best))
            best = candidate;
    }
    if (best) {
        *loop = branches_join(timeline, stretch, best);
        loop->patience_ns = patience_ns(timeline, loop, best);
    }
    free(calls);
    free(all);
    return best != NULL;
}
