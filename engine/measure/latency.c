#include "engine/measure/latency.h"

#include <math.h>
#include <string.h>

#define REPORT_EVERY_NS (200 * NS_PER_MS)
/* A copy is slow if it takes over 2.5 times the median, and 0.3 ms more. The scheduler alone can
 * triple a very short copy's time. */
#define SLOW_RATIO 2.5
#define SLOW_MIN_NS (300.0 * NS_PER_US)
enum { USUAL_MIN_COPIES = 8 };

static void histogram_add(struct time_histogram *histogram, double time_ns)
{
    const double bin = floor(log2(fmax(time_ns, 1)) * FINE_STEPS_PER_DOUBLING);
    const size_t index = (size_t)fmin(bin, TIME_STEPS - 1);
    histogram->first = histogram->total ? MIN(histogram->first, index) : index;
    histogram->last = MAX(histogram->last, index);
    histogram->counts[index]++;
    histogram->sums_ns[index] += time_ns;
    histogram->total++;
    histogram->worst_ns = fmax(histogram->worst_ns, time_ns);
}

static double percentile_ns(const struct time_histogram *histogram, double percent)
{
    const double rank = ceil(percent / 100 * (double)histogram->total - 1e-9);
    uint64_t seen = 0;
    for (size_t i = histogram->first; i <= histogram->last; i++) {
        seen += histogram->counts[i];
        if (seen > 0 && (double)seen >= rank)
            return histogram->sums_ns[i] / (double)histogram->counts[i];
    }
    return NAN;
}

static struct latency histogram_summary(const struct time_histogram *histogram)
{
    struct latency summary = {
        .copies = histogram->total,
        .p50_ns = percentile_ns(histogram, 50),
        .p99_ns = percentile_ns(histogram, 99),
        .p999_ns = percentile_ns(histogram, 99.9),
        .worst_ns = histogram->worst_ns,
        .first_bin = -1,
        .slow.every_ns = NAN,
    };
    /* Slow copies are told one by one, and must not squeeze the usual ones into a single bin. */
    const double reach_ns = fmin(summary.p99_ns, SLOW_RATIO * summary.p50_ns);
    const int last = (int)(log2(fmax(reach_ns, 1)) * FINE_STEPS_PER_DOUBLING) + 1;
    summary.fine_first = (int32_t)histogram->first;
    summary.fine_width = MAX(last - summary.fine_first, 0) * 5 / 4 / FINE_BINS + 1;
    for (int i = (int)histogram->first; i <= (int)histogram->last; i++) {
        const int fine_bin = (i - summary.fine_first) / summary.fine_width;
        if (fine_bin < FINE_BINS)
            summary.fine_bins[fine_bin] += histogram->counts[i];
        if (histogram->counts[i] == 0)
            continue;
        const int bin = i / (FINE_STEPS_PER_DOUBLING / LATENCY_BINS_PER_DOUBLING);
        if (summary.first_bin < 0)
            summary.first_bin = bin;
        summary.bins[MIN(bin - summary.first_bin, LATENCY_BINS - 1)] += histogram->counts[i];
    }
    return summary;
}

void latency_begin(struct latency_meter *meter, const struct task *task)
{
    if (meter->generation != task->job.generation || meter->memory != task->job.spec.memory)
        memset(meter, 0, sizeof *meter);
    meter->generation = task->job.generation;
    meter->memory = task->job.spec.memory;
    meter->direction = task_next_direction(task, -1);
}

static bool report(struct latency_meter *meter, const struct task *task)
{
    bool complete = true;
    FOR_EACH_BIT (direction, task->job.directions & DIRECTIONS_ALL) {
        struct event event = {.type = EVENT_LATENCY,
                              .latency = histogram_summary(&meter->histograms[direction])};
        event.latency.spec = task->job.spec;
        event.latency.spec.direction = (enum direction)direction;
        if (event.latency.copies > 0)
            task_send(task, &event);
        complete = complete && event.latency.copies >= task->job.samples;
    }
    meter->next_report_ns = device_now(task->device) + REPORT_EVERY_NS;
    return complete;
}

static void note_if_slow(struct time_histogram *histogram, struct slow_run *run, int64_t time_ns)
{
    if (histogram->total >= USUAL_MIN_COPIES &&
        histogram->total > histogram->usual_total * 17 / 16) {
        histogram->usual_ns = percentile_ns(histogram, 50);
        histogram->usual_total = histogram->total;
    }
    const double usual_ns = histogram->usual_ns;
    if (usual_ns > 0 && (double)time_ns > fmax(SLOW_RATIO * usual_ns, usual_ns + SLOW_MIN_NS)) {
        run->copies++;
        run->elapsed_ns += time_ns;
        run->worst_ns = MAX(run->worst_ns, time_ns);
    }
}

int64_t latency_step(struct latency_meter *meter, struct task *task)
{
    struct device *device = task->device;
    struct time_histogram *histogram = &meter->histograms[meter->direction];
    struct slow_run slow = {meter->direction};
    const int64_t began_ns = device_now(device);
    int64_t now_ns = began_ns;
    uint64_t bytes = 0;
    while (now_ns < began_ns + task->job.segment_ns && !device_failed(device)) {
        const int64_t start_ns = device_now(device);
        bytes += task_copy(task, 0, meter->direction);
        device->ops->drain(device, 0);
        now_ns = device_now(device);
        if (task_stopped_during(task, start_ns, now_ns))
            continue;
        histogram_add(histogram, (double)(now_ns - start_ns));
        note_if_slow(histogram, &slow, now_ns - start_ns);
    }
    /* The sample lets the model tell our traffic on the link from other programs'. */
    task_send(task,
              &(struct event){.type = EVENT_SAMPLE,
                              .sample = {meter->direction, bytes, MAX(now_ns - began_ns, 1), NAN}});
    if (slow.copies)
        task_send(task, &(struct event){.type = EVENT_SLOW, .slow = slow});
    meter->direction = task_next_direction(task, (int)meter->direction);
    if (now_ns >= task->end_ns)
        return report(meter, task) ? STEP_DONE : STEP_AGAIN;
    if (now_ns >= meter->next_report_ns)
        report(meter, task);
    return STEP_AGAIN;
}
