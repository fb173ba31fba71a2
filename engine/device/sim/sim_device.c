/* Work is scheduled when it is queued: it starts once its stream and its resource are free. Buffers
 * hold the seed of their last pattern instead of bytes. */
#include "engine/base/random.h"
#include "engine/device/sim/programs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CALL_NS INT64_C(1500)
#define COPY_OVERHEAD_NS INT64_C(2200)
#define WAIT_OVERHEAD_NS INT64_C(5000)
#define OPEN_NS (40 * NS_PER_MS)
#define ROUND_NS 150

struct sim_buffer {
    struct buffer base;
    uint64_t seed;
    /* A lap ends when copies wrap round to an earlier offset. `lap_bytes` is what this lap has read
     * so far, and `footprint_bytes` is what the last one read. */
    uint64_t last_offset, lap_bytes, footprint_bytes;
};

struct sim_device {
    struct device base;
    struct world *world;
    struct sim_gpu *gpu;
    uint64_t random;
    int64_t cpu_ns;
    int64_t stream_ready_ns[STREAM_MAX];
    int64_t timestamp_ns[TIMESTAMP_COUNT];
};

static struct sim_device *self(struct device *device)
{
    return (struct sim_device *)device;
}

/* Counts a call and fails it if the scenario says so. False if it is to do nothing. */
static bool begin_call(struct device *base)
{
    struct sim_device *device = self(base);
    struct sim_gpu *gpu = device->gpu;
    const enum sim_failure failure = gpu->spec->failure;
    if (device_failed(base))
        return false;
    device->world->now_ns += CALL_NS;
    gpu->calls += gpu->calls < INT32_MAX;
    if (failure == FAILS_NEVER || failure == FAILS_CORRUPT || gpu->calls < gpu->spec->fail_call ||
        device->world->now_ns < gpu->spec->fail_at_ns)
        return true;
    if (failure == FAILS_OUT_OF_MEMORY) {
        const bool spent = gpu->failed_once;
        gpu->failed_once = true;
        return spent || fault_set(&base->fault, FAULT_NO_ROOM, "Choose a smaller size.",
                                  "the simulated GPU is out of memory");
    }
    if (failure == FAILS_HANG)
        device->world->now_ns = NEVER;
    return fault_set(&base->fault, FAULT_LOST, "Start bwscope again.", "the simulated GPU %s",
                     failure == FAILS_ECC ? "has an uncorrectable ECC error" : "fell off the bus");
}

static void close_device(struct device *base)
{
    free(base);
}

static int64_t cpu_ns(struct device *base)
{
    return self(base)->cpu_ns;
}

static uint64_t gpu_free_bytes(const struct sim_gpu *gpu)
{
    const uint64_t used = gpu->spec->used_bytes + gpu->allocated_bytes;
    return gpu->spec->memory_bytes - MIN(used, gpu->spec->memory_bytes);
}

static uint64_t free_bytes(struct device *base)
{
    return begin_call(base) ? world_told_free_bytes(self(base)->world, base->gpu) : 0;
}

static uint64_t *account_of(struct world *world, const struct buffer_spec *spec)
{
    return spec->place == PLACE_GPU ? &world->gpus[spec->gpu].allocated_bytes
                                    : &world->host_allocated_bytes;
}

static void add_bytes(struct world *world, struct buffer *buffer, uint64_t bytes)
{
    const struct memory_traits *traits = &memory_traits[buffer->spec.memory];
    const bool huge = traits->huge && world->scenario.has_huge_pages;
    const int64_t setup_ns = buffer->spec.place == PLACE_GPU
                                 ? 0
                                 : (int64_t)bytes / (huge             ? 14
                                                     : traits->locked ? 2
                                                                      : 5);
    world->now_ns += setup_ns;
    *account_of(world, &buffer->spec) += bytes;
    buffer->ready_bytes += bytes;
    buffer->setup_ns += setup_ns;
    buffer->small_pages = traits->huge && !huge;
}

