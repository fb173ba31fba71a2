/* The graph engine: plain copy calls are captured from a stream once, and then launched as one. */
#include "engine/device/cuda/cuda_device.h"

struct graph *cuda_record(struct device *base, const struct copy *copies, size_t count)
{
    struct cuda_device *device = cuda_device_of(base);
    const struct driver *driver = device->driver;
    CUstream stream = cuda_stream(device, 0);
    if (!driver->has_graphs && !device_failed(base))
        fault_set(&base->fault, FAULT_UNSUPPORTED, "Choose the dma engine.",
                  "this driver has no CUDA graphs");
    /* In this mode, other GPUs' threads may go on calling the driver. */
    if (!CUDA_TRY(device, "record a graph",
                  StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)))
        return NULL;
    for (size_t i = 0; i < count; i++)
        base->ops->copy(base, 0, &copies[i]);
    /* The capture is ended even after a failure, or the stream would stay unusable. */
    CUgraph captured = NULL;
    CUgraphExec graph = NULL;
    driver_check(driver, driver->StreamEndCapture(stream, &captured), "record a graph",
                 &base->fault);
    (void)CUDA_TRY(device, "prepare a graph", GraphInstantiateWithFlags(&graph, captured, 0));
    if (captured)
        driver->GraphDestroy(captured);
    return (struct graph *)graph;
}

void cuda_replay(struct device *base, int stream_index, struct graph *graph)
{
    struct cuda_device *device = cuda_device_of(base);
    CUstream stream = cuda_stream(device, stream_index);
    (void)CUDA_TRY(device, "launch a graph", GraphLaunch((CUgraphExec)graph, stream));
}

void cuda_release_graph(struct device *base, struct graph *graph)
{
    if (graph)
        cuda_device_of(base)->driver->GraphExecDestroy((CUgraphExec)graph);
}
