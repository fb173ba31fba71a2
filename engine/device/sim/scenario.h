/* A simulated machine's description. docs/scenarios.md has the file format. */
#pragma once

#include "engine/types/hardware.h"

enum sim_failure {
    FAILS_NEVER,
    FAILS_OUT_OF_MEMORY,
    FAILS_LOST,
    FAILS_ECC,
    FAILS_HANG,
    FAILS_CORRUPT,
    FAILURE_COUNT
};

/* How a card tells of the traffic on its link. */
enum sim_counter { COUNTS_BY_WINDOWS, COUNTS_BYTES, COUNTS_BY_GPM, COUNTER_COUNT };

struct scenario_gpu {
    char name[64];
    enum attachment attachment;
    struct link card, slot;
    struct link link;   /* what it trained to, if less than both ends can do */
    struct link claims; /* what it reports, if that is not the truth */
    int32_t rest_gen;   /* what the link drops to at rest; 0 if it does not */
    int32_t rest_width; /* likewise */
    int64_t wake_ns;    /* how long it must be kept at work before it reads as awake */
    int32_t pstate;     /* the best performance state that it is allowed */
    double rest_utilisation_percent;
    bool rest_capped; /* it names its power cap as a reason even at rest */
    double
        tunnel_gb_per_s; /* what its uplink really carries, whatever that reports; 0 if no tunnel */
    double link_errors_per_s;
    struct link uplink;   /* a hop above the slot */
    int32_t uplink_group; /* GPUs with the same number above 0 share their uplink */
    double efficiency_percent;
    double h2d_gb_per_s, d2h_gb_per_s; /* a further limit; 0 for none */
    double memory_gb_per_s;
    uint64_t memory_bytes, used_bytes, cache_bytes;
    int32_t node;
    bool confidential;
    enum sim_counter counter;
    int64_t stall_ns; /* one copy in a hundred takes this much longer */
    double replays_per_s;
    int64_t throttle_at_ns, retrain_at_ns, fail_at_ns;
    struct link retrain_link;
    enum sim_failure failure;
    int32_t fail_call; /* the device call that fails, counted from 1; 0 to go by time */
};

struct scenario_process {
    char name[20];
    int32_t gpu;
    enum load_kind load;
    bool graphics;
    int64_t from_ns, until_ns;
    int32_t pid; /* sections with the same one are one program, which changes its work */
    uint64_t memory_bytes;
    double frame_rate;
    int64_t frame_ns;       /* how long each frame holds the multiprocessors */
    double upload_gb_per_s; /* on average; it moves in bursts at the link's full rate */
    int64_t burst_every_ns; /* for the uploads, and for the host's load; 0 for once a frame, and
                               always */
    int64_t burst_ns;       /* of the host's load */
};

struct scenario {
    char description[96];
    int32_t gpu_count, node_count, core_count, seed;
    uint64_t memory_bytes;
    double host_gb_per_s; /* of each node */
    double far_percent;   /* what is left of a link's rate from another node */
    double noise_percent;
    double peer_gb_per_s; /* a link of their own between GPUs; 0 for none */
    bool peer_access, can_bind, virtual_machine, wsl, windows, has_telemetry, has_kernels,
        has_batch;
    bool has_process_use, has_huge_pages, on_battery;
    uint64_t page_cache_bytes;
    char iommu[16];
    struct scenario_gpu gpus[GPU_MAX];
    int32_t process_count;
    struct scenario_process processes[PROCESS_MAX];
};

bool scenario_parse(const char *text, const char *file_name, struct scenario *scenario,
                    struct fault *fault);
/* By a built-in name, or else a path. */
bool scenario_load(const char *name, struct scenario *scenario, struct fault *fault);