static struct buffer *allocate_buffer(struct device *base, struct buffer_spec spec)
{
    struct world *world = self(base)->world;
    if (!begin_call(base))
        return NULL;
    if (spec.place == PLACE_GPU && spec.size_bytes > gpu_free_bytes(&world->gpus[spec.gpu])) {
        fault_set(&base->fault, FAULT_NO_ROOM, NULL, "the simulated GPU is out of memory");
        return NULL;
    }
    if (spec.place == PLACE_HOST)
        spec.node = MAX(spec.node, 0);
    struct sim_buffer *buffer = allocate(1, sizeof *buffer);
    *buffer = (struct sim_buffer){.base = {spec}, .footprint_bytes = UINT64_MAX};
    add_bytes(world, &buffer->base, spec.piece_bytes ? 0 : spec.size_bytes);
    return &buffer->base;
}

static void extend(struct device *base, struct buffer *buffer)
{
    if (begin_call(base))
        add_bytes(self(base)->world, buffer,
                  MIN(buffer->spec.piece_bytes, buffer->spec.size_bytes - buffer->ready_bytes));
}

static void shrink(struct device *base, struct buffer *buffer)
{
    struct world *world = self(base)->world;
    const uint64_t bytes = (buffer->ready_bytes - 1) % buffer->spec.piece_bytes + 1;
    *account_of(world, &buffer->spec) -= bytes;
    buffer->ready_bytes -= bytes;
    world->now_ns += (int64_t)bytes / 6;
}

static void release(struct device *base, struct buffer *buffer)
{
    if (buffer)
        *account_of(self(base)->world, &buffer->spec) -= buffer->ready_bytes;
    free(buffer);
}

static void check_bounds(const struct buffer *buffer, uint64_t end)
{
    if (end > buffer->ready_bytes)
        abort();
}

static void fill(struct device *base, struct span span, uint64_t seed)
{
    if (!begin_call(base))
        return;
    check_bounds(span.buffer, span.offset + span.size_bytes);
    ((struct sim_buffer *)span.buffer)->seed = seed;
}

static bool verify(struct device *base, struct span span, uint64_t seed)
{
    return begin_call(base) && ((struct sim_buffer *)span.buffer)->seed == seed;
}

static int64_t start_of(const struct sim_device *device, int stream, enum resource resource)
{
    return MAX(device->world->now_ns,
               MAX(device->stream_ready_ns[stream], device->gpu->busy_until_ns[resource]));
}

/* Utilisation shows a run of work that is longer than the bursts of gentle pace. */
static void note_work(struct sim_gpu *gpu, int64_t start_ns, int64_t end_ns)
{
    int64_t idle_since_ns = 0;
    for (int i = 0; i < RESOURCE_COUNT; i++)
        idle_since_ns = MAX(idle_since_ns, gpu->busy_until_ns[i]);
    if (start_ns - idle_since_ns > 5 * NS_PER_MS)
        gpu->working_since_ns = start_ns;
    if (end_ns - gpu->working_since_ns > 30 * NS_PER_MS)
        gpu->steady_until_ns = end_ns;
    if (end_ns - gpu->working_since_ns >= gpu->spec->wake_ns || start_ns < gpu->awake_until_ns)
        gpu->awake_until_ns = MAX(gpu->awake_until_ns, end_ns + LINK_RESTS_AFTER_NS);
}

static void schedule(struct sim_device *device, int stream, enum resource resource, int64_t work_ns)
{
    const int64_t start_ns = start_of(device, stream, resource);
    const int64_t end_ns =
        resource == RESOURCE_CORES
            ? world_run_sliced(device->world, device->base.gpu, start_ns, work_ns)
            : programs_delay(device->world, device->base.gpu, resource, start_ns, work_ns);
    note_work(device->gpu, start_ns, end_ns);
    device->stream_ready_ns[stream] = device->gpu->busy_until_ns[resource] = MIN(end_ns, NEVER);
}

static bool has_kernels(struct device *base)
{
    return self(base)->world->scenario.has_kernels ||
           fault_set(&base->fault, FAULT_UNSUPPORTED, "Update the NVIDIA driver.",
                     "could not load the kernels: the simulated driver is too old for them");
}

static bool is_cached(const struct sim_device *device, const struct copy *copy)
{
    struct sim_buffer *from = (struct sim_buffer *)copy->from;
    if (copy->from_offset <= from->last_offset) {
        from->footprint_bytes = from->lap_bytes;
        from->lap_bytes = 0;
    }
    from->last_offset = copy->from_offset;
    from->lap_bytes += copy->size_bytes * copy->pieces;
    return from->last_offset == 0 &&
           MAX(from->footprint_bytes, from->lap_bytes) <= device->gpu->spec->cache_bytes / 2;
}

