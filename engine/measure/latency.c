#include "engine/measure/latency.h"

#include <math.h>
#include <string.h>

#define REPORT_EVERY_NS (200 * NS_PER_MS)

static void histogram_add(struct time_histogram *histogram, double time_ns)
{
    const double bin = floor(log2(fmax(time_ns, 1)) * FINE_BINS_PER_DOUBLING);
    const size_t index = (size_t)fmin(bin, FINE_BINS - 1);
    histogram->counts[index]++;
    histogram->sums_ns[index] += time_ns;
    histogram->total++;
    histogram->worst_ns = fmax(histogram->worst_ns, time_ns);
}

static double percentile_ns(const struct time_histogram *histogram, double percent)
{
    const double rank = ceil(percent / 100 * (double)histogram->total - 1e-9);
    uint64_t seen = 0;
    for (size_t i = 0; i < FINE_BINS; i++) {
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
    };
    for (int i = 0; i < FINE_BINS; i++) {
        if (histogram->counts[i] == 0)
            continue;
        const int bin = i / (FINE_BINS_PER_DOUBLING / LATENCY_BINS_PER_DOUBLING);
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

int64_t latency_step(struct latency_meter *meter, struct task *task)
{
    struct device *device = task->device;
    struct time_histogram *histogram = &meter->histograms[meter->direction];
    int64_t now_ns = device_now(device);
    for (const int64_t segment_end_ns = now_ns + task->job.segment_ns;
         now_ns < segment_end_ns && !device_failed(device);) {
        const int64_t start_ns = device_now(device);
        task_copy(task, 0, meter->direction);
        device->ops->drain(device, 0);
        now_ns = device_now(device);
        if (!task_stopped_during(task, start_ns, now_ns))
            histogram_add(histogram, (double)(now_ns - start_ns));
    }
    meter->direction = task_next_direction(task, (int)meter->direction);
    if (now_ns >= task->end_ns)
        return report(meter, task) ? STEP_DONE : STEP_AGAIN;
    if (now_ns >= meter->next_report_ns)
        report(meter, task);
    return STEP_AGAIN;
}
