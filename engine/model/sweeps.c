#include "engine/model/sweeps.h"

#include "engine/model/culprit.h"
#include "engine/model/model.h"
#include "engine/model/period.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SLICED_MIN_SHARE 0.3
#define UNSLICED_NS 3e6
#define PERIODS_AGREE_SHARE 0.02
#define NOTABLE_PERCENT 2.0
/* Beside our own copies, NVML seldom names a program that does little. */
#define NAMED_WITHIN_NS (5 * NS_PER_S)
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

static struct stalls summarise(enum direction direction, const struct program_sweeps *program)
{
    const struct sweep_tally *tally = &program->tally;
    const struct process *process = &program->process;
    struct stalls stalls = stalls_unknown(direction);
    stalls.elapsed_ns = (int64_t)fmin(tally->elapsed_ns, (double)NEVER);
    stalls.stalled_percent = 100 * tally->stalled_ns / tally->elapsed_ns;
    stalls.count = tally->count;
    if (!tally->count)
        return stalls;
    stalls.median_ns = decimator_spread(&tally->medians).median;
    stalls.worst_ns = tally->worst_ns;
    stalls.period_ns = agreed_period_ns(tally);
    stalls.pattern = isnan(stalls.period_ns) ? PATTERN_RANDOM : PATTERN_FRAMES;
    /* Drawing is not cut into time slices, so a stall that is longer than one is a whole frame. A
     * shorter one is known to be a slice only of a program that does not draw. */
    const bool drawn =
        process->graphics && stalls.median_ns > UNSLICED_NS && !isnan(stalls.period_ns);
    const bool may_draw = direction == DIRECTION_D2D && (process->graphics || !process->pid) &&
                          !isnan(stalls.period_ns);
    if (2 * tally->sliced_sweeps > tally->sweeps && !drawn)
        stalls.pattern = may_draw ? PATTERN_TURNS : PATTERN_SLICES;
    if (process->pid && (stalls_are_regular(&stalls) ||
                         (!program->likely && stalls.stalled_percent >= NOTABLE_PERCENT))) {
        text_copy(stalls.process, sizeof stalls.process,
                  process->ours      ? "bwscope-load"
                  : process->name[0] ? process->name
                                     : process_name(process).text);
        stalls.graphics = process->graphics;
        stalls.likely = program->likely && !process->ours;
    }
    return stalls;
}

/* NVML's name counts only for D2D, since it says nothing of copies over the link. */
static void find_program(const struct model *model, int gpu, const struct sweep *sweep,
                         struct program_sweeps *recent)
{
    struct time_span span = {model->now_ns - RECENT_SWEEPS * sweep->elapsed_ns, model->now_ns};
    struct culprit culprit = program_at_work(model, gpu, span, NULL);
    span.from_ns -= NAMED_WITHIN_NS;
    if (culprit.unnamed || !culprit.process.pid)
        culprit = program_at_work(model, gpu, span, NULL);
    const bool over_link = sweep->direction != DIRECTION_D2D;
    if (!over_link || model->gpus[gpu]->processes.count == 1)
        recent->process = culprit.process;
    recent->likely = culprit.unnamed || over_link;
}

static void add_to_program(struct sweep_log *log, const struct program_sweeps *recent)
{
    int index = 0;
    while (index < log->program_count && log->programs[index].process.pid != recent->process.pid)
        index++;
    if (index == STALLING_PROGRAMS_MAX)
        return;
    struct program_sweeps *program = &log->programs[index];
    if (index == log->program_count)
        log->programs[log->program_count++] = (struct program_sweeps){recent->process, true};
    program->likely &= recent->likely;
    tally_add(&program->tally, &log->sweeps[0], log->periods_ns[0]);
}

static int most_stalled_first(const void *first, const void *second)
{
    const struct stalls *a = first;
    const struct stalls *b = second;
    const double more =
        b->stalled_percent * (double)b->elapsed_ns - a->stalled_percent * (double)a->elapsed_ns;
    return (more > 0) - (more < 0);
}

