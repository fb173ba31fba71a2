#include "engine/measure/buffer_set.h"

#include "engine/base/units.h"

enum { PART_ALIGNMENT = 256 };
#define BATCH_MAX_BYTES (64 * MIB)
/* Pinning takes up to 0.7 s a GiB, so a piece is made or freed within 0.2 s. */
#define PIECE_BYTES (256 * MIB)
#define WHOLE_COPY_MAX_BYTES (512 * MIB)

/* The layout of one copy call in a buffer. Only a batch has more than one piece. */
struct shape {
    uint32_t pieces;
    uint64_t stride, part_bytes;
};

static struct shape shape_of(enum copy_engine engine, uint64_t size_bytes)
{
    const uint64_t padded = round_up(size_bytes, PART_ALIGNMENT);
    const uint64_t pieces =
        engine_traits[engine].batches ? CLAMP(BATCH_MAX_BYTES / padded, 1, BATCH_PIECES_MAX) : 1;
    /* Gaps between pieces keep the driver from joining them. */
    const uint64_t stride = pieces > 1 ? 2 * padded : padded;
    return (struct shape){(uint32_t)pieces, stride, pieces * stride};
}

/* How large a host buffer must be for copies to miss the CPU's cache. A GPU's traffic may use only
 * a part of that cache, so a fifth of its size is enough for page-locked memory. The CPU copies the
 * other kinds itself and uses all of the cache, so they get twice its size. */
static uint64_t host_rotation_bytes(const struct machine_info *machine, enum memory_kind memory)
{
    return CLAMP(memory_traits[memory].locked ? machine->cache_bytes / 5 : 2 * machine->cache_bytes,
                 64 * MIB, 512 * MIB);
}

struct need {
    struct buffer_spec specs[BUFFER_COUNT]; /* size 0 for a buffer that is not needed */
    uint64_t min_bytes[BUFFER_COUNT];
};

/* Buffer sizes, in the order in which they are tried until one fits the budget: large enough for
 * the sizes that later jobs will ask for, large enough to rotate past the caches, and just large
 * enough for one copy. */
enum sizing { WITH_RESERVE, WITH_ROTATION, BARE };

static struct need need_of(const struct inventory *inventory, int gpu, const struct job *job,
                           enum sizing sizing)
{
    const struct copy_spec *spec = &job->spec;
    uint64_t part = shape_of(spec->engine, spec->size_bytes).part_bytes;
    if (sizing == WITH_RESERVE && job->reserve_bytes)
        part = MAX(part, shape_of(spec->engine, job->reserve_bytes).part_bytes);
    const uint64_t gpu_rotation = 2 * inventory->gpus[gpu].cache_bytes;
    const bool in_pieces =
        job->gives_way && !job->reserve_bytes && spec->size_bytes > WHOLE_COPY_MAX_BYTES;
    const struct {
        bool needed;
        uint64_t part_bytes, rotation_bytes;
        struct buffer_spec spec;
    } buffers[BUFFER_COUNT] = {
        [BUFFER_HOST] = {job->directions & DIRECTIONS_HOST,
                         spec->both_ways ? 2 * part : part,
                         host_rotation_bytes(&inventory->machine, spec->memory),
                         {PLACE_HOST, spec->memory, job->node, -1, 0, in_pieces ? PIECE_BYTES : 0}},
        [BUFFER_FIRST] = {true, part, gpu_rotation, {.place = PLACE_GPU, .gpu = gpu}},
        [BUFFER_SECOND] = {bit_has(job->directions, DIRECTION_D2D) ||
                               (spec->both_ways && spec->peer < 0),
                           part,
                           gpu_rotation,
                           {.place = PLACE_GPU, .gpu = gpu}},
        [BUFFER_PEER] = {spec->peer >= 0, part, 0, {.place = PLACE_GPU, .gpu = spec->peer}},
    };
    struct need need = {0};
    for (int i = 0; i < BUFFER_COUNT; i++) {
        if (!buffers[i].needed)
            continue;
        need.min_bytes[i] =
            MAX(buffers[i].part_bytes, sizing == BARE ? 0 : buffers[i].rotation_bytes);
        need.specs[i] = buffers[i].spec;
        need.specs[i].size_bytes = round_up(need.min_bytes[i], buffers[i].part_bytes);
    }
    return need;
}

/* Whether buffer `i` can stay as it is. One that is needed stays if it is of the right kind and
 * large enough, unless it is over both 128 MiB and 1.5 times the size wanted. One that is not
 * needed stays if it is at most 256 MiB and not on a peer, since it may be wanted again. */
