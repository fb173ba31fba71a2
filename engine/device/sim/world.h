/* The simulator's state and its physics, shared by its machine and its devices. */
#pragma once

#include "engine/device/sim/sim.h"

/* What can be busy on a GPU. UP is the link's H2D side and DOWN its D2H side. Kernels and D2D
 * copies share the multiprocessors, which are CORES. */
enum resource { RESOURCE_UP, RESOURCE_DOWN, RESOURCE_CORES, RESOURCE_PEER, RESOURCE_COUNT };

#define LOAD_STARTS_IN_NS (300 * NS_PER_MS)
/* How long after its last copy a link slows down. */
#define LINK_RESTS_AFTER_NS (200 * NS_PER_MS)

struct sim_gpu {
    const struct scenario_gpu *spec;
    int64_t busy_until_ns[RESOURCE_COUNT];
    double copied_bytes[RESOURCE_COUNT]; /* since traffic was last counted */
    double last_gb_per_s[RESOURCE_COUNT];
    int64_t counted_ns;
    /* When the present run of work began, and when the last one of some length ended. */
    int64_t working_since_ns, steady_until_ns;
    int64_t awake_until_ns; /* until when a link that rests reads as awake */
    int last_stream[RESOURCE_COUNT];
    int64_t slice_left_ns;
    uint64_t allocated_bytes;
    int32_t calls;
    bool failed_once;
};

struct world {
    struct machine base;
    struct scenario scenario;
    int64_t now_ns;
    uint64_t random;      /* for what NVML leaves to chance */
    int64_t host_read_ns; /* when the CPUs' load was last read */
    uint64_t host_allocated_bytes;
    enum load_kind load; /* the built-in one */
    int load_gpu;
    int64_t load_works_ns; /* from when its process has started */
    struct sim_gpu gpus[GPU_MAX];
};

static inline struct world *world_of(struct machine *machine)
{
    return (struct world *)machine;
}

/* The link while it carries traffic. */
struct link world_link(const struct world *world, int gpu);
bool world_throttled(const struct world *world, int gpu);
/* The free memory that the driver tells of. An integrated GPU's leaves out the page cache. */
uint64_t world_told_free_bytes(const struct world *world, int gpu);
/* A factor near 1 that holds for some milliseconds. */
double world_noise(const struct world *world, int channel, int64_t time_ns);
/* What page-locked memory on `node` gets across the link, with everything else that is going on. */
double world_link_gb_per_s(const struct world *world, int gpu, enum resource resource,
                           int32_t node);
/* What the link itself gives when nothing else uses it. */
double world_idle_link_gb_per_s(const struct world *world, int gpu, enum resource resource);
double world_peer_gb_per_s(const struct world *world, int from, int to);
double world_d2d_gb_per_s(const struct world *world, int gpu, bool cached);
/* What the host's memory gives to this many threads, counting reads and writes. */
double world_host_gb_per_s(const struct world *world, int threads, int nodes);
/* When `work_ns` on the multiprocessors ends, after sharing them in time slices. */
int64_t world_run_sliced(struct world *world, int gpu, int64_t start_ns, int64_t work_ns);

/* sim_telemetry.c */
struct telemetry sim_read_telemetry(struct machine *machine, int index, bool traffic);
struct traffic sim_count_traffic(struct machine *machine, int index, bool closely);
struct process_list sim_read_processes(struct machine *machine, int gpu);
double sim_host_cpu_percent(struct machine *machine);

struct device *sim_device_open(struct machine *machine, int gpu, struct fault *fault);
