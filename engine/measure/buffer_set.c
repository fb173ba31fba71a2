#include "engine/measure/buffer_set.h"

#include "engine/base/units.h"

enum { SLOT_ALIGNMENT = 256 };
#define BATCH_MAX_BYTES (64 * MIB)
struct shape {
    uint32_t pieces;
    uint64_t stride, slot_bytes;
};

static struct shape shape_of(enum copy_engine engine, uint64_t size_bytes)
{
    const uint64_t padded = round_up(size_bytes, SLOT_ALIGNMENT);
    const uint64_t pieces =
        engine == ENGINE_BATCH ? CLAMP(BATCH_MAX_BYTES / padded, 1, BATCH_PIECES_MAX) : 1;
    /* Gaps between pieces keep the driver from joining them. */
    const uint64_t stride = pieces > 1 ? 2 * padded : padded;
    return (struct shape){(uint32_t)pieces, stride, pieces * stride};
}

/* A GPU's reads and writes reach only a part of the CPU's cache; the CPU's own reach all of it. */
static uint64_t host_rotation_bytes(const struct machine_info *machine, enum memory_kind memory)
{
    return CLAMP(memory_is_locked(memory) ? machine->cache_bytes / 5 : 2 * machine->cache_bytes,
                 64 * MIB, 512 * MIB);
}

struct need {
    struct buffer_spec specs[ARENA_BUFFERS]; /* size 0 for a buffer that is not needed */
    uint64_t min_bytes[ARENA_BUFFERS];
};

enum thrift { WITH_RESERVE, WITH_ROTATION, BARE };

static struct need need_of(const struct inventory *inventory, int gpu, const struct job *job,
                           enum thrift thrift)
{
    const struct copy_spec *spec = &job->spec;
    uint64_t slot = shape_of(spec->engine, spec->size_bytes).slot_bytes;
    if (thrift == WITH_RESERVE && job->reserve_bytes)
        slot = MAX(slot, shape_of(spec->engine, job->reserve_bytes).slot_bytes);
    const uint64_t gpu_rotation = 2 * inventory->gpus[gpu].cache_bytes;
    const struct {
        bool needed;
        uint64_t slot_bytes, rotation_bytes;
        struct buffer_spec spec;
    } parts[ARENA_BUFFERS] = {
        [ARENA_HOST] = {job->directions & DIRECTIONS_HOST,
                        spec->both_ways ? 2 * slot : slot,
                        host_rotation_bytes(&inventory->machine, spec->memory),
                        {PLACE_HOST, spec->memory, job->node, -1, 0}},
        [ARENA_FIRST] = {true, slot, gpu_rotation, {.place = PLACE_GPU, .gpu = gpu}},
        [ARENA_SECOND] = {bit_has(job->directions, DIRECTION_D2D) ||
                              (spec->both_ways && spec->peer < 0),
                          slot,
                          gpu_rotation,
                          {.place = PLACE_GPU, .gpu = gpu}},
        [ARENA_PEER] = {spec->peer >= 0, slot, 0, {.place = PLACE_GPU, .gpu = spec->peer}},
    };
    struct need need = {0};
    for (int i = 0; i < ARENA_BUFFERS; i++) {
        if (!parts[i].needed)
            continue;
        need.min_bytes[i] = MAX(parts[i].slot_bytes, thrift == BARE ? 0 : parts[i].rotation_bytes);
        need.specs[i] = parts[i].spec;
        need.specs[i].size_bytes = round_up(need.min_bytes[i], parts[i].slot_bytes);
    }
    return need;
}

/* One that is far too large is given back; a small idle one may be wanted again. */
static bool keeps(const struct arena *arena, const struct need *need, int i)
{
    const struct buffer_spec *have = &arena->asked[i];
    const struct buffer_spec *want = &need->specs[i];
    if (want->size_bytes == 0)
        return have->size_bytes <= (i == ARENA_PEER ? 0 : 256 * MIB);
    return have->memory == want->memory && have->node == want->node && have->gpu == want->gpu &&
           have->size_bytes >= need->min_bytes[i] &&
           have->size_bytes <= MAX(3 * want->size_bytes / 2, 128 * MIB);
}

