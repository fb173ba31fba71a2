/* What NVML would say of the simulated machine, with the faults that it has on a real one. */
#include "engine/base/random.h"
#include "engine/device/sim/programs.h"

#include <math.h>

/* How long after its last copy utilisation stops showing that copy. */
#define UTILISATION_FADES_NS (800 * NS_PER_MS)
#define PROTOCOL_OVERHEAD 1.07
#define IDLE_TRAFFIC_GB_PER_S 0.001

static int64_t rested_ns(const struct world *world, int index)
{
    int64_t last_work_ns = 0;
    for (int i = 0; i < RESOURCE_COUNT; i++)
        last_work_ns = MAX(last_work_ns, world->gpus[index].busy_until_ns[i]);
    return last_work_ns ? world->now_ns - last_work_ns : NEVER;
}

static double busy_share(const struct world *world, const struct scenario_process *program)
{
    return fmin(program_share(world, program, RESOURCE_CORES) +
                    program_share(world, program, RESOURCE_UP) +
                    program_share(world, program, RESOURCE_DOWN),
                1);
}

static double others_share(const struct world *world, int index)
{
    struct scenario_process programs[PROCESS_MAX];
    double share = 0;
    for (int i = programs_on(world, index, programs); i-- > 0;)
        share += busy_share(world, &programs[i]);
    return fmin(share, 1);
}

/* Utilisation is a share of time, so the bursts of gentle pace hardly show in it. */
static bool is_copying(const struct world *world, int index)
{
    const struct sim_gpu *gpu = &world->gpus[index];
    return gpu->steady_until_ns && world->now_ns - gpu->steady_until_ns < UTILISATION_FADES_NS;
}

static double utilisation_percent(const struct world *world, int index)
{
    return round(98 * (is_copying(world, index) ? 1 : others_share(world, index)));
}

static bool has_traffic(const struct world *world, int index)
{
    return world->scenario.has_telemetry && !world->scenario.wsl &&
           world->gpus[index].spec->attachment == ATTACHED_PCIE;
}

/* One window of nvmlDeviceGetPcieThroughput, which misses all that falls outside it. */
static double window_gb_per_s(const struct world *world, int index, enum resource resource)
{
    const struct sim_gpu *gpu = &world->gpus[index];
    const int64_t now_ns = world->now_ns;
    const double ours = gpu->busy_until_ns[resource] + TRAFFIC_WINDOW_NS > now_ns
                            ? gpu->last_gb_per_s[resource] / 3
                            : 0;
    const double theirs =
        programs_bytes(world, index, resource, now_ns, now_ns + TRAFFIC_WINDOW_NS) /
        TRAFFIC_WINDOW_NS;
    return (fmax(ours, theirs) * PROTOCOL_OVERHEAD + IDLE_TRAFFIC_GB_PER_S) *
           world_noise(world, index, now_ns);
}

static void read_effort(const struct world *world, int index, struct telemetry *now)
{
    const double others = others_share(world, index);
    const bool working = rested_ns(world, index) < UTILISATION_FADES_NS || others > 0.2;
    const bool computing = bit_has(programs_loads(world, index), LOAD_COMPUTE);
    const bool hot = world_throttled(world, index);
    const double power_w = computing ? 390 : working ? 140 + 120 * others : 22;
    const struct scenario_gpu *spec = world->gpus[index].spec;
    now->utilisation_percent =
        fmax(utilisation_percent(world, index), working ? 0 : spec->rest_utilisation_percent);
    now->pstate = working ? spec->pstate : 8;
    now->on_battery = world->scenario.on_battery;
    now->lost =
        spec->failure == FAILS_LOST && !spec->fail_call && world->now_ns >= spec->fail_at_ns;
    now->core_mhz = hot ? 900 : working ? 2520 : 210;
    now->memory_mhz = working ? 10501 : 405;
    now->power_limit_w = 450;
    now->power_w = power_w * world_noise(world, index, world->now_ns);
    now->temperature_c = hot ? 91 : computing ? 68 : working ? 47 : 38;
    now->throttles_known = true;
    now->throttles = hot                                               ? BIT(THROTTLE_THERMAL)
                     : (working ? now->on_battery : spec->rest_capped) ? BIT(THROTTLE_POWER_CAP)
                                                                       : 0;
    /* Laptops are reported to do this, however cool they are. */
    if (now->on_battery && now->pstate == 8)
        now->throttles |= BIT(THROTTLE_THERMAL);
}

