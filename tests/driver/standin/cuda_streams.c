/* The CUDA stand-in's streams, events and graphs. Work waits in a stream until somebody asks after
 * it. */
#include "tests/driver/standin/cuda_state.h"

#include <time.h>

/* As in the driver, a caller that gets this far ahead has to wait. */
enum { QUEUE_MAX = 1024 };

/* With STANDIN_BATCHES. The driver sends a batch by itself once it is this long. */
enum { BATCH_MAX = 256, CALL_NS = 5000 };
static int64_t host_ns = 1, gpu_ns;

static bool holds_batches(void)
{
    return setting("STANDIN_BATCHES", 0) > 0;
}

static void perform(const struct work *work)
{
    if (work->size_bytes) {
        memcpy(work->to, work->from, work->size_bytes);
        work->to[0] ^= work->corrupt;
    }
    if (holds_batches()) {
        gpu_ns += work->busy_ns + (int64_t)work->size_bytes / (work->within_gpu ? 4 : 1);
        if (work->event) {
            work->event->time_ns = gpu_ns;
            work->event->pending_on = NULL;
        }
        return;
    }
    if (work->busy_ns)
        nanosleep(&(struct timespec){work->busy_ns / NS_PER_S, work->busy_ns % NS_PER_S}, NULL);
    if (work->event) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        work->event->time_ns = now.tv_sec * NS_PER_S + now.tv_nsec;
        work->event->pending_on = NULL;
    }
}

/* To the end, or to the record of `event` and no further. */
static void advance(struct object *stream, const struct object *event)
{
    int done = 0;
    if (holds_batches() && stream->queued) {
        gpu_ns = MAX(gpu_ns, host_ns) + setting("STANDIN_BATCHES", 0) * NS_PER_US;
        event = NULL;
    }
    while (done < stream->queued && (!event || event->pending_on))
        perform(&stream->queue[done++]);
    stream->queued -= done;
    memmove(stream->queue, stream->queue + done, (size_t)stream->queued * sizeof *stream->queue);
}

static void reach(const struct object *event)
{
    if (event->pending_on)
        advance(event->pending_on, event);
}

void stream_submit(CUstream handle, struct work work)
{
    current_context();
    if (!handle) {
        perform(&work);
        return;
    }
    struct object *stream = object_check(handle, STREAM);
    if (stream->capture) {
        RULE(work.size_bytes && stream->capture->queued < QUEUE_MAX, "only copies may be captured");
        stream->capture->queue[stream->capture->queued++] = work;
        return;
    }
    host_ns += CALL_NS;
    if (stream->queued == (holds_batches() ? BATCH_MAX : QUEUE_MAX))
        advance(stream, NULL);
    stream->queue[stream->queued++] = work;
    if (work.event)
        work.event->pending_on = stream;
}

void stream_finish(CUstream stream)
{
    current_context();
    RULE(!stream || !object_check(stream, STREAM)->capture,
         "a capturing stream cannot be waited for");
    if (stream)
        advance(object_check(stream, STREAM), NULL);
    host_ns = MAX(host_ns, gpu_ns);
}

void streams_finish(CUcontext context)
{
    for (struct object *object = objects(); object; object = object->next)
        if (object->kind == STREAM && object->context == context)
            advance(object, NULL);
}

CUresult fake_StreamCreate(CUstream *handle, unsigned flags)
{
    CALL();
    struct object *stream = object_create(STREAM);
    stream->queue = calloc(QUEUE_MAX, sizeof *stream->queue);
    *handle = (CUstream)stream;
    return CUDA_SUCCESS;
}

CUresult fake_StreamDestroy(CUstream handle)
{
    ENTER();
    struct object *stream = object_check(handle, STREAM);
    advance(stream, NULL);
    free(stream->queue);
    object_destroy(stream);
    return injected;
}

/* A stream that reports an error has stopped, and touches no memory afterwards. */
CUresult fake_StreamSynchronize(CUstream stream)
{
    ENTER();
    stream_finish(stream);
    return injected;
}

