/* The part of NVML's interface that bwscope uses. Not every toolkit has nvml.h, so it is declared
 * here; tests/driver/test_nvml_header.c holds it against the real header. */
#pragma once

typedef struct nvmlDevice_st *nvml_device;
typedef struct nvmlGpmSample_st *nvml_gpm_sample;

enum {
    NVML_OK = 0,
    NVML_NOTHING_FOUND = 6,
    NVML_TOO_SMALL = 7,
    NVML_GPU_LOST = 15,
    NVML_ON_BATTERY = 1,
    NVML_PROTECTED_PCIE = 1,
    NVML_TX_BYTES = 0,
    NVML_RX_BYTES = 1,
    NVML_SM_CLOCK = 1,
    NVML_MEMORY_CLOCK = 2,
    NVML_GPU_SENSOR = 0,
    NVML_POWER_CAP = 0x4,
    NVML_HARDWARE_SLOWDOWN = 0x8,
    NVML_THERMAL_SLOWDOWN = 0x20 | 0x40,
    NVML_POWER_BRAKE = 0x80,
    NVML_FIELD_TX_BYTES = 197,
    NVML_FIELD_RX_BYTES = 198,
    NVML_METRIC_MEMORY_BUSY = 10,
    NVML_METRIC_TX_MIB_PER_S = 20,
    NVML_METRIC_RX_MIB_PER_S = 21,
    NVML_METRIC_COUNT = 210,
    NVML_GPM_VERSION = 1,
};

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_utilisation {
    unsigned gpu, memory;
};

struct nvml_process {
    unsigned pid;
    unsigned long long used_bytes;
    unsigned gpu_instance, compute_instance;
};

struct nvml_confidential {
    unsigned environment, feature, developer_tools;
};

struct nvml_confidential_settings {
    unsigned version, environment, feature, developer_tools, multi_gpu_mode;
};
#define NVML_CONFIDENTIAL_SETTINGS_VERSION \
    ((unsigned)sizeof(struct nvml_confidential_settings) | 1U << 24U)

struct nvml_process_use {
    unsigned pid;
    unsigned long long time_us;
    unsigned cores, memory, encoder, decoder;
};

struct nvml_field {
    unsigned id, scope;
    long long time_us, latency_us;
    int type, result;
    union {
        unsigned small;
        unsigned long long large;
    } value;
};

struct nvml_metric {
    unsigned id;
    int result;
    double value;
    char *names[3];
};

struct nvml_metrics {
    unsigned version, count;
    nvml_gpm_sample earlier, later;
    struct nvml_metric items[NVML_METRIC_COUNT];
};

typedef int nvml_reading(nvml_device device, unsigned *value);
typedef int nvml_chosen_reading(nvml_device device, int which, unsigned *value);
typedef int nvml_listing(nvml_device device, unsigned *count, struct nvml_process *processes);

/* Any of these may be NULL. */
struct nvml_api {
    int (*Init_v2)(void);
    int (*SystemGetDriverVersion)(char *version, unsigned capacity);
    int (*SystemGetConfComputeState)(struct nvml_confidential *state);
    int (*SystemGetConfComputeSettings)(struct nvml_confidential_settings *settings);
    int (*DeviceGetHandleByUUID)(const char *uuid, nvml_device *device);
    int (*DeviceGetDeviceHandleFromMigDeviceHandle)(nvml_device slice, nvml_device *card);
    int (*DeviceGetMemoryInfo)(nvml_device device, struct nvml_memory *memory);
    int (*DeviceGetUtilizationRates)(nvml_device device, struct nvml_utilisation *rates);
    int (*DeviceGetCurrentClocksThrottleReasons)(nvml_device device, unsigned long long *reasons);
    int (*DeviceGetCurrentClocksEventReasons)(nvml_device device, unsigned long long *reasons);
    nvml_reading *DeviceGetC2cModeInfoV; /* its structure is one unsigned */
    nvml_reading *DeviceGetCurrPcieLinkGeneration, *DeviceGetCurrPcieLinkWidth;
    nvml_reading *DeviceGetMaxPcieLinkGeneration, *DeviceGetMaxPcieLinkWidth;
    nvml_reading *DeviceGetPcieReplayCounter, *DeviceGetPerformanceState, *DeviceGetPowerSource;
    nvml_reading *DeviceGetPowerUsage, *DeviceGetEnforcedPowerLimit;
    nvml_chosen_reading *DeviceGetPcieThroughput, *DeviceGetClockInfo, *DeviceGetTemperature;
    nvml_listing *DeviceGetComputeRunningProcesses_v2, *DeviceGetGraphicsRunningProcesses_v2;
    int (*DeviceGetProcessUtilization)(nvml_device device, struct nvml_process_use *uses,
                                       unsigned *count, unsigned long long since_us);
    int (*DeviceGetFieldValues)(nvml_device device, int count, struct nvml_field *fields);
    int (*GpmSampleAlloc)(nvml_gpm_sample *sample);
    int (*GpmSampleFree)(nvml_gpm_sample sample);
    int (*GpmSampleGet)(nvml_device device, nvml_gpm_sample sample);
    int (*GpmMetricsGet)(struct nvml_metrics *metrics);
};

#define NVML_FUNCTIONS(X)                       \
    X(Init_v2)                                  \
    X(SystemGetDriverVersion)                   \
    X(SystemGetConfComputeState)                \
    X(SystemGetConfComputeSettings)             \
    X(DeviceGetPerformanceState)                \
    X(DeviceGetPowerSource)                     \
    X(DeviceGetHandleByUUID)                    \
    X(DeviceGetDeviceHandleFromMigDeviceHandle) \
    X(DeviceGetMemoryInfo)                      \
    X(DeviceGetUtilizationRates)                \
    X(DeviceGetCurrentClocksThrottleReasons)    \
    X(DeviceGetCurrentClocksEventReasons)       \
    X(DeviceGetC2cModeInfoV)                    \
    X(DeviceGetCurrPcieLinkGeneration)          \
    X(DeviceGetCurrPcieLinkWidth)               \
    X(DeviceGetMaxPcieLinkGeneration)           \
    X(DeviceGetMaxPcieLinkWidth)                \
    X(DeviceGetPcieReplayCounter)               \
    X(DeviceGetPowerUsage)                      \
    X(DeviceGetEnforcedPowerLimit)              \
    X(DeviceGetPcieThroughput)                  \
    X(DeviceGetClockInfo)                       \
    X(DeviceGetProcessUtilization)              \
    X(DeviceGetFieldValues)                     \
    X(GpmSampleAlloc)                           \
    X(GpmSampleFree)                            \
    X(GpmSampleGet)                             \
    X(GpmMetricsGet)                            \
    X(DeviceGetTemperature)                     \
    X(DeviceGetComputeRunningProcesses_v2)      \
    X(DeviceGetGraphicsRunningProcesses_v2)
