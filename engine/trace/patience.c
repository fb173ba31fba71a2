#include "engine/trace/patience.h"

#include <string.h>

/* A common branch turns up within a few batches. It may take many to see how each falls among the
 * others. A slow loop is not kept waiting for all of them. */
enum { FEW_BATCHES = 12, BRANCHED_BATCHES = 48, MANY_BATCHES = 200 };
#define FEW_BATCHES_MAX_NS (15 * NS_PER_S)
#define MANY_BATCHES_MAX_NS (60 * NS_PER_S)
#define BRANCHED_NS (8 * NS_PER_S)
/* Rarer uploads would hardly change a step's time, and so many repeats are no chance. */
enum { RARE_ONE_IN = 32, REPEATS_MIN = 16 };
enum { MARKED = 0 };

/* What was uploaded between one launch and the next: a mark of the loop, or else the first path. */
struct batches {
    uint32_t paths[MANY_BATCHES];
    size_t count;
    size_t during;   /* how many began within the loop's time */
    int64_t last_ns; /* of the last that was on one of their paths */
};

/* The first step is left out, since it may upload what the others reuse. */
static struct batches batches_of(const struct timeline *timeline, struct loop loop)
{
    struct batches batches = {0};
    const struct call *last = NULL;
    bool is_first_step = true;
    for (size_t i = LIST_BEFORE(timeline->calls, loop.time.start_ns + 1);
         i < timeline->calls.count && batches.count < MANY_BATCHES; i++) {
        const struct call *call = &timeline->calls.items[i];
        is_first_step = is_first_step && !loop_take_mark(&loop, call);
        if (is_first_step || !call_uploads_batch(call))
            continue;
        if (!last || call->launches != last->launches) {
            batches.paths[batches.count++] = call->path;
            batches.during += call->time.start_ns <= loop.time.end_ns;
        }
        if (loop_is_marked_by(&loop, call))
            batches.paths[batches.count - 1] = MARKED;
        for (size_t earlier = 0; earlier < batches.during; earlier++)
            if (batches.paths[earlier] == batches.paths[batches.count - 1])
                batches.last_ns = call->time.start_ns;
        last = call;
    }
    return batches;
}

/* Validation does, and so does an upload that every so many steps add. */
static bool repeat_in_order(const uint32_t *paths, size_t count)
{
    for (size_t period = 1; period == 1 || period + MAX(period, (size_t)REPEATS_MIN) <= count;
         period++)
        if (memcmp(paths, paths + period, (count - period) * sizeof *paths) == 0)
            return true;
    return false;
}

static bool may_hide_branch(const struct batches *batches)
{
    size_t unmarked = 0;
    for (size_t i = 0; i < batches->during; i++)
        unmarked += batches->paths[i] != MARKED;
    return batches->count < MANY_BATCHES && unmarked * RARE_ONE_IN > batches->during &&
           !repeat_in_order(batches->paths, batches->during);
}

int64_t patience_ns(const struct timeline *timeline, const struct loop *loop,
                    const struct candidate *best)
{
    const struct batches batches = batches_of(timeline, *loop);
    const bool may_have_more = loop->branch_count && batches.count < BRANCHED_BATCHES;
    if (timeline->whole_ns - batches.last_ns <= loop->longest_ns &&
        (may_have_more || may_hide_branch(&batches)))
        return MANY_BATCHES_MAX_NS;
    if (timeline->whole_ns - loop->time.end_ns <= loop->longest_ns &&
        call_uploads_batch(best->marks.calls[0]) && best->steps < FEW_BATCHES)
        return FEW_BATCHES_MAX_NS;
    return loop->branch_count ? BRANCHED_NS : 0;
}
