#include "engine/trace/overhead.h"

/* So many steps without records, over so long, stand for the loop however many others it has. */
#define OUTSIDE_ENOUGH_NS (600 * NS_PER_MS)
enum { OUTSIDE_MIN = 3, OUTSIDE_ENOUGH = 16 };

static void add_time(struct step_times *times, int64_t step_ns)
{
    times->count++;
    times->sum_ns += step_ns;
}

void overhead_add_step(struct overhead *overhead, int64_t step_ns, bool had_records,
                       bool is_observed)
{
    add_time(&overhead->all, step_ns);
    if (!had_records)
        add_time(&overhead->outside, step_ns);
    if (is_observed)
        add_time(&overhead->observed, step_ns);
}

static bool goes_by_outside(const struct overhead *overhead)
{
    const struct step_times *outside = &overhead->outside;
    return outside->count >= MAX(OUTSIDE_MIN, overhead->all.count / 2) ||
           (outside->count >= OUTSIDE_ENOUGH && outside->sum_ns >= OUTSIDE_ENOUGH_NS);
}

int64_t overhead_step_ns(const struct overhead *overhead)
{
    const struct step_times *times =
        goes_by_outside(overhead) ? &overhead->outside : &overhead->all;
    return MAX(times->sum_ns / MAX(times->count, 1), 1);
}

/* They slow each call by the same few microseconds, which a large copy or a loader does not feel.
 */
bool overhead_lengthens(const struct call_sums *sums, enum idle_cause cause)
{
    return cause == IDLE_CALL ? sums->bytes / MAX(sums->count, 1) < SMALL_COPY_BYTES
                              : cause != IDLE_STAGING && cause != IDLE_STARVED;
}

struct correction overhead_correction(const struct overhead *overhead, int64_t idle_ns,
                                      int64_t launching_ns)
{
    const double longer_ns = (double)overhead->observed.sum_ns -
                             (double)overhead->observed.count * (double)overhead_step_ns(overhead);
    const int64_t added_ns =
        goes_by_outside(overhead) ? (int64_t)CLAMP(longer_ns, 0, (double)idle_ns) : 0;
    /* Where launching cannot explain it, the observed steps just happened to be slow ones. */
    const int64_t to_launching_ns = MIN(added_ns, launching_ns);
    return (struct correction){added_ns, 1 - (double)to_launching_ns / (double)MAX(launching_ns, 1),
                               1 - (double)(added_ns - to_launching_ns) /
                                       (double)MAX(idle_ns - launching_ns, 1)};
}

bool overhead_is_felt(const struct overhead *overhead, int64_t observed_ns, int64_t launching_ns)
{
    return MIN(overhead->records * RECORD_COST_NS, launching_ns) > observed_ns / 100;
}
