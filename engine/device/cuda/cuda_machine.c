#include "engine/device/machine.h"

#include "engine/device/cuda/cuda_device.h"
#include "engine/device/cuda/sensors.h"
#include "engine/device/cuda/traffic_counter.h"
#include "engine/device/host_machine.h"
#include "engine/host/gpu_counters.h"
#include "engine/host/host.h"
#include "engine/os/process.h"
#include "engine/os/thread.h"

#include <stdlib.h>
#include <time.h>

struct known_gpu {
    struct gpu_info info;
    struct sensors sensors;
    struct traffic_counter traffic;
    struct gpu_counters *counters; /* NULL where NVML lists the processes */
    uint64_t use_since_us;
    _Atomic uint32_t opens; /* odd while a context is being made; process lists are then ignored */
    struct process_list last_list; /* used only by the thread that reads processes */
};

struct cuda_machine {
    struct host_machine host;
    struct driver driver;
    struct nvml_api nvml;
    bool has_nvml;
    atomic_int listed_as; /* our pid in NVML's lists; in a container, the host's pid for us */
    struct known_gpu gpus[GPU_MAX];
};

static struct cuda_machine *self(struct machine *machine)
{
    return (struct cuda_machine *)machine;
}

static void destroy(struct machine *machine)
{
    host_machine_finish(&self(machine)->host);
    for (int i = 0; i < GPU_MAX; i++) {
        traffic_counter_finish(&self(machine)->gpus[i].traffic, &self(machine)->nvml);
        gpu_counters_destroy(self(machine)->gpus[i].counters);
    }
    free(machine);
}

static int attribute(const struct driver *driver, CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    return driver->DeviceGetAttribute(&value, which, device) == CUDA_SUCCESS ? value : 0;
}

static void identify(const struct driver *driver, CUdevice device, struct gpu_info *gpu)
{
    char text[256] = "";
    if (driver->DeviceGetName(text, sizeof text - 1, device) == CUDA_SUCCESS)
        text_copy(gpu->name, sizeof gpu->name, text);
    if (driver->DeviceGetPCIBusId(text, sizeof text - 1, device) == CUDA_SUCCESS) {
        for (char *at = text; *at; at++)
            *at = ascii_lower(*at);
        text_copy(gpu->pci, sizeof gpu->pci, text);
    }
    CUuuid uuid = {{0}};
    if (driver->DeviceGetUuid(&uuid, device) != CUDA_SUCCESS)
        return;
    text_format(gpu->uuid, sizeof gpu->uuid, "GPU-%s",
                uuid_digits((const uint8_t *)uuid.bytes).text);
}

