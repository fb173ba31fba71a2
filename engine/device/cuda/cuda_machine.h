/* The real machine: Linux, the CUDA driver and NVML. */
#pragma once

#include "engine/device/device.h"

/* Quick, and never fails: the driver is loaded by the machine's probe. */
struct machine *cuda_machine_create(void);
