/* The NVML stand-in. It numbers cards as they are, whatever CUDA shows of them. */
#include "engine/device/cuda/nvml_api.h"
#include "tests/driver/standin/standin.h"

#include <dirent.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

enum { INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, DRIVER_NOT_LOADED = 9 };

struct nvmlDevice_st {
    atomic_uint replay_readings, byte_readings, gpm_readings;
};
static struct nvmlDevice_st handles[2 * STANDIN_GPU_MAX];

static bool is_slice(nvml_device device)
{
    return device - handles >= STANDIN_GPU_MAX;
}

static unsigned card_of(nvml_device device)
{
    return (unsigned)(device - handles) % STANDIN_GPU_MAX;
}

/* For what only a whole card can answer. */
static int ask_card(nvml_device device)
{
    if (setting_is("STANDIN_NVML", "mute"))
        return NOT_SUPPORTED;
    if (setting("STANDIN_LOST", -1) == card_of(device))
        return NVML_GPU_LOST;
    return is_slice(device) ? INVALID_ARGUMENT : NVML_OK;
}

/* For what a card in MIG mode keeps from ordinary users, and a slice answers. */
static int ask_slice(nvml_device device)
{
    const bool right_handle = is_slice(device) == (setting("STANDIN_MIG", 0) != 0);
    return right_handle && !setting_is("STANDIN_NVML", "mute") ? NVML_OK : NOT_SUPPORTED;
}

EXPORTED int nvmlInit_v2(void)
{
    return setting_is("STANDIN_NVML", "off") ? DRIVER_NOT_LOADED : NVML_OK;
}

EXPORTED int nvmlSystemGetDriverVersion(char *version, unsigned capacity)
{
    snprintf(version, capacity, "580.00.01");
    return NVML_OK;
}

EXPORTED int nvmlDeviceGetHandleByUUID(const char *uuid, nvml_device *device)
{
    const bool mig = setting("STANDIN_MIG", 0) != 0;
    for (int card = 0; card < setting("STANDIN_GPUS", 1); card++) {
        char own[64];
        snprintf(own, sizeof own, "%s-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadae%02x", mig ? "MIG" : "GPU",
                 card);
        if (strcmp(own, uuid) == 0) {
            *device = &handles[card + (mig ? STANDIN_GPU_MAX : 0)];
            return NVML_OK;
        }
    }
    return NOT_FOUND;
}

EXPORTED int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(nvml_device slice, nvml_device *card)
{
    *card = &handles[card_of(slice)];
    return is_slice(slice) ? NVML_OK : INVALID_ARGUMENT;
}

/* The value is written even on a refusal, so that a caller who ignores the result is caught. */
#define READING(name, answer)                                             \
    EXPORTED int nvmlDeviceGet##name(nvml_device device, unsigned *value) \
    {                                                                     \
        *value = (answer);                                                \
        return ask_card(device);                                          \
    }
#define CHOSEN_READING(name, answer)                                                 \
    EXPORTED int nvmlDeviceGet##name(nvml_device device, int which, unsigned *value) \
    {                                                                                \
        *value = (answer);                                                           \
        return ask_card(device);                                                     \
    }

static unsigned replays(nvml_device device)
{
    const long long first = setting("STANDIN_REPLAYS", -1);
    return first < 0 ? 0 : (unsigned)first + device->replay_readings++;
}

READING(CurrPcieLinkGeneration, (unsigned)setting("STANDIN_GEN", 4))
READING(CurrPcieLinkWidth, (unsigned)setting("STANDIN_WIDTH", 16))
READING(PerformanceState, (unsigned)setting("STANDIN_PSTATE", 0))
READING(PowerSource, (unsigned)setting("STANDIN_BATTERY", 0))
READING(MaxPcieLinkGeneration, 4)
READING(MaxPcieLinkWidth, 16)
READING(PcieReplayCounter, replays(device))
READING(PowerUsage, 120500)
READING(EnforcedPowerLimit, 300000)
CHOSEN_READING(PcieThroughput, which == NVML_RX_BYTES ? 2000 : 1000)
CHOSEN_READING(ClockInfo, which == NVML_SM_CLOCK ? 1800 : 7000)
CHOSEN_READING(Temperature, 40 + card_of(device))

EXPORTED int nvmlSystemGetConfComputeSettings(struct nvml_confidential_settings *settings)
{
    settings->multi_gpu_mode = (unsigned)setting("STANDIN_PROTECTED", 0);
    return settings->version == NVML_CONFIDENTIAL_SETTINGS_VERSION ? NVML_OK : INVALID_ARGUMENT;
}

/* Like driver 470, it has only the older name of this, and no call for C2C. */
EXPORTED int nvmlDeviceGetCurrentClocksThrottleReasons(nvml_device device,
                                                       unsigned long long *reasons)
{
    enum { IDLE = 0x1 };
    *reasons = IDLE | (setting("STANDIN_CAPPED", 0) ? NVML_POWER_CAP : 0);
    return ask_card(device);
}

