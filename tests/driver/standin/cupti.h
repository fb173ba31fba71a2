/* A stand-in for libcupti.so.13, which also plays the driver's part in tracing. Its clock moves
 * only by the times that these calls are given. It aborts if records are switched during a launch,
 * a copy or a capture.
 *
 *   STANDIN_CUPTI=taken   another profiler has subscribed; "mute" gives no records; "stuck" keeps
 *                         a buffer from the end of the first window until a flush is forced;
 *                         "13.0" is that version, and not 13.4; "busy" keeps a thread in each call
 *                         to copy for some real time
 *   STANDIN_IGNORES=WORD  the driver ignores a hook's change to a call's "arguments" or "result" */
#pragma once

#include "tests/driver/standin/standin.h"

#include <stdint.h>

/* Loads the injection library, as cuInit does. */
EXPORTED void cupti_standin_start(void);
/* A copy on CUDA's device 0, which follows all earlier work. Its call waits for it if the host's
 * memory is pageable. `kind` and `host` are CUPTI's numbers. */
EXPORTED void cupti_standin_copy(int kind, int host, uint64_t bytes, uint64_t address,
                                 uint64_t copy_ns);
/* An upload from pinned memory whose call names no direction, as with cudaMemcpyDefault. */
EXPORTED void cupti_standin_default_copy(uint64_t bytes, uint64_t copy_ns);
/* These two take real memory of the host's. */
EXPORTED void cupti_standin_ask_about(const void *address);
EXPORTED void cupti_standin_upload_from(const void *address, uint64_t bytes);
EXPORTED void cupti_standin_kernel(uint64_t duration_ns);
/* Another program has the GPU for this long, once the work so far has ended. */
EXPORTED void cupti_standin_other_turn(uint64_t duration_ns);
/* Launches a graph that uploads from pinned memory. */
EXPORTED void cupti_standin_graph(uint64_t bytes, uint64_t copy_ns);
/* Any other call of the driver. A wait lasts at least until all work has ended. */
EXPORTED void cupti_standin_call(const char *name, uint64_t bytes, uint64_t duration_ns);
/* Sets the thread's context, or makes or changes a graph. An instantiated graph's handle is the
 * context in which it was made. One graph is refused, with its own number as the error. Only
 * one thread at a time may have the green context. A call with null arguments takes the longest. */
enum {
    STANDIN_BAD_GRAPH = 77,
    STANDIN_GREEN_CONTEXT = 9999,
    STANDIN_BUILD_NS = 1000,
    STANDIN_FAILURE_NS = 4000
};
EXPORTED int cupti_standin_driver_call(const char *name, uint64_t first, uint64_t second,
                                       uint64_t third);
/* How many launches have leaked, and how many graphs were instantiated or changed. */
EXPORTED size_t cupti_standin_leaks(void);
EXPORTED size_t cupti_standin_builds(void);
/* How many graphs went to the calling thread's own stream. */
EXPORTED size_t cupti_standin_uploads(void);
/* The listener hears twice of each call on a graph that fails. */
EXPORTED void cupti_standin_follow_log(void (*hear)(void *, int, char *, size_t), void *data);
EXPORTED void cupti_standin_idle(uint64_t duration_ns);
EXPORTED bool cupti_standin_records_kernels(void);
EXPORTED unsigned cupti_standin_windows(void);
/* How many records it could get no buffer for. */
EXPORTED size_t cupti_standin_refusals(void);
/* A slow flush does not return while kernels get records. */
EXPORTED void cupti_standin_slow_flush(bool slow);
/* While the GPU is behind, no record is finished. */
EXPORTED void cupti_standin_fall_behind(bool behind);
/* It makes launches that take no time and get no record. The first window is the one that tracing
 * starts with. */
EXPORTED void cupti_standin_await_window(unsigned number);
EXPORTED void cupti_standin_await_flushes(unsigned count);