size_t stalls_rows(const struct gpu_model *gpu, enum direction direction,
                   struct stalls rows[static STALLING_PROGRAMS_MAX])
{
    const struct sweep_log *log = gpu->sweeps ? &gpu->sweeps[direction] : NULL;
    if (!log) {
        rows[0] = gpu->stalls[direction];
        return rows[0].elapsed_ns > 0;
    }
    struct program_sweeps whole = {.tally = log->whole_run};
    size_t count = 0;
    uint64_t most_sweeps = 0;
    FOR_EACH (const struct program_sweeps, program, log->programs, log->program_count) {
        rows[count] = summarise(direction, program);
        count += stalls_are_regular(&rows[count]) && program->tally.sweeps >= RECENT_SWEEPS;
        if (program->tally.sweeps > most_sweeps)
            whole = (struct program_sweeps){program->process, program->likely, log->whole_run};
        most_sweeps = MAX(most_sweeps, program->tally.sweeps);
    }
    qsort(rows, count, sizeof *rows, most_stalled_first);
    if (count > 1 || log->whole_run.elapsed_ns == 0)
        return count;
    rows[0] = summarise(direction, &whole);
    return 1;
}

void sweeps_add(struct model *model, int index, const struct sweep *sweep)
{
    struct gpu_model *gpu = model->gpus[index];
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
    struct program_sweeps recent = {.likely = false};
    for (int i = 0; i < RECENT_SWEEPS && log->sweeps[i].elapsed_ns; i++)
        tally_add(&recent.tally, &log->sweeps[i], log->periods_ns[i]);
    find_program(model, index, sweep, &recent);
    log->recent = summarise(sweep->direction, &recent);
    if (recent.process.pid &&
        stall_lengths_of(sweep).total_ns >= NOTABLE_PERCENT / 100 * (double)sweep->elapsed_ns)
        add_to_program(log, &recent);
    struct stalls rows[STALLING_PROGRAMS_MAX];
    stalls_rows(gpu, sweep->direction, rows);
    gpu->stalls[sweep->direction] = rows[0];
}

bool stalls_are_regular(const struct stalls *stalls)
{
    return stalls->pattern != PATTERN_NONE && stalls->pattern != PATTERN_RANDOM;
}

struct label stall_time(double time_ns)
{
    return label("%.*f ms", time_ns < 0.995e6 ? 2 : time_ns < 99.95e6 ? 1 : 0, time_ns / 1e6);
}

struct sentence stalls_clause(const struct stalls *stalls)
{
    const double percent = stalls->stalled_percent;
    const char *title = direction_title(stalls->direction);
    if (stalls->pattern == PATTERN_NONE)
        return sentence("%s is never stalled", title);
    struct sentence clause = sentence("%s is stalled %.*f%% of the time: ", title,
                                      percent < 0.095 ? 2 : percent < 1.95, percent);
    /* A program that worked for a part of the run explains more than the run's share. */
    if (stalls_are_regular(stalls) && percent / 100 * stalls->period_ns < 0.7 * stalls->median_ns)
        text_append(clause.text, sizeof clause.text, "for a part of it, ");
    /* A frame that is cut into several stalls is told by their sum. */
    const double lost_ns = percent / 100 * stalls->period_ns;
    const bool cut = stalls->median_ns < 0.7 * lost_ns;
    if (stalls->pattern == PATTERN_FRAMES)
        text_append(clause.text, sizeof clause.text, "%s %s %s (%.0f Hz)",
                    stall_time(cut ? lost_ns : stalls->median_ns).text, cut ? "in every" : "every",
                    stall_time(stalls->period_ns).text, 1e9 / stalls->period_ns);
    else if (stalls->pattern == PATTERN_TURNS)
        text_append(clause.text, sizeof clause.text,
                    "%s every %s (%.0f Hz), which may be frames or time slices",
                    stall_time(stalls->median_ns).text, stall_time(stalls->period_ns).text,
                    1e9 / stalls->period_ns);
    else if (stalls->pattern == PATTERN_SLICES)
        text_append(clause.text, sizeof clause.text, "time slices of %s%s",
                    stall_time(stalls->median_ns).text,
                    isnan(stalls->period_ns)
                        ? ""
                        : label(" every %s", stall_time(stalls->period_ns).text).text);
    else
        text_append(clause.text, sizeof clause.text,
                    "%llu stall%s of up to %s in %.1f s, with no period found",
                    (unsigned long long)stalls->count, stalls->count == 1 ? "" : "s",
                    stall_time(stalls->worst_ns).text, (double)stalls->elapsed_ns / 1e9);
    if (stalls->process[0])
        text_append(clause.text, sizeof clause.text,
                    stalls->likely     ? ", probably because of %s"
                    : stalls->graphics ? ", while %s draws"
                                       : ", while %s works",
                    stalls->process);
    return clause;
}
