/* The events that the engine sends out. Every event is a plain value with no pointer in it, so it
 * can cross a ring or be written to a recording as it is. */
#pragma once

#include "engine/types/hardware.h"
#include "engine/types/trace.h"

/* How copies are made. Together with a GPU and an experiment, it identifies a result. */
struct copy_spec {
    enum direction direction;
    enum memory_kind memory;
    enum copy_engine engine;
    uint64_t size_bytes;
    int32_t node; /* as asked for; see struct buffers for where the pages are */
    int32_t peer; /* the receiving GPU, or -1 */
    bool both_ways;
    bool together;
    bool waited;
    bool hot;
    enum pace pace;
    enum load_kind load;
};

/* Whether the kind of host memory has any bearing on such copies. */
static inline bool spec_touches_host(const struct copy_spec *spec)
{
    return spec->direction != DIRECTION_D2D && spec->direction != DIRECTION_PEER;
}

/* From this size up, the cost of a call is a few percent of a copy even on the fastest link. */
#define LARGE_BYTES UINT64_C(4000000)

/* A size of 0 marks a result from nvbandwidth, which does not print its size. Its default is
 * 512 MiB, so that counts as large. */
static inline bool size_is_large(uint64_t size_bytes)
{
    return size_bytes == 0 || size_bytes >= LARGE_BYTES;
}

/* A graph holds at most this many copies. It always replays the same addresses. */
enum { GRAPH_COPIES_MAX = 256 };

/* About ten milliseconds of copies in one direction, ending at the event's time. */
struct sample {
    enum direction direction;
    uint64_t bytes;
    int64_t elapsed_ns;
    double cpu_cores; /* NAN unless timed by the host's clock, or the job times its calls */
    int64_t alone_ns; /* D2D: how long it would have taken with the GPU to itself; 0 if unknown */
    enum pace pace;   /* that was in force; PACE_AUTO where a recording does not say */
};

/* The share of a D2D sample's time that other programs took. `alone_ns` must be known. */
static inline double sample_waited_percent(const struct sample *sample)
{
    return MAX(100 * (1 - (double)sample->alone_ns / (double)sample->elapsed_ns), 0);
}

static inline double sample_gb_per_s(const struct sample *sample)
{
    return (double)sample->bytes / (double)sample->elapsed_ns;
}

enum pace_reason {
    REASON_FREE,
    REASON_OWN_LOAD,
    REASON_UNTRIED,
    REASON_TAKES_GPU,
    REASON_COMPUTES,
    REASON_TAKES_LINK,
    REASON_MAY_COMPUTE,
    REASON_COUNT
};
extern const struct vocabulary pace_reasons;

/* What auto pace has chosen for a GPU. */
struct pace_state {
    enum pace pace;
    enum pace_reason reason;
    struct process process; /* that it gives way to; a pid of 0 if that is unknown */
};

/* "glload (665) needs the GPU" */
struct label pace_reason_clause(const struct pace_state *state);

/* The memory that a GPU's copies now run through. */
struct buffers {
    uint64_t host_bytes, gpu_bytes;
    int32_t node;     /* where the host pages really landed */
    int64_t setup_ns; /* to allocate, touch and lock the host buffer */
    bool cached;      /* too little room to rotate D2D past the GPU's cache */
    uint64_t
        wanted_host_bytes; /* while a large host buffer is being made, its whole size; else 0 */
    bool small_pages;      /* huge pages were asked for, and the kernel gave few or none */
};

/* All samples of one spec since its settings took effect. */
struct result {
    enum experiment experiment;
    struct copy_spec spec;
    double gb_per_s; /* the median */
    double p5, p95;
    uint64_t samples;
    double cpu_cores;
    double setup_ms_per_gib;
    int32_t landed_node;
    bool cached;
    /* Only at watch pace, where `gb_per_s` is bytes over time and not a median. */
    uint64_t bytes;
    double peak_gb_per_s;
    bool estimated;
    bool small_pages;             /* see struct buffers */
    double through_host_gb_per_s; /* of the same copy between GPUs with peer access off, or NAN */
};

/* What is blamed for a shift or for slow copies. */
enum cause {
    CAUSE_NONE,
    CAUSE_SETTING,
    CAUSE_LOAD,
    CAUSE_PROCESS,
    CAUSE_LINK,
    CAUSE_THROTTLING,
    CAUSE_HOST,
    CAUSE_COUNT
};
extern const struct vocabulary causes;

/* Copies that took several times as long as usual, one after another, ending at the event's time.
 */
struct slow_run {
    enum direction direction;
    uint64_t copies;
    int64_t elapsed_ns, worst_ns;
};

