/* Holds nvml_api.h against NVIDIA's own header, where the compiler can find a recent one. */
#include "engine/device/cuda/nvml_api.h"
#include "tests/support/run.h"

#if __has_include(<nvml.h>)
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#endif

#if defined(NVML_API_VERSION) && NVML_API_VERSION >= 13
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define assert_field(ours, field, theirs, their_field)                    \
    assert_true(sizeof(ours) == sizeof(theirs) &&                         \
                offsetof(ours, field) == offsetof(theirs, their_field) && \
                sizeof(((ours *)0)->field) == sizeof(((theirs *)0)->their_field))

/* The function is in our table, and the header gives it these parameters. */
#define assert_takes(name, ...)                                              \
    assert_true(offsetof(struct nvml_api, name) < sizeof(struct nvml_api) && \
                __builtin_types_compatible_p(__typeof__(nvml##name), nvmlReturn_t(__VA_ARGS__)))

static void constants_agree(void **state)
{
    assert_int_equal(NVML_OK, NVML_SUCCESS);
    assert_int_equal(NVML_TOO_SMALL, NVML_ERROR_INSUFFICIENT_SIZE);
    assert_int_equal(NVML_NOTHING_FOUND, NVML_ERROR_NOT_FOUND);
    assert_int_equal(NVML_GPU_LOST, NVML_ERROR_GPU_IS_LOST);
    assert_int_equal(NVML_ON_BATTERY, NVML_POWER_SOURCE_BATTERY);
    assert_int_equal(NVML_PROTECTED_PCIE, NVML_CC_SYSTEM_MULTIGPU_PROTECTED_PCIE);
    assert_int_equal(NVML_CONFIDENTIAL_SETTINGS_VERSION, nvmlSystemConfComputeSettings_v1);
    assert_int_equal(NVML_FIELD_TX_BYTES, NVML_FI_DEV_PCIE_COUNT_TX_BYTES);
    assert_int_equal(NVML_FIELD_RX_BYTES, NVML_FI_DEV_PCIE_COUNT_RX_BYTES);
    assert_int_equal(NVML_METRIC_MEMORY_BUSY, NVML_GPM_METRIC_DRAM_BW_UTIL);
    assert_int_equal(NVML_METRIC_TX_MIB_PER_S, NVML_GPM_METRIC_PCIE_TX_PER_SEC);
    assert_int_equal(NVML_METRIC_RX_MIB_PER_S, NVML_GPM_METRIC_PCIE_RX_PER_SEC);
    assert_int_equal(NVML_GPM_VERSION, NVML_GPM_METRICS_GET_VERSION);
    assert_int_equal(NVML_TX_BYTES, NVML_PCIE_UTIL_TX_BYTES);
    assert_int_equal(NVML_RX_BYTES, NVML_PCIE_UTIL_RX_BYTES);
    assert_int_equal(NVML_SM_CLOCK, NVML_CLOCK_SM);
    assert_int_equal(NVML_MEMORY_CLOCK, NVML_CLOCK_MEM);
    assert_int_equal(NVML_GPU_SENSOR, NVML_TEMPERATURE_GPU);
    assert_int_equal(NVML_POWER_CAP, nvmlClocksEventReasonSwPowerCap);
    assert_int_equal(NVML_HARDWARE_SLOWDOWN, nvmlClocksThrottleReasonHwSlowdown);
    assert_int_equal(NVML_THERMAL_SLOWDOWN, nvmlClocksEventReasonSwThermalSlowdown |
                                                nvmlClocksThrottleReasonHwThermalSlowdown);
    assert_int_equal(NVML_POWER_BRAKE, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
}

static void structures_agree(void **state)
{
    assert_field(struct nvml_memory, free, nvmlMemory_t, free);
    assert_field(struct nvml_utilisation, gpu, nvmlUtilization_t, gpu);
    assert_field(struct nvml_process, pid, nvmlProcessInfo_v2_t, pid);
    assert_field(struct nvml_confidential, feature, nvmlConfComputeSystemState_t, ccFeature);
    assert_field(struct nvml_confidential_settings, multi_gpu_mode, nvmlSystemConfComputeSettings_t,
                 multiGpuMode);
    assert_field(struct nvml_process, used_bytes, nvmlProcessInfo_v2_t, usedGpuMemory);
    assert_field(struct nvml_process_use, time_us, nvmlProcessUtilizationSample_t, timeStamp);
    assert_field(struct nvml_process_use, cores, nvmlProcessUtilizationSample_t, smUtil);
    assert_field(struct nvml_field, result, nvmlFieldValue_t, nvmlReturn);
    assert_field(struct nvml_field, value, nvmlFieldValue_t, value);
    assert_field(struct nvml_metric, result, nvmlGpmMetric_t, nvmlReturn);
    assert_field(struct nvml_metric, value, nvmlGpmMetric_t, value);
    assert_int_equal(offsetof(struct nvml_metrics, later), offsetof(nvmlGpmMetricsGet_t, sample2));
    /* The list grows with each release, and NVML reads only as many items as it is told of. */
    assert_int_equal(offsetof(struct nvml_metrics, items), offsetof(nvmlGpmMetricsGet_t, metrics));
    assert_true(sizeof(nvmlC2cModeInfo_v1_t) == sizeof(unsigned));
    assert_true(sizeof(nvmlReturn_t) == sizeof(int));
}

static void functions_agree(void **state)
{
    assert_takes(Init_v2, void);
    assert_takes(DeviceGetProcessUtilization, nvml_device, nvmlProcessUtilizationSample_t *,
                 unsigned *, unsigned long long);
    assert_takes(DeviceGetFieldValues, nvml_device, int, nvmlFieldValue_t *);
    assert_takes(GpmSampleAlloc, nvml_gpm_sample *);
    assert_takes(GpmSampleFree, nvml_gpm_sample);
    assert_takes(GpmSampleGet, nvml_device, nvml_gpm_sample);
    assert_takes(GpmMetricsGet, nvmlGpmMetricsGet_t *);
    assert_takes(SystemGetDriverVersion, char *, unsigned);
    assert_takes(SystemGetConfComputeState, nvmlConfComputeSystemState_t *);
    assert_takes(SystemGetConfComputeSettings, nvmlSystemConfComputeSettings_t *);
    assert_takes(DeviceGetPerformanceState, nvml_device, nvmlPstates_t *);
    assert_takes(DeviceGetPowerSource, nvml_device, unsigned *);
    assert_takes(DeviceGetHandleByUUID, const char *, nvml_device *);
    assert_takes(DeviceGetDeviceHandleFromMigDeviceHandle, nvml_device, nvml_device *);
    assert_takes(DeviceGetMemoryInfo, nvml_device, nvmlMemory_t *);
    assert_takes(DeviceGetUtilizationRates, nvml_device, nvmlUtilization_t *);
    assert_takes(DeviceGetCurrentClocksThrottleReasons, nvml_device, unsigned long long *);
    assert_takes(DeviceGetCurrentClocksEventReasons, nvml_device, unsigned long long *);
    assert_takes(DeviceGetC2cModeInfoV, nvml_device, nvmlC2cModeInfo_v1_t *);
    assert_takes(DeviceGetCurrPcieLinkGeneration, nvml_device, unsigned *);
    assert_takes(DeviceGetCurrPcieLinkWidth, nvml_device, unsigned *);
    assert_takes(DeviceGetMaxPcieLinkGeneration, nvml_device, unsigned *);
    assert_takes(DeviceGetMaxPcieLinkWidth, nvml_device, unsigned *);
    assert_takes(DeviceGetPcieReplayCounter, nvml_device, unsigned *);
    assert_takes(DeviceGetPowerUsage, nvml_device, unsigned *);
    assert_takes(DeviceGetEnforcedPowerLimit, nvml_device, unsigned *);
    assert_takes(DeviceGetPcieThroughput, nvml_device, nvmlPcieUtilCounter_t, unsigned *);
    assert_takes(DeviceGetClockInfo, nvml_device, nvmlClockType_t, unsigned *);
    assert_takes(DeviceGetTemperature, nvml_device, nvmlTemperatureSensors_t, unsigned *);
    assert_takes(DeviceGetComputeRunningProcesses_v2, nvml_device, unsigned *,
                 nvmlProcessInfo_v2_t *);
    assert_takes(DeviceGetGraphicsRunningProcesses_v2, nvml_device, unsigned *,
                 nvmlProcessInfo_v2_t *);
}

static void every_function_is_looked_up(void **state)
{
#define X(name) #name,
    static const char *const names[] = {NVML_FUNCTIONS(X)};
#undef X
    assert_int_equal(COUNT_OF(names), sizeof(struct nvml_api) / sizeof(void *));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_agree),
        cmocka_unit_test(structures_agree),
        cmocka_unit_test(functions_agree),
        cmocka_unit_test(every_function_is_looked_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

int main(void)
{
    puts("1..1\nok 1 # SKIP there is no nvml.h of version 13 or newer");
    return 0;
}

#endif
