#include "engine/device/cuda/sensors.h"

#include "engine/base/units.h"
#include "engine/os/library.h"

#include <math.h>
#include <stdlib.h>

bool sensors_init(struct nvml_api *nvml)
{
    static const struct symbol symbols[] = {
#define X(name) {"nvml" #name, offsetof(struct nvml_api, name)},
        NVML_FUNCTIONS(X)
#undef X
    };
    if (library_load(nvml_library, symbols, COUNT_OF(symbols), nvml) && nvml->Init_v2 &&
        nvml->Init_v2() == NVML_OK)
        return true;
    *nvml = (struct nvml_api){NULL};
    return false;
}

void sensors_describe_driver(const struct nvml_api *nvml, struct machine_info *machine)
{
    char version[80] = "";
    if (nvml->SystemGetDriverVersion &&
        nvml->SystemGetDriverVersion(version, sizeof version) == NVML_OK)
        text_copy(machine->driver, sizeof machine->driver, version);
}

static double read_value(nvml_reading *function, nvml_device device)
{
    unsigned value = 0;
    return function && function(device, &value) == NVML_OK ? value : (double)NAN;
}

static double read_chosen(nvml_chosen_reading *function, nvml_device device, int which)
{
    unsigned value = 0;
    return function && function(device, which, &value) == NVML_OK ? value : (double)NAN;
}

static struct link link_from(double gen, double width)
{
    if (gen >= 1 && gen <= LINK_GEN_MAX && width >= 1 && width <= LINK_WIDTH_MAX)
        return (struct link){(int32_t)gen, (int32_t)width};
    return (struct link){0, 0};
}

static struct sensors find_gpu(const struct nvml_api *nvml, struct gpu_info *gpu)
{
    const char *digits = text_after(gpu->uuid, "GPU-");
    nvml_device device = NULL;
    if (!digits || !nvml->DeviceGetHandleByUUID)
        return (struct sensors){NULL, NULL};
    if (nvml->DeviceGetHandleByUUID(gpu->uuid, &device) == NVML_OK)
        return (struct sensors){device, device};

    /* CUDA gives only a UUID's bytes, and does not say whether it names a MIG slice. So try it as
     * one. */
    const struct label uuid = label("MIG-%s", digits);
    if (nvml->DeviceGetHandleByUUID(uuid.text, &device) != NVML_OK)
        return (struct sensors){NULL, NULL};
    text_copy(gpu->uuid, sizeof gpu->uuid, uuid.text);
    /* A slice has only a part of the card's memory channels. */
    gpu->memory_gb_per_s = NAN;
    nvml_device card = NULL;
    if (!nvml->DeviceGetDeviceHandleFromMigDeviceHandle ||
        nvml->DeviceGetDeviceHandleFromMigDeviceHandle(device, &card) != NVML_OK)
        card = device;
    return (struct sensors){device, card};
}

/* In protected PCIe mode, which is for several GPUs, confidential computing itself reads as off. */
static bool copies_are_encrypted(const struct nvml_api *nvml)
{
    struct nvml_confidential state = {0, 0, 0};
    struct nvml_confidential_settings settings = {.version = NVML_CONFIDENTIAL_SETTINGS_VERSION};
    return (nvml->SystemGetConfComputeState && nvml->SystemGetConfComputeState(&state) == NVML_OK &&
            state.feature != 0) ||
           (nvml->SystemGetConfComputeSettings &&
            nvml->SystemGetConfComputeSettings(&settings) == NVML_OK &&
            settings.multi_gpu_mode == NVML_PROTECTED_PCIE);
}

struct sensors sensors_describe_gpu(const struct nvml_api *nvml, struct gpu_info *gpu)
{
    const struct sensors sensors = find_gpu(nvml, gpu);
    nvml_device device = sensors.card;
    if (!device)
        return sensors;
    gpu->system_link = link_from(read_value(nvml->DeviceGetMaxPcieLinkGeneration, device),
                                 read_value(nvml->DeviceGetMaxPcieLinkWidth, device));
    if (read_value(nvml->DeviceGetC2cModeInfoV, device) > 0 && gpu->attachment == ATTACHED_PCIE)
        gpu->attachment = ATTACHED_C2C;
    gpu->confidential = copies_are_encrypted(nvml);
    return sensors;
}

static void read_throttles(const struct nvml_api *nvml, nvml_device device, struct telemetry *now)
{
    static const unsigned masks[] = {[THROTTLE_POWER_CAP] = NVML_POWER_CAP,
                                     [THROTTLE_THERMAL] = NVML_THERMAL_SLOWDOWN,
                                     [THROTTLE_POWER_BRAKE] = NVML_POWER_BRAKE,
                                     [THROTTLE_HARDWARE] = NVML_HARDWARE_SLOWDOWN};
    int (*read)(nvml_device, unsigned long long *) = nvml->DeviceGetCurrentClocksEventReasons;
    if (!read)
        read = nvml->DeviceGetCurrentClocksThrottleReasons;
    unsigned long long reasons = 0;
    now->throttles_known = read && read(device, &reasons) == NVML_OK;
    for (size_t i = 0; now->throttles_known && i < COUNT_OF(masks); i++)
        if (reasons & masks[i])
            now->throttles |= BIT(i);
}

