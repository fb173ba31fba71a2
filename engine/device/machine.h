/* Chooses between the real machine and a simulated one. */
#pragma once

#include "engine/device/device.h"

/* The real machine, or with a scenario's name or path a simulated one. NULL on failure. */
struct machine *machine_create(const char *scenario, struct fault *fault);

/* The CUDA driver and NVML. It is quick, and never fails: the driver is loaded by the probe. */
struct machine *cuda_machine_create(void);
