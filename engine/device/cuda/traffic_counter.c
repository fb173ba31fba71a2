#include "engine/device/cuda/traffic_counter.h"

#include "engine/os/clock.h"

#include <math.h>

static double metric(const struct nvml_metrics *metrics, int index)
{
    const struct nvml_metric *item = &metrics->items[index];
    return item->result == NVML_OK && item->value >= 0 ? item->value : (double)NAN;
}

/* False if the card has no GPM, or it does not give the link's traffic. */
static bool read_gpm(struct traffic_counter *counter, const struct nvml_api *nvml,
                     nvml_device device, struct traffic *traffic)
{
    if (!nvml->GpmSampleAlloc || !nvml->GpmSampleFree || !nvml->GpmSampleGet ||
        !nvml->GpmMetricsGet)
        return false;
    for (size_t i = 0; i < COUNT_OF(counter->samples); i++)
        if (!counter->samples[i] && nvml->GpmSampleAlloc(&counter->samples[i]) != NVML_OK)
            return false;
    const int64_t before_ns = counter->sampled_ns;
    if (before_ns && monotonic_ns() - before_ns <= GPM_MIN_SPAN_NS + 5 * NS_PER_MS)
        return true;
    struct nvml_metrics metrics = {
        NVML_GPM_VERSION,
        3,
        counter->samples[0],
        counter->samples[1],
        {{NVML_METRIC_RX_MIB_PER_S}, {NVML_METRIC_TX_MIB_PER_S}, {NVML_METRIC_MEMORY_BUSY}}};
    /* A failure after it has worked loses only this reading. */
    if (nvml->GpmSampleGet(device, metrics.later) != NVML_OK)
        return before_ns != 0;
    counter->sampled_ns = monotonic_ns();
    counter->samples[0] = metrics.later;
    counter->samples[1] = metrics.earlier;
    if (!before_ns)
        return true;
    if (nvml->GpmMetricsGet(&metrics) != NVML_OK)
        return counter->has_had_metrics;
    counter->has_had_metrics = true;
    if (isnan(metric(&metrics, 0) + metric(&metrics, 1)))
        return false;
    traffic->span_ns = counter->sampled_ns - before_ns;
    traffic->to_gpu_bytes = metric(&metrics, 0) * MIB * (double)traffic->span_ns / 1e9;
    traffic->from_gpu_bytes = metric(&metrics, 1) * MIB * (double)traffic->span_ns / 1e9;
    traffic->memory_busy_percent = metric(&metrics, 2);
    return true;
}

/* The counters have 32 bits, so on a Gen5 x16 link they can wrap in 68 ms. A reading that comes
 * later than that may have missed a wrap, and gives no count. */
static bool read_bytes(struct traffic_counter *counter, const struct nvml_api *nvml,
                       nvml_device device, struct link link, struct traffic *traffic)
{
    struct nvml_field fields[] = {{.id = NVML_FIELD_RX_BYTES}, {.id = NVML_FIELD_TX_BYTES}};
    if (!nvml->DeviceGetFieldValues || !link_known(link) ||
        nvml->DeviceGetFieldValues(device, COUNT_OF(fields), fields) != NVML_OK ||
        fields[0].result != NVML_OK || fields[1].result != NVML_OK)
        return false;
    const int64_t now_ns = monotonic_ns();
    const int64_t wrap_ns = (int64_t)(0x1p32 / link_ceiling_gb_per_s(link));
    traffic->within_ns = wrap_ns / 3;
    if (counter->read_ns && now_ns - counter->read_ns < wrap_ns) {
        traffic->span_ns = now_ns - counter->read_ns;
        traffic->to_gpu_bytes = fields[0].value.small - counter->to_gpu_bytes;
        traffic->from_gpu_bytes = fields[1].value.small - counter->from_gpu_bytes;
    }
    counter->read_ns = now_ns;
    counter->to_gpu_bytes = fields[0].value.small;
    counter->from_gpu_bytes = fields[1].value.small;
    return true;
}

struct traffic traffic_counter_read(struct traffic_counter *counter, const struct nvml_api *nvml,
                                    nvml_device device, struct link link, bool closely)
{
    struct traffic traffic = {.memory_busy_percent = NAN};
    if (!device)
        return traffic;
    counter->lacks_gpm = counter->lacks_gpm || !read_gpm(counter, nvml, device, &traffic);
    if (!closely)
        return traffic;
    traffic = (struct traffic){.memory_busy_percent = traffic.memory_busy_percent};
    traffic.is_count = read_bytes(counter, nvml, device, link, &traffic);
    return traffic;
}

void traffic_counter_finish(struct traffic_counter *counter, const struct nvml_api *nvml)
{
    for (size_t i = 0; i < COUNT_OF(counter->samples); i++)
        if (counter->samples[i])
            nvml->GpmSampleFree(counter->samples[i]);
}
