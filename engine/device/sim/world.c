/* The factors here roughly imitate real GPUs. They are not measurements. */
#include "engine/device/sim/world.h"

#include "engine/base/random.h"
#include "engine/device/sim/programs.h"

#include <math.h>

#define SLICE_NS (2 * NS_PER_MS)
#define NOISE_HOLD_NS (8 * NS_PER_MS)
#define MEMORY_EFFICIENCY 0.86
#define CORE_GB_PER_S 14.0

struct link world_link(const struct world *world, int gpu)
{
    const struct scenario_gpu *spec = world->gpus[gpu].spec;
    const struct link trained = link_lesser(link_lesser(spec->card, spec->slot), spec->link);
    return world->now_ns >= spec->retrain_at_ns ? link_lesser(trained, spec->retrain_link)
                                                : trained;
}

bool world_throttled(const struct world *world, int gpu)
{
    return world->now_ns >= world->gpus[gpu].spec->throttle_at_ns;
}

uint64_t world_told_free_bytes(const struct world *world, int gpu)
{
    const struct scenario_gpu *spec = world->gpus[gpu].spec;
    const uint64_t used =
        spec->used_bytes + world->gpus[gpu].allocated_bytes +
        (spec->attachment == ATTACHED_INTEGRATED ? world->scenario.page_cache_bytes : 0);
    return spec->memory_bytes - MIN(used, spec->memory_bytes);
}

double world_noise(const struct world *world, int channel, int64_t time_ns)
{
    uint64_t state = (uint64_t)world->scenario.seed << 48U ^ (uint64_t)channel << 36U ^
                     (uint64_t)(time_ns / NOISE_HOLD_NS);
    state = random_next(&state);
    return 1 + random_normal(&state) * world->scenario.noise_percent / 100;
}

static bool is_busy(const struct world *world, int gpu, enum resource resource)
{
    return world->gpus[gpu].busy_until_ns[resource] > world->now_ns;
}

/* The GPUs that copy at the same time as one, itself included. */
struct sharers {
    int on_uplink, on_node;
    double others_gb_per_s; /* the most that the node's other GPUs can take from its memory */
};

static struct sharers sharers_of(const struct world *world, int gpu, enum resource resource)
{
    const struct scenario_gpu *spec = world->gpus[gpu].spec;
    struct sharers sharers = {.on_uplink = 1, .on_node = 1};
    for (int other = 0; other < world->scenario.gpu_count; other++) {
        if (other == gpu || !is_busy(world, other, resource))
            continue;
        const struct scenario_gpu *theirs = world->gpus[other].spec;
        sharers.on_uplink += spec->uplink_group > 0 && theirs->uplink_group == spec->uplink_group;
        if (theirs->node != spec->node)
            continue;
        sharers.on_node++;
        sharers.others_gb_per_s += theirs->attachment == ATTACHED_PCIE
                                       ? world_idle_link_gb_per_s(world, other, resource)
                                       : world->scenario.host_gb_per_s;
    }
    return sharers;
}

static double load_share(uint64_t loads, enum resource resource)
{
    static const double shares[LOAD_COUNT][2] = {
        [LOAD_COMPUTE] = {1, 1}, [LOAD_VRAM] = {1, 0.9},   [LOAD_H2D] = {1, 0.92},
        [LOAD_D2H] = {0.9, 1},   [LOAD_HOST] = {0.7, 0.7}, [LOAD_DESKTOP] = {1, 1},
        [LOAD_GAME] = {1, 1},
    };
    double share = 1;
    FOR_EACH_BIT (load, loads)
        share *= shares[load][resource];
    return share;
}

double world_idle_link_gb_per_s(const struct world *world, int gpu, enum resource resource)
{
    const struct scenario_gpu *spec = world->gpus[gpu].spec;
    return link_ceiling_gb_per_s(world_link(world, gpu)) * spec->efficiency_percent / 100 *
           (resource == RESOURCE_DOWN ? 1.04 : 1);
}