/* What a direction's slow copies add up to. Those within 0.1 s of each other are one episode. */
struct slow_summary {
    uint64_t copies, episodes;
    double every_ns;  /* the median time from one episode to the next, or NAN */
    enum cause cause; /* that most of them coincided with */
    char process[20];
};

enum { FINE_BINS = 64, FINE_STEPS_PER_DOUBLING = 256 };
enum { LATENCY_BINS = 96, LATENCY_BINS_PER_DOUBLING = 8 };

/* Single copies as their caller sees them. Bin i starts at 2^((first_bin + i) / 8) ns, and the last
 * one also holds everything slower. */
struct latency {
    struct copy_spec spec;
    uint64_t copies;
    double p50_ns, p99_ns, p999_ns, worst_ns;
    int32_t first_bin;
    uint64_t bins[LATENCY_BINS];
    /* The same copies up to a little beyond p99. Fine bin i starts at
     * 2^((fine_first + i * fine_width) / 256) ns. A width of 0 means that there are none. */
    int32_t fine_first, fine_width;
    uint64_t fine_bins[FINE_BINS];
    struct slow_summary slow;
};

/* A time in which copies stood still. It starts so long after its sweep did. */
struct stall {
    int32_t at_us, length_us;
};
enum { SWEEP_STALLS_MAX = 112 };

/* About 200 ms of copies in one direction, ending at the event's time, with a timestamp after each
 * tick. A tick is about 0.1 ms of copying. */
struct sweep {
    enum direction direction;
    int64_t elapsed_ns;
    uint64_t tick_bytes;
    int64_t tick_ns; /* the median */
    int32_t count;
    struct stall stalls[SWEEP_STALLS_MAX];
};

enum pattern {
    PATTERN_NONE,
    PATTERN_RANDOM,
    PATTERN_SLICES,
    PATTERN_FRAMES,
    PATTERN_TURNS, /* time slices, or frames that are as short */
    PATTERN_COUNT
};
extern const struct vocabulary patterns;

/* What some sweeps of one direction add up to. A time is NAN where there is no such thing. */
struct stalls {
    enum direction direction;
    int64_t elapsed_ns; /* of all the sweeps; 0 if there were none */
    enum pattern pattern;
    double stalled_percent;
    uint64_t count;
    /* Half of the time lost is in stalls at least this long. A median by count would flip between
     * a frame's long stall and its short one. */
    double median_ns;
    double worst_ns;
    double period_ns;
    char process[20];
    bool graphics; /* that process draws */
    bool likely;   /* it is named only because there is no other */
};

enum overlap_row {
    OVERLAP_COPY,
    OVERLAP_KERNEL,
    OVERLAP_SEQUENCE,
    OVERLAP_2,
    OVERLAP_4,
    OVERLAP_8,
    OVERLAP_ROW_COUNT
};
_Static_assert(OVERLAP_SEQUENCE == 2 && OVERLAP_8 == OVERLAP_SEQUENCE + 3,
               "rows from the sequence on have both parts, and each doubles the streams");
extern const struct vocabulary overlap_rows;
enum { STREAM_MAX = 8 };

/* One stream's kernel and copy, timed from the run's start. If either was not run, its start and
 * end are equal. */
struct overlap_piece {
    int64_t kernel_start_ns, kernel_end_ns, copy_start_ns, copy_end_ns;
};

struct overlap {
    struct copy_spec spec;
    enum overlap_row row;
    int64_t elapsed_ns, expected_ns;
    int32_t streams;
    struct overlap_piece pieces[STREAM_MAX];
};

/* A run that takes up to this much longer than expected is on time. */
#define OVERLAP_ON_TIME_PERCENT 10.0

/* With so many streams, all but one piece of the shorter part hides behind the longer part. */
static inline int64_t overlap_expected_ns(int64_t copy_ns, int64_t kernel_ns, int32_t streams)
{
    return MAX(copy_ns, kernel_ns) + MIN(copy_ns, kernel_ns) / streams;
}

static inline double overlap_excess_percent(const struct overlap *run)
{
    return 100 * ((double)run->elapsed_ns / (double)MAX(run->expected_ns, 1) - 1);
}

enum host_kernel { HOST_COPY, HOST_SCALE, HOST_ADD, HOST_TRIAD, HOST_KERNEL_COUNT };
extern const struct vocabulary host_kernels;

/* How many arrays a kernel reads or writes. */
static inline int host_kernel_arrays(enum host_kernel kernel)
{
    return kernel == HOST_ADD || kernel == HOST_TRIAD ? 3 : 2;
}

/* STREAM's three arrays, and the threads that work on them. */
struct host_bench {
    int32_t threads;
    uint64_t array_bytes;
};

/* The best pass of one STREAM kernel, counting bytes read and bytes written. */
struct host_result {
    int32_t node; /* NODE_UNKNOWN for the whole machine */
    int32_t threads;
    enum host_kernel kernel;
    double gb_per_s;
    uint64_t array_bytes;
};

