/* What is known of a traced program and its calls. docs/trace.md defines the times. */
#pragma once

#include "engine/types/settings.h"

enum call_kind { CALL_COPY, CALL_PIN, CALL_WAIT, CALL_KIND_COUNT };
enum host_memory { HOST_MEMORY_NONE, HOST_MEMORY_PINNED, HOST_MEMORY_PAGEABLE, HOST_MEMORY_COUNT };
extern const struct vocabulary call_kinds, host_memories;

struct call_sums {
    uint64_t count, bytes;
    int64_t copy_ns, blocked_ns, waited_ns;
    uint64_t repeats;  /* copies to or from GPU memory that the site has used before, or frees */
    uint64_t blocking; /* copies that had ended when their caller went on */
    uint64_t slow;
    int64_t slow_ns; /* what the slow ones took beyond the usual time */
};

enum { TRACED_PROCESS_MAX = 64 };

/* One site's calls of one kind, in the time up to the event's. */
struct calls {
    char site[64];
    enum call_kind kind;
    enum direction direction;
    enum host_memory memory;
    int32_t process; /* counted in the order of their first reports */
    int64_t span_ns;
    uint64_t smallest_bytes, largest_bytes;
    struct call_sums sums;
};

/* What keeps a trace from being whole. Each term's help is the sentence for it. */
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
