/* What one process has lately done on one GPU, and is not yet part of a phase. */
#pragma once

#include "engine/types/trace.h"

/* Every item of a timeline begins with one. */
struct interval {
    int64_t start_ns, end_ns;
};

enum { NO_SITE = -1 };

/* Kernels, and copies within the GPU, that ran back to back. */
struct work {
    struct interval time;
    int64_t records;
};

/* A call of CUDA. A wait that came straight after a copy is part of it. */
struct call {
    struct interval time;
    struct interval copy; /* empty without a record */
    int32_t site;
    uint32_t thread;
    uint32_t path; /* stands for its whole stack; 0 if it cannot mark a step */
    int32_t depth; /* of that stack */
    enum call_kind kind;
    bool copies_host;   /* or goes to another GPU, so that the GPU itself may be idle meanwhile */
    bool moves_weights; /* a model's, as far as its stack tells */
    bool is_large_upload;
    int32_t awaited_at; /* of JAX's download: the place of the samples that wait for it, or 0 */
    /* The launches with a span before a copy. The first after a large upload always has one. */
    uint32_t launches;
    bool follows_own_launch; /* the last of those was by its own thread */
    int64_t staging_ns;      /* what a framework's own thread spent on it before the call */
    int64_t deputy_ns;       /* what a deputy added to its thread's work since the call before */
    uint64_t gpu_address;
    struct call_sums sums;
};

/* Where a Python thread is, to the instruction. It is zero for any other thread. */
struct instruction {
    uint64_t line;     /* stands for its whole stack, but for the position */
    uint32_t position; /* within the innermost function */
};

/* Where a Python thread was. */
struct stack_sample {
    struct interval time;
    uint32_t thread;
    struct instruction instruction;
    int32_t place;
    bool waits;              /* for another thread or process */
    bool in_loader, fetches; /* it is in PyTorch's DataLoader; it makes a batch there itself */
    bool awaits_download;    /* by JAX's own thread */
};

/* How busy a loader's workers were. */
struct workers_reading {
    struct interval time;
    double share;
};

/* A list of one of those types, in the order of their starts once it has been sorted. */
#define LIST_OF(type) \
    struct {          \
        type *items;  \
        size_t count; \
    }
#define LIST_ADD(list, ...) APPEND((list).items, (list).count, __VA_ARGS__)
#define LIST_SORT(list) intervals_sort((list).items, (list).count, sizeof *(list).items)
/* How many items start before a time. */
#define LIST_BEFORE(list, time_ns) \
    intervals_before((list).items, (list).count, sizeof *(list).items, time_ns)

void intervals_sort(void *items, size_t count, size_t size);
size_t intervals_before(const void *items, size_t count, size_t size, int64_t time_ns);

struct timeline {
    LIST_OF(struct work) work;
    LIST_OF(struct call) calls;
    LIST_OF(struct interval) launches; /* of graphs, and of some kernels */
    LIST_OF(struct stack_sample) samples;
    LIST_OF(struct workers_reading) workers;
    LIST_OF(struct interval) windows; /* when kernels got records; an open one ends at NEVER */
    int64_t whole_ns;                 /* all that started before this time is there */
    bool has_other_gpus;              /* the process uses those too */
};

void timeline_finish(struct timeline *timeline);
/* Sorts the lists, and joins work that overlaps. The rest of this file needs that. */
void timeline_order(struct timeline *timeline);
/* Forgets what has nothing to do with the time from this one on. */
void timeline_trim(struct timeline *timeline, int64_t time_ns);
/* How long the GPU worked in a stretch. */
int64_t timeline_work_ns(const struct timeline *timeline, struct interval stretch);
/* About how many records were made of what began in a stretch. */
int64_t timeline_records(const struct timeline *timeline, struct interval stretch);
/* The time without work around a moment. It is empty if there was work then. */
struct interval timeline_gap_at(const struct timeline *timeline, int64_t time_ns);

static inline bool call_uploads_batch(const struct call *call)
{
    return call->path && call->is_large_upload && !call->moves_weights;
}

static inline int64_t length_of(struct interval interval)
{
    return MAX(interval.end_ns - interval.start_ns, 0);
}

static inline struct interval overlap_of(struct interval a, struct interval b)
{
    return (struct interval){MAX(a.start_ns, b.start_ns), MIN(a.end_ns, b.end_ns)};
}
