#include "injection/calls.h"

#include "injection/graph_leak.h"
#include "injection/hand_overs.h"
#include "injection/stacks.h"
#include "injection/switching.h"

#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { CALL_IDS = 2048, NONE = -1, LARGE_BYTES = 128 * 1024 };
/* These calls get no span. */
enum {
    HANDS_OVER = WIRE_KIND_COUNT,
    LAUNCHES,
    SETS_MEMORY,
    INSTANTIATES,
    BEGINS_CAPTURE,
    ENDS_CAPTURE
};

/* The runtime's calls end in these, so they show any program, however it is linked. The first row
 * that a name starts with counts. */
static const struct role {
    const char *start;
    uint8_t kind, direction;
    int8_t host, gpu, bytes; /* which arguments those are */
    bool gives_host;         /* that argument is where it writes the address */
} roles[] = {
    {"cuMemcpyHtoD", WIRE_COPY_CALL, WIRE_H2D, 1, 0, 2, false},
    {"cuMemcpyDtoH", WIRE_COPY_CALL, WIRE_D2H, 0, 1, 2, false},
    {"cuMemcpyDtoD", WIRE_COPY_CALL, WIRE_D2D, 1, 0, 2, false},
    {"cuMemcpyPeer", WIRE_COPY_CALL, WIRE_PEER, 2, 0, 4, false},
    {"cuMemcpy", WIRE_COPY_CALL, WIRE_UNSTATED, NONE, NONE, NONE, false},
    {"cuStreamSynchronize", WIRE_WAIT_CALL, WIRE_UNSTATED, NONE, NONE, NONE, false},
    {"cuCtxSynchronize", WIRE_WAIT_CALL, WIRE_UNSTATED, NONE, NONE, NONE, false},
    {"cuEventSynchronize", WIRE_WAIT_CALL, WIRE_UNSTATED, NONE, NONE, NONE, false},
    {"cuMemHostAlloc", WIRE_PIN_CALL, WIRE_UNSTATED, 0, NONE, 1, true},
    {"cuMemAllocHost", WIRE_PIN_CALL, WIRE_UNSTATED, 0, NONE, 1, true},
    {"cuMemHostRegister", WIRE_PIN_CALL, WIRE_UNSTATED, 0, NONE, 1, false},
    {"cuMemFreeHost", WIRE_UNPIN_CALL, WIRE_UNSTATED, 0, NONE, NONE, false},
    {"cuMemHostUnregister", WIRE_UNPIN_CALL, WIRE_UNSTATED, 0, NONE, NONE, false},
    {"cuGraphLaunch", WIRE_GRAPH_CALL, WIRE_UNSTATED, NONE, 0, NONE, false},
    {"cuPointerGetAttributes", HANDS_OVER, WIRE_UNSTATED, 3, NONE, NONE, false},
    {"cuLaunch", LAUNCHES, WIRE_UNSTATED, NONE, NONE, NONE, false},
    {"cuGraphInstantiate", INSTANTIATES, WIRE_UNSTATED, NONE, NONE, NONE, false},
    {"cuMemset", SETS_MEMORY, WIRE_UNSTATED, NONE, NONE, NONE, false},
    {"cuStreamBeginCapture", BEGINS_CAPTURE, WIRE_UNSTATED, NONE, NONE, NONE, false},
    {"cuStreamEndCapture", ENDS_CAPTURE, WIRE_UNSTATED, NONE, NONE, NONE, false},
};

static void *subscriber;
static const struct role *role_by_id[CALL_IDS];
static atomic_bool need_records;
static atomic_int captures;
static atomic_bool has_uploaded; /* much data, since the last launch of a kernel */

/* The calling thread's outermost call. */
static _Thread_local struct own_call {
    int depth;
    int holds; /* its calls, outermost or not, during which records must not be switched */
    const void *python_state;
    uint64_t cpu_ns;    /* its CPU time after its last large upload or wait, or 0 */
    uint64_t launch_ns; /* when a launch that gets a span began, or 0 */
    bool times_cpu;
    struct wire_span span;
} own_call;

static uint64_t argument(const struct call_info *info, int index)
{
    uint64_t value = 0;
    if (info->arguments && index != NONE)
        memcpy(&value, (const char *)info->arguments + (size_t)index * sizeof value, sizeof value);
    return value;
}