static void read_power_state(const struct nvml_api *nvml, nvml_device device, struct telemetry *now)
{
    enum { PSTATE_MAX = 15 };
    unsigned pstate = PSTATE_MAX + 1;
    const int result = nvml->DeviceGetPerformanceState
                           ? nvml->DeviceGetPerformanceState(device, &pstate)
                           : NVML_OK;
    now->pstate = result == NVML_OK && pstate <= PSTATE_MAX ? (int32_t)pstate : -1;
    now->lost = result == NVML_GPU_LOST;
    now->on_battery = read_value(nvml->DeviceGetPowerSource, device) == NVML_ON_BATTERY;
}

struct telemetry sensors_read(const struct nvml_api *nvml, struct sensors sensors, bool traffic)
{
    nvml_device device = sensors.card;
    struct telemetry now = telemetry_unknown();
    if (!device)
        return now;
    now.link = link_from(read_value(nvml->DeviceGetCurrPcieLinkGeneration, device),
                         read_value(nvml->DeviceGetCurrPcieLinkWidth, device));
    now.replays = read_value(nvml->DeviceGetPcieReplayCounter, device);
    now.core_mhz = read_chosen(nvml->DeviceGetClockInfo, device, NVML_SM_CLOCK);
    now.memory_mhz = read_chosen(nvml->DeviceGetClockInfo, device, NVML_MEMORY_CLOCK);
    now.temperature_c = read_chosen(nvml->DeviceGetTemperature, device, NVML_GPU_SENSOR);
    now.power_w = read_value(nvml->DeviceGetPowerUsage, device) / 1000;
    now.power_limit_w = read_value(nvml->DeviceGetEnforcedPowerLimit, device) / 1000;
    read_throttles(nvml, device, &now);
    read_power_state(nvml, device, &now);

    struct nvml_utilisation rates;
    if (nvml->DeviceGetUtilizationRates &&
        nvml->DeviceGetUtilizationRates(device, &rates) == NVML_OK)
        now.utilisation_percent = rates.gpu;
    struct nvml_memory memory;
    if (nvml->DeviceGetMemoryInfo && nvml->DeviceGetMemoryInfo(sensors.slice, &memory) == NVML_OK)
        now.free_bytes = (double)memory.free;
    if (traffic) {
        /* In KB/s, and named from the GPU's side. */
        now.to_gpu_gb_per_s =
            read_chosen(nvml->DeviceGetPcieThroughput, device, NVML_RX_BYTES) / 1e6;
        now.from_gpu_gb_per_s =
            read_chosen(nvml->DeviceGetPcieThroughput, device, NVML_TX_BYTES) / 1e6;
    }
    return now;
}

static void add_listed(nvml_listing *function, nvml_device device, bool graphics,
                       struct process_list *list)
{
    enum { SPARE = 16, TRIES = 3 };
    unsigned count = PROCESS_MAX;
    int result = NVML_TOO_SMALL;
    /* A call with too small an array sets `count` to the size needed. More processes may start
     * before the next try, so leave spare room. */
    for (int try = 0; function && try < TRIES && result == NVML_TOO_SMALL; try++) {
        count += SPARE;
        struct nvml_process *found = allocate(count, sizeof *found);
        result = function(device, &count, found);
        for (unsigned i = 0; result == NVML_OK && i < count && list->count < PROCESS_MAX; i++) {
            const int32_t pid = (int32_t)(found[i].pid & INT32_MAX);
            const struct process *listed = process_find(list, pid);
            if (listed)
                list->items[listed - list->items].graphics |= graphics;
            else
                list->items[list->count++] = (struct process){
                    .pid = pid,
                    .graphics = graphics,
                    .use_percent = NAN,
                    .memory_bytes =
                        found[i].used_bytes <= SIZE_MAX_BYTES ? found[i].used_bytes : 0};
        }
        free(found);
    }
    /* The list counts as known only if the compute processes could be read. With only the graphics
     * processes, a busy GPU would look free. */
    list->known |= result == NVML_OK && !graphics;
}

struct process_list sensors_list(const struct nvml_api *nvml, struct sensors sensors)
{
    struct process_list list = {.known = false};
    if (sensors.slice) {
        add_listed(nvml->DeviceGetComputeRunningProcesses_v2, sensors.slice, false, &list);
        add_listed(nvml->DeviceGetGraphicsRunningProcesses_v2, sensors.slice, true, &list);
    }
    return list;
}

void sensors_read_use(const struct nvml_api *nvml, struct sensors sensors, uint64_t *since_us,
                      struct process_list *list)
{
    /* The driver refuses a buffer that could not hold all the samples that it keeps. */
    enum { SAMPLES_MAX = 4096 };
    if (!nvml->DeviceGetProcessUtilization || !sensors.slice)
        return;
    struct nvml_process_use *uses = allocate(SAMPLES_MAX, sizeof *uses);
    unsigned count = SAMPLES_MAX;
    const int result = nvml->DeviceGetProcessUtilization(sensors.slice, uses, &count, *since_us);
    /* The first answer reaches back for seconds, so it only sets the time. */
    const bool known = *since_us && (result == NVML_OK || result == NVML_NOTHING_FOUND);
    for (int i = 0; known && i < list->count; i++)
        list->items[i].use_percent = 0;
    *since_us = MAX(*since_us, 1);
    for (unsigned i = 0; result == NVML_OK && i < MIN(count, SAMPLES_MAX); i++) {
        const struct process *listed = process_find(list, (int32_t)(uses[i].pid & INT32_MAX));
        if (listed && known)
            list->items[listed - list->items].use_percent =
                fmax(listed->use_percent, MIN(uses[i].cores, 100));
        *since_us = MAX(*since_us, uses[i].time_us);
    }
    free(uses);
}