CUresult fake_StreamQuery(CUstream handle)
{
    CALL();
    struct object *stream = object_check(handle, STREAM);
    if (holds_batches())
        advance(stream, NULL);
    return stream->queued || gpu_ns > host_ns ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult fake_EventCreate(CUevent *handle, unsigned flags)
{
    CALL();
    struct object *event = object_create(EVENT);
    event->flags = flags;
    *handle = (CUevent)event;
    return CUDA_SUCCESS;
}

CUresult fake_EventDestroy(CUevent handle)
{
    ENTER();
    struct object *event = object_check(handle, EVENT);
    reach(event);
    object_destroy(event);
    return injected;
}

CUresult fake_EventRecord(CUevent handle, CUstream stream)
{
    CALL();
    struct object *event = object_check(handle, EVENT);
    reach(event);
    event->asked = false;
    stream_submit(stream, (struct work){.event = event});
    return CUDA_SUCCESS;
}

/* Each record is "not ready" once. */
CUresult fake_EventQuery(CUevent handle)
{
    CALL();
    struct object *event = object_check(handle, EVENT);
    if (holds_batches()) {
        reach(event);
        return event->time_ns > (host_ns += CALL_NS) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
    }
    if (event->pending_on && !event->asked) {
        event->asked = true;
        return CUDA_ERROR_NOT_READY;
    }
    reach(event);
    return CUDA_SUCCESS;
}

CUresult fake_EventSynchronize(CUevent handle)
{
    CALL();
    const struct object *event = object_check(handle, EVENT);
    reach(event);
    host_ns = MAX(host_ns, holds_batches() ? event->time_ns : 0);
    return CUDA_SUCCESS;
}

static int64_t time_of(CUevent handle)
{
    const struct object *event = object_check(handle, EVENT);
    RULE(!(event->flags & CU_EVENT_DISABLE_TIMING), "the event must keep time");
    RULE(event->time_ns && !event->pending_on, "the event must be known to be complete");
    return event->time_ns;
}

CUresult fake_EventElapsedTime(float *elapsed_ms, CUevent start, CUevent end)
{
    CALL();
    *elapsed_ms = (float)(time_of(end) - time_of(start)) / 1e6F;
    return CUDA_SUCCESS;
}

static struct object *graph_create(enum object_kind kind)
{
    struct object *graph = object_create(kind);
    graph->queue = calloc(QUEUE_MAX, sizeof *graph->queue);
    return graph;
}

static void graph_destroy(const void *handle, enum object_kind kind)
{
    struct object *graph = object_check(handle, kind);
    free(graph->queue);
    object_destroy(graph);
}

CUresult fake_StreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    CALL();
    RULE(mode != CU_STREAM_CAPTURE_MODE_GLOBAL, "a capture must leave other threads alone");
    object_check(stream, STREAM)->capture = graph_create(GRAPH);
    return CUDA_SUCCESS;
}

CUresult fake_StreamEndCapture(CUstream handle, CUgraph *graph)
{
    ENTER();
    struct object *stream = object_check(handle, STREAM);
    *graph = injected ? NULL : (CUgraph)stream->capture;
    if (injected)
        graph_destroy(stream->capture, GRAPH);
    stream->capture = NULL;
    return injected;
}

CUresult fake_GraphInstantiateWithFlags(CUgraphExec *handle, CUgraph captured,
                                        unsigned long long flags)
{
    CALL();
    const struct object *source = object_check(captured, GRAPH);
    struct object *graph = graph_create(GRAPH_EXEC);
    graph->queued = source->queued;
    memcpy(graph->queue, source->queue, QUEUE_MAX * sizeof *graph->queue);
    *handle = (CUgraphExec)graph;
    return CUDA_SUCCESS;
}

CUresult fake_GraphLaunch(CUgraphExec handle, CUstream stream)
{
    CALL();
    const struct object *graph = object_check(handle, GRAPH_EXEC);
    for (int i = 0; i < graph->queued; i++)
        stream_submit(stream, graph->queue[i]);
    return CUDA_SUCCESS;
}

CUresult fake_GraphExecDestroy(CUgraphExec handle)
{
    ENTER();
    graph_destroy(handle, GRAPH_EXEC);
    return injected;
}

CUresult fake_GraphDestroy(CUgraph handle)
{
    ENTER();
    graph_destroy(handle, GRAPH);
    return injected;
}
