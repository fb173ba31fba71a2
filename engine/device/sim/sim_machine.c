#include "engine/device/sim/world.h"

#include <math.h>
#include <stdlib.h>

struct sim_bench {
    struct host_bench base;
    int nodes;
};

static void destroy(struct machine *machine)
{
    free(machine);
}

static int64_t now_ns(struct machine *machine)
{
    return world_of(machine)->now_ns;
}

static void set_clock(struct machine *machine, int64_t time_ns)
{
    world_of(machine)->now_ns = time_ns;
}

static uint64_t host_free_bytes(struct machine *machine)
{
    const struct world *world = world_of(machine);
    return world->scenario.memory_bytes -
           MIN(world->host_allocated_bytes, world->scenario.memory_bytes);
}

static void describe_path(const struct scenario_gpu *spec, int index, struct gpu_info *gpu)
{
    gpu->node = spec->node;
    if (spec->attachment != ATTACHED_PCIE)
        return;
    struct hop *hop = &gpu->hops[gpu->hop_count++];
    hop->link = link_known(spec->slot) ? spec->slot : spec->card;
    text_format(hop->pci, sizeof hop->pci, "0000:%02x:%02x.0",
                spec->uplink_group ? 0x80 + spec->uplink_group : 0, index + 1);
    if (link_known(spec->uplink)) {
        hop = &gpu->hops[gpu->hop_count++];
        hop->link = spec->uplink;
        text_format(hop->pci, sizeof hop->pci, "0000:%02x:%02x.1", spec->node * 0x10,
                    spec->uplink_group ? spec->uplink_group : 0x1c + index);
    }
}

static struct gpu_info describe(const struct scenario *scenario, int index)
{
    const struct scenario_gpu *spec = &scenario->gpus[index];
    struct gpu_info gpu = gpu_info_unknown();
    text_copy(gpu.name, sizeof gpu.name, spec->name);
    text_format(gpu.uuid, sizeof gpu.uuid, "GPU-%08x-0000-0000-0000-000000000000",
                0x51000000 + index);
    text_format(gpu.pci, sizeof gpu.pci, "0000:%02x:00.0", index + 1);
    gpu.attachment = spec->attachment;
    gpu.memory_bytes = spec->memory_bytes;
    gpu.cache_bytes = spec->cache_bytes;
    gpu.confidential = spec->confidential;
    text_copy(gpu.iommu, sizeof gpu.iommu, scenario->iommu);
    if (spec->attachment != ATTACHED_INTEGRATED)
        gpu.memory_gb_per_s = spec->memory_gb_per_s;
    if (scenario->peer_access)
        gpu.peers = (UINT64_MAX >> (unsigned)(64 - scenario->gpu_count)) & ~BIT(index);
    if (spec->attachment == ATTACHED_PCIE && scenario->has_telemetry)
        /* NVML's best generation follows the port, but its best width is the card's alone. */
        gpu.system_link = (struct link){link_lesser(spec->card, spec->slot).gen, spec->card.width};
    if (spec->attachment == ATTACHED_PCIE && !scenario->wsl)
        gpu.card_link = spec->card;
    if (!scenario->virtual_machine && !scenario->wsl)
        describe_path(spec, index, &gpu);
    return gpu;
}

static bool probe(struct machine *machine, struct inventory *inventory, struct fault *fault)
{
    const struct scenario *scenario = &world_of(machine)->scenario;
    inventory->machine = (struct machine_info){
        .simulated = true,
        .driver = "simulated",
        .cuda_version = 13000,
        .cpu = "Simulated CPU",
        .cpu_count = scenario->core_count,
        .cache_bytes = 32 * MIB * (uint64_t)scenario->node_count,
        .memory_bytes = scenario->memory_bytes,
        .nodes = BIT(scenario->node_count) - 1,
        .can_bind = scenario->can_bind,
        .virtual_machine = scenario->virtual_machine || scenario->wsl,
        .wsl = scenario->wsl,
        .windows = scenario->windows,
        .has_telemetry = scenario->has_telemetry,
        .has_batch = scenario->has_batch,
        .gpu_count = scenario->gpu_count,
    };
    for (int i = 0; i < scenario->gpu_count; i++)
        inventory->gpus[i] = describe(scenario, i);
    return scenario->gpu_count > 0 ||
           fault_set(fault, FAULT_NO_DEVICE, NULL, "the simulated machine has no GPU");
}

static struct host_bench *bench_create(struct machine *machine, int32_t node, int32_t threads,
                                       uint64_t array_bytes, struct fault *fault)
{
    (void)fault;
    const struct scenario *scenario = &world_of(machine)->scenario;
    struct sim_bench *bench = allocate(1, sizeof *bench);
    bench->nodes = node < 0 && threads != 1 ? scenario->node_count : 1;
    const int cores = MAX(scenario->core_count * bench->nodes / scenario->node_count, 1);
    bench->base = (struct host_bench){threads ? threads : cores, array_bytes};
    return &bench->base;
}

static int64_t bench_run(struct machine *machine, struct host_bench *bench, enum host_kernel kernel)
{
    struct world *world = world_of(machine);
    const double rate =
        world_host_gb_per_s(world, bench->threads, ((struct sim_bench *)bench)->nodes) *
        world_noise(world, -1, world->now_ns);
    const int64_t elapsed_ns =
        llround((double)bench->array_bytes * host_kernel_arrays(kernel) / rate);
    world->now_ns += elapsed_ns;
    return MAX(elapsed_ns, 1);
}

static void bench_destroy(struct machine *machine, struct host_bench *bench)
{
    (void)machine;
    free(bench);
}

static bool keep_load(struct machine *machine, load_command *command, enum load_kind kind, int gpu,
                      struct fault *fault)
{
    (void)command;
    struct world *world = world_of(machine);
    const bool possible =
        world->scenario.has_kernels ||
        (kind != LOAD_COMPUTE && kind != LOAD_VRAM && kind != LOAD_DESKTOP && kind != LOAD_GAME);
    if (kind != world->load || gpu != world->load_gpu)
        world->load_works_ns = world->now_ns + LOAD_STARTS_IN_NS;
    world->load = possible ? kind : LOAD_NONE;
    world->load_gpu = gpu;
    return possible || fault_set(fault, FAULT_UNSUPPORTED, NULL,
                                 "the load stopped: the simulated driver cannot load kernels");
}

struct machine *sim_machine_create(const struct scenario *scenario)
{
    static const struct machine_ops ops = {
        .destroy = destroy,
        .now_ns = now_ns,
        .set_clock = set_clock,
        .host_free_bytes = host_free_bytes,
        .probe = probe,
        .read_telemetry = sim_read_telemetry,
        .count_traffic = sim_count_traffic,
        .host_cpu_percent = sim_host_cpu_percent,
        .read_processes = sim_read_processes,
        .open = sim_device_open,
        .bench_create = bench_create,
        .bench_run = bench_run,
        .bench_destroy = bench_destroy,
        .keep_load = keep_load,

    };
    struct world *world = allocate(1, sizeof *world);
    world->base = (struct machine){.ops = &ops};
    world->scenario = *scenario;
    for (int i = 0; i < GPU_MAX; i++)
        world->gpus[i].spec = &world->scenario.gpus[i];
    return &world->base;
}