static bool keeps(const struct buffer_set *set, const struct need *need, int i)
{
    const struct buffer_spec *have = &set->asked[i];
    const struct buffer_spec *want = &need->specs[i];
    if (want->size_bytes == 0)
        return have->size_bytes <= (i == BUFFER_PEER ? 0 : 256 * MIB);
    return have->memory == want->memory && have->node == want->node && have->gpu == want->gpu &&
           have->piece_bytes == want->piece_bytes && have->size_bytes >= need->min_bytes[i] &&
           have->size_bytes <= MAX(3 * want->size_bytes / 2, 128 * MIB);
}

bool buffer_set_suits(const struct buffer_set *set, const struct inventory *inventory, int gpu,
                      const struct job *job)
{
    const struct need need = need_of(inventory, gpu, job, WITH_RESERVE);
    for (int i = 0; i < BUFFER_COUNT; i++)
        if (!keeps(set, &need, i))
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
    return spec->size_bytes + (memory_traits[spec->memory].staged ? STAGING_MAX_BYTES : 0);
}

/* How much host memory the buffer set will hold once its buffers match `need`. */
static uint64_t host_bytes_for(const struct buffer_set *set, const struct need *need)
{
    return host_cost_bytes(keeps(set, need, BUFFER_HOST) ? &set->asked[BUFFER_HOST]
                                                         : &need->specs[BUFFER_HOST]);
}

static bool reserve_on_host(const struct buffer_set *set, struct machine *machine,
                            const struct need *need, const struct job *job, struct fault *fault)
{
    const uint64_t wanted_bytes = host_bytes_for(set, need);
    uint64_t spare_bytes = 0;
    if (host_budget_reserve(set->host_budget, machine, host_cost_bytes(&set->asked[BUFFER_HOST]),
                            wanted_bytes, &spare_bytes))
        return true;
    fits(wanted_bytes, spare_bytes, "host", job, fault);
    text_append(fault->next_step, sizeof fault->next_step,
                " All GPUs together get half of the host's free memory.");
    return false;
}

/* Picks the first sizing that fits. On success its host memory has been reserved in the budget. */
static bool choose_need(const struct buffer_set *set, struct device *device,
                        const struct inventory *inventory, const struct job *job, struct need *need)
{
    struct machine *machine = device->machine;
    const struct gpu_info *gpu = &inventory->gpus[device->gpu];
    const double free_bytes =
        budget_free_bytes(machine, gpu, (double)device->ops->free_bytes(device));
    const uint64_t gpu_budget =
        budget_gpu_bytes(gpu, (uint64_t)free_bytes + set->report.gpu_bytes, job->force);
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
    for (enum sizing sizing = WITH_RESERVE; sizing <= BARE; sizing++) {
        *need = need_of(inventory, device->gpu, job, sizing);
        const struct buffer_spec *specs = need->specs;
        if (fits(specs[BUFFER_FIRST].size_bytes + specs[BUFFER_SECOND].size_bytes, gpu_budget,
                 "GPU", job, &refusal) &&
            fits(specs[BUFFER_PEER].size_bytes, peer_budget, "the other GPU's", job, &refusal) &&
            reserve_on_host(set, machine, need, job, &refusal))
            return true;
    }
    device->fault = refusal;
    return false;
}

bool buffer_set_is_ready(const struct buffer_set *set)
{
    const struct buffer *host = set->buffers[BUFFER_HOST];
    return !host || host->ready_bytes == host->spec.size_bytes;
}

static void write_report(struct buffer_set *set)
{
    const struct buffer *host = set->buffers[BUFFER_HOST];
    struct buffers *report = &set->report;
    report->host_bytes = host ? host->ready_bytes : 0;
    report->wanted_host_bytes = buffer_set_is_ready(set) ? 0 : set->asked[BUFFER_HOST].size_bytes;
    report->gpu_bytes = set->asked[BUFFER_FIRST].size_bytes + set->asked[BUFFER_SECOND].size_bytes;
    report->node = host ? host->spec.node : NODE_UNKNOWN;
    report->setup_ns = host ? host->setup_ns : 0;
    report->small_pages = host && host->small_pages;
}

/* A buffer in pieces is only put aside, so that the next job need not wait until it is freed. No
 * piece is made while one is aside, so there is never a second. */
static void release_one(struct buffer_set *set, struct device *device, int i)
{
    struct buffer *buffer = set->buffers[i];
    if (i == BUFFER_HOST && !buffer_set_is_ready(set))
        host_budget_hold(set->host_budget, false);
    if (buffer && buffer->spec.piece_bytes && buffer->ready_bytes > 0)
        set->retired = buffer;
    else
        device->ops->release(device, buffer);
    set->buffers[i] = NULL;
    set->asked[i] = (struct buffer_spec){0};
}