static int staging_threads(const struct world *world, const struct copy *copy)
{
    const uint64_t max = (uint64_t)CLAMP(world->scenario.core_count - 1, 1, 12);
    return (int)CLAMP(copy->size_bytes / (512 * KIB), 1, max);
}

static double host_rate(const struct sim_device *device, const struct copy *copy,
                        const struct buffer_spec *host, enum resource resource)
{
    const struct world *world = device->world;
    const double link = world_link_gb_per_s(world, device->base.gpu, resource, host->node);
    if (memory_traits[host->memory].locked)
        return link * (engine_traits[copy->engine].is_kernel && resource == RESOURCE_UP ? 1.03 : 1);
    if (memory_traits[host->memory].staged)
        return fmin(0.9 * link, world_host_gb_per_s(world, staging_threads(world, copy), 1) / 3);
    /* The driver's one thread loses most when every core is fighting for memory. */
    return fmin(0.85 * link, world_host_gb_per_s(world, 1, 1) *
                                 (programs_load_host(world, world->now_ns) ? 0.3 : 1) *
                                 (resource == RESOURCE_UP ? 0.55 : 0.7));
}

static void run_copy(struct device *base, int stream, const struct copy *copy, int64_t overhead_ns)
{
    struct sim_device *device = self(base);
    struct world *world = device->world;
    const struct scenario_gpu *spec = device->gpu->spec;
    const uint64_t reach = (copy->pieces - 1) * copy->stride + copy->size_bytes;
    check_bounds(copy->to, copy->to_offset + reach);
    check_bounds(copy->from, copy->from_offset + reach);

    const struct buffer_spec *to = &copy->to->spec;
    const struct buffer_spec *host = to->place == PLACE_HOST ? to : &copy->from->spec;
    enum resource resource = to->gpu == base->gpu ? RESOURCE_CORES : RESOURCE_PEER;
    double rate = 0;
    if (copy_touches_host(copy)) {
        resource = host == to ? RESOURCE_DOWN : RESOURCE_UP;
        device->gpu->last_stream[resource] = stream;
        rate = host_rate(device, copy, host, resource);
    } else if (resource == RESOURCE_PEER) {
        rate = world_peer_gb_per_s(world, base->gpu, to->gpu);
    } else {
        rate = world_d2d_gb_per_s(world, base->gpu, is_cached(device, copy));
    }
    rate *= world_noise(world, base->gpu * RESOURCE_COUNT + (int)resource,
                        start_of(device, stream, resource));
    device->gpu->last_gb_per_s[resource] = rate;
    device->gpu->copied_bytes[resource] += (double)(copy->size_bytes * copy->pieces);
    const bool stalls = copy_touches_host(copy) && random_unit(&device->random) < 0.01;
    const int64_t work_ns = overhead_ns + (copy->pieces - 1) * COPY_OVERHEAD_NS / 8 +
                            (int64_t)fmin((double)(copy->size_bytes * copy->pieces) / rate, 1e17) +
                            (stalls ? spec->stall_ns : 0);
    schedule(device, stream, resource, work_ns);
    if (copy_touches_host(copy) && !memory_traits[host->memory].locked) {
        device->cpu_ns +=
            work_ns * (memory_traits[host->memory].staged ? staging_threads(world, copy) : 1);
        world->now_ns = device->stream_ready_ns[stream];
    }
    const bool corrupt = spec->failure == FAILS_CORRUPT && world->now_ns >= spec->fail_at_ns;
    ((struct sim_buffer *)copy->to)->seed = corrupt ? 0 : ((struct sim_buffer *)copy->from)->seed;
}

static void copy_bytes(struct device *base, int stream, const struct copy *copy)
{
    if (!begin_call(base) || (engine_traits[copy->engine].is_kernel && !has_kernels(base)))
        return;
    if (engine_traits[copy->engine].batches && !self(base)->world->scenario.has_batch)
        fault_set(&base->fault, FAULT_UNSUPPORTED, NULL, "the batch copy call is not available");
    else
        run_copy(base, stream, copy, COPY_OVERHEAD_NS);
}

struct graph {
    size_t count;
    struct copy copies[];
};