EXPORTED int nvmlDeviceGetUtilizationRates(nvml_device device, struct nvml_utilisation *rates)
{
    *rates = (struct nvml_utilisation){(unsigned)setting("STANDIN_USE", 0), 0};
    return setting("STANDIN_MIG", 0) ? NOT_SUPPORTED : ask_card(device);
}

EXPORTED int nvmlDeviceGetMemoryInfo(nvml_device device, struct nvml_memory *memory)
{
    memory->total = (unsigned long long)STANDIN_MEMORY_MIB << 20U;
    memory->free = (unsigned long long)setting("STANDIN_FREE_MIB", STANDIN_MEMORY_MIB) << 20U;
    memory->used = memory->total - memory->free;
    return ask_slice(device);
}

struct listing {
    struct nvml_process *items;
    unsigned capacity, count;
};

static void list(struct listing *listing, long long pid)
{
    if (listing->count < listing->capacity)
        listing->items[listing->count] = (struct nvml_process){.pid = (unsigned)pid};
    listing->count++;
}

EXPORTED int nvmlDeviceGetComputeRunningProcesses_v2(nvml_device device, unsigned *count,
                                                     struct nvml_process *processes)
{
    struct listing listing = {processes, *count, 0};
    for (long long i = 0; i < setting("STANDIN_OTHERS", 0); i++)
        list(&listing, STANDIN_FIRST_OTHER + i);
    const char *path = getenv("STANDIN_FOLDER");
    DIR *folder = path ? opendir(path) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char *dot = NULL;
        const bool here = strtoul(entry->d_name, &dot, 10) == card_of(device) && *dot == '.';
        const long pid = here ? strtol(dot + 1, NULL, 10) : 0;
        if (pid > 0 && kill((pid_t)pid, 0) == 0)
            list(&listing, pid + setting("STANDIN_PID_OFFSET", 0));
    }
    if (folder)
        closedir(folder);
    *count = listing.count;
    return listing.count > listing.capacity ? NVML_TOO_SMALL : ask_slice(device);
}

EXPORTED int nvmlDeviceGetGraphicsRunningProcesses_v2(nvml_device device, unsigned *count,
                                                      struct nvml_process *processes)
{
    *count = 0;
    return ask_slice(device);
}

/* Every process but the first other one is idle. */
EXPORTED int nvmlDeviceGetProcessUtilization(nvml_device device, struct nvml_process_use *uses,
                                             unsigned *count, unsigned long long since_us)
{
    if (ask_slice(device) != NVML_OK || *count < 100)
        return *count < 100 ? NVML_TOO_SMALL : NOT_SUPPORTED;
    uses[0] = (struct nvml_process_use){STANDIN_FIRST_OTHER, since_us + 200000, 32};
    *count = 1;
    return setting("STANDIN_OTHERS", 0) ? NVML_OK : NOT_FOUND;
}

/* The counters start just short of their wrap, and each reading adds 1 MB up and 1 kB down. */
EXPORTED int nvmlDeviceGetFieldValues(nvml_device device, int count, struct nvml_field *fields)
{
    const unsigned readings = device->byte_readings++;
    for (struct nvml_field *field = fields; field < fields + count; field++) {
        field->result = setting_is("STANDIN_COUNTER", "bytes") ? NVML_OK : NOT_SUPPORTED;
        field->value.large =
            (unsigned)(readings * (field->id == NVML_FIELD_RX_BYTES ? 1000000 : 1000) - 500);
    }
    return ask_card(device);
}

struct nvmlGpmSample_st {
    unsigned number;
};

EXPORTED int nvmlGpmSampleAlloc(nvml_gpm_sample *sample)
{
    *sample = calloc(1, sizeof **sample);
    return NVML_OK;
}

EXPORTED int nvmlGpmSampleFree(nvml_gpm_sample sample)
{
    free(sample);
    return NVML_OK;
}

EXPORTED int nvmlGpmSampleGet(nvml_device device, nvml_gpm_sample sample)
{
    sample->number = ++device->gpm_readings;
    return setting_is("STANDIN_COUNTER", "gpm") ? ask_card(device) : NOT_SUPPORTED;
}

EXPORTED int nvmlGpmMetricsGet(struct nvml_metrics *metrics)
{
    if (setting_is("STANDIN_METRICS", "fail"))
        return NOT_SUPPORTED;
    for (struct nvml_metric *item = metrics->items; item < metrics->items + metrics->count; item++)
        item->value = item->id == NVML_METRIC_RX_MIB_PER_S   ? 2000
                      : item->id == NVML_METRIC_TX_MIB_PER_S ? 100
                                                             : 40;
    const bool in_order =
        metrics->earlier->number && metrics->earlier->number < metrics->later->number;
    return in_order && metrics->version == NVML_GPM_VERSION ? NVML_OK : INVALID_ARGUMENT;
}
