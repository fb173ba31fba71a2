/* The interface between measuring logic and hardware. CUDA and the simulator both implement it.
 *
 * A machine is the host with its GPUs. A device is one opened GPU, used by one thread. Device calls
 * return no error: the first failure is kept in `fault`, and until its owner clears that, every
 * call but those that free something does nothing. So measuring code can make a series of calls and
 * check for failure once at the end. */
#pragma once

#include "engine/types/config.h"
#include "engine/types/event.h"

enum { WAKING_TIMESTAMP_COUNT = 8, TIMESTAMP_COUNT = 512, BATCH_PIECES_MAX = 1024 };

/* The most memory that a staged buffer's stagers pin, on top of the buffer's own size. */
#define STAGING_MAX_BYTES (96 * MIB)

enum buffer_place { PLACE_HOST, PLACE_GPU };

struct buffer_spec {
    enum buffer_place place;
    enum memory_kind memory; /* HOST */
    int32_t node;            /* HOST: NODE_UNKNOWN leaves it to the kernel */
    int32_t gpu;             /* GPU: the device's own, or a peer */
    uint64_t size_bytes;
    /* HOST: unless it is 0, the buffer starts empty and is made in pieces of this size, by
     * `extend`. A copy then takes one call for each piece that it touches. */
    uint64_t piece_bytes;
};

/* Each implementation's buffer has this as its first member. `spec.node` is the NUMA node where the
 * pages really landed. */
struct buffer {
    struct buffer_spec spec;
    uint64_t ready_bytes; /* how much of it there is so far */
    int64_t setup_ns;     /* HOST: the time that it took to allocate, touch and lock */
    bool small_pages;     /* huge pages were asked for, and the kernel gave few or none */
};

/* Copies recorded once, to be replayed. Each implementation has its own type behind it. */
struct graph;

struct span {
    struct buffer *buffer;
    uint64_t offset, size_bytes;
};

/* `pieces` pieces of `size_bytes`, `stride` apart on both sides. Only a batch has several. */
struct copy {
    struct buffer *to, *from;
    uint64_t to_offset, from_offset;
    uint64_t size_bytes;
    enum copy_engine engine;
    uint32_t pieces;
    uint64_t stride;
};

struct device {
    const struct device_ops *ops;
    struct machine *machine;
    int32_t gpu;
    struct fault fault;
};

struct device_ops {
    void (*close)(struct device *device);

    /* The CPU time of the calling thread, and of the threads that stage this device's copies. */
    int64_t (*cpu_ns)(struct device *device);
    uint64_t (*free_bytes)(struct device *device);
    /* Every page of the new buffer is filled with non-zero bytes. NULL on failure. */
    struct buffer *(*allocate)(struct device *device, struct buffer_spec spec);
    void (*release)(struct device *device, struct buffer *buffer);
    /* These add one piece to a buffer that is made in pieces, and free its last one. */
    void (*extend)(struct device *device, struct buffer *buffer);
    void (*shrink)(struct device *device, struct buffer *buffer);
    /* The pattern depends on the seed and on the offset in the buffer. Both need idle streams. */
    void (*fill)(struct device *device, struct span span, uint64_t seed);
    bool (*verify)(struct device *device, struct span span, uint64_t seed);

    /* Streams are numbered below STREAM_MAX. A copy of unlocked host memory blocks its caller. */
    void (*copy)(struct device *device, int stream, const struct copy *copy);
    /* Records copies to run one after another, and needs idle streams. NULL on failure. A graph
     * must be released before its buffers are; releasing NULL does nothing. */
    struct graph *(*record)(struct device *device, const struct copy *copies, size_t count);
    void (*replay)(struct device *device, int stream, struct graph *graph);
    void (*release_graph)(struct device *device, struct graph *graph);
    /* Arithmetic on every multiprocessor, for a time proportional to `rounds`. */
    void (*compute)(struct device *device, int stream, uint32_t rounds);
    /* A kernel that ends so long after it starts, however much of that time other programs get. */
    void (*hold)(struct device *device, int stream, int64_t duration_ns);
    /* Lays `frame` over `screen`, as a compositor would. Both are in GPU memory. */
    void (*blend)(struct device *device, int stream, struct buffer *screen, struct buffer *frame,
                  uint64_t pixels);
    /* Sends a stream's queued work on to the GPU. Under Windows and WSL2 the driver holds it back
     * until then, or until something waits for that very work. */
    void (*submit)(struct device *device, int stream);
    /* Waits for a stream by spinning, as most programs do. */
    void (*drain)(struct device *device, int stream);

