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
/* The directions that Live measures, which can index an array. */
enum { LIVE_DIRECTION_COUNT = DIRECTION_PEER };
_Static_assert(DIRECTION_H2D == 0 && DIRECTION_D2H == 1 && DIRECTION_PEER + 1 == DIRECTION_COUNT,
               "the two directions over the link also number their streams and index pairs");
#define DIRECTIONS_HOST (BIT(DIRECTION_H2D) | BIT(DIRECTION_D2H))
#define DIRECTIONS_ALL (DIRECTIONS_HOST | BIT(DIRECTION_D2D))

enum memory_kind {
    MEMORY_PINNED,
    MEMORY_PAGEABLE,
    MEMORY_WRITE_COMBINED,
    MEMORY_REGISTERED,
    MEMORY_STAGED,
    MEMORY_HUGE_PAGES,
    MEMORY_COUNT
};

struct memory_traits {
    bool locked; /* the GPU can reach it by itself, so a copy call returns at once */
    /* The driver allocates it. Otherwise it is mapped, and registered if it is locked. */
    bool from_driver;
    bool write_combined; /* the CPU reads it very slowly */
    bool staged;         /* our own threads move it through page-locked buffers */
    bool huge;           /* it asks for transparent huge pages, which several threads touch */
    const char *call;    /* what a program calls to get it */
};
extern const struct memory_traits memory_traits[MEMORY_COUNT];

enum copy_engine { ENGINE_DMA, ENGINE_KERNEL, ENGINE_BATCH, ENGINE_GRAPH, ENGINE_COUNT };

struct engine_traits {
    /* Why it cannot copy memory that is not locked, with %s for the kind; NULL if it can. */
    const char *needs_locked;
    bool is_kernel;   /* it runs on the multiprocessors, even across the link */
    bool batches;     /* one call copies many pieces, which needs the driver's batch call */
    bool replays;     /* one call replays a CUDA graph of many copies */
    const char *call; /* what a program calls to copy so */
};
extern const struct engine_traits engine_traits[ENGINE_COUNT];

#define JOINED_CALLS \
    "Each time is that of a whole call, which with this engine can make many copies"
static inline bool engine_joins_copies(enum copy_engine engine)
{
    return engine_traits[engine].batches || engine_traits[engine].replays;
}

enum load_kind {
    LOAD_NONE,
    LOAD_COMPUTE,
    LOAD_VRAM,
    LOAD_H2D,
    LOAD_D2H,
    LOAD_HOST,
    LOAD_DESKTOP,
    LOAD_GAME,
    LOAD_COUNT
};

/* The desktop and the game draw this often, and the game holds the GPU this long each time. */
#define LOAD_FRAME_NS (NS_PER_S / 60)
#define GAME_HOLD_NS (12 * NS_PER_MS)
#define DESKTOP_FRAME_BYTES (UINT64_C(3840) * 2160 * 4)

/* Auto is only ever a setting: the pace in force is then full or gentle, for each GPU. */
enum pace { PACE_FULL, PACE_GENTLE, PACE_WATCH, PACE_AUTO, PACE_COUNT };

enum experiment {
    EXPERIMENT_LIVE,
    EXPERIMENT_SIZES,
    EXPERIMENT_LATENCY,
    EXPERIMENT_OVERLAP,
    EXPERIMENT_HOST,
    EXPERIMENT_PEERS,
    EXPERIMENT_DOCTOR,
    EXPERIMENT_STALLS,
    EXPERIMENT_RANKING,
    EXPERIMENT_TRACE,
    EXPERIMENT_COUNT
};

/* In the explorer, these work on the selected GPU alone. */
#define EXPERIMENTS_OF_ONE_GPU                                                   \
    (BIT(EXPERIMENT_SIZES) | BIT(EXPERIMENT_LATENCY) | BIT(EXPERIMENT_OVERLAP) | \
     BIT(EXPERIMENT_STALLS) | BIT(EXPERIMENT_RANKING))

/* The values that a NUMA node setting can have, other than a node's number. */
enum { NODE_UNKNOWN = -1, NODE_NEAR = -2, NODE_FAR = -3, NODE_OFF = -4 };

extern const struct vocabulary directions, memory_kinds, copy_engines, load_kinds, paces,
    experiments;

struct settings {
    enum experiment experiment;
    uint64_t directions; /* a set; BOTH is never combined with others */
    enum memory_kind memory;
    enum copy_engine engine;
    uint64_t size_bytes;
    int32_t node;
    enum pace pace;
    enum load_kind load;
    int32_t load_gpu;
    int32_t
        gpu; /* the one that Sizes, Latency, Overlap, Stalls and Ranking work on in the explorer */
    bool together;
    bool paused;
    uint64_t from_bytes, to_bytes; /* Sizes: the range */
    bool waited;                   /* Sizes: wait for each copy before making the next */
    bool hot;                      /* Sizes: reuse every buffer, so that caches can hold it */
    int32_t kernel_percent;        /* Overlap: the kernel's length, against the copy's */
};

/* What the user says of rates that do not say themselves what was copied. */
struct copy_hints {
    bool has_memory, has_direction;
    enum memory_kind memory;
    enum direction direction;
};

enum { KERNEL_PERCENT_MIN = 10, KERNEL_PERCENT_MAX = 1000 };

struct settings settings_default(void);
/* False, with the reason, for a combination that cannot work on any machine. */
bool settings_check(const struct settings *settings, struct fault *fault);
/* Whether copies are made and timed alike under both, so that their results can be pooled. */
bool settings_copy_alike(const struct settings *a, const struct settings *b);
/* Whether the built-in load runs on a GPU, or on its host. */
bool load_bears_on(const struct settings *settings, int gpu);
/* The set of directions that give samples under the settings. */
uint64_t settings_directions(const struct settings *settings);

/* "H2D", as headings and sentences spell it. */
const char *direction_title(enum direction direction);
struct label directions_name(uint64_t set);
bool directions_parse(const char *text, uint64_t *set, struct fault *fault);
struct label node_name(int32_t node);
bool node_parse(const char *text, int32_t *node, struct fault *fault);