double world_link_gb_per_s(const struct world *world, int gpu, enum resource resource, int32_t node)
{
    const struct scenario_gpu *spec = world->gpus[gpu].spec;
    const struct sharers sharers = sharers_of(world, gpu, resource);
    const double host = world->scenario.host_gb_per_s;
    double rate = fmax(host / sharers.on_node, host - sharers.others_gb_per_s);
    if (spec->attachment == ATTACHED_PCIE) {
        const double efficiency =
            spec->efficiency_percent / 100 * (resource == RESOURCE_DOWN ? 1.04 : 1);
        rate = fmin(rate, link_ceiling_gb_per_s(world_link(world, gpu)) * efficiency);
        const double uplink = spec->tunnel_gb_per_s > 0
                                  ? spec->tunnel_gb_per_s
                                  : link_ceiling_gb_per_s(spec->uplink) * efficiency;
        rate = fmin(rate, uplink / sharers.on_uplink);
    }
    const double limit = resource == RESOURCE_UP ? spec->h2d_gb_per_s : spec->d2h_gb_per_s;
    if (limit > 0)
        rate = fmin(rate, limit);
    if (spec->confidential)
        rate = fmin(rate, 3);
    if (node != spec->node)
        rate *= world->scenario.far_percent / 100;
    /* H2D and D2H slow each other only from different streams; on one stream they alternate. */
    if (is_busy(world, gpu, resource == RESOURCE_UP ? RESOURCE_DOWN : RESOURCE_UP) &&
        world->gpus[gpu].last_stream[RESOURCE_UP] != world->gpus[gpu].last_stream[RESOURCE_DOWN])
        rate *= 0.85;
    if (spec->replays_per_s > 0)
        rate *= 0.6;
    return rate * load_share(programs_loads(world, gpu), resource);
}

double world_peer_gb_per_s(const struct world *world, int from, int to)
{
    const struct scenario *scenario = &world->scenario;
    if (scenario->peer_access && scenario->peer_gb_per_s > 0)
        return scenario->peer_gb_per_s;
    const double direct =
        fmin(world_link_gb_per_s(world, from, RESOURCE_DOWN, scenario->gpus[from].node),
             world_link_gb_per_s(world, to, RESOURCE_UP, scenario->gpus[to].node));
    return direct * (scenario->peer_access ? 1 : 0.5) *
           (is_busy(world, to, RESOURCE_PEER) ? 0.85 : 1);
}

double world_d2d_gb_per_s(const struct world *world, int gpu, bool cached)
{
    const uint64_t loads = programs_loads(world, gpu);
    return world->gpus[gpu].spec->memory_gb_per_s / 2 * MEMORY_EFFICIENCY * (cached ? 2.5 : 1) *
           (world_throttled(world, gpu) || world->gpus[gpu].spec->pstate >= PSTATE_SAVING_MIN ? 0.5
                                                                                              : 1) *
           (loads & (BIT(LOAD_H2D) | BIT(LOAD_D2H)) ? 0.96 : 1);
}

double world_host_gb_per_s(const struct world *world, int threads, int nodes)
{
    return fmin(threads * CORE_GB_PER_S, world->scenario.host_gb_per_s * nodes) *
           (programs_load_host(world, world->now_ns) ? 0.5 : 1);
}

int64_t world_run_sliced(struct world *world, int gpu, int64_t start_ns, int64_t work_ns)
{
    struct sim_gpu *state = &world->gpus[gpu];
    if (!(programs_loads(world, gpu) & (BIT(LOAD_COMPUTE) | BIT(LOAD_VRAM))))
        return programs_delay(world, gpu, RESOURCE_CORES, start_ns, work_ns);
    /* A slice is given up as soon as its owner has nothing to run. */
    if (start_ns > state->busy_until_ns[RESOURCE_CORES] + 50 * NS_PER_US)
        state->slice_left_ns = 0;
    const int64_t slices = (MAX(work_ns - state->slice_left_ns, 0) + SLICE_NS - 1) / SLICE_NS;
    state->slice_left_ns += slices * SLICE_NS - work_ns;
    return programs_delay(world, gpu, RESOURCE_CORES, start_ns,
                          work_ns + slices * (SLICE_NS + SLICE_NS / 8));
}
