/* What the conductor hands a worker, and what comes back. */
#pragma once

#include "engine/types/event.h"

/* The usual length of a segment. It spans several of the GPU's time slices of about 2 ms, so that
 * other processes' load shows. */
#define SEGMENT_NS (10 * NS_PER_MS)

/* The length of a direction window, for which synchronised GPUs keep to one direction. It is
 * 200 ms, or 2 ns per byte of a large copy, which fits several copies on all but the slowest
 * links. */
static inline int64_t direction_window_ns(uint64_t size_bytes)
{
    return MAX(20 * SEGMENT_NS, 2 * (int64_t)size_bytes);
}

/* Which copies keep to short bursts, for the sake of another program. */
enum restraint { RESTRAIN_NOTHING, RESTRAIN_D2D, RESTRAIN_ALL };

enum job_kind {
    JOB_REST,    /* stop copying, and keep the buffers */
    JOB_CLOSE,   /* give the GPU back */
    JOB_PREPARE, /* get buffers and check a copy, so that a later job starts at once */
    JOB_SAMPLE,
    JOB_LATENCY,
    JOB_STALLS,
    JOB_OVERLAP,
    JOB_HOST,
};

/* A job lasts for `duration_ns`, and until it has `samples` of each direction. */
struct job {
    enum job_kind kind;
    uint64_t id;
    uint64_t generation;   /* jobs of one generation add to the same figures */
    struct copy_spec spec; /* its direction is not used */
    uint64_t directions;   /* a set, without BOTH */
    int64_t duration_ns;
    uint32_t samples;
    int64_t segment_ns;
    int32_t node;           /* spec.node, worked out for this GPU */
    uint64_t reserve_bytes; /* the largest size that jobs to come will ask for */
    bool synchronised;  /* other GPUs have this job too, and all use the same direction at once */
    bool host_clock;    /* time even page-locked copies by the host's clock */
    bool reuses_locked; /* keep to one part of a page-locked host buffer; other buffers rotate */
    bool probes;        /* look for other load in D2D; see contention.h */
    bool whole_frames;  /* time D2D in bursts (burst.h), even at full pace */
    bool is_lease;      /* it ends with its duration, even if no burst was due */
    bool times_calls;   /* count the time spent queueing copies as their CPU cost */
    bool gives_way;     /* a key may replace this job, so a large host buffer is made in pieces */
    bool check_all;     /* compare every byte, not some stretches */
    bool force;         /* even on a nearly full GPU */
    int32_t kernel_percent; /* OVERLAP */
    int32_t threads;        /* HOST */
    uint64_t kernels;       /* HOST: a set */
};

struct message {
    uint64_t job;
    bool done; /* the job has ended; only the event's time is set */
    struct event event;
};

/* Where measuring code sends what it finds. The worker stamps the time and the GPU. */
struct sink {
    event_sink *send; /* NULL for a load, whose results nobody wants */
    void *context;
};
