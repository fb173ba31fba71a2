#include "engine/model/slow_copies.h"

#include "engine/base/units.h"
#include "engine/model/culprit.h"
#include "engine/model/model.h"

#include <math.h>

#define EPISODE_GAP_NS (100 * NS_PER_MS)
/* A reading covers the quarter of a second before it. */
#define READING_NS (270 * NS_PER_MS)
#define USUAL_NS (20 * NS_PER_S)

const struct slow_entry *slow_copies_at(const struct gpu_model *gpu, uint64_t age)
{
    const struct slow_log *log = gpu->slow;
    return log && age < MIN(log->count, SLOW_ENTRY_MAX)
               ? &log->entries[(log->count - 1 - age) % SLOW_ENTRY_MAX]
               : NULL;
}

void slow_copies_add(struct gpu_model *gpu, int64_t time_ns, const struct slow_run *run)
{
    if (run->direction > DIRECTION_D2D)
        return;
    if (!gpu->slow)
        gpu->slow = allocate(1, sizeof *gpu->slow);
    struct slow_log *log = gpu->slow;
    struct slow_tally *tally = &log->tallies[run->direction];
    const int64_t began_ns = time_ns - run->elapsed_ns;
    const bool begins = !tally->episodes || began_ns - tally->ended_ns > EPISODE_GAP_NS;
    if (begins && tally->episodes)
        decimator_add(&tally->gaps, (double)(began_ns - tally->began_ns));
    tally->began_ns = begins ? began_ns : tally->began_ns;
    tally->ended_ns = time_ns;
    tally->episodes += begins;
    tally->copies = MIN(tally->copies + run->copies, (uint64_t)NEVER);
    log->entries[log->count++ % SLOW_ENTRY_MAX] = (struct slow_entry){time_ns, *run};
    log->judged_count = MAX(log->judged_count, log->count - MIN(log->count, SLOW_ENTRY_MAX));
}

static enum cause cause_of(const struct model *model, int index, const struct slow_entry *entry,
                           struct slow_tally *tally)
{
    const struct gpu_model *gpu = model->gpus[index];
    const struct latency *latency = &gpu->latency[entry->run.direction];
    const struct time_span slow = {entry->time_ns - entry->run.elapsed_ns,
                                   entry->time_ns + READING_NS};
    const struct time_span usual = {entry->time_ns - USUAL_NS, NEVER};
    if (entry->run.direction != DIRECTION_D2D &&
        (gpu->condition.link_fell || gpu->last_replay_ns >= MAX(slow.from_ns, 1)))
        return CAUSE_LINK;
    const struct culprit culprit =
        culprit_of(model, index, entry->run.direction,
                   (double)latency->spec.size_bytes / latency->p50_ns, slow, &usual);
    if (culprit.cause == CAUSE_NONE || culprit.cause == CAUSE_HOST)
        return culprit.cause;
    /* NVML's name is evidence of work on the multiprocessors, and none of work on the link. While
     * D2D runs it mostly names us, so it is enough that the program was named shortly before. */
    if (culprit.indicator == INDICATOR_COUNT &&
        (entry->run.direction != DIRECTION_D2D ||
         (culprit.unnamed && !others_busiest(&gpu->others, &gpu->processes))))
        return CAUSE_NONE;
    text_copy(tally->process, sizeof tally->process, culprit.process.name);
    return CAUSE_PROCESS;
}

static struct slow_summary summarise(const struct slow_tally *tally)
{
    struct slow_summary summary = {tally->copies, tally->episodes,
                                   tally->gaps.seen >= 2 ? decimator_spread(&tally->gaps).median
                                                         : (double)NAN};
    uint64_t judged = 0;
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        judged += tally->by_cause[cause];
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        summary.cause = 2 * tally->by_cause[cause] > judged ? (enum cause)cause : summary.cause;
    if (summary.cause == CAUSE_PROCESS)
        text_copy(summary.process, sizeof summary.process, tally->process);
    return summary;
}

void slow_copies_judge(struct model *model, int index)
{
    struct gpu_model *gpu = model->gpus[index];
    struct slow_log *log = gpu->slow;
    for (; log && log->judged_count < log->count; log->judged_count++) {
        struct slow_entry *entry = &log->entries[log->judged_count % SLOW_ENTRY_MAX];
        struct slow_tally *tally = &log->tallies[entry->run.direction];
        if (gpu->read_ns < entry->time_ns)
            break;
        entry->cause = cause_of(model, index, entry, tally);
        entry->judged = true;
        tally->by_cause[entry->cause] += MIN(entry->run.copies, UINT32_MAX);
    }
    for (int i = 0; log && i < LIVE_DIRECTION_COUNT; i++)
        gpu->latency[i].slow = summarise(&log->tallies[i]);
}

struct sentence slow_copies_when(const struct slow_summary *slow)
{
    static const char *const reasons[CAUSE_COUNT] = {
        [CAUSE_HOST] = "mostly while the host's CPUs were busy",
        [CAUSE_LINK] = "mostly after the link retrained or replayed packets",
        [CAUSE_PROCESS] = "mostly while another program was at work"};
    return sentence(
        "%s, %s",
        isnan(slow->every_ns)
            ? ""
            : label(", in episodes typically %s apart", format_duration(slow->every_ns).text).text,
        slow->process[0]       ? label("mostly while %s was at work", slow->process).text
        : reasons[slow->cause] ? reasons[slow->cause]
                               : "with no cause in sight");
}

struct sentence slow_copies_clause(const struct latency *latency)
{
    return sentence("%llu of %llu %s copies took far longer than the usual %s, up to %s%s",
                    (unsigned long long)MIN(latency->slow.copies, latency->copies),
                    (unsigned long long)latency->copies, direction_title(latency->spec.direction),
                    format_duration(latency->p50_ns).text, format_duration(latency->worst_ns).text,
                    slow_copies_when(&latency->slow).text);
}
