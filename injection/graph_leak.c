#include "injection/graph_leak.h"

#include "injection/area.h"
#include "injection/deputy.h"
#include "injection/driver.h"
#include "injection/driver_log.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 5, LEAKS_WORTH_TELLING = 1 << 20, TRIAL_RESULT = 12345 };
/* These are the driver's CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD and
 * CU_STREAM_PER_THREAD. */
enum { CAPTURE_RELAXED = 2, FLAG_UPLOAD = 2, STREAM_PER_THREAD = 2 };

/* Every argument of these calls is a word in a register, so one type serves them all. */
typedef int driver_call(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

enum { TRIAL, READS_LOG, SPLITS_GPU, WITH_PARAMS, WITH_PARAMS_PER_THREAD };
static struct graph_call {
    const char *name;
    size_t argument_count;
    uint32_t id;
    driver_call *function;
} graph_calls[] = {
    [TRIAL] = {.name = "cuGraphCreate", .argument_count = 1},
    [READS_LOG] = {.name = "cuLogsRegisterCallback"},
    [SPLITS_GPU] = {.name = "cuGreenCtxCreate"},
    [WITH_PARAMS] = {.name = "cuGraphInstantiateWithParams", .argument_count = 3},
    [WITH_PARAMS_PER_THREAD] = {.name = "cuGraphInstantiateWithParams_ptsz", .argument_count = 3},
    {.name = "cuGraphInstantiateWithFlags", .argument_count = 3},
    {.name = "cuGraphInstantiate", .argument_count = 5},
    {.name = "cuGraphInstantiate_v2", .argument_count = 5},
    {.name = "cuGraphExecUpdate", .argument_count = 4},
    {.name = "cuGraphExecUpdate_v2", .argument_count = 3},
    {.name = "cuGraphExecNodeSetParams", .argument_count = 3},
    {.name = "cuGraphExecKernelNodeSetParams", .argument_count = 3},
    {.name = "cuGraphExecKernelNodeSetParams_v2", .argument_count = 3},
    {.name = "cuGraphExecChildGraphNodeSetParams", .argument_count = 3},
    {.name = "cuGraphExecMemcpyNodeSetParams", .argument_count = 4},
    {.name = "cuGraphExecMemsetNodeSetParams", .argument_count = 4},
};
enum { CALL_COUNT = sizeof graph_calls / sizeof graph_calls[0] };

static int (*set_context)(void *context);
static int (*exchange_capture_mode)(int *mode);
static int (*pop_context)(void **context);
static int (*push_context)(void *context);
static int (*upload_graph)(uint64_t graph, uint64_t stream);
static atomic_bool has_stopped, has_green_context;
static atomic_int errands;

/* The start of CUDA_GRAPH_INSTANTIATE_PARAMS. */
struct graph_options {
    uint64_t flags, stream;
};

/* The call that the calling thread has given to its deputy. */
static _Thread_local struct errand {
    const struct graph_call *call;
    uint64_t arguments[MOST_ARGUMENTS];
    void *context;
    uint64_t began_ns, needed_ns; /* the second is how long the call itself took */
    struct log_message *messages;
    int result;
    bool is_done, owes_upload;
} own_errand;
static _Thread_local bool leaks, is_on_trial;
static _Thread_local uint64_t cost_ns;

void graph_leak_prepare(void)
{
    has_stopped = getenv("CUDA_LOG_FILE") != NULL;
    *(void **)&set_context = driver_function("cuCtxSetCurrent");
    *(void **)&pop_context = driver_function("cuCtxPopCurrent_v2");
    *(void **)&push_context = driver_function("cuCtxPushCurrent_v2");
    *(void **)&upload_graph = driver_function("cuGraphUpload");
    *(void **)&exchange_capture_mode = driver_function("cuThreadExchangeStreamCaptureMode");
}

bool graph_leak_watch(uint32_t id, const char *name)
{
    if (cupti.version < VERSION_13_0 || cupti.version >= VERSION_13_4)
        return false;
    for (struct graph_call *call = graph_calls; call < graph_calls + CALL_COUNT; call++) {
        if (strcmp(name, call->name) == 0) {
            call->id = id;
            *(void **)&call->function = driver_function(name);
            return true;
        }
    }
    return false;
}

static void cancel(const struct graph_call *call, const struct call_info *info)
{
    driver_log_mute(true);
    memset(info->arguments, 0, call->argument_count * sizeof(uint64_t));
}

/* NVIDIA does not promise that a call heeds what a callback changes, so a harmless one tries it. */
static bool can_cancel(void)
{
    void *graph = NULL;
    driver_call *create = graph_calls[TRIAL].function;
    is_on_trial = true;
    const bool can = create && create((uintptr_t)&graph, 0, 0, 0, 0) == TRIAL_RESULT && !graph;
    is_on_trial = false;
    driver_log_mute(false);
    return can;
}

static void run_errand(void *data)
{
    static _Thread_local bool has_tried;
    static _Thread_local bool is_able;
    struct errand *errand = data;
    /* Another thread's capture must not forbid the deputy what its own thread may do. */
    if (!has_tried)
        is_able = set_context && exchange_capture_mode && upload_graph && can_cancel() &&
                  exchange_capture_mode(&(int){CAPTURE_RELAXED}) == 0;
    has_tried = true;
    const uint64_t *words = errand->arguments;
    errand->is_done = is_able && set_context(errand->context) == 0;
    if (!errand->is_done)
        return;
    const uint64_t began_ns = cupti_now_ns();
    errand->result = errand->call->function(words[0], words[1], words[2], words[3], words[4]);
    errand->needed_ns = cupti_now_ns() - began_ns;
    errand->messages = driver_log_take();
    /* The program may destroy the context next. */
    set_context(NULL);
}

/* Gives the options of a call that uploads its graph on the thread's own stream, or NULL. */
static struct graph_options *upload_on_own_stream(const struct graph_call *call,
                                                  const struct call_info *info)
{
    const bool null_is_own = call == &graph_calls[WITH_PARAMS_PER_THREAD];
    if (!null_is_own && call != &graph_calls[WITH_PARAMS])
        return NULL;
    struct graph_options *options = ((void *const *)info->arguments)[2];
    const bool uploads =
        options && options->flags & FLAG_UPLOAD &&
        (options->stream == STREAM_PER_THREAD || (null_is_own && !options->stream));
    return uploads ? options : NULL;
}

/* Only one thread at a time may have a green context, so this one lets go of its own meanwhile. */
static bool send_deputy(struct errand *errand)
{
    const bool lets_go = has_green_context && errand->context && pop_context && push_context &&
                         pop_context(&errand->context) == 0;
    const bool has_run = deputy_run(run_errand, errand);
    if (lets_go)
        push_context(errand->context);
    return has_run && errand->is_done;
}

static void delegate(const struct graph_call *call, const struct call_info *info)
{
    struct errand *errand = &own_errand;
    /* An upload would go to the deputy's stream and lose its place in the program's order, so this
     * thread makes it afterwards. */
    struct graph_options *options = upload_on_own_stream(call, info);
    *errand = (struct errand){.call = call,
                              .context = info->context,
                              .began_ns = cupti_now_ns(),
                              .owes_upload = options != NULL};
    memcpy(errand->arguments, info->arguments, call->argument_count * sizeof(uint64_t));
    if (options)
        options->flags ^= FLAG_UPLOAD;
    errands++;
    if (!has_stopped && !leaks && call->function && send_deputy(errand)) {
        cancel(call, info);
    } else {
        errands--;
        leaks = true;
    }
    if (options)
        options->flags ^= FLAG_UPLOAD;
}

/* CUPTI has the call after this, and must find its arguments as they were. */
static void take_back(const struct graph_call *call, const struct call_info *info)
{
    memcpy(info->arguments, own_errand.arguments, call->argument_count * sizeof(uint64_t));
    driver_log_mute(false);
    cost_ns += cupti_now_ns() - own_errand.began_ns - own_errand.needed_ns;
    driver_log_deliver(own_errand.messages);
    if (own_errand.owes_upload && own_errand.result == 0)
        own_errand.result =
            upload_graph(**(const uint64_t *const *)info->arguments, STREAM_PER_THREAD);
    *info->result = own_errand.result;
    own_errand.is_done = false;
    errands--;
}

void graph_leak_on_call(uint32_t id, const struct call_info *info)
{
    const struct graph_call *call = graph_calls;
    while (call < graph_calls + CALL_COUNT && call->id != id)
        call++;
    const bool enters = info->moment == CUPTI_API_ENTER;
    if (call == &graph_calls[TRIAL]) {
        if (is_on_trial && enters)
            cancel(call, info);
        else if (is_on_trial)
            *info->result = TRIAL_RESULT;
    } else if (call == &graph_calls[READS_LOG]) {
        if (enters && !driver_log_filter(info))
            has_stopped = true;
    } else if (call == &graph_calls[SPLITS_GPU]) {
        has_green_context = true;
    } else if (call < graph_calls + CALL_COUNT && !deputy_is_this_thread()) {
        if (enters && !own_errand.is_done)
            delegate(call, info);
        else if (!enters && own_errand.is_done && own_errand.call == call)
            take_back(call, info);
    }
}

uint32_t graph_leak_take_cost_ns(void)
{
    const uint64_t taken_ns = cost_ns;
    cost_ns = 0;
    return taken_ns < UINT32_MAX ? (uint32_t)taken_ns : UINT32_MAX;
}

void graph_leak_count_launch(void)
{
    static _Thread_local uint32_t launches;
    if (leaks && ++launches == LEAKS_WORTH_TELLING)
        area->troubles |= WIRE_CUPTI_LEAKS;
}

void graph_leak_stop(void)
{
    for (has_stopped = true; errands > 0;)
        usleep(100);
}
