#include "engine/trace/overhead.h"

#include <math.h>

#define FELT_SHARE 0.015
/* Steps that differ by more than this for each record do so for another reason. */
#define RECORD_COST_MAX_NS (2 * RECORD_COST_NS)
#define SHARE_MAX 0.9
/* So many steps without records, over so long, stand for the loop however many others it has. */
#define OUTSIDE_ENOUGH_NS (600 * NS_PER_MS)
enum { OUTSIDE_MIN = 3, OUTSIDE_ENOUGH = 16 };
/* A short run has fewer. They tell the cost if it is so many standard errors above nothing. */
enum { OUTSIDE_FEW = 6, CLEAR_ERRORS = 3 };

static void add_time(struct step_times *times, int64_t step_ns)
{
    times->count++;
    times->sum_ns += step_ns;
    times->sum_of_squares += (double)step_ns * (double)step_ns;
}

static double mean_ns(struct step_times times)
{
    return (double)times.sum_ns / (double)MAX(times.count, 1);
}

static double variance_of_mean(struct step_times times)
{
    return fdim(times.sum_of_squares / (double)MAX(times.count, 1), pow(mean_ns(times), 2)) /
           (double)MAX(times.count - 1, 1);
}

void overhead_add_step(struct overhead *overhead, int64_t step_ns, bool had_records,
                       bool is_observed)
{
    add_time(&overhead->all, step_ns);
    if (is_observed && overhead->has_left_window)
        overhead->window = (struct step_times){0};
    if (is_observed)
        add_time(&overhead->window, step_ns);
    overhead->has_left_window = !is_observed;
    if (had_records)
        return;
    add_time(&overhead->outside, step_ns);
    if (overhead->window.count) {
        overhead->compared++;
        overhead->longer_ns += mean_ns(overhead->window) - (double)step_ns;
    }
}

static bool is_measured(const struct overhead *overhead)
{
    return overhead->compared >= MAX(OUTSIDE_MIN, overhead->all.count / 2) ||
           (overhead->compared >= OUTSIDE_ENOUGH && overhead->outside.sum_ns >= OUTSIDE_ENOUGH_NS);
}

static bool is_clear(const struct overhead *overhead)
{
    const double error_ns =
        sqrt(variance_of_mean(overhead->outside) + variance_of_mean(overhead->window));
    return overhead->compared >= OUTSIDE_FEW &&
           overhead->longer_ns / (double)overhead->compared > CLEAR_ERRORS * error_ns;
}

static double share_at(const struct overhead *overhead, int64_t record_ns)
{
    return (double)overhead->records * (double)record_ns / (double)MAX(overhead->observed_ns, 1);
}

double overhead_share_max(const struct overhead *overhead)
{
    return MIN(share_at(overhead, RECORD_COST_MAX_NS), SHARE_MAX);
}

double overhead_share(const struct overhead *overhead)
{
    if (!(is_measured(overhead) || is_clear(overhead)) || overhead->longer_ns <= 0)
        return 0;
    const double longer_ns = overhead->longer_ns / (double)overhead->compared;
    return MIN(longer_ns / (longer_ns + mean_ns(overhead->outside)), overhead_share_max(overhead));
}

int64_t overhead_step_ns(const struct overhead *overhead)
{
    const double with_records_ns = (double)(overhead->all.sum_ns - overhead->outside.sum_ns);
    const double real_ns =
        (double)overhead->all.sum_ns - overhead_share(overhead) * with_records_ns;
    return MAX((int64_t)real_ns / MAX(overhead->all.count, 1), 1);
}

bool overhead_is_felt(const struct overhead *overhead, double launching)
{
    const double share =
        is_measured(overhead) ? overhead_share(overhead) : share_at(overhead, RECORD_COST_NS);
    return MIN(share, launching) > FELT_SHARE;
}
