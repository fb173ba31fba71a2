#include "engine/device/sim/world.h"

#include <math.h>
#include <stdlib.h>

/* How long after its last copy a link slows down, and utilisation stops showing it. */
#define LINK_RESTS_AFTER_NS (200 * NS_PER_MS)
#define UTILISATION_LAG_NS (800 * NS_PER_MS)
enum { FIRST_PID = 4312, LOAD_PID = 9000 };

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
    if (spec->attachment != ATTACHED_INTEGRATED)
        gpu.memory_gb_per_s = spec->memory_gb_per_s;
    if (scenario->peer_access)
        gpu.peers = (UINT64_MAX >> (unsigned)(64 - scenario->gpu_count)) & ~BIT(index);
    if (spec->attachment == ATTACHED_PCIE && scenario->has_telemetry)
        gpu.system_link = link_lesser(spec->card, spec->slot);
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
        .has_telemetry = scenario->has_telemetry,
        .has_batch = scenario->has_batch,
        .gpu_count = scenario->gpu_count,
    };
    for (int i = 0; i < scenario->gpu_count; i++)
        inventory->gpus[i] = describe(scenario, i);
    return scenario->gpu_count > 0 ||
           fault_set(fault, FAULT_NO_DEVICE, NULL, "the simulated machine has no GPU");
}

static double traffic_gb_per_s(const struct world *world, int index, enum resource resource)
{
    const struct sim_gpu *gpu = &world->gpus[index];
    const uint64_t loads = world_loads(world, index);
    double rate = gpu->busy_until_ns[resource] + 20 * NS_PER_MS > world->now_ns
                      ? gpu->last_gb_per_s[resource] / 3
                      : 0;
    if (bit_has(loads, resource == RESOURCE_UP ? LOAD_H2D : LOAD_D2H))
        rate = 2 * world_link_gb_per_s(world, index, resource, gpu->spec->node);
    if (resource == RESOURCE_UP && bit_has(loads, LOAD_DESKTOP))
        rate += 2;
    return (rate + 0.001) * world_noise(world, index, world->now_ns);
}

static void read_effort(const struct world *world, int index, bool copied, struct telemetry *now)
{
    const uint64_t loads = world_loads(world, index) & ~BIT(LOAD_HOST);
    const bool working = copied || (loads & ~BIT(LOAD_DESKTOP));
    const bool computing = bit_has(loads, LOAD_COMPUTE);
    const bool hot = world_throttled(world, index);
    const double power_w = computing ? 390 : working ? 140 : 22;
    now->utilisation_percent = working ? 98 : loads ? 6 : 0;
    now->core_mhz = hot ? 900 : working ? 2520 : 210;
    now->memory_mhz = working ? 10501 : 405;
    now->power_limit_w = 450;
    now->power_w = power_w * world_noise(world, index, world->now_ns);
    now->temperature_c = hot ? 91 : computing ? 68 : working ? 47 : 38;
    now->throttles_known = true;
    now->throttles = hot ? BIT(THROTTLE_THERMAL) : 0;
}

static struct telemetry read_telemetry(struct machine *machine, int index, bool traffic)
{
    const struct world *world = world_of(machine);
    const struct sim_gpu *gpu = &world->gpus[index];
    const struct scenario_gpu *spec = gpu->spec;
    const uint64_t loads = world_loads(world, index) & ~BIT(LOAD_HOST);
    int64_t last_work_ns = 0;
    for (int i = 0; i < RESOURCE_COUNT; i++)
        last_work_ns = MAX(last_work_ns, gpu->busy_until_ns[i]);
    const int64_t rested_ns = last_work_ns ? world->now_ns - last_work_ns : NEVER;

    struct telemetry now = telemetry_unknown();
    if (spec->attachment == ATTACHED_PCIE &&
        (world->scenario.has_telemetry || !world->scenario.wsl))
        now.link = link_known(spec->claims) ? spec->claims : world_link(world, index);
    if (spec->rest_gen && !loads && rested_ns > LINK_RESTS_AFTER_NS)
        now.link.gen = MIN(now.link.gen, spec->rest_gen);
    if (!world->scenario.has_telemetry)
        return now;
    read_effort(world, index, rested_ns < UTILISATION_LAG_NS, &now);
    now.free_bytes =
        fmax((double)spec->memory_bytes - (double)(spec->used_bytes + gpu->allocated_bytes), 0);
    if (world->scenario.wsl || spec->attachment != ATTACHED_PCIE)
        return now;
    now.replays = fmod(floor(spec->replays_per_s * (double)world->now_ns / 1e9), 0x1p32);
    if (traffic) {
        now.to_gpu_gb_per_s = traffic_gb_per_s(world, index, RESOURCE_UP);
        now.from_gpu_gb_per_s = traffic_gb_per_s(world, index, RESOURCE_DOWN);
    }
    return now;
}

static struct process_list read_processes(struct machine *machine, int gpu)
{
    const struct world *world = world_of(machine);
    const struct scenario *scenario = &world->scenario;
    struct process_list list = {.known = scenario->has_telemetry && !scenario->wsl};
    if (!list.known)
        return list;
    if (world->load != LOAD_NONE && world->load != LOAD_HOST && world->load_gpu == gpu)
        list.items[list.count++] = (struct process){LOAD_PID, "bwscope-load", false, true};
    for (int i = 0; i < scenario->process_count; i++) {
        const struct scenario_process *described = &scenario->processes[i];
        if (!world_process_runs(world, described, gpu))
            continue;
        struct process *process = &list.items[list.count++];
        *process = (struct process){.pid = FIRST_PID + i, .graphics = described->graphics};
        text_copy(process->name, sizeof process->name, described->name);
    }
    return list;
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
    const bool possible = world->scenario.has_kernels ||
                          (kind != LOAD_COMPUTE && kind != LOAD_VRAM && kind != LOAD_DESKTOP);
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
        .read_telemetry = read_telemetry,
        .read_processes = read_processes,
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
