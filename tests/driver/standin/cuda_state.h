/* What the files of the CUDA stand-in share. One lock guards all of it. */
#pragma once

#include "engine/device/cuda/driver.h"
#include "tests/driver/standin/standin.h"

#define X(name, since) __typeof__(*(PFN_cu##name##_v##since)0) fake_##name;
DRIVER_FUNCTIONS(X)
GRAPH_FUNCTIONS(X)
#undef X
batch_copier fake_MemcpyBatchAsync;
CUresult fake_DeviceGetLuid(char *luid, unsigned *node_mask, CUdevice device);

struct CUctx_st {
    int gpu;
    int retains;
    uint64_t access; /* the set of GPUs whose memory it can reach */
    uint64_t used_bytes;
    int file; /* in STANDIN_FOLDER, or -1 */
};

enum object_kind {
    GPU_MEMORY,
    PINNED_MEMORY,
    REGISTERED_MEMORY,
    STREAM,
    EVENT,
    MODULE,
    GRAPH,
    GRAPH_EXEC
};

/* Whatever belongs to a context. A stream, event or module handle points to one. */
struct object {
    struct object *next;
    enum object_kind kind;
    CUcontext context;
    unsigned flags;
    unsigned char *bytes; /* memory */
    CUdeviceptr address;
    size_t size_bytes;
    struct work *queue; /* a stream or a graph */
    int queued;
    struct object *capture;    /* a stream: the graph that takes its work for now */
    struct object *pending_on; /* an event: the stream that has yet to reach it */
    bool asked;
    int64_t time_ns;
};

/* A copy, a kernel or an event's record. */
struct work {
    unsigned char *to;
    const unsigned char *from;
    size_t size_bytes;
    bool corrupt;
    int64_t busy_ns;
    struct object *event;
    bool within_gpu;
};

/* ENTER holds the lock to the end of the function, and sets `injected` to the error that the call
 * is to return. CALL returns that at once; calls that give something back use ENTER and do so
 * first. */
CUresult call_begin(const char *function);
void call_end(const CUresult *injected);
#define ENTER() __attribute__((cleanup(call_end))) const CUresult injected = call_begin(__func__)
#define CALL()    \
    ENTER();      \
    if (injected) \
    return injected

/* Ends the process unless the rule is kept. */
#define RULE(kept, rule) ((kept) ? (void)0 : rule_broken(rule))
_Noreturn void rule_broken(const char *rule);

CUcontext current_context(void);
int current_gpu(void); /* -1 without a context */
int context_retains(void);
struct object *objects(void);
struct object *object_create(enum object_kind kind);
void object_destroy(struct object *object);
/* A live object of the current context. */
struct object *object_check(const void *handle, enum object_kind kind);

/* Work on the NULL stream is done at once. */
void stream_submit(CUstream handle, struct work work);
void stream_finish(CUstream stream);
void streams_finish(CUcontext context);
