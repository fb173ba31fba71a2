/* What is known of a traced program and its calls. docs/trace.md defines the times. */
#pragma once

#include "engine/types/settings.h"

/* The last is for a line that calls nothing of CUDA's but a launch. */
enum call_kind { CALL_COPY, CALL_PIN, CALL_WAIT, CALL_NONE, CALL_KIND_COUNT };
enum host_memory { HOST_MEMORY_NONE, HOST_MEMORY_PINNED, HOST_MEMORY_PAGEABLE, HOST_MEMORY_COUNT };
enum framework {
    FRAMEWORK_UNKNOWN,
    FRAMEWORK_PYTORCH,
    FRAMEWORK_JAX,
    FRAMEWORK_CUPY,
    FRAMEWORK_NUMBA,
    FRAMEWORK_C,
    FRAMEWORK_COUNT
};
extern const struct vocabulary call_kinds, host_memories, frameworks;

/* Below this size, a copy's call costs more than its bytes. */
#define SMALL_COPY_BYTES (128 * KIB)
enum { TRACED_PROCESS_MAX = 64, PLACE_MAX = 2048, PLACE_DEPTH = 3, PHASE_MAX = 256 };
enum { PLACE_UNKNOWN };

/* A short stack in the program: the library's lines, if there are any, and then the user's. */
struct place {
    int32_t number;
    char name[64];   /* the user's line, as "train.py:41", or a function */
    char folder[48]; /* that of its file */
    enum framework framework;
    bool moves_weights;
    int32_t depth;
    struct place_frame {
        char text[128];
        char source[160]; /* it may hold secrets, so it is never saved */
    } stack[PLACE_DEPTH];
};

/* One kind of call at one place. */
struct site_key {
    int32_t place; /* -1 in a recording of release 1.1, which has only names */
    enum call_kind kind;
    enum direction direction;
    enum host_memory memory;
    bool in_graph;
};

static inline bool site_keys_equal(const struct site_key *a, const struct site_key *b)
{
    return a->place == b->place && a->kind == b->kind && a->direction == b->direction &&
           a->memory == b->memory && a->in_graph == b->in_graph;
}

static inline bool site_copies_host(const struct site_key *key)
{
    return key->kind == CALL_COPY && key->direction <= DIRECTION_D2H;
}

struct call_sums {
    uint64_t count, bytes;
    int64_t copy_ns, blocked_ns, waited_ns;
    uint64_t frees;
    uint64_t repins;   /* calls that pin after one that freed */
    uint64_t blocking; /* copies that had ended when their caller went on */
    uint64_t slow;
    int64_t excess_ns;      /* what the slow ones took beyond the usual time */
    uint64_t untimed_bytes; /* of copies that came before their site's first record */
};

/* Sums stop short of overflowing, whatever figures a program or a recording gives. */
void call_sums_add(struct call_sums *sums, const struct call_sums *more);
/* The rate of the copies while they ran, or NAN. */
double call_sums_gb_per_s(const struct call_sums *sums);

/* One site's calls in the time up to the event's. */
struct calls {
    char site[64];
    struct site_key key;
    int32_t process; /* counted in the order in which they started CUDA */
    int64_t span_ns;
    uint64_t smallest_bytes, largest_bytes;
    struct call_sums sums;
};

/* Why a GPU ran nothing. */
enum idle_cause {
    IDLE_CALL,       /* a site's copy, or its call */
    IDLE_STAGING,    /* the framework's own work for that copy */
    IDLE_AFTER_WAIT, /* the CPU's work, which would have been done already but for a site's wait */
    IDLE_CPU,
    IDLE_STARVED, /* the feeding thread waited for another thread or process */
    IDLE_CAUSE_COUNT
};
extern const struct vocabulary idle_causes;
/* A producer that keeps up is never waited for, so even this much waiting means that it does not.
 */
#define STARVED_SHARE 0.03

/* What one process did on one GPU in one loop, or in a stretch without any, so far. A loop that the
 * program comes back to is the same phase. */
struct phase {
    int32_t number, process;
    int32_t place; /* the one that marks its steps, or that copies the most */
    int64_t began_ns, elapsed_ns;
    uint64_t steps;
    int64_t step_ns;              /* 0 unless it is a loop */
    int64_t observed_ns, idle_ns; /* the time with records of kernels, and that without any */
    bool uses_loader;             /* it was seen in PyTorch's DataLoader */
    int32_t workers_percent;      /* how busy that one's workers were, or 0 */
    int32_t fetching_percent;     /* the time in which that one, having no workers, made batches */
    int64_t slowed_ns;            /* what tracing was seen to add to a step with records */
    int64_t pauses_percent;       /* the part of its waits for data that are long and rare */
    int32_t pid;                  /* its process's, or 0 */
};

/* One site's part in a phase, so far. Idle times are within the phase's observed time. */
struct share {
    int32_t phase;
    struct site_key key;
    struct call_sums sums;
    int64_t idle_ns[IDLE_CAUSE_COUNT];
    int64_t unseen_ns; /* how long its large copies blocked, if none of them was observed */
};

int64_t share_idle_ns(const struct share *share);

enum track { TRACK_CPU, TRACK_H2D, TRACK_KERNELS, TRACK_D2H, TRACK_IDLE, TRACK_COUNT };
extern const struct vocabulary tracks;

/* Something in a step, timed from the step's start. Small neighbours are joined into one piece,
 * which they do not fill. */
struct step_piece {
    int64_t start_ns, length_ns, filled_ns;
    int32_t place;
    enum idle_cause cause; /* on the CPU's track, IDLE_CALL is a call of CUDA */
};

enum { TRACK_PIECES_MAX = 96, EVENT_PIECES_MAX = 32 };

/* Some pieces of a phase's typical step. An event with another `began_ns` starts a new step. */
struct step_part {
    int32_t phase;
    int64_t began_ns, elapsed_ns;
    enum track track;
    int32_t count;
    struct step_piece pieces[EVENT_PIECES_MAX];
};

/* What keeps a trace from being whole or harmless. Each term's help is the sentence for it. */
enum trouble {
    TROUBLE_NO_CUPTI,
    TROUBLE_OTHER_PROFILER,
    TROUBLE_CUPTI_REFUSED,
    TROUBLE_NO_RECORDS,
    TROUBLE_UNKNOWN_PYTHON,
    TROUBLE_GRAPHS,
    TROUBLE_VARIABLE_SET,
    TROUBLE_NO_CHANNEL,
    TROUBLE_CUT_SHORT,
    TROUBLE_BAD_REPORTS,
    TROUBLE_STEPPED_ASIDE,
    TROUBLE_TOO_MANY,
    TROUBLE_CUPTI_LEAKS,
    TROUBLE_COUNT
};
extern const struct vocabulary troubles;

struct program {
    char command[120];
    int64_t began_ns; /* 0 until it has started */
    int64_t elapsed_ns;
    int32_t exit_status; /* as a shell gives it; -1 until it has ended */
    int32_t processes;   /* that have started CUDA */
    uint64_t dropped;
    uint64_t troubles;
};