/* A summary of a GPU's telemetry so far. The model works it out, and a recording's snapshots store
 * it. */
struct condition {
    struct link link;      /* while copying */
    struct link rest_link; /* the lowest seen while not copying */
    bool link_confirmed;   /* `link` was read under load, and is not merely the best seen */
    bool link_fell;        /* it has retrained to less, so earlier rates may be above it */
    bool width_downgraded, speed_downgraded; /* as a pasted lspci calls them */
    double quiet_utilisation_percent, quiet_traffic_gb_per_s;
    bool busy;               /* other programs were at work while we were quiet */
    struct process newcomer; /* a compute process that arrived during the run; pid 0 if none */
    uint64_t readings;
    uint64_t throttled_readings;
    uint64_t throttles;
    uint64_t replay_rises; /* readings at which the counter had risen */
    uint64_t replays;
    int32_t pstate; /* at the latest reading while copying; -1 if unknown */
    bool on_battery;
    double link_errors, earlier_link_errors; /* at the latest reading, and at the first */
};

enum gpu_state { GPU_STARTING, GPU_PREPARING, GPU_READY, GPU_FAILED, GPU_STATE_COUNT };
extern const struct vocabulary gpu_states;

struct status {
    enum gpu_state state;
    struct fault fault; /* when FAILED */
};

struct progress {
    int32_t pass;
    int32_t stage, stages;
    bool done;
};

/* The settings now in force, and the number of the last request that the engine has seen. */
struct settings_change {
    struct settings settings;
    uint64_t request;
};

struct tick {
    uint64_t dropped; /* events lost to full rings so far */
    bool gap;         /* the process was stopped until now */
};

enum event_type {
    EVENT_MACHINE,
    EVENT_GPU,
    EVENT_SETTINGS, /* the first one ends the list of GPUs */
    EVENT_STATUS,   /* of a GPU, or with gpu -1 of the driver */
    EVENT_NOTICE,   /* a fault that does not stop the measuring */
    EVENT_BUFFERS,
    EVENT_SAMPLE,
    EVENT_PACE,
    EVENT_TELEMETRY,
    EVENT_PROCESSES,
    EVENT_USE, /* the same processes, with their use of the GPU */
    EVENT_CONDITION,
    EVENT_RESULT,
    EVENT_LATENCY,
    EVENT_SLOW,
    EVENT_SWEEP,
    EVENT_STALLS, /* only as a row of a report; the model works it out from sweeps */
    EVENT_OVERLAP,
    EVENT_HOST,
    EVENT_PROGRAM,
    EVENT_PLACE,
    EVENT_CALLS,
    EVENT_PHASE,
    EVENT_SHARE,
    EVENT_STEP,
    EVENT_PROGRESS,
    EVENT_TICK,
    EVENT_STATE, /* a snapshot follows, so a replay can start here */
    EVENT_TYPE_COUNT
};

struct event {
    enum event_type type;
    int32_t gpu;     /* -1 if it concerns none */
    int64_t time_ns; /* since the engine started */
    union {
        struct machine_info machine;
        struct gpu_info info;
        struct settings_change change;
        struct status status;
        struct fault notice;
        struct buffers buffers;
        struct sample sample;
        struct pace_state pace;
        struct telemetry telemetry;
        struct process_list processes;
        struct condition condition;
        struct result result;
        struct latency latency;
        struct slow_run slow;
        struct sweep sweep;
        struct stalls stalls;
        struct overlap overlap;
        struct host_result host;
        struct program program;
        struct place place;
        struct calls calls;
        struct phase phase;
        struct share share;
        struct step_part step;
        struct progress progress;
        struct tick tick;
    };
};

typedef void event_sink(void *context, const struct event *event);

/* Whether a later event makes up for losing this one. */
bool event_may_drop(const struct event *event);

struct copy_spec copy_spec_from(const struct settings *settings, enum direction direction);
/* Pinned copies by DMA at the settings' size, which is how a link itself is measured. */
struct copy_spec link_spec(const struct settings *settings, enum direction direction, int32_t node);
struct copy_spec peer_spec(const struct settings *settings, int peer, bool both_ways);
bool copy_spec_equal(const struct copy_spec *a, const struct copy_spec *b);
/* What sets a spec apart besides direction, memory and size: "kernel, both ways". May be empty. */
struct label copy_spec_notes(const struct copy_spec *spec);
/* A result with no figure in it yet. */
struct result result_unknown(enum experiment experiment, struct copy_spec spec);
/* Likewise, the condition of a GPU that has not been read. */
struct condition condition_unknown(void);
/* Likewise, what no sweep adds up to. */
struct stalls stalls_unknown(enum direction direction);
