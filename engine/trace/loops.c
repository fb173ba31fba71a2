#include "engine/trace/loops.h"

#include "engine/base/stats.h"

#include <math.h>
#include <stdlib.h>

#define LOOP_MIN_NS (150 * NS_PER_MS)
#define PAUSE_MIN_NS (250 * NS_PER_MS)
/* Steps whose times vary by less than this have no gaps to fill. */
#define GAPS_VARIATION_MIN 0.15
enum { STEPS_MIN = 3, BURST_ONE_IN = 20, PAUSE_IN_STEPS = 5, CANDIDATES_MAX = 256 };
/* A call in a model's layers is at least this much deeper than one in the loop around the model. */
enum { INNER_DEPTH = 4 };

/* The calls with one path, in the order of time. */
struct marks {
    const struct call **calls;
    size_t count;
};

struct candidate {
    struct marks marks;
    struct loop loop;
    int32_t depth;
    int steps;
    int sites;        /* that keep the same pace */
    double variation; /* the deviation of its steps' times, against their mean */
    uint64_t bytes;
    bool stays_on_gpu; /* such a copy is more likely part of a layer than of a step */
};

static int64_t before_mark_ns(struct marks marks, size_t index)
{
    return marks.calls[index]->time.start_ns - marks.calls[index - 1]->time.start_ns;
}

/* Half of the time goes to intervals of this length or more, apart from a pause or two. Most steps
 * may be far shorter, as when several workers deliver their batches together. */
static int64_t usual_interval_ns(struct marks marks)
{
    double *intervals = allocate(marks.count, sizeof *intervals);
    size_t count = marks.count - 1;
    for (size_t i = 0; i < count; i++)
        intervals[i] = (double)before_mark_ns(marks, i + 1);
    stats_sort(intervals, count);
    count -= count > STEPS_MIN + 2 ? 2 : 1;
    double left_ns = 0;
    for (size_t i = 0; i < count; i++)
        left_ns += intervals[i] / 2;
    while (count > 1 && (left_ns -= intervals[count - 1]) > 0)
        count--;
    const int64_t usual_ns = (int64_t)intervals[count - 1];
    free(intervals);
    return usual_ns;
}

static struct marks longest_run(struct marks marks, int64_t pause_ns)
{
    struct marks best = {marks.calls, 1};
    int64_t best_ns = 0;
    for (size_t first = 0, i = 1; i < marks.count; i++) {
        if (before_mark_ns(marks, i) > pause_ns)
            first = i;
        const int64_t run_ns = marks.calls[i]->time.start_ns - marks.calls[first]->time.start_ns;
        if (run_ns > best_ns) {
            best = (struct marks){marks.calls + first, i - first + 1};
            best_ns = run_ns;
        }
    }
    return best;
}

/* Loading or saving a model copies each tensor once while the GPU does next to nothing. */
static bool visits_once(const struct timeline *timeline, struct marks marks, struct interval time)
{
    if (timeline_work_ns(timeline, time) > length_of(time) / 5)
        return false;
    double *addresses = allocate(marks.count, sizeof *addresses);
    for (size_t i = 0; i < marks.count; i++)
        addresses[i] = (double)marks.calls[i]->gpu_address;
    stats_sort(addresses, marks.count);
    size_t again = 0;
    for (size_t i = 1; i < marks.count; i++)
        again += addresses[i] == addresses[i - 1];
    free(addresses);
    return again < marks.count / 4;
}

bool loop_is_marked_by(const struct loop *loop, const struct call *call)
{
    for (size_t i = 0; i < loop->branch_count; i++)
        if (call->path == loop->branches[i])
            return true;
    return call->path == loop->path;
}

bool loop_steps_on(const struct loop *loop, const struct timeline *timeline, struct interval since)
{
    return length_of(since) >= loop->shortest_ns ||
           (length_of(since) >= NS_PER_MS &&
            timeline_work_ns(timeline, since) > length_of(since) / 2);
}

static bool is_uneven(const struct candidate *candidate)
{
    return candidate->variation > 1;
}

