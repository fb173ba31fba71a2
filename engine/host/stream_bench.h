/* The four kernels of McCalpin's STREAM benchmark. They implement a real machine's host benchmark
 * operations. */
#pragma once

#include "engine/host/numa.h"
#include "engine/types/event.h"

struct host_bench *stream_bench_create(const struct numa *numa, int32_t node, int32_t threads,
                                       uint64_t array_bytes, struct fault *fault);
int64_t stream_bench_run(struct host_bench *bench, enum host_kernel kernel);
void stream_bench_destroy(struct host_bench *bench);
