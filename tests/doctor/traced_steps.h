/* Steps that several made-up programs take. */
#pragma once

#include "tests/doctor/traced_rig.h"

#define BATCH_BYTES UINT64_C(100000000)

typedef void step_maker(struct traced *traced, bool mended);

static inline void read_loss(struct traced *traced)
{
    traced_copy(traced, 9, WIRE_D2H, WIRE_PAGEABLE, 4, 1);
}

static inline void compute(struct traced *traced, int64_t duration_ns)
{
    traced_kernel(traced, duration_ns);
    read_loss(traced);
}

static inline void pageable(struct traced *traced, bool mended)
{
    traced_copy(traced, 1, WIRE_H2D, mended ? WIRE_PINNED : WIRE_PAGEABLE, BATCH_BYTES, 1);
    compute(traced, 30 * MS);
}

static inline int64_t run_steps(struct traced *traced, step_maker *step, bool mended, int count)
{
    const int64_t began_ns = traced->cpu_ns;
    for (int i = 0; i < count; i++) {
        step(traced, mended);
        traced_flush(traced);
    }
    return (traced->cpu_ns - began_ns) / count;
}

static inline void staged(struct traced *traced, bool mended)
{
    traced_cpu(traced, 1, mended ? 0 : 20 * MS);
    pageable(traced, true);
}

static inline void load_model(struct traced *traced, int tensors)
{
    for (int i = 0; i < tensors; i++) {
        traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, BATCH_BYTES / 2, i);
        traced_flush(traced);
    }
}

static inline void train_pinned(struct traced *traced, bool mended)
{
    traced_copy(traced, 1, WIRE_H2D, WIRE_PINNED, MIB, 1);
    compute(traced, 30 * MS);
}

/* Without a hand-over, all of JAX's uploads have one stack, whichever line they are made for. */
static inline void upload_for(struct traced *traced, int line, uint32_t path)
{
    struct wire_span copy = {traced->cpu_ns,
                             traced->cpu_ns + MS,
                             4 * MIB,
                             .correlation = ++traced->calls,
                             .kind = WIRE_COPY,
                             .direction = WIRE_H2D,
                             .memory = WIRE_PINNED};
    traced_add(traced, line, copy);
    copy.kind = WIRE_COPY_CALL;
    analysis_add(traced->analysis, &copy, &(struct origin){line, 1, path});
}
