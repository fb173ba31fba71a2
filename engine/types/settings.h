/* What the user can ask to have measured. */
#pragma once

#include "engine/base/fault.h"

enum { GPU_MAX = 64, NODE_MAX = 64 };

enum direction {
    DIRECTION_H2D,
    DIRECTION_D2H,
    DIRECTION_D2D,
    DIRECTION_BOTH, /* H2D and D2H at once; as a result, their sum */
    DIRECTION_PEER,
    DIRECTION_COUNT
};
/* The directions before PEER have a graph. */
enum { LANE_COUNT = DIRECTION_PEER };
#define DIRECTIONS_HOST (BIT(DIRECTION_H2D) | BIT(DIRECTION_D2H))
#define DIRECTIONS_ALL (DIRECTIONS_HOST | BIT(DIRECTION_D2D))

enum memory_kind {
    MEMORY_PINNED,
    MEMORY_PAGEABLE,
    MEMORY_WRITE_COMBINED,
    MEMORY_REGISTERED,
    MEMORY_STAGED,
    MEMORY_COUNT
};

enum copy_engine { ENGINE_DMA, ENGINE_KERNEL, ENGINE_BATCH, ENGINE_COUNT };

enum load_kind {
    LOAD_NONE,
    LOAD_COMPUTE,
    LOAD_VRAM,
    LOAD_H2D,
    LOAD_D2H,
    LOAD_HOST,
    LOAD_DESKTOP,
    LOAD_COUNT
};

enum pace { PACE_FULL, PACE_GENTLE, PACE_WATCH, PACE_COUNT };

enum experiment {
    EXPERIMENT_LIVE,
    EXPERIMENT_SIZES,
    EXPERIMENT_LATENCY,
    EXPERIMENT_OVERLAP,
    EXPERIMENT_HOST,
    EXPERIMENT_PEERS,
    EXPERIMENT_DOCTOR,
    EXPERIMENT_COUNT
};

/* Where host buffers go, besides a node's number. */
enum { NODE_UNKNOWN = -1, NODE_NEAR = -2, NODE_FAR = -3, NODE_OFF = -4 };

extern const struct vocabulary directions, memory_kinds, copy_engines, load_kinds, paces,
    experiments;

struct settings {
    enum experiment experiment;
    uint64_t directions; /* a set; BOTH stands alone */
    enum memory_kind memory;
    enum copy_engine engine;
    uint64_t size_bytes;
    int32_t node;
    enum pace pace;
    enum load_kind load;
    int32_t load_gpu;
    int32_t gpu; /* the one that Sizes, Latency and Overlap work on in the explorer */
    bool together;
    bool paused;
    uint64_t from_bytes, to_bytes; /* Sizes: the range */
    bool waited;                   /* Sizes: wait for each copy before making the next */
    bool hot;                      /* Sizes: reuse every buffer, so that caches can hold it */
    int32_t kernel_percent;        /* Overlap: the kernel's length, against the copy's */
};

enum { KERNEL_PERCENT_MIN = 10, KERNEL_PERCENT_MAX = 1000 };

struct settings settings_default(void);
/* False, with the reason, for a combination that cannot work on any machine. */
bool settings_check(const struct settings *settings, struct fault *fault);
/* Whether copies are made and timed alike under both, so that their results can be pooled. */
bool settings_copy_alike(const struct settings *a, const struct settings *b);
/* The graphs that the settings feed, as a set of directions. */
uint64_t settings_lanes(const struct settings *settings);

/* Whether the GPU can reach such memory by itself, so that a copy call returns at once. */
bool memory_is_locked(enum memory_kind memory);

/* "H2D", as headings and sentences spell it. */
const char *direction_title(enum direction direction);
struct label directions_name(uint64_t set);
bool directions_parse(const char *text, uint64_t *set, struct fault *fault);
struct label node_name(int32_t node);
bool node_parse(const char *text, int32_t *node, struct fault *fault);
