/* What is known about the machine and its GPUs: facts that stay, and readings that change.
 *
 * Unknown is NAN for a number, an empty string for text, and zero for a link or a size. */
#pragma once

#include "engine/types/link.h"
#include "engine/types/settings.h"

/* Windows' "hardware-accelerated GPU scheduling", which changes how events are timed. */
enum gpu_scheduling {
    SCHEDULING_UNKNOWN,
    SCHEDULING_SOFTWARE,
    SCHEDULING_HARDWARE,
    SCHEDULING_COUNT
};
extern const struct vocabulary gpu_schedulings;

struct machine_info {
    bool simulated;
    uint64_t unix_time_s; /* when the engine started */
    char driver[32];
    int32_t cuda_version; /* 13000 is 13.0 */
    char cpu[64];
    int32_t cpu_count;    /* that this process may use */
    uint64_t cache_bytes; /* the last level, all sockets together */
    uint64_t memory_bytes;
    uint64_t nodes; /* the set of NUMA nodes that have CPUs and memory */
    bool can_bind;  /* memory may be placed on a chosen node */
    bool virtual_machine;
    bool wsl, windows;
    enum gpu_scheduling gpu_scheduling;
    bool has_telemetry;
    bool has_batch;
    int32_t gpu_count;  /* selected or not */
    uint64_t lost_gpus; /* GPUs that were not selected, and have stopped answering */
};

enum attachment { ATTACHED_PCIE, ATTACHED_C2C, ATTACHED_INTEGRATED, ATTACHMENT_COUNT };
extern const struct vocabulary attachments;

/* One link on the way from a GPU to the CPU, named by the port at its upper end. */
struct hop {
    char pci[20];
    struct link link; /* first hop: the port's own best; other hops: the most they carry */
};
enum { HOP_MAX = 6 };

struct gpu_info {
    char name[64];
    char uuid[48];
    char pci[20];
    enum attachment attachment;
    struct link card_link;   /* the card's own best */
    struct link system_link; /* the best for card and slot together */
    int32_t node;
    uint64_t memory_bytes;
    uint64_t cache_bytes;
    double memory_gb_per_s; /* reads and writes together */
    int32_t copy_engines;   /* with one, H2D and D2H take turns; 0 if unknown */
    bool confidential;
    bool removable; /* Linux says that it is plugged in from outside, as in a dock */
    char iommu[16]; /* the type of its IOMMU group, such as "identity" or "DMA-FQ" */
    uint64_t peers; /* the set of GPUs that it can reach directly */
    int32_t hop_count;
    struct hop hops[HOP_MAX]; /* from the GPU upwards */
};

enum throttle { THROTTLE_POWER_CAP, THROTTLE_THERMAL, THROTTLE_POWER_BRAKE, THROTTLE_HARDWARE };
extern const struct vocabulary throttles;

/* A laptop on battery sets the flag for heat while it saves power, at 40 °C too. */
#define COOL_BELOW_C 60.0

/* How long utilisation goes on showing work that has ended. */
#define UTILISATION_LAG_NS (1100 * NS_PER_MS)

/* What bwscope itself was doing to a GPU when a reading was taken. */
enum activity {
    ACTIVITY_QUIET,   /* nothing, for long enough that utilisation is other programs' alone */
    ACTIVITY_COPYING, /* keeping the link busy */
    ACTIVITY_OTHER,
    ACTIVITY_COUNT
};
extern const struct vocabulary activities;

struct telemetry {
    enum activity activity;
    struct link link;
    double to_gpu_gb_per_s, from_gpu_gb_per_s; /* all traffic, with protocol overhead */
    double replays;                            /* a 32-bit counter */
    double utilisation_percent;
    double core_mhz, memory_mhz;
    double power_w, power_limit_w;
    double temperature_c;
    double free_bytes;
    /* The time that the traffic is the mean of, or 0 if it is that of one window of 20 ms. Unless
     * it was counted, it is an estimate from many such windows. */
    int64_t traffic_ns;
    bool traffic_counted;
    bool has_byte_counter;      /* telemetry_is_counted has the reason for both */
    double memory_busy_percent; /* of the GPU memory's bandwidth */
    double host_cpu_percent;    /* of all cores, without this process */
    int32_t pstate;             /* 0 is full speed and 8 is rest; -1 if unknown */
    bool on_battery;
    double link_errors; /* corrected since boot, by the card and the ports above it (AER) */
    bool lost;          /* NVML says that it has fallen off the bus */
    bool throttles_known;
    uint64_t throttles;
};

/* Utilisation from which a GPU counts as in use. A compositor alone stays well below it. */
#define BUSY_PERCENT 30.0
/* CUDA work runs at P0 or P2. From P3 on the GPU is saving power, and its link may be slower. */
enum { PSTATE_SAVING_MIN = 3 };

struct process {
    int32_t pid;
    char name[20];
    bool graphics;
    bool ours; /* the built-in load */
    /* These two change all the time, and so travel in EVENT_USE. NVML gives the whole GPU's
     * utilisation to the process that ran last, so there the first only shows who has been at work.
     */
    double use_percent;
    uint64_t memory_bytes;
};
enum { PROCESS_MAX = 16 };

/* The processes on a GPU, other than this one. Compute processes come first. */
struct process_list {
    bool known;
    /* Windows' counters tell each process's own use. A process joins their list when it gets busy,
     * and may leave a full one for another. */
    bool from_counters;
    int32_t count;
    struct process items[PROCESS_MAX];
};

struct gpu_info gpu_info_unknown(void);
struct telemetry telemetry_unknown(void);
/* Utilisation, discounted for resting clocks, at which a little work fills much of the time. */
double telemetry_use_percent(const struct telemetry *now);
/* Whether its traffic is a count of bytes. */
bool telemetry_is_counted(const struct telemetry *now);
/* The name without its maker and brand. */
const char *gpu_short_name(const struct gpu_info *gpu);
/* The index of the slowest hop above the slot, if it carries less than `link`; otherwise -1. */
int gpu_narrowest_hop(const struct gpu_info *gpu, struct link link);
bool machine_has_memory(const struct machine_info *machine, enum memory_kind memory,
                        struct fault *fault);
/* The nodes that memory can be put on; none if there is no choice to make. */
uint64_t machine_choosable_nodes(const struct machine_info *machine);
/* The node that a setting means for this GPU, or NODE_UNKNOWN to leave it to the kernel. */
int32_t gpu_resolve_node(const struct gpu_info *gpu, const struct machine_info *machine,
                         int32_t setting);
struct label throttles_name(uint64_t set);
/* "python (4312)" */
struct label process_name(const struct process *process);
const struct process *process_find(const struct process_list *list, int32_t pid);
/* The 16 bytes of a UUID, as they are written after "GPU-". */
struct label uuid_digits(const uint8_t *bytes);
