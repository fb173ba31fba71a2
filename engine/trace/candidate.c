#include "engine/trace/candidate.h"

#include "engine/base/stats.h"

#include <math.h>
#include <stdlib.h>

#define LOOP_MIN_NS (150 * NS_PER_MS)
#define PAUSE_MIN_NS (250 * NS_PER_MS)
enum { STEPS_MIN = 3, BURST_ONE_IN = 20, PAUSE_IN_STEPS = 5 };
/* With more uploads than this for each launch, the loop is one of uploads. */
enum { PARTS_MAX = 32 };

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

/* One line may upload several tensors of a batch, with no launch between them. Their number may
 * vary only if the same thread launches, since a thread that fetches ahead uploads batches in
 * bursts. */
static bool come_in_parts(struct marks marks)
{
    size_t batches = 0;
    size_t alike = 0;
    size_t own = 0;
    size_t several = 0;
    for (size_t i = 1, first = 0, parts = 0; i < marks.count; i++) {
        if (!marks.calls[i]->is_large_upload)
            return false;
        if (marks.calls[i]->launches == marks.calls[first]->launches)
            continue;
        batches++;
        several += i - first > 1;
        own += marks.calls[i]->follows_own_launch;
        alike += parts > 1 && i - first == parts;
        parts = i - first;
        first = i;
    }
    return (alike >= STEPS_MIN - 1 && alike > batches / 2) ||
           (own >= STEPS_MIN && own > batches * 3 / 4 && several > batches / 3 &&
            marks.count <= PARTS_MAX * batches);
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