struct telemetry sim_read_telemetry(struct machine *machine, int index, bool traffic)
{
    const struct world *world = world_of(machine);
    const struct sim_gpu *gpu = &world->gpus[index];
    const struct scenario_gpu *spec = gpu->spec;
    struct telemetry now = telemetry_unknown();
    if (spec->attachment == ATTACHED_PCIE &&
        (world->scenario.has_telemetry || !world->scenario.wsl))
        now.link = link_known(spec->claims) ? spec->claims : world_link(world, index);
    if (others_share(world, index) == 0 && world->now_ns >= gpu->awake_until_ns) {
        now.link.gen = spec->rest_gen ? MIN(now.link.gen, spec->rest_gen) : now.link.gen;
        now.link.width = spec->rest_width ? MIN(now.link.width, spec->rest_width) : now.link.width;
    }
    if (spec->link_errors_per_s > 0)
        now.link_errors = floor(spec->link_errors_per_s * (double)world->now_ns / 1e9);
    if (!world->scenario.has_telemetry)
        return now;
    read_effort(world, index, &now);
    now.free_bytes = (double)world_told_free_bytes(world, index);
    if (!has_traffic(world, index))
        return now;
    now.replays = fmod(floor(spec->replays_per_s * (double)world->now_ns / 1e9), 0x1p32);
    if (traffic) {
        now.to_gpu_gb_per_s = window_gb_per_s(world, index, RESOURCE_UP);
        now.from_gpu_gb_per_s = window_gb_per_s(world, index, RESOURCE_DOWN);
    }
    return now;
}

/* GPM gives the rate in the last of its own windows, whenever it was last asked. */
static double counted_bytes(const struct world *world, int index, enum resource resource,
                            bool by_gpm)
{
    const struct sim_gpu *gpu = &world->gpus[index];
    const double span_ns = (double)(world->now_ns - gpu->counted_ns);
    const int64_t to_ns =
        by_gpm ? world->now_ns / GPM_MIN_SPAN_NS * GPM_MIN_SPAN_NS : world->now_ns;
    const int64_t from_ns = by_gpm ? to_ns - GPM_MIN_SPAN_NS : gpu->counted_ns;
    const double bytes =
        gpu->copied_bytes[resource] + programs_bytes(world, index, resource, from_ns, to_ns) *
                                          span_ns / (double)MAX(to_ns - from_ns, 1);
    return fmin(bytes, span_ns * world_idle_link_gb_per_s(world, index, resource)) *
               PROTOCOL_OVERHEAD +
           span_ns * IDLE_TRAFFIC_GB_PER_S;
}

struct traffic sim_count_traffic(struct machine *machine, int index, bool closely)
{
    struct world *world = world_of(machine);
    struct sim_gpu *gpu = &world->gpus[index];
    /* A card with GPM has the byte counters too. */
    const bool has_gpm = gpu->spec->counter == COUNTS_BY_GPM;
    const bool by_gpm = has_gpm && !closely;
    const int64_t span_ns = world->now_ns - gpu->counted_ns;
    struct traffic traffic = {.memory_busy_percent = NAN};
    if (!has_traffic(world, index) || gpu->spec->counter == COUNTS_BY_WINDOWS ||
        !(by_gpm || closely))
        return traffic;
    traffic.is_count = closely;
    traffic.within_ns = by_gpm ? 0 : TRAFFIC_WINDOW_NS;
    if (by_gpm && span_ns <= GPM_MIN_SPAN_NS)
        return traffic;
    /* A byte counter that is read late may have wrapped. */
    if (gpu->counted_ns && (by_gpm || span_ns < 3 * TRAFFIC_WINDOW_NS)) {
        traffic.span_ns = span_ns;
        traffic.to_gpu_bytes = counted_bytes(world, index, RESOURCE_UP, by_gpm);
        traffic.from_gpu_bytes = counted_bytes(world, index, RESOURCE_DOWN, by_gpm);
    }
    if (has_gpm && traffic.span_ns)
        traffic.memory_busy_percent =
            fmin(100, 200 * gpu->copied_bytes[RESOURCE_CORES] / (double)span_ns /
                              gpu->spec->memory_gb_per_s +
                          (bit_has(programs_loads(world, index), LOAD_VRAM) ? 60 : 0));
    gpu->counted_ns = world->now_ns;
    for (int i = 0; i < RESOURCE_COUNT; i++)
        gpu->copied_bytes[i] = 0;
    return traffic;
}

