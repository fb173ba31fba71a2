#include "engine/trace/candidate.h"

#include "engine/base/stats.h"

#include <math.h>
#include <stdlib.h>

#define LOOP_MIN_NS (150 * NS_PER_MS)
#define PAUSE_MIN_NS (250 * NS_PER_MS)
enum { STEPS_MIN = 3, BURST_ONE_IN = 20, PAUSE_IN_STEPS = 5 };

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

/* The runs of uploads with no launch between them. */
struct runs {
    size_t count;
    size_t alike;   /* as long as the one before, and longer than one upload */
    size_t several; /* longer than one upload */
    size_t own;     /* ended by a launch of the same thread */
    /* Each one's longest interval holds its kernels, or a wait for some. */
    int64_t longest_ns, rest_ns;
    size_t rest_count;
};

static struct runs runs_of(struct marks marks)
{
    struct runs runs = {0};
    int64_t longest_ns = 0;
    for (size_t i = 1, first = 0, parts = 0; i < marks.count; i++) {
        const struct call *call = marks.calls[i];
        if (!call->is_large_upload)
            return (struct runs){0};
        longest_ns = MAX(longest_ns, before_mark_ns(marks, i));
        if (call->launches == marks.calls[first]->launches)
            continue;
        runs.count++;
        runs.alike += parts > 1 && i - first == parts;
        runs.several += i - first > 1;
        runs.own += call->follows_own_launch;
        runs.longest_ns += longest_ns;
        runs.rest_ns += call->time.start_ns - marks.calls[first]->time.start_ns - longest_ns;
        runs.rest_count += i - first - 1;
        longest_ns = 0;
        parts = i - first;
        first = i;
    }
    return runs;
}

/* One line may upload several tensors of a batch. If their number varies, they must be no bursts of
 * a thread that fetches ahead, and must come quicker than steps that merely skip their kernels. */
static bool come_in_parts(struct marks marks)
{
    const struct runs runs = runs_of(marks);
    if (runs.alike >= STEPS_MIN - 1 && runs.alike > runs.count / 2)
        return true;
    return runs.own >= STEPS_MIN && runs.own > runs.count * 3 / 4 &&
           runs.several > runs.count / 3 &&
           runs.rest_ns / (int64_t)runs.rest_count < runs.longest_ns / (int64_t)runs.count * 2 / 3;
}

static struct marks first_parts(struct marks marks)
{
    size_t count = 1;
    for (size_t i = 1; i < marks.count; i++)
        if (marks.calls[i]->launches != marks.calls[count - 1]->launches)
            marks.calls[count++] = marks.calls[i];
    return (struct marks){marks.calls, count};
}

bool candidate_is_uneven(const struct candidate *candidate)
{
    return candidate->variation > 1;
}

bool candidate_consider(const struct timeline *timeline, struct marks marks,
                        struct candidate *candidate)
{
    const bool in_parts = come_in_parts(marks);
    marks = in_parts ? first_parts(marks) : marks;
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
    loop.uploads_in_parts = in_parts;
    loop.launches = marks.calls[0]->launches;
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
    return !(candidate->stays_on_gpu && candidate_is_uneven(candidate)) &&
           !visits_once(timeline, marks, loop.time);
}

size_t marks_before(struct marks marks, int64_t time_ns)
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