bool arena_suits(const struct arena *arena, const struct inventory *inventory, int gpu,
                 const struct job *job)
{
    const struct need need = need_of(inventory, gpu, job, WITH_RESERVE);
    for (int i = 0; i < ARENA_BUFFERS; i++)
        if (!keeps(arena, &need, i))
            return false;
    return true;
}

static bool fits(uint64_t needed_bytes, uint64_t budget_bytes, const char *where,
                 const struct job *job, struct fault *fault)
{
    return needed_bytes <= budget_bytes ||
           fault_set(fault, FAULT_NO_ROOM, "Choose a smaller size.",
                     "%s does not fit: it needs %s of %s memory, and %s can be spared",
                     format_size(job->spec.size_bytes).text, format_amount(needed_bytes).text,
                     where, format_amount(budget_bytes).text);
}

static uint64_t host_cost_bytes(const struct buffer_spec *spec)
{
    return spec->size_bytes + (spec->memory == MEMORY_STAGED ? STAGING_MAX_BYTES : 0);
}

/* What the arena will hold on the host once it meets a need. */
static uint64_t host_bytes_for(const struct arena *arena, const struct need *need)
{
    return host_cost_bytes(keeps(arena, need, ARENA_HOST) ? &arena->asked[ARENA_HOST]
                                                          : &need->specs[ARENA_HOST]);
}

static bool reserve_on_host(const struct arena *arena, struct machine *machine,
                            const struct need *need, const struct job *job, struct fault *fault)
{
    const uint64_t wanted_bytes = host_bytes_for(arena, need);
    uint64_t spare_bytes = 0;
    if (host_budget_reserve(arena->host_budget, machine, host_cost_bytes(&arena->asked[ARENA_HOST]),
                            wanted_bytes, &spare_bytes))
        return true;
    fits(wanted_bytes, spare_bytes, "host", job, fault);
    text_append(fault->next_step, sizeof fault->next_step,
                " All GPUs together get half of the host's free memory.");
    return false;
}

/* If it succeeds, the host's share of `need` has been reserved. */
static bool choose_need(const struct arena *arena, struct device *device,
                        const struct inventory *inventory, const struct job *job, struct need *need)
{
    struct machine *machine = device->machine;
    const uint64_t gpu_budget =
        budget_gpu_bytes(&inventory->gpus[device->gpu],
                         device->ops->free_bytes(device) + arena->report.gpu_bytes, job->force);
    uint64_t peer_budget = UINT64_MAX;
    if (job->spec.peer >= 0) {
        const double peer_free =
            machine->ops->read_telemetry(machine, job->spec.peer, false).free_bytes;
        if (peer_free >= 0)
            peer_budget =
                budget_gpu_bytes(&inventory->gpus[job->spec.peer], (uint64_t)peer_free, job->force);
    }
    if (device_failed(device))
        return false;

    struct fault refusal;
    for (enum thrift thrift = WITH_RESERVE; thrift <= BARE; thrift++) {
        *need = need_of(inventory, device->gpu, job, thrift);
        const struct buffer_spec *specs = need->specs;
        if (fits(specs[ARENA_FIRST].size_bytes + specs[ARENA_SECOND].size_bytes, gpu_budget, "GPU",
                 job, &refusal) &&
            fits(specs[ARENA_PEER].size_bytes, peer_budget, "the other GPU's", job, &refusal) &&
            reserve_on_host(arena, machine, need, job, &refusal))
            return true;
    }
    device->fault = refusal;
    return false;
}

static void release_one(struct arena *arena, struct device *device, int i)
{
    device->ops->release(device, arena->buffers[i]);
    arena->buffers[i] = NULL;
    arena->asked[i] = (struct buffer_spec){0};
}