/* NVML gives the whole GPU's utilisation to whichever process last ran on its multiprocessors. That
 * may be an idle one, or this one. Returns the id, or 0 for this process. */
static int32_t pid_with_utilisation(struct world *world, int gpu,
                                    const struct scenario_process *programs, int count)
{
    const int64_t ours_ns = world->gpus[gpu].busy_until_ns[RESOURCE_CORES];
    const bool we_run = is_copying(world, gpu) && ours_ns && world->now_ns - ours_ns < NS_PER_S;
    double total = 0;
    for (int i = 0; i < count; i++)
        total += program_share(world, &programs[i], RESOURCE_CORES);
    double chance =
        random_unit(&world->random) * (we_run ? fmax(total + 0.3, 1 - total / 2) : total);
    for (int i = 0; i < count; i++)
        if ((chance -= program_share(world, &programs[i], RESOURCE_CORES)) < 0)
            return programs[i].pid;
    return we_run || count == 0 ? 0 : programs[0].pid;
}

/* A scenario may give one process several spells of work. */
static double own_percent(const struct world *world, int32_t pid,
                          const struct scenario_process *programs, int count)
{
    double share = 0;
    FOR_EACH (const struct scenario_process, program, programs, count)
        share += program->pid == pid ? program_share(world, program, RESOURCE_CORES) : 0;
    return 100 * fmin(share, 1);
}

struct process_list sim_read_processes(struct machine *machine, int gpu)
{
    struct world *world = world_of(machine);
    struct process_list list = {.known = world->scenario.has_telemetry && !world->scenario.wsl,
                                .from_counters = world->scenario.windows};
    struct scenario_process programs[PROCESS_MAX];
    const int count = list.known ? programs_on(world, gpu, programs) : 0;
    const int32_t named = pid_with_utilisation(world, gpu, programs, count);
    FOR_EACH (const struct scenario_process, program, programs, count) {
        /* One that only loads the host has not opened the GPU. */
        if (process_find(&list, program->pid) || program->load == LOAD_HOST)
            continue;
        struct process *process = &list.items[list.count++];
        *process =
            (struct process){.pid = program->pid,
                             .graphics = program->graphics,
                             .ours = program->pid == LOAD_PID,
                             .memory_bytes = world->scenario.windows ? 0 : program->memory_bytes};
        process->use_percent = !world->scenario.has_process_use ? (double)NAN
                               : list.from_counters
                                   ? own_percent(world, program->pid, programs, count)
                               : program->pid == named ? utilisation_percent(world, gpu)
                                                       : 0;
        text_copy(process->name, sizeof process->name, program->name);
    }
    return list;
}

double sim_host_cpu_percent(struct machine *machine)
{
    enum { LOOKS = 25 };
    struct world *world = world_of(machine);
    const int64_t span_ns = world->now_ns - world->host_read_ns;
    double percent = 0;
    for (int look = 0; look < LOOKS; look++)
        percent += programs_load_host(world, world->now_ns - span_ns / LOOKS * look) ? 95 : 2;
    world->host_read_ns = world->now_ns;
    return fmin(percent / LOOKS * world_noise(world, -2, world->now_ns), 100);
}