void buffer_set_prepare(struct buffer_set *set, struct device *device,
                        const struct inventory *inventory, const struct job *job)
{
    struct need need;
    if (!choose_need(set, device, inventory, job, &need))
        return;
    const uint64_t held_bytes = host_cost_bytes(&set->asked[BUFFER_HOST]);
    const uint64_t wanted_bytes = host_bytes_for(set, &need);
    for (int i = 0; i < BUFFER_COUNT; i++)
        if (!keeps(set, &need, i))
            release_one(set, device, i);
    for (int i = 0; i < BUFFER_COUNT; i++) {
        if (set->buffers[i] || need.specs[i].size_bytes == 0)
            continue;
        set->buffers[i] = device->ops->allocate(device, need.specs[i]);
        if (set->buffers[i])
            set->asked[i] = need.specs[i];
        if (i == BUFFER_HOST && !buffer_set_is_ready(set))
            host_budget_hold(set->host_budget, true);
    }
    host_budget_settle(set->host_budget, held_bytes, wanted_bytes,
                       host_cost_bytes(&set->asked[BUFFER_HOST]));
    write_report(set);
    set->report.cached =
        set->asked[BUFFER_FIRST].size_bytes < inventory->gpus[device->gpu].cache_bytes;
}

void buffer_set_work_on(struct buffer_set *set, struct device *device)
{
    if (set->retired) {
        device->ops->shrink(device, set->retired);
        if (set->retired->ready_bytes == 0) {
            device->ops->release(device, set->retired);
            set->retired = NULL;
        }
        return;
    }
    device->ops->extend(device, set->buffers[BUFFER_HOST]);
    if (buffer_set_is_ready(set))
        host_budget_hold(set->host_budget, false);
    write_report(set);
}

void buffer_set_release(struct buffer_set *set, struct device *device)
{
    const uint64_t held_bytes = host_cost_bytes(&set->asked[BUFFER_HOST]);
    for (int i = 0; i < BUFFER_COUNT; i++)
        release_one(set, device, i);
    device->ops->release(device, set->retired);
    host_budget_return(set->host_budget, held_bytes);
    *set = (struct buffer_set){set->host_budget, .report.node = NODE_UNKNOWN};
}

/* The offset of the part that copy number `count` uses. When both ways run at once, H2D keeps to
 * the first half of the host buffer and D2H to the second. */
static uint64_t part_offset(const struct buffer *buffer, const struct job *job,
                            enum direction direction, uint64_t part_bytes, uint64_t count)
{
    const bool on_host = buffer->spec.place == PLACE_HOST;
    const bool halved = job->spec.both_ways && on_host;
    const bool stays =
        job->spec.hot || (job->reuses_locked && on_host && memory_traits[job->spec.memory].locked);
    const uint64_t parts = buffer->spec.size_bytes / part_bytes / (halved ? 2 : 1);
    const uint64_t first = halved && direction == DIRECTION_D2H ? parts : 0;
    return (first + (stays ? 0 : count % parts)) * part_bytes;
}

struct copy buffer_set_first_copy(const struct buffer_set *set, const struct job *job,
                                  enum direction direction)
{
    static const int targets[DIRECTION_COUNT] = {[DIRECTION_H2D] = BUFFER_FIRST,
                                                 [DIRECTION_D2H] = BUFFER_HOST,
                                                 [DIRECTION_D2D] = BUFFER_SECOND,
                                                 [DIRECTION_PEER] = BUFFER_PEER};
    const int source = direction == DIRECTION_H2D                          ? BUFFER_HOST
                       : direction == DIRECTION_D2H && job->spec.both_ways ? BUFFER_SECOND
                                                                           : BUFFER_FIRST;
    const struct shape shape = shape_of(job->spec.engine, job->spec.size_bytes);
    return (struct copy){.to = set->buffers[targets[direction]],
                         .from = set->buffers[source],
                         .size_bytes = job->spec.size_bytes,
                         .engine = job->spec.engine,
                         .pieces = shape.pieces,
                         .stride = shape.stride};
}

struct copy buffer_set_next_copy(struct buffer_set *set, const struct job *job,
                                 enum direction direction)
{
    struct copy copy = buffer_set_first_copy(set, job, direction);
    const uint64_t count = set->copies[direction]++;
    copy.to_offset = part_offset(copy.to, job, direction, copy.pieces * copy.stride, count);
    copy.from_offset = part_offset(copy.from, job, direction, copy.pieces * copy.stride, count);
    return copy;
}
