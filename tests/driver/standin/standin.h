/* Stand-ins for libcuda.so.1 and libnvidia-ml.so.1, for LD_LIBRARY_PATH=$BWSCOPE_STANDINS.
 *
 * They really move bytes, in host memory, and as late as the API allows, so a missing wait shows as
 * wrong data. A call that breaks the API's rules ends the process with status 70, and so does a
 * leak at exit; both print a line that starts "stand-in:". Card N is "NVIDIA Stand-in N", with 8
 * GiB, a Gen4 x16 link and a temperature of 40 + N.
 *
 *   STANDIN_GPUS=N        how many cards there are (1)
 *   STANDIN_NAME=WORD     in place of "Stand-in" in their names; a GB10 is integrated
 *   STANDIN_VISIBLE=20    the cards that CUDA shows, a digit each, in its order (all)
 *   STANDIN_VERSION=N     the driver's CUDA version (13000)
 *   STANDIN_MISSING=NAME  a CUDA function that the driver lacks
 *   STANDIN_MODE=N        a CUcomputemode; any but 0 refuses a context
 *   STANDIN_PEERS=N       how many peers a GPU can have access to at once (8)
 *   STANDIN_MIG=1         each GPU is a MIG slice
 *   STANDIN_FREE_MIB=N    free memory on each GPU, before ours (8192)
 *   STANDIN_CORRUPT=h2d   flips a bit in every copy that way; or d2h, or d2d
 *   STANDIN_BATCHES=N     work is held back until it is asked after, as under Windows, and the GPU
 *                         pauses N µs before each batch. Times are then a model's: 5 µs for a call,
 *                         1 GB/s over the link and 4 GB/s within the GPU.
 *
 *   STANDIN_FAIL=NAME     a CUDA function that fails, such as cuMemAlloc, or "any"
 *   STANDIN_ERROR=N       with this CUresult (999); -1 never returns
 *   STANDIN_AFTER=N       after so many calls of it have worked (0)
 *   STANDIN_TIMES=N       so many times (for good)
 *   STANDIN_ON_GPU=N      only in this GPU's context (any)
 *
 *   STANDIN_NVML=off      NVML does not start; "mute" starts and supports no query
 *   STANDIN_GEN=N         the link's generation now (4); STANDIN_WIDTH likewise (16)
 *   STANDIN_PSTATE=N      the performance state (0); STANDIN_USE is the utilisation (0)
 *   STANDIN_BATTERY=1     it runs on a battery; STANDIN_CAPPED=1 names the power cap as a reason
 *   STANDIN_PROTECTED=1   protected PCIe mode is on
 *   STANDIN_LOST=N        this card has fallen off the bus
 *   STANDIN_REPLAYS=N     the replay counter starts here, and rises at each reading (stays 0)
 *   STANDIN_ENGINES=1     copy engines; 2 by default
 *   STANDIN_METRICS=fail  GPM takes samples, but makes no figures of them
 *   STANDIN_COUNTER=gpm   GPM gives 2000 MiB/s up and 100 down; "bytes" has the byte counters
 *   STANDIN_OTHERS=N      other compute processes, with ids from 900000 (0)
 *   STANDIN_FOLDER=PATH   a context is a file CARD.PID here, a byte longer after each kernel. NVML
 *                         lists these processes; without the folder it does not list ours.
 *   STANDIN_PID_OFFSET=N  added to their ids, as if NVML saw them from outside a container (0)
 */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#define O_CLOEXEC 0
#define kill(pid, signal) 0
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

enum { STANDIN_GPU_MAX = 80, STANDIN_MEMORY_MIB = 8192, STANDIN_FIRST_OTHER = 900000 };

static inline long long setting(const char *name, long long otherwise)
{
    const char *value = getenv(name);
    return value ? strtoll(value, NULL, 10) : otherwise;
}

static inline bool setting_is(const char *name, const char *expected)
{
    const char *value = getenv(name);
    return value && strcmp(value, expected) == 0;
}

/* Exported by the CUDA stand-in, for tests in its process. Failures count since cuInit. */
struct standin_counts {
    int live_objects;
    int failures;
};
EXPORTED struct standin_counts standin_counts(void);
