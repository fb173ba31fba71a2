/* Follows the traffic on a GPU's link, by GPM or by its byte counters. One thread uses it. */
#pragma once

#include "engine/device/cuda/nvml_api.h"
#include "engine/device/device.h"

/* Zeroed memory has not been read yet. */
struct traffic_counter {
    bool lacks_gpm, has_had_metrics;
    nvml_gpm_sample samples[2]; /* the last one taken is the first */
    unsigned to_gpu_bytes, from_gpu_bytes;
    int64_t sampled_ns, read_ns; /* GPM, and the counters, on the monotonic clock; 0 for never */
};

/* `link` is the fastest that the link can be, which says how soon a byte counter can wrap. */
struct traffic traffic_counter_read(struct traffic_counter *counter, const struct nvml_api *nvml,
                                    nvml_device device, struct link link, bool closely);
void traffic_counter_finish(struct traffic_counter *counter, const struct nvml_api *nvml);
