#include "engine/trace/timeline.h"

#include <stdlib.h>
#include <string.h>

/* Kernels that are queued already still start about a microsecond apart. */
#define BACK_TO_BACK_NS (3 * NS_PER_US)
/* A sample tells of the time around it, and a launch of the time after it. */
#define SAMPLES_KEPT_NS (20 * NS_PER_MS)

static const struct interval *interval_at(const void *items, size_t index, size_t size)
{
    return (const void *)((const char *)items + index * size);
}

static int by_start(const void *first, const void *second)
{
    const struct interval *a = first;
    const struct interval *b = second;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

void intervals_sort(void *items, size_t count, size_t size)
{
    size_t sorted = 1;
    while (sorted < count &&
           by_start(interval_at(items, sorted - 1, size), interval_at(items, sorted, size)) <= 0)
        sorted++;
    if (sorted < count)
        qsort(items, count, size, by_start);
}

size_t intervals_before(const void *items, size_t count, size_t size, int64_t time_ns)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (interval_at(items, middle, size)->start_ns < time_ns)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

void timeline_finish(struct timeline *timeline)
{
    free(timeline->work.items);
    free(timeline->calls.items);
    free(timeline->launches.items);
    free(timeline->samples.items);
    free(timeline->workers.items);
    free(timeline->windows.items);
}

void timeline_order(struct timeline *timeline)
{
    LIST_SORT(timeline->work);
    LIST_SORT(timeline->calls);
    LIST_SORT(timeline->launches);
    LIST_SORT(timeline->samples);
    struct work *work = timeline->work.items;
    size_t count = 0;
    for (size_t i = 0; i < timeline->work.count; i++) {
        if (count && work[i].time.start_ns <= work[count - 1].time.end_ns + BACK_TO_BACK_NS) {
            work[count - 1].time.end_ns = MAX(work[count - 1].time.end_ns, work[i].time.end_ns);
            work[count - 1].records += work[i].records;
        } else {
            work[count++] = work[i];
        }
    }
    timeline->work.count = count;
}

/* Returns how many are left. */
static size_t drop_ended(void *items, size_t count, size_t size, int64_t time_ns)
{
    size_t ended = 0;
    while (ended < count && interval_at(items, ended, size)->end_ns < time_ns)
        ended++;
    if (ended)
        memmove(items, interval_at(items, ended, size), (count - ended) * size);
    return count - ended;
}

#define DROP_ENDED(list, time_ns) \
    ((list).count = drop_ended((list).items, (list).count, sizeof *(list).items, time_ns))

void timeline_trim(struct timeline *timeline, int64_t time_ns)
{
    DROP_ENDED(timeline->work, time_ns);
    DROP_ENDED(timeline->workers, time_ns);
    DROP_ENDED(timeline->windows, time_ns);
    DROP_ENDED(timeline->launches, time_ns - SAMPLES_KEPT_NS);
    DROP_ENDED(timeline->samples, time_ns - SAMPLES_KEPT_NS);
    size_t count = 0;
    for (size_t i = 0; i < timeline->calls.count; i++) {
        const struct call *call = &timeline->calls.items[i];
        if (MAX(call->time.end_ns, call->copy.end_ns) >= time_ns)
            timeline->calls.items[count++] = *call;
    }
    timeline->calls.count = count;
}

int64_t timeline_work_ns(const struct timeline *timeline, struct interval stretch)
{
    int64_t work_ns = 0;
    for (size_t i = LIST_BEFORE(timeline->work, stretch.end_ns);
         i-- > 0 && timeline->work.items[i].time.end_ns > stretch.start_ns;)
        work_ns += length_of(overlap_of(timeline->work.items[i].time, stretch));
    return work_ns;
}

struct interval timeline_gap_at(const struct timeline *timeline, int64_t time_ns)
{
    const size_t next = LIST_BEFORE(timeline->work, time_ns + 1);
    const int64_t start_ns = next ? timeline->work.items[next - 1].time.end_ns : 0;
    if (start_ns > time_ns)
        return (struct interval){time_ns, time_ns};
    return (struct interval){
        start_ns, next < timeline->work.count ? timeline->work.items[next].time.start_ns : NEVER};
}

int64_t timeline_records(const struct timeline *timeline, struct interval stretch)
{
    const size_t works_end = LIST_BEFORE(timeline->work, stretch.end_ns);
    const size_t calls_end = LIST_BEFORE(timeline->calls, stretch.end_ns);
    int64_t records = 0;
    for (size_t i = LIST_BEFORE(timeline->work, stretch.start_ns); i < works_end; i++)
        records += timeline->work.items[i].records;
    for (size_t i = LIST_BEFORE(timeline->calls, stretch.start_ns); i < calls_end; i++)
        records += timeline->calls.items[i].copies_host;
    return records;
}
