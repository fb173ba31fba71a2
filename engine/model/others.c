#include "engine/model/others.h"

#include "engine/base/stats.h"

#include <math.h>

/* With several GPUs in turn, many readings come between one GPU's samples. */
#define WAITED_HOLDS_NS (2 * NS_PER_S)
#define NOW_NS (600 * NS_PER_MS)
#define USE_SPAN_NS (5 * NS_PER_S)
/* What a byte of ours adds to the link's counters, in both directions together. */
#define COUNTED_PER_BYTE 1.14
#define IDLE_PERCENT 2.0

void others_add_sample(struct others *others, const struct sample *sample)
{
    if (sample->direction == DIRECTION_H2D || sample->direction == DIRECTION_D2H)
        others->link_bytes += (double)sample->bytes;
    others->copying_ns += (double)sample->elapsed_ns;
    others->timed_ns += sample->alone_ns ? (double)sample->elapsed_ns : 0;
    others->alone_ns += (double)sample->alone_ns;
}

static const struct observation *observation_at(const struct others *others, uint64_t age)
{
    return age < MIN(others->count, OBSERVATION_MAX)
               ? &others->observations[(others->count - 1 - age) % OBSERVATION_MAX]
               : NULL;
}

static void find_active(const struct process_list *use,
                        struct active_program active[static PROCESS_MAX])
{
    double most = 0;
    FOR_EACH (const struct process, process, use->items, use->count) {
        if (use->from_counters && process->use_percent > 0) {
            *active++ = (struct active_program){process->pid, (float)(process->use_percent / 100)};
        } else if (process->use_percent > most) {
            *active = (struct active_program){process->pid, 1};
            most = process->use_percent;
        }
    }
}

void others_observe(struct others *others, int64_t time_ns, const struct telemetry *now,
                    bool sparing, bool all_sampled)
{
    const struct observation *last = observation_at(others, 0);
    const double span_ns = (double)MAX(time_ns - (last ? last->time_ns : 0), 1);
    if (others->timed_ns > 0) {
        others->waited_percent = fmax(100 * (1 - others->alone_ns / others->timed_ns), 0);
        others->waited_ns = time_ns;
    }
    double gpu_percent = NAN;
    if (others->waited_ns && time_ns - others->waited_ns < WAITED_HOLDS_NS &&
        now->activity != ACTIVITY_QUIET)
        gpu_percent = others->waited_percent;
    else if (sparing && !isnan(now->utilisation_percent))
        gpu_percent =
            CLAMP(telemetry_use_percent(now) - 100 * others->copying_ns / span_ns, 0, 100);
    const double link_gb_per_s = now->traffic_ns > 0 && all_sampled && !others->had_unsampled
                                     ? now->to_gpu_gb_per_s + now->from_gpu_gb_per_s -
                                           COUNTED_PER_BYTE * others->link_bytes / span_ns
                                     : (double)NAN;
    struct observation *seen = &others->observations[others->count++ % OBSERVATION_MAX];
    *seen = (struct observation){
        .time_ns = time_ns,
        .indicators = {(float)gpu_percent, (float)link_gb_per_s, (float)now->host_cpu_percent}};
    if (time_ns - others->use_ns < NOW_NS)
        find_active(&others->use, seen->active);
    others->had_unsampled = !all_sampled;
    others->link_bytes = others->copying_ns = others->timed_ns = others->alone_ns = 0;
}

/* The values of an indicator between two times, in rising order. Returns how many there are. */
static size_t values_of(const struct others *others, enum indicator indicator, int64_t from_ns,
                        int64_t to_ns, double values[static OBSERVATION_MAX])
{
    size_t count = 0;
    const struct observation *seen = NULL;
    for (uint64_t age = 0; (seen = observation_at(others, age)) && seen->time_ns >= from_ns; age++)
        if (seen->time_ns <= to_ns && !isnan(seen->indicators[indicator]))
            values[count++] = seen->indicators[indicator];
    stats_sort(values, count);
    return count;
}

double others_mean(const struct others *others, enum indicator indicator, int64_t from_ns,
                   int64_t to_ns)
{
    double values[OBSERVATION_MAX];
    const size_t count = values_of(others, indicator, from_ns, to_ns, values);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return count ? sum / (double)count : (double)NAN;
}

double others_median(const struct others *others, enum indicator indicator, int64_t from_ns,
                     int64_t to_ns)
{
    double values[OBSERVATION_MAX];
    const size_t count = values_of(others, indicator, from_ns, to_ns, values);
    return count >= 3 ? stats_percentile(values, count, 50) : (double)NAN;
}

double others_now(const struct others *others, enum indicator indicator)
{
    const struct observation *last = observation_at(others, 0);
    return last && !isnan(last->indicators[indicator])
               ? others_mean(others, indicator, last->time_ns - NOW_NS, NEVER)
               : (double)NAN;
}

double others_named_share(const struct others *others, int32_t pid, int64_t from_ns, int64_t to_ns)
{
    double named = 0;
    int count = 0;
    const struct observation *seen = NULL;
    for (uint64_t age = 0; (seen = observation_at(others, age)) && seen->time_ns >= from_ns;
         age++) {
        if (seen->time_ns > to_ns)
            continue;
        count++;
        for (int i = 0; i < PROCESS_MAX && seen->active[i].pid; i++)
            named += !pid || seen->active[i].pid == pid ? (double)seen->active[i].share : 0;
    }
    return named / MAX(count, 1);
}

double others_use_percent(const struct others *others, int32_t pid)
{
    const struct process *process = process_find(&others->use, pid);
    if (others->use.from_counters)
        return process ? process->use_percent : (double)NAN;
    const double all_percent = others_now(others, INDICATOR_GPU_PERCENT);
    if (all_percent < IDLE_PERCENT)
        return 0;
    const int64_t from_ns = others->use_ns - USE_SPAN_NS;
    const double any_share = others_named_share(others, 0, from_ns, NEVER);
    return process && any_share > 0
               ? all_percent * others_named_share(others, pid, from_ns, NEVER) / any_share
               : (double)NAN;
}

const struct process *others_busiest(const struct others *others, const struct process_list *list)
{
    const struct process *busiest = NULL;
    double most = 0;
    FOR_EACH (const struct process, process, list->items, list->count) {
        const double share =
            others_named_share(others, process->pid, others->use_ns - USE_SPAN_NS, NEVER);
        busiest = share > most ? process : busiest;
        most = fmax(most, share);
    }
    return busiest;
}