static uint64_t thread_cpu_ns(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* 0 if the thread runs no Python code. */
static uint16_t python_stack(const void *state)
{
    uint16_t frames[WIRE_DEPTH];
    const uint16_t stack = state ? area_add_stack(frames, python_frames(state, true, frames)) : 0;
    if (stack && !area->tables.stacks[stack].caller)
        area->tables.stacks[stack].caller = native_caller();
    return stack;
}

static void follow_thread(struct own_call *call, const void *state)
{
    /* A thread that only pins memory feeds another thread, not the GPU. */
    if (state != call->python_state && call->span.kind != WIRE_PIN_CALL &&
        call->span.kind != WIRE_UNPIN_CALL)
        samples_follow_thread(call->python_state = state, call->span.thread);
}

static void enter(struct own_call *call, const struct role *role, const struct call_info *info)
{
    struct wire_span *span = &call->span;
    const uint32_t thread = span->thread ? span->thread : (uint32_t)syscall(SYS_gettid);
    *span = (struct wire_span){.kind = role->kind,
                               .direction = role->direction,
                               .bytes = argument(info, role->bytes),
                               .host_address = argument(info, role->host),
                               .gpu_address = argument(info, role->gpu),
                               .correlation = info->correlation,
                               .context = info->context_id,
                               .thread = thread,
                               .deputy_ns = graph_leak_take_cost_ns(),
                               .capturing = captures > 0};
    const void *state = python_thread();
    span->stack = python_stack(state);
    if (span->stack)
        follow_thread(call, state);
    const bool is_for_python = !span->stack && area->runs_python && role->direction == WIRE_H2D;
    const bool uploads = is_for_python && span->bytes >= LARGE_BYTES;
    call->times_cpu = uploads || (call->cpu_ns && role->kind == WIRE_WAIT_CALL);
    if (uploads) {
        const uint64_t spent_ns = thread_cpu_ns() - call->cpu_ns;
        span->cpu_ns = spent_ns < UINT32_MAX ? (uint32_t)spent_ns : UINT32_MAX;
    }
    if (is_for_python)
        span->hand_over = hand_overs_claim(span->host_address, span->bytes, cupti_now_ns());
    if (!span->stack) {
        span->stack = native_stack();
        if (area->runs_python && hand_overs_may_be_awaited(span))
            samples_glimpse(span, cupti_now_ns());
    }
    span->start_ns = cupti_now_ns();
}

static void leave(struct own_call *call, const struct role *role, const struct call_info *info)
{
    struct wire_span *span = &call->span;
    span->end_ns = cupti_now_ns();
    if (call->times_cpu)
        call->cpu_ns = thread_cpu_ns();
    if (info->result && *info->result != 0)
        return;
    if (role->gives_host && span->host_address)
        span->host_address = **(const uintptr_t *const *)info->arguments;
    if (role->direction == WIRE_H2D && span->bytes >= LARGE_BYTES)
        has_uploaded = true;
    area_put(span);
}

/* A span for every launch would cost too much. The first after an upload tells whether work was
 * queued behind that. */
static void enter_launch(struct own_call *call, const struct call_info *info)
{
    graph_leak_count_launch();
    if (has_uploaded && captures == 0 && !strstr(info->name, "HostFunc") &&
        atomic_exchange(&has_uploaded, false))
        call->launch_ns = cupti_now_ns();
}

static void leave_launch(struct own_call *call, const struct call_info *info)
{
    if (call->launch_ns && (!info->result || *info->result == 0))
        area_put(&(struct wire_span){call->launch_ns, cupti_now_ns(),
                                     .correlation = info->correlation, .context = info->context_id,
                                     .thread = call->span.thread, .kind = WIRE_LAUNCH});
    call->launch_ns = 0;
}

static void count_capture(const struct role *role, const struct call_info *info)
{
    if (role->kind == BEGINS_CAPTURE && (!info->result || *info->result == 0)) {
        switching_enter();
        captures++;
    } else if (role->kind == ENDS_CAPTURE && captures > 0) {
        captures--;
        switching_leave();
    }
}

static bool holds_switching(const struct role *role)
{
    return role->kind == WIRE_COPY_CALL || role->kind == WIRE_GRAPH_CALL || role->kind >= LAUNCHES;
}

static void on_enter(struct own_call *call, const struct role *role, const struct call_info *info)
{
    if (role->kind == WIRE_COPY_CALL && role->direction == WIRE_UNSTATED && !need_records) {
        need_records = true;
        switching_ask_copies();
    }
    if (holds_switching(role) && call->holds++ == 0)
        switching_enter();
    if (role->kind == HANDS_OVER)
        hand_overs_add(argument(info, role->host), python_stack(python_thread()), cupti_now_ns());
    else if (role->kind == LAUNCHES)
        enter_launch(call, info);
    else if (role->kind < WIRE_KIND_COUNT && call->depth++ == 0)
        enter(call, role, info);
}

static void on_leave(struct own_call *call, const struct role *role, const struct call_info *info)
{
    if (role->kind == LAUNCHES)
        leave_launch(call, info);
    else if (role->kind >= WIRE_KIND_COUNT)
        count_capture(role, info);
    else if (call->depth > 0 && --call->depth == 0)
        leave(call, role, info);
    if (holds_switching(role) && call->holds > 0 && --call->holds == 0)
        switching_leave();
}

static void on_call(void *user, uint32_t domain, uint32_t id, const void *data)
{
    (void)user;
    const struct call_info *info = data;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= CALL_IDS)
        return;
    const struct role *role = role_by_id[id];
    if (!role || role->kind == INSTANTIATES)
        graph_leak_on_call(id, info);
    if (role && info->moment == CUPTI_API_ENTER)
        on_enter(&own_call, role, info);
    else if (role)
        on_leave(&own_call, role, info);
}

static const struct role *role_of(const char *name)
{
    for (size_t i = 0; i < sizeof roles / sizeof roles[0]; i++)
        if (strncmp(name, roles[i].start, strlen(roles[i].start)) == 0)
            return &roles[i];
    return NULL;
}

int calls_subscribe(void)
{
    graph_leak_prepare();
    const int result = cupti.Subscribe(&subscriber, on_call, NULL);
    for (uint32_t id = 1; result == CUPTI_SUCCESS && id < CALL_IDS; id++) {
        const char *name = NULL;
        if (cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || !name)
            continue;
        role_by_id[id] = role_of(name);
        if (graph_leak_watch(id, name) || role_by_id[id])
            cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    return result;
}

void calls_unsubscribe(void)
{
    graph_leak_stop();
    cupti.Unsubscribe(subscriber);
}

bool calls_need_records(void)
{
    return need_records;
}
