#include "engine/model/sweeps.h"

#include "engine/model/model.h"
#include "engine/model/period.h"

#include <math.h>
#include <string.h>

#define SLICED_MIN_SHARE 0.3
#define UNSLICED_NS 3e6
#define PERIODS_AGREE_SHARE 0.02
#define NOTABLE_PERCENT 2.0
enum { FEW_STALLS = 9 };

static void tally_add(struct sweep_tally *tally, const struct sweep *sweep, double period_ns)
{
    const double elapsed_ns = (double)sweep->elapsed_ns;
    const struct stall_lengths lengths = stall_lengths_of(sweep);
    const double stalled_ns = fmin(lengths.total_ns, elapsed_ns);
    if (lengths.total_ns > 0)
        decimator_add(&tally->medians, lengths.median_ns);
    tally->worst_ns = fmax(tally->worst_ns, lengths.worst_ns);
    tally->sweeps += sweep->count > 0;
    tally->sliced_sweeps += stalled_ns >= SLICED_MIN_SHARE * elapsed_ns &&
                            elapsed_ns - stalled_ns <= SLICE_MAX_NS * lengths.whole &&
                            !(period_ns > SLICED_PERIOD_MAX_NS);
    tally->count += (uint64_t)sweep->count;
    tally->elapsed_ns += elapsed_ns;
    tally->stalled_ns += stalled_ns;
    if (!isnan(period_ns))
        decimator_add(&tally->periods, period_ns);
}

/* The period that at least two sweeps, and half of all, agree on. A few stalls line up by
 * chance more easily, so they need three sweeps. */
static double agreed_period_ns(const struct sweep_tally *tally)
{
    const struct decimator *periods = &tally->periods;
    const double median_ns = decimator_spread(periods).median;
    double sum_ns = 0;
    double agreeing = 0;
    for (uint32_t i = 0; i < periods->kept; i++) {
        if (fabs((double)periods->values[i] / median_ns - 1) < PERIODS_AGREE_SHARE) {
            sum_ns += (double)periods->values[i];
            agreeing++;
        }
    }
    const double fewest = tally->count < FEW_STALLS * tally->sweeps ? 3 : 2;
    const double sweeps = agreeing * (double)periods->seen / MAX(periods->kept, 1);
    /* Time slices pull each sweep's period up to 1% one way or the other, which a mean evens out.
     */
    return sweeps >= fmax(fewest, (double)tally->sweeps / 2) ? sum_ns / agreeing : (double)NAN;
}

static struct stalls summarise(const struct gpu_model *gpu, enum direction direction,
                               const struct sweep_tally *tally)
{
    struct stalls stalls = stalls_unknown(direction);
    stalls.elapsed_ns = (int64_t)fmin(tally->elapsed_ns, (double)NEVER);
    stalls.stalled_percent = 100 * tally->stalled_ns / tally->elapsed_ns;
    stalls.count = tally->count;
    if (!tally->count)
        return stalls;
    stalls.median_ns = decimator_spread(&tally->medians).median;
    stalls.worst_ns = tally->worst_ns;
    stalls.period_ns = agreed_period_ns(tally);
    /* NVML names programs that use the multiprocessors, and says nothing of copies over the link.
     */
    const struct process *named =
        direction == DIRECTION_D2D ? others_busiest(&gpu->others, &gpu->processes) : NULL;
    /* Drawing is not cut into time slices, so a stall that is longer than one is a whole frame. */
    const bool drawn =
        named && named->graphics && stalls.median_ns > UNSLICED_NS && !isnan(stalls.period_ns);
    stalls.pattern = 2 * tally->sliced_sweeps > tally->sweeps && !drawn ? PATTERN_SLICES
                     : isnan(stalls.period_ns)                          ? PATTERN_RANDOM
                                                                        : PATTERN_FRAMES;
    const struct process *process = gpu->processes.count == 1 ? gpu->processes.items : named;
    if (process &&
        (stalls_are_regular(&stalls) || (named && stalls.stalled_percent >= NOTABLE_PERCENT))) {
        text_copy(stalls.process, sizeof stalls.process,
                  process->ours      ? "bwscope-load"
                  : process->name[0] ? process->name
                                     : process_name(process).text);
        stalls.graphics = process->graphics;
        stalls.likely = process != named && !process->ours;
    }
    return stalls;
}

