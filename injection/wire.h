/* The memory that a traced process shares with bwscope: a ring of spans, and the stacks that they
 * name. Both ends come from the same binary, so this is no format that has to last.
 *
 * The process makes it, and sends its descriptor over bwscope's socket. From then on neither waits
 * for the other. Times are CUPTI's. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Holds the name of bwscope's socket, which is an abstract one. */
#define WIRE_VARIABLE "BWSCOPE_TRACE_SOCKET"
/* Records that are later than this are not waited for. */
#define WIRE_LATE_MAX_NS INT64_C(10000000000)

enum {
    WIRE_SPANS = 1 << 17,
    WIRE_FILES = 4096,
    WIRE_FRAMES = 1 << 16,
    /* The stacks of calls stay for good. Those of samples follow them, and are used in turn. */
    WIRE_CALL_STACKS = 8192,
    WIRE_SAMPLE_STACKS = 2048,
    WIRE_DEPTH = 62,
    WIRE_DEVICES = 16,
    WIRE_UUID_BYTES = 16,
    WIRE_PATH_BYTES = 512,
    WIRE_FUNCTION_BYTES = 32,
};

enum wire_kind {
    /* Calls, with their threads. */
    WIRE_COPY_CALL,
    WIRE_WAIT_CALL,
    WIRE_PIN_CALL,
    WIRE_UNPIN_CALL,
    WIRE_GRAPH_CALL,
    /* CUPTI's records of what a GPU did. A memset counts as a kernel. */
    WIRE_COPY,
    WIRE_KERNEL,
    /* Where a Python thread was at one moment. */
    WIRE_SAMPLE,
    /* The call that launched the first kernel after a large upload. */
    WIRE_LAUNCH,
    /* Kernels that are launched from now on get records, or get none. */
    WIRE_RECORDS_ON,
    WIRE_RECORDS_OFF,
    /* The records of everything that was launched before this time are in the ring. */
    WIRE_FLUSH,
    /* Where a Python thread was as JAX's own thread began the copy with this correlation. */
    WIRE_GLIMPSE,
    WIRE_KIND_COUNT
};
enum wire_direction { WIRE_UNSTATED, WIRE_H2D, WIRE_D2H, WIRE_D2D, WIRE_PEER, WIRE_H2H };
enum wire_memory { WIRE_NOT_HOST, WIRE_PINNED, WIRE_PAGEABLE };
enum wire_trouble {
    WIRE_NO_CUPTI = 1,
    WIRE_OTHER_PROFILER = 2,
    WIRE_CUPTI_REFUSED = 4,
    WIRE_UNKNOWN_PYTHON = 16,
    WIRE_STEPPED_ASIDE = 1024,
    WIRE_CUPTI_LEAKS = 4096,
};

struct wire_span {
    uint64_t start_ns, end_ns, bytes;
    /* Of a call. The second may be a graph's handle. D2D has its source and its destination. */
    uint64_t host_address, gpu_address;
    uint32_t correlation, context;
    union {
        uint32_t thread;
        uint32_t graph_node; /* of a copy's record; 0 outside of a graph */
    };
    union {
        uint32_t copies;    /* in a record, which may stand for a batch */
        uint32_t hand_over; /* of an upload by JAX's own thread: the stack that asked, or 0 */
    };
    /* For a large upload by a framework's own thread: that thread's CPU time since its last one. */
    uint32_t cpu_ns;
    /* What handing calls to a deputy has cost the thread since its last span. */
    uint32_t deputy_ns;
    uint16_t stack; /* 0 if unknown */
    uint8_t kind, direction, memory, device;
    uint8_t capturing; /* a graph was being captured, so the call may have done nothing */
};

enum wire_language { WIRE_PYTHON, WIRE_NATIVE, WIRE_THREAD };

struct wire_frame {
    uint32_t position; /* of the instruction, in its Python function or in its native file */
    uint32_t line;
    uint16_t file;
    uint8_t language;
    char function[WIRE_FUNCTION_BYTES]; /* or the name of a thread */
};

struct wire_stack {
    _Atomic uint16_t caller; /* the file of the native code that called CUDA for Python, or 0 */
    uint16_t depth;
    uint16_t frames[WIRE_DEPTH]; /* the innermost first */
};

/* The first entry of each table stands for unknown. */
struct wire_tables {
    uint8_t uuids[WIRE_DEVICES][WIRE_UUID_BYTES];
    char files[WIRE_FILES][WIRE_PATH_BYTES];
    struct wire_frame frames[WIRE_FRAMES];
    struct wire_stack stacks[WIRE_CALL_STACKS + WIRE_SAMPLE_STACKS];
};

struct wire_area {
    uint32_t runs_python;
    char folder[WIRE_PATH_BYTES]; /* the working folder, which /proc forgets at the process's end */
    uint64_t began_ns, began_monotonic_ns;
    _Atomic uint32_t troubles; /* a set of enum wire_trouble */
    _Atomic uint32_t finished; /* nothing more will come */
    _Atomic uint64_t dropped;
    _Alignas(64) _Atomic uint64_t taken; /* how many slots the process has taken */
    /* bwscope writes these: how many it has read, how long a window of records should last, and
     * whether records slow the current loop. */
    _Alignas(64) _Atomic uint64_t read;
    _Atomic uint64_t window_ns;
    _Atomic uint32_t records_slow_loop;
    struct wire_slot {
        _Atomic uint64_t number; /* counted from 1, and written last */
        struct wire_span span;
    } slots[WIRE_SPANS];
    struct wire_tables tables;
};

static inline uint64_t hash_with(uint64_t hash, uint64_t value)
{
    hash = (hash * UINT64_C(0xbf58476d1ce4e5b9) + value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32U);
}