void arena_prepare(struct arena *arena, struct device *device, const struct inventory *inventory,
                   const struct job *job)
{
    struct need need;
    if (!choose_need(arena, device, inventory, job, &need))
        return;
    const uint64_t held_bytes = host_cost_bytes(&arena->asked[ARENA_HOST]);
    const uint64_t wanted_bytes = host_bytes_for(arena, &need);
    for (int i = 0; i < ARENA_BUFFERS; i++)
        if (!keeps(arena, &need, i))
            release_one(arena, device, i);
    struct buffers *report = &arena->report;
    for (int i = 0; i < ARENA_BUFFERS; i++) {
        if (arena->buffers[i] || need.specs[i].size_bytes == 0)
            continue;
        const int64_t start_ns = device_now(device);
        arena->buffers[i] = device->ops->allocate(device, need.specs[i]);
        if (arena->buffers[i])
            arena->asked[i] = need.specs[i];
        if (i == ARENA_HOST)
            report->setup_ns = device_now(device) - start_ns;
    }
    host_budget_settle(arena->host_budget, held_bytes, wanted_bytes,
                       host_cost_bytes(&arena->asked[ARENA_HOST]));
    report->host_bytes = arena->asked[ARENA_HOST].size_bytes;
    report->gpu_bytes =
        arena->asked[ARENA_FIRST].size_bytes + arena->asked[ARENA_SECOND].size_bytes;
    report->node =
        arena->buffers[ARENA_HOST] ? arena->buffers[ARENA_HOST]->spec.node : NODE_UNKNOWN;
    report->cached =
        arena->asked[ARENA_FIRST].size_bytes < inventory->gpus[device->gpu].cache_bytes;
}

void arena_release(struct arena *arena, struct device *device)
{
    const uint64_t held_bytes = host_cost_bytes(&arena->asked[ARENA_HOST]);
    for (int i = 0; i < ARENA_BUFFERS; i++)
        release_one(arena, device, i);
    host_budget_return(arena->host_budget, held_bytes);
    *arena = (struct arena){arena->host_budget, .report.node = NODE_UNKNOWN};
}

/* Both ways at once, each way keeps to its own half of the host buffer. */
static uint64_t slot_offset(const struct buffer *buffer, const struct job *job,
                            enum direction direction, uint64_t slot_bytes, uint64_t count)
{
    const bool on_host = buffer->spec.place == PLACE_HOST;
    const bool halved = job->spec.both_ways && on_host;
    const bool stays =
        job->spec.hot || (job->reuses_locked && on_host && memory_is_locked(job->spec.memory));
    const uint64_t slots = buffer->spec.size_bytes / slot_bytes / (halved ? 2 : 1);
    const uint64_t first = halved && direction == DIRECTION_D2H ? slots : 0;
    return (first + (stays ? 0 : count % slots)) * slot_bytes;
}

struct copy arena_first_copy(const struct arena *arena, const struct job *job,
                             enum direction direction)
{
    static const int targets[DIRECTION_COUNT] = {[DIRECTION_H2D] = ARENA_FIRST,
                                                 [DIRECTION_D2H] = ARENA_HOST,
                                                 [DIRECTION_D2D] = ARENA_SECOND,
                                                 [DIRECTION_PEER] = ARENA_PEER};
    const int source = direction == DIRECTION_H2D                          ? ARENA_HOST
                       : direction == DIRECTION_D2H && job->spec.both_ways ? ARENA_SECOND
                                                                           : ARENA_FIRST;
    const struct shape shape = shape_of(job->spec.engine, job->spec.size_bytes);
    return (struct copy){.to = arena->buffers[targets[direction]],
                         .from = arena->buffers[source],
                         .size_bytes = job->spec.size_bytes,
                         .engine = job->spec.engine,
                         .pieces = shape.pieces,
                         .stride = shape.stride};
}

struct copy arena_next_copy(struct arena *arena, const struct job *job, enum direction direction)
{
    struct copy copy = arena_first_copy(arena, job, direction);
    const uint64_t count = arena->copies[direction]++;
    copy.to_offset = slot_offset(copy.to, job, direction, copy.pieces * copy.stride, count);
    copy.from_offset = slot_offset(copy.from, job, direction, copy.pieces * copy.stride, count);
    return copy;
}