void sweeps_add(struct gpu_model *gpu, const struct sweep *sweep)
{
    if (sweep->direction > DIRECTION_D2D || sweep->elapsed_ns <= 0 || sweep->tick_ns <= 0)
        return;
    if (!gpu->sweeps)
        gpu->sweeps = allocate(LIVE_DIRECTION_COUNT, sizeof *gpu->sweeps);
    struct sweep_log *log = &gpu->sweeps[sweep->direction];
    memmove(log->sweeps + 1, log->sweeps, (RECENT_SWEEPS - 1) * sizeof *log->sweeps);
    memmove(log->periods_ns + 1, log->periods_ns, (RECENT_SWEEPS - 1) * sizeof *log->periods_ns);
    log->sweeps[0] = *sweep;
    log->periods_ns[0] = period_of_sweep_ns(sweep);
    tally_add(&log->whole_run, sweep, log->periods_ns[0]);
    struct sweep_tally recent = {0};
    for (int i = 0; i < RECENT_SWEEPS && log->sweeps[i].elapsed_ns; i++)
        tally_add(&recent, &log->sweeps[i], log->periods_ns[i]);
    log->recent = summarise(gpu, sweep->direction, &recent);
    /* The run's stalls are put down to the program that was there when the last of them came. */
    struct stalls *whole = &gpu->stalls[sweep->direction];
    const struct stalls before = *whole;
    *whole = summarise(gpu, sweep->direction, &log->whole_run);
    if (stalls_are_regular(whole) && before.process[0] &&
        (!whole->process[0] || !stalls_are_regular(&log->recent))) {
        memcpy(whole->process, before.process, sizeof whole->process);
        whole->graphics = before.graphics;
        whole->likely = before.likely;
    }
}

bool stalls_are_regular(const struct stalls *stalls)
{
    return stalls->pattern == PATTERN_FRAMES || stalls->pattern == PATTERN_SLICES;
}

struct label stall_time(double time_ns)
{
    return label("%.*f ms", time_ns < 0.995e6 ? 2 : time_ns < 99.95e6 ? 1 : 0, time_ns / 1e6);
}

struct sentence stalls_clause(const struct stalls *stalls)
{
    struct sentence clause;
    char *text = clause.text;
    const double percent = stalls->stalled_percent;
    const char *title = direction_title(stalls->direction);
    if (stalls->pattern == PATTERN_NONE) {
        text_format(text, sizeof clause.text, "%s is never stalled", title);
        return clause;
    }
    text_format(text, sizeof clause.text, "%s is stalled %.*f%% of the time: ", title,
                percent < 0.095 ? 2 : percent < 1.95, percent);
    /* A frame that is cut into several stalls is told by their sum. */
    const double lost_ns = percent / 100 * stalls->period_ns;
    const bool cut = stalls->median_ns < 0.7 * lost_ns;
    if (stalls->pattern == PATTERN_FRAMES)
        text_append(text, sizeof clause.text, "%s %s %s (%.0f Hz)",
                    stall_time(cut ? lost_ns : stalls->median_ns).text, cut ? "in every" : "every",
                    stall_time(stalls->period_ns).text, 1e9 / stalls->period_ns);
    else if (stalls->pattern == PATTERN_SLICES)
        text_append(
            text, sizeof clause.text, "time slices of %s%s", stall_time(stalls->median_ns).text,
            isnan(stalls->period_ns) ? ""
                                     : label(" every %s", stall_time(stalls->period_ns).text).text);
    else
        text_append(text, sizeof clause.text,
                    "%llu stall%s of up to %s in %.1f s, with no period found",
                    (unsigned long long)stalls->count, stalls->count == 1 ? "" : "s",
                    stall_time(stalls->worst_ns).text, (double)stalls->elapsed_ns / 1e9);
    if (stalls->process[0])
        text_append(text, sizeof clause.text,
                    stalls->likely     ? ", probably because of %s"
                    : stalls->graphics ? ", while %s draws"
                                       : ", while %s works",
                    stalls->process);
    return clause;
}