    /* A timestamp is a CUDA event: it takes the GPU's time when its stream reaches it. Timestamps
     * are numbered below TIMESTAMP_COUNT. */
    void (*timestamp)(struct device *device, int stream, int timestamp);
    bool (*reached)(struct device *device, int timestamp);
    /* Sleeps until a timestamp is reached. Only timestamps below WAKING_TIMESTAMP_COUNT can wake a
     * thread; the others cost the GPU less time. */
    void (*await)(struct device *device, int timestamp);
    int64_t (*between_ns)(struct device *device, int earlier, int later);
};

/* nvmlDeviceGetPcieThroughput looks at each direction for this long. */
#define TRAFFIC_WINDOW_NS (20 * NS_PER_MS)
/* GPM, NVML's performance counters on Hopper and newer, needs more than this between samples. */
#define GPM_MIN_SPAN_NS (100 * NS_PER_MS)

/* What has crossed a GPU's link since it was last counted, with protocol overhead. */
struct traffic {
    bool is_count; /* of every byte. GPM gives only the rate in its own last window. */
    int64_t
        within_ns;   /* the counter must be read again this soon, or it may wrap; 0 if it cannot */
    int64_t span_ns; /* the time that the rest covers; 0 if there is no count this time */
    double to_gpu_bytes, from_gpu_bytes;
    double memory_busy_percent; /* of the GPU memory's bandwidth, or NAN */
};

struct machine {
    const struct machine_ops *ops;
};

struct inventory {
    struct machine_info machine;
    struct gpu_info gpus[GPU_MAX];
};

struct machine_ops {
    void (*destroy)(struct machine *machine);

    /* Any thread. Time starts at zero when the machine is made. */
    int64_t (*now_ns)(struct machine *machine);
    /* NULL unless the clock is virtual. Each call to a machine or device moves a virtual clock on
     * by the time that the call would take, and all calls must come from one thread. */
    void (*set_clock)(struct machine *machine, int64_t now_ns);
    /* Any thread. What the process could allocate without swapping or meeting its limit. */
    uint64_t (*host_free_bytes)(struct machine *machine);

    /* Call this once, before any of the operations below. On failure the host is still described,
     * with no GPU. */
    bool (*probe)(struct machine *machine, struct inventory *inventory, struct fault *fault);
    /* Any thread; takes no GPU memory. Reading `traffic` takes 40 ms. */
    struct telemetry (*read_telemetry)(struct machine *machine, int gpu, bool traffic);
    struct process_list (*read_processes)(struct machine *machine, int gpu);
    /* These two are for one thread. With `closely`, traffic is counted or not given at all.
     * Without, it is GPM's, which needs far fewer calls. */
    struct traffic (*count_traffic)(struct machine *machine, int gpu, bool closely);
    /* How busy other processes have kept the host's CPUs since the last call, or NAN. */
    double (*host_cpu_percent)(struct machine *machine);
    /* Call this from the thread that will use the device. NULL on failure. */
    struct device *(*open)(struct machine *machine, int gpu, struct fault *fault);

    /* Call these three from one thread. `threads` 0 means every core of the node, or of the
     * machine. */
    struct host_bench *(*bench_create)(struct machine *machine, int32_t node, int32_t threads,
                                       uint64_t array_bytes, struct fault *fault);
    /* One pass of one kernel, checked. Returns its time, or 0 if the arrays came out wrong. */
    int64_t (*bench_run)(struct machine *machine, struct host_bench *bench,
                         enum host_kernel kernel);
    void (*bench_destroy)(struct machine *machine, struct host_bench *bench);

    /* Starts, keeps or stops the built-in load, without blocking. Call it from one thread, several
     * times a second: the load works only while the calls keep coming. False if the load has
     * failed. */
    bool (*keep_load)(struct machine *machine, load_command *command, enum load_kind kind, int gpu,
                      struct fault *fault);
};

static inline int64_t machine_now(struct machine *machine)
{
    return machine->ops->now_ns(machine);
}

static inline bool machine_has_virtual_clock(const struct machine *machine)
{
    return machine->ops->set_clock != NULL;
}

static inline int64_t device_now(const struct device *device)
{
    return machine_now(device->machine);
}

static inline bool device_failed(const struct device *device)
{
    return device->fault.kind != FAULT_NONE;
}

static inline bool copy_touches_host(const struct copy *copy)
{
    return copy->to->spec.place == PLACE_HOST || copy->from->spec.place == PLACE_HOST;
}
