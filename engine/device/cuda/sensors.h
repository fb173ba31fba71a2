/* Telemetry from NVML. Whatever it lacks or refuses reads as unknown. Any thread, after init. */
#pragma once

#include "engine/device/cuda/nvml_api.h"
#include "engine/types/hardware.h"

/* NVML's handles for one GPU. A MIG slice reports only its memory and its processes, so the rest is
 * read from its card. Without MIG the two are the same. NULL if NVML does not know the GPU. */
struct sensors {
    nvml_device slice, card;
};

/* False, leaving every function NULL, if NVML is missing or will not start. */
bool sensors_init(struct nvml_api *nvml);
void sensors_describe_driver(const struct nvml_api *nvml, struct machine_info *machine);
/* Finds the GPU by its UUID, since NVML and CUDA number GPUs differently, and adds what NVML knows.
 */
struct sensors sensors_describe_gpu(const struct nvml_api *nvml, struct gpu_info *gpu);
struct telemetry sensors_read(const struct nvml_api *nvml, struct sensors sensors, bool traffic);
/* Every process, this one included, without names. */
struct process_list sensors_list(const struct nvml_api *nvml, struct sensors sensors);
/* Fills in each process's use of the GPU since `since_us`, which starts at 0 and is moved on. */
void sensors_read_use(const struct nvml_api *nvml, struct sensors sensors, uint64_t *since_us,
                      struct process_list *list);