static bool consider(const struct timeline *timeline, struct marks marks,
                     struct candidate *candidate)
{
    if (marks.count <= STEPS_MIN)
        return false;
    const int64_t usual_ns = usual_interval_ns(marks);
    struct loop loop = {marks.calls[0]->path, .shortest_ns = MAX(usual_ns / BURST_ONE_IN, 1),
                        .longest_ns = MAX(PAUSE_IN_STEPS * usual_ns, PAUSE_MIN_NS)};
    marks = longest_run(marks, loop.longest_ns);
    /* The first steps are slow while kernels are compiled and chosen. */
    while (marks.count > 1 && before_mark_ns(marks, 1) > 2 * usual_ns)
        marks = (struct marks){marks.calls + 1, marks.count - 1};
    /* A framework's own thread makes the same call for many lines, such as those of a start-up. */
    loop.site = marks.calls[marks.count / 2]->site;
    loop.time = (struct interval){marks.calls[0]->time.start_ns, marks.calls[0]->time.start_ns};
    *candidate = (struct candidate){.depth = marks.calls[0]->depth,
                                    .bytes = marks.calls[0]->sums.bytes,
                                    .stays_on_gpu = marks.calls[0]->kind == CALL_COPY &&
                                                    !marks.calls[0]->copies_host};
    double squares = 0;
    for (size_t i = 1; i < marks.count; i++) {
        if (!loop_steps_on(&loop, timeline,
                           (struct interval){marks.calls[i - 1]->time.start_ns,
                                             marks.calls[i]->time.start_ns}))
            continue;
        squares += pow((double)(marks.calls[i]->time.start_ns - loop.time.end_ns), 2);
        loop.time.end_ns = marks.calls[i]->time.start_ns;
        candidate->steps++;
    }
    if (candidate->steps < STEPS_MIN || length_of(loop.time) < LOOP_MIN_NS)
        return false;
    candidate->loop = loop;
    candidate->marks = marks;
    candidate->variation =
        sqrt(fmax(squares * candidate->steps / pow((double)length_of(loop.time), 2) - 1, 0));
    /* Uneven copies within the GPU are those of layers, in steps that are too few for a loop. */
    return !(candidate->stays_on_gpu && is_uneven(candidate)) &&
           !visits_once(timeline, marks, loop.time);
}

static size_t marks_before(struct marks marks, int64_t time_ns)
{
    size_t low = 0;
    while (low < marks.count) {
        const size_t middle = low + (marks.count - low) / 2;
        if (marks.calls[middle]->time.start_ns < time_ns)
            low = middle + 1;
        else
            marks.count = middle;
    }
    return low;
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
    return (is_uneven(frequent) && seldom->variation < 0.5) ||
           (seldom->sites > frequent->sites && seldom->depth + INNER_DEPTH <= frequent->depth);
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (a->stays_on_gpu != b->stays_on_gpu)
        return b->stays_on_gpu;
    /* A weight may move to another address, and would then mark no more steps. */
    if (keep_pace(a, b) && a->marks.calls[0]->moves_weights != b->marks.calls[0]->moves_weights)
        return b->marks.calls[0]->moves_weights;
    if (keep_pace(a, b))
        return a->bytes != b->bytes ? a->bytes > b->bytes : a->loop.path < b->loop.path;
    if (length_of(overlap_of(a->loop.time, b->loop.time)) == 0)
        return a->loop.time.start_ns < b->loop.time.start_ns;
    return steps_beside(a, b) < steps_beside(b, a) ? encloses(a, b) : !encloses(b, a);
}

static bool may_be_branch_of(const struct candidate *other, const struct candidate *best)
{
    return other->bytes == best->bytes &&
           length_of(overlap_of(best->loop.time, other->loop.time)) >=
               length_of(best->loop.time) / 2;
}

/* A step may upload its batch at any of several lines, whose calls then fill each other's gaps. */
static struct loop with_branches(const struct timeline *timeline, const struct candidate *best,
                                 const struct candidate *all, size_t count)
{
    if (best->bytes < SMALL_COPY_BYTES || best->variation < GAPS_VARIATION_MIN)
        return best->loop;
    struct loop loop = best->loop;
    FOR_EACH (const struct candidate, other, all, count)
        if (other != best && may_be_branch_of(other, best) && loop.branch_count < BRANCHES_MAX)
            loop.branches[loop.branch_count++] = other->loop.path;
    if (!loop.branch_count)
        return loop;
    struct marks marks = {allocate(timeline->calls.count, sizeof(const struct call *))};
    const size_t end = LIST_BEFORE(timeline->calls, loop.time.end_ns + 1);
    for (size_t i = LIST_BEFORE(timeline->calls, loop.time.start_ns); i < end; i++)
        if (loop_is_marked_by(&loop, &timeline->calls.items[i]))
            marks.calls[marks.count++] = &timeline->calls.items[i];
    struct candidate joined;
    const bool is_even =
        consider(timeline, marks, &joined) && joined.variation < best->variation / 3;
    free(marks.calls);
    return is_even ? loop : best->loop;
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
        if (consider(timeline, (struct marks){calls + first, i - first}, &all[count])) {
            longest_ns = MAX(longest_ns, length_of(all[count].loop.time));
            count++;
        }
        first = i;
    }
    const struct candidate *best = NULL;
    FOR_EACH (struct candidate, candidate, all, count) {
        if (length_of(candidate->loop.time) < longest_ns / 2)
            continue;
        candidate->sites = sites_in_pace(all, count, candidate);
        if (!best || is_better(candidate, best))
            best = candidate;
    }
    if (best)
        *loop = with_branches(timeline, best, all, count);
    free(calls);
    free(all);
    return best != NULL;
}