static void describe(struct cuda_machine *machine, int index, int count)
{
    const struct driver *driver = &machine->driver;
    struct gpu_info *gpu = &machine->gpus[index].info;
    *gpu = gpu_info_unknown();
    CUdevice device = 0;
    if (driver->DeviceGet(&device, index) != CUDA_SUCCESS)
        return;
    identify(driver, device, gpu);
    size_t memory_bytes = 0;
    driver->DeviceTotalMem(&memory_bytes, device);
    gpu->memory_bytes = memory_bytes;
    gpu->cache_bytes = (uint64_t)attribute(driver, device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    gpu->copy_engines = attribute(driver, device, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT);
    const double clock_khz = attribute(driver, device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    const double bus_bits = attribute(driver, device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
    /* An integrated GPU reports its own clock here, not the shared memory's. */
    if (attribute(driver, device, CU_DEVICE_ATTRIBUTE_INTEGRATED))
        gpu->attachment = ATTACHED_INTEGRATED;
    else if (clock_khz > 0 && bus_bits > 0)
        gpu->memory_gb_per_s = 2 * clock_khz * 1e3 * bus_bits / 8 / 1e9;
    for (int other = 0; other < count; other++) {
        CUdevice peer = 0;
        int reaches = 0;
        if (other != index && driver->DeviceGet(&peer, other) == CUDA_SUCCESS &&
            driver->DeviceCanAccessPeer(&reaches, device, peer) == CUDA_SUCCESS && reaches)
            gpu->peers |= BIT(other);
    }
    host_describe_gpu(gpu);
    char luid[8];
    /* Windows knows nothing of a card in TCC mode. */
    if (driver->DeviceGetLuid && !attribute(driver, device, CU_DEVICE_ATTRIBUTE_TCC_DRIVER) &&
        driver->DeviceGetLuid(luid, &(unsigned){0}, device) == CUDA_SUCCESS)
        machine->gpus[index].counters = gpu_counters_create(luid);
    machine->gpus[index].sensors = sensors_describe_gpu(&machine->nvml, gpu);
}

static void start_nvml(void *argument)
{
    struct cuda_machine *machine = argument;
    machine->has_nvml = sensors_init(&machine->nvml);
}

static bool count_gpus(struct driver *driver, int *count, struct fault *fault)
{
    if (!driver_init(driver, fault) ||
        !driver_check(driver, driver->DeviceGetCount(count), "count the GPUs", fault))
        return false;
    if (*count > GPU_MAX)
        return fault_set(fault, FAULT_UNUSABLE, "Choose some with CUDA_VISIBLE_DEVICES.",
                         "there are %d GPUs, and bwscope handles at most %d", *count, GPU_MAX);
    return driver_check(driver, *count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE, "find a GPU",
                        fault);
}

static bool probe(struct machine *base, struct inventory *inventory, struct fault *fault)
{
    struct cuda_machine *machine = self(base);
    struct machine_info *info = &inventory->machine;
    info->unix_time_s = (uint64_t)time(NULL);
    /* Each library takes a tenth of a second or more to start, so they start side by side. */
    struct thread *helper = thread_start(start_nvml, machine);
    host_describe(info);
    int count = 0;
    const bool found = count_gpus(&machine->driver, &count, fault);
    if (helper)
        thread_join(helper, NEVER);
    else
        start_nvml(machine);

    info->cpu_count = numa_thread_count(machine->host.numa, NODE_UNKNOWN);
    info->can_bind = numa_can_bind(machine->host.numa);
    info->cuda_version = machine->driver.version;
    info->has_batch = machine->driver.MemcpyBatchAsync != NULL;
    info->has_telemetry = machine->has_nvml;
    info->gpu_count = found ? count : 0;
    sensors_describe_driver(&machine->nvml, info);
    for (int i = 0; i < info->gpu_count; i++) {
        describe(machine, i, count);
        inventory->gpus[i] = machine->gpus[i].info;
    }
    return found;
}

static struct telemetry read_telemetry(struct machine *machine, int index, bool traffic)
{
    const struct known_gpu *gpu = &self(machine)->gpus[index];
    struct telemetry now = sensors_read(&self(machine)->nvml, gpu->sensors, traffic);
    if (!link_known(now.link))
        now.link = host_current_link(gpu->info.pci);
    now.link_errors = host_link_errors(&gpu->info);
    return now;
}

static struct traffic count_traffic(struct machine *machine, int index, bool closely)
{
    struct known_gpu *gpu = &self(machine)->gpus[index];
    nvml_device device = gpu->info.attachment == ATTACHED_PCIE ? gpu->sensors.card : NULL;
    return traffic_counter_read(&gpu->traffic, &self(machine)->nvml, device, gpu->info.system_link,
                                closely);
}

static bool was_ours(const struct known_gpu *gpu, int pid)
{
    const struct process *earlier = process_find(&gpu->last_list, pid);
    return earlier && earlier->ours;
}

/* `unfound` counts the load's processes on this GPU that are not yet known in NVML's list. */
static bool is_our_load(const struct cuda_machine *machine, const struct known_gpu *gpu,
                        const struct process *process, int *unfound)
{
    if (was_ours(gpu, process->pid))
        return true;
    if (machine->listed_as == process_id())
        return load_child_owns(&machine->host.load, process->pid);
    /* In a container NVML lists the host's pids, so a child's pid cannot be matched. A new compute
     * process is taken to be the load while one of the load's is still missing from the list. */
    if (process_find(&gpu->last_list, process->pid) || process->graphics || *unfound <= 0)
        return false;
    --*unfound;
    return true;
}

static struct process_list read_processes(struct machine *base, int index)
{
    struct cuda_machine *machine = self(base);
    struct known_gpu *gpu = &machine->gpus[index];
    if (gpu->counters) {
        struct process_list list = gpu_counters_read(gpu->counters);
        for (int i = 0; i < list.count; i++)
            list.items[i].ours = load_child_owns(&machine->host.load, list.items[i].pid);
        return list;
    }
    const uint32_t opens = gpu->opens;
    const int loads_before = load_child_count(&machine->host.load, index);
    const struct process_list all = sensors_list(&machine->nvml, gpu->sensors);
    if (opens % 2 == 1 || opens != gpu->opens)
        return gpu->last_list;

    /* A load may have started or gone while NVML was asked. */
    const int loads_after = load_child_count(&machine->host.load, index);
    int unfound = MAX(loads_before, loads_after);
    for (int i = 0; i < all.count; i++)
        unfound -= was_ours(gpu, all.items[i].pid);

    struct process_list others = {.known = all.known};
    for (int i = 0; i < all.count; i++) {
        struct process process = all.items[i];
        if (process.pid == machine->listed_as)
            continue;
        process.ours = is_our_load(machine, gpu, &process, &unfound);
        /* Names are looked up only if NVML's pids are ours. In a container, a host's pid would name
         * some other process, or none. */
        if (process.ours)
            text_copy(process.name, sizeof process.name, "bwscope");
        else if (machine->listed_as == process_id())
            text_copy(process.name, sizeof process.name, host_process_name(process.pid).text);
        others.items[others.count++] = process;
    }
    /* It takes milliseconds, so it is not asked where there is nobody to ask about. */
    if (others.count > 0)
        sensors_read_use(&machine->nvml, gpu->sensors, &gpu->use_since_us, &others);
    else
        gpu->use_since_us = 0;
    gpu->last_list = others;
    return others;
}

static struct device *open_device(struct machine *base, int index, struct fault *fault)
{
    struct cuda_machine *machine = self(base);
    struct known_gpu *gpu = &machine->gpus[index];
    gpu->opens++;
    const struct process_list before = sensors_list(&machine->nvml, gpu->sensors);
    struct device *device =
        cuda_device_open(base, &machine->driver, machine->host.numa, index, fault);
    const struct process_list after = sensors_list(&machine->nvml, gpu->sensors);
    /* If NVML does not list our pid, as in a container, we are the compute process that appeared
     * while our context was being made. */
    if (device && before.known && !process_find(&after, machine->listed_as))
        for (int i = 0; i < after.count; i++)
            if (!after.items[i].graphics && !process_find(&before, after.items[i].pid))
                machine->listed_as = after.items[i].pid;
    gpu->opens++;
    return device;
}

struct machine *cuda_machine_create(void)
{
    struct cuda_machine *machine = allocate(1, sizeof *machine);
    struct machine_ops *ops = &machine->host.ops;
    host_machine_init(&machine->host);
    ops->destroy = destroy;
    ops->probe = probe;
    ops->read_telemetry = read_telemetry;
    ops->count_traffic = count_traffic;
    ops->read_processes = read_processes;
    ops->open = open_device;
    machine->listed_as = process_id();
    return &machine->host.base;
}
