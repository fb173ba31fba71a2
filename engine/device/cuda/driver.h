/* The CUDA driver API, loaded at run time.
 *
 * Each function is asked for in the version that its type names, so a newer toolkit's renamed calls
 * do not raise the oldest driver that works. */
#pragma once

#include "engine/base/fault.h"

#include <cuda.h>
#include <cudaTypedefs.h>

/* CUDA 11.4, which came with driver 470. */
enum { OLDEST_CUDA_VERSION = 11040 };

#define DRIVER_FUNCTIONS(X)           \
    X(GetErrorString, 6000)           \
    X(Init, 2000)                     \
    X(DeviceGetCount, 2000)           \
    X(DeviceGet, 2000)                \
    X(DeviceGetName, 2000)            \
    X(DeviceGetUuid, 11040)           \
    X(DeviceGetPCIBusId, 4010)        \
    X(DeviceGetAttribute, 2000)       \
    X(DeviceTotalMem, 3020)           \
    X(DeviceCanAccessPeer, 4000)      \
    X(DevicePrimaryCtxRetain, 7000)   \
    X(DevicePrimaryCtxRelease, 11000) \
    X(CtxSetCurrent, 4000)            \
    X(CtxSetLimit, 3010)              \
    X(CtxEnablePeerAccess, 4000)      \
    X(CtxDisablePeerAccess, 4000)     \
    X(MemGetInfo, 3020)               \
    X(MemAlloc, 3020)                 \
    X(MemFree, 3020)                  \
    X(MemHostAlloc, 2020)             \
    X(MemFreeHost, 2000)              \
    X(MemHostRegister, 6050)          \
    X(MemHostUnregister, 4000)        \
    X(MemHostGetDevicePointer, 3020)  \
    X(MemsetD8Async, 3020)            \
    X(MemcpyHtoDAsync, 3020)          \
    X(MemcpyDtoHAsync, 3020)          \
    X(MemcpyDtoDAsync, 3020)          \
    X(MemcpyPeerAsync, 4000)          \
    X(StreamCreate, 2000)             \
    X(StreamDestroy, 4000)            \
    X(StreamQuery, 2000)              \
    X(StreamSynchronize, 2000)        \
    X(EventCreate, 2000)              \
    X(EventDestroy, 4000)             \
    X(EventRecord, 2000)              \
    X(EventQuery, 2000)               \
    X(EventSynchronize, 2000)         \
    X(EventElapsedTime, 2000)         \
    X(ModuleLoadData, 2000)           \
    X(ModuleUnload, 2000)             \
    X(ModuleGetFunction, 2000)        \
    X(LaunchKernel, 4000)

/* Only the graph engine needs these, so a driver without them still does for all else. */
#define GRAPH_FUNCTIONS(X)              \
    X(StreamBeginCapture, 10010)        \
    X(StreamEndCapture, 10000)          \
    X(GraphInstantiateWithFlags, 11040) \
    X(GraphLaunch, 10000)               \
    X(GraphExecDestroy, 10000)          \
    X(GraphDestroy, 10000)

/* The batch call of CUDA 12.8, declared here since older toolkits lack it. */
enum { BATCH_READS_IN_STREAM_ORDER = 1 };
struct batch_attributes {
    int source_access_order;
    int location_hints[4];
    unsigned flags;
};
typedef CUresult batch_copier(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                              struct batch_attributes *attributes, size_t *first_pieces,
                              size_t attribute_count, size_t *failed_piece, CUstream stream);

struct driver {
    int version;
#define X(name, since) PFN_cu##name##_v##since name;
    DRIVER_FUNCTIONS(X)
    GRAPH_FUNCTIONS(X)
#undef X
    bool has_graphs;
    CUresult (*DeviceGetLuid)(char *luid, unsigned *node_mask, CUdevice device); /* or NULL */
    batch_copier *MemcpyBatchAsync; /* NULL if the driver has none */
};

/* Loads and initialises the driver. */
bool driver_init(struct driver *driver, struct fault *fault);
/* True on success. Otherwise it fills in the fault, unless that already holds an earlier one.
 * `doing` completes "could not ...". */
bool driver_check(const struct driver *driver, CUresult result, const char *doing,
                  struct fault *fault);