static struct graph *record(struct device *base, const struct copy *copies, size_t count)
{
    if (!begin_call(base))
        return NULL;
    struct graph *graph = allocate(1, sizeof *graph + count * sizeof *copies);
    graph->count = count;
    memcpy(graph->copies, copies, count * sizeof *copies);
    return graph;
}

static void replay(struct device *base, int stream, struct graph *graph)
{
    const size_t count = begin_call(base) ? graph->count : 0;
    for (size_t i = 0; i < count; i++)
        run_copy(base, stream, &graph->copies[i], i ? COPY_OVERHEAD_NS / 4 : COPY_OVERHEAD_NS);
}

static void release_graph(struct device *base, struct graph *graph)
{
    (void)base;
    free(graph);
}

static void compute(struct device *base, int stream, uint32_t rounds)
{
    if (begin_call(base) && has_kernels(base))
        schedule(self(base), stream, RESOURCE_CORES, COPY_OVERHEAD_NS + (int64_t)rounds * ROUND_NS);
}

static void hold(struct device *base, int stream, int64_t duration_ns)
{
    if (begin_call(base) && has_kernels(base))
        schedule(self(base), stream, RESOURCE_CORES, duration_ns);
}

static void blend(struct device *base, int stream, struct buffer *screen, struct buffer *frame,
                  uint64_t pixels)
{
    check_bounds(screen, 4 * pixels);
    check_bounds(frame, 4 * pixels);
    if (begin_call(base) && has_kernels(base))
        schedule(self(base), stream, RESOURCE_CORES,
                 (int64_t)((double)(8 * pixels) /
                           world_d2d_gb_per_s(self(base)->world, base->gpu, false)));
}

static void wait_until(struct device *base, int64_t time_ns)
{
    struct world *world = self(base)->world;
    if (begin_call(base) && time_ns > world->now_ns)
        world->now_ns = time_ns + WAIT_OVERHEAD_NS;
}

/* The simulated driver holds nothing back. */
static void submit(struct device *base, int stream)
{
    (void)base;
    (void)stream;
}

static void drain(struct device *base, int stream)
{
    wait_until(base, self(base)->stream_ready_ns[stream]);
}

static void place_timestamp(struct device *base, int stream, int timestamp)
{
    struct sim_device *device = self(base);
    if (begin_call(base))
        device->timestamp_ns[timestamp] =
            MAX(device->world->now_ns, device->stream_ready_ns[stream]);
}

static bool reached(struct device *base, int timestamp)
{
    return !begin_call(base) || self(base)->timestamp_ns[timestamp] <= self(base)->world->now_ns;
}

static void await(struct device *base, int timestamp)
{
    if (timestamp >= WAKING_TIMESTAMP_COUNT)
        abort();
    wait_until(base, self(base)->timestamp_ns[timestamp]);
}

static int64_t between_ns(struct device *base, int earlier, int later)
{
    return begin_call(base) ? self(base)->timestamp_ns[later] - self(base)->timestamp_ns[earlier]
                            : 0;
}

struct device *sim_device_open(struct machine *machine, int gpu, struct fault *fault)
{
    static const struct device_ops ops = {
        .close = close_device,
        .cpu_ns = cpu_ns,
        .free_bytes = free_bytes,
        .allocate = allocate_buffer,
        .release = release,
        .extend = extend,
        .shrink = shrink,
        .record = record,
        .replay = replay,
        .release_graph = release_graph,
        .fill = fill,
        .verify = verify,
        .copy = copy_bytes,
        .compute = compute,
        .hold = hold,
        .blend = blend,
        .submit = submit,
        .drain = drain,
        .timestamp = place_timestamp,
        .reached = reached,
        .await = await,
        .between_ns = between_ns,

    };
    struct world *world = world_of(machine);
    struct sim_device *device = allocate(1, sizeof *device);
    device->base = (struct device){.ops = &ops, .machine = machine, .gpu = gpu};
    device->world = world;
    device->gpu = &world->gpus[gpu];
    device->random = (uint64_t)world->scenario.seed * GPU_MAX + (uint64_t)gpu;
    world->now_ns += OPEN_NS;
    if (begin_call(&device->base))
        return &device->base;
    *fault = device->base.fault;
    if (fault_is_refusal(fault))
        fault->kind = FAULT_UNUSABLE;
    free(device);
    return NULL;
}
