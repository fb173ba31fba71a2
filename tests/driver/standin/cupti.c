#include "tests/driver/standin/cupti.h"

#include "injection/cupti_api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { STANDIN_PINNED_AT = 1 << 30 };
enum { FAILED = 1, NO_MORE = 12, CALL_NS = 2000, TO_HOST = 2, ON_GPU = 3, GRAPH_TRACE = 51 };
static const char *const names[] = {NULL,
                                    "cuMemcpyHtoDAsync_v2",
                                    "cuMemcpyDtoHAsync_v2",
                                    "cuStreamSynchronize",
                                    "cuMemHostAlloc",
                                    "cuMemFreeHost",
                                    "cuGraphLaunch",
                                    "cuLaunchKernel",
                                    "cuLaunchHostFunc",
                                    "cuStreamBeginCapture_v2",
                                    "cuStreamEndCapture",
                                    "cuLogsRegisterCallback",
                                    "cuGreenCtxCreate",
                                    "cuGraphCreate",
                                    "cuGraphInstantiateWithParams",
                                    "cuGraphExecKernelNodeSetParams_v2",
                                    "cuPointerGetAttributes",
                                    "cuMemcpyAsync"};
enum { NAME_COUNT = sizeof names / sizeof names[0] };

static call_hook *hook;
static void *hook_user;
static bool enabled[NAME_COUNT];
static buffer_lender *lend;
static buffer_taker *take;
static _Atomic uint32_t correlations;
static _Atomic uint64_t kinds; /* of record that are on */
/* Copies and memsets share one switch in the real one, which follows the last change of either. */
static atomic_bool records_memory;
/* All threads share one clock and one stream. */
static _Atomic uint64_t now_ns = 1000000, idle_at_ns;
static atomic_bool capturing;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t *buffer;
static size_t size_bytes, used_bytes, dropped, refusals;
/* A buffer with a record that is never finished. */
static uint8_t *stuck;
static atomic_uint windows, flushes;
static atomic_bool flush_is_slow;
static atomic_int launching; /* threads between the two hooks of a call that makes records */
/* Full buffers whose kernels have not run yet. */
static atomic_bool is_behind;
static struct held {
    uint8_t *buffer;
    size_t used_bytes;
} held[1024];
static size_t held_count;
static _Thread_local uint64_t context;
static _Thread_local bool has_built_graph;
static atomic_size_t leaks, builds;
static _Thread_local size_t uploads;
static atomic_int green_holders;
static struct listener {
    void (*hear)(void *data, int level, char *message, size_t length);
    void *data;
} listener;

/* The real one stops finishing records, or deadlocks. */
static void refuse_switch_while_launching(void)
{
    if (launching || capturing)
        abort();
}

EXPORTED int cuptiGetVersion(uint32_t *version)
{
    *version = setting_is("STANDIN_CUPTI", "13.0") ? VERSION_13_0 : VERSION_13_4;
    return CUPTI_SUCCESS;
}

EXPORTED int cuptiGetTimestamp(uint64_t *time_ns)
{
    *time_ns = now_ns;
    return CUPTI_SUCCESS;
}

EXPORTED int cuptiSubscribe(void **subscriber, call_hook *function, void *user)
{
    if (hook || setting_is("STANDIN_CUPTI", "taken"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    hook = function;
    hook_user = user;
    return CUPTI_SUCCESS;
}

EXPORTED int cuptiUnsubscribe(void *subscriber)
{
    hook = NULL;
    memset(enabled, 0, sizeof enabled);
    return CUPTI_SUCCESS;
}

EXPORTED int cuptiGetCallbackName(uint32_t domain, uint32_t id, const char **name)
{
    *name = id < NAME_COUNT ? names[id] : NULL;
    return *name ? CUPTI_SUCCESS : FAILED;
}

EXPORTED int cuptiEnableCallback(uint32_t enable, void *subscriber, uint32_t domain, uint32_t id)
{
    enabled[id] = enable;
    return CUPTI_SUCCESS;
}

EXPORTED int cuptiActivityRegisterCallbacks(buffer_lender *lender, buffer_taker *taker)
{
    lend = lender;
    take = taker;
    return CUPTI_SUCCESS;
}

static void switch_kind(uint32_t kind, bool on)
{
    refuse_switch_while_launching();
    if ((kinds >> kind & 1) == on)
        return;
    kinds ^= UINT64_C(1) << kind;
    if (kind == CUPTI_ACTIVITY_KIND_MEMCPY || kind == CUPTI_ACTIVITY_KIND_MEMSET)
        records_memory = on;
}

EXPORTED int cuptiActivityEnable(uint32_t kind)
{
    switch_kind(kind, true);
    windows += kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    return CUPTI_SUCCESS;
}

EXPORTED int cuptiActivityDisable(uint32_t kind)
{
    switch_kind(kind, false);
    pthread_mutex_lock(&lock);
    if (!stuck && windows == 1 && setting_is("STANDIN_CUPTI", "stuck"))
        lend(&stuck, &(size_t){0}, &(size_t){0});
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

static void hand_back(void)
{
    if (buffer)
        held[held_count++] = (struct held){buffer, used_bytes};
    for (size_t i = 0; i < held_count && !is_behind; i++)
        take(NULL, 0, held[i].buffer, 0, held[i].used_bytes);
    held_count = is_behind ? held_count : 0;
    buffer = NULL;
    used_bytes = 0;
}

EXPORTED int cuptiActivityFlushAll(uint32_t flags)
{
    while (flush_is_slow && cupti_standin_records_kernels())
        usleep(1000);
    pthread_mutex_lock(&lock);
    hand_back();
    if (stuck && flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) {
        take(NULL, 0, stuck, 0, 0);
        stuck = NULL;
    }
    flushes++;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

EXPORTED int cuptiActivityGetNextRecord(uint8_t *records, size_t used,
                                        const struct copy_record **record)
{
    *record = *record ? *record + 1 : (const void *)records;
    return (const uint8_t *)*record < records + used ? CUPTI_SUCCESS : NO_MORE;
}

EXPORTED int cuptiActivityGetNumDroppedRecords(void *context, uint32_t stream, size_t *count)
{
    pthread_mutex_lock(&lock);
    *count = dropped;
    dropped = 0;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

static void keep(const struct copy_record *record)
{
    size_t max_records = 0;
    pthread_mutex_lock(&lock);
    if (used_bytes + sizeof *record > size_bytes)
        hand_back();
    if (!buffer)
        lend(&buffer, &size_bytes, &max_records);
    if (buffer)
        memcpy(buffer + used_bytes, record, sizeof *record);
    used_bytes += buffer ? sizeof *record : 0;
    dropped += !buffer;
    refusals += !buffer;
    pthread_mutex_unlock(&lock);
}

/* Time never runs back, whichever thread moves it. */
static void pass_until(uint64_t until_ns)
{
    for (uint64_t was_ns = now_ns; was_ns < until_ns;)
        atomic_compare_exchange_weak(&now_ns, &was_ns, until_ns);
}

/* `record` is NULL for a call that has none. */
static void call(uint32_t id, void *arguments, uint64_t until_ns, struct copy_record *record)
{
    struct call_info info = {CUPTI_API_ENTER, names[id],       arguments,
                             &(int){0},       .context_id = 1, .correlation = ++correlations};
    if (enabled[id])
        hook(hook_user, CUPTI_CB_DOMAIN_DRIVER_API, id, &info);
    launching += record != NULL;
    if (record && !capturing && kinds >> record->kind & 1 && !setting_is("STANDIN_CUPTI", "mute") &&
        (records_memory || record->kind != CUPTI_ACTIVITY_KIND_MEMCPY)) {
        if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
            record->correlation = info.correlation;
        keep(record);
    }
    if (record && record->kind == CUPTI_ACTIVITY_KIND_MEMCPY && setting_is("STANDIN_CUPTI", "busy"))
        usleep(50);
    pass_until(until_ns);
    launching -= record != NULL;
    info.moment++;
    if (enabled[id])
        hook(hook_user, CUPTI_CB_DOMAIN_DRIVER_API, id, &info);
}

static uint32_t id_of(const char *name)
{
    uint32_t id = 1;
    while (strcmp(names[id], name) != 0)
        id++;
    return id;
}

/* Returns when the work will start. */
static uint64_t queue_work(uint64_t duration_ns)
{
    const uint64_t asked_ns = now_ns + CALL_NS;
    const uint64_t free_ns = idle_at_ns;
    const uint64_t start_ns = free_ns > asked_ns ? free_ns : asked_ns;
    idle_at_ns = start_ns + duration_ns;
    return start_ns;
}

void cupti_standin_start(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*start)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    if (start && start() != 1)
        abort();
}

void cupti_standin_copy(int kind, int host, uint64_t bytes, uint64_t address, uint64_t copy_ns)
{
    const bool down = kind == TO_HOST;
    const uint64_t host_address = host == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ? STANDIN_PINNED_AT : 1;
    uint64_t arguments[] = {down ? host_address : address, down ? address : host_address, bytes};
    struct copy_record record = {CUPTI_ACTIVITY_KIND_MEMCPY,
                                 kind,
                                 down ? ON_GPU : host,
                                 down ? host : ON_GPU,
                                 .bytes = bytes,
                                 .start_ns = queue_work(copy_ns),
                                 .context = 1};
    record.end_ns = record.start_ns + copy_ns;
    call(1 + down, arguments,
         host == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ? record.end_ns : now_ns + CALL_NS, &record);
}

static struct copy_record pinned_upload(uint64_t bytes, uint64_t copy_ns)
{
    struct copy_record record = {CUPTI_ACTIVITY_KIND_MEMCPY,
                                 1,
                                 CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
                                 ON_GPU,
                                 .bytes = bytes,
                                 .start_ns = queue_work(copy_ns),
                                 .context = 1};
    record.end_ns = record.start_ns + copy_ns;
    return record;
}

void cupti_standin_default_copy(uint64_t bytes, uint64_t copy_ns)
{
    struct copy_record record = pinned_upload(bytes, copy_ns);
    call(id_of("cuMemcpyAsync"), (uint64_t[]){1, STANDIN_PINNED_AT, bytes}, now_ns + CALL_NS,
         &record);
}

void cupti_standin_ask_about(const void *address)
{
    call(id_of("cuPointerGetAttributes"), (uint64_t[]){0, 0, 0, (uintptr_t)address},
         now_ns + CALL_NS, NULL);
}

void cupti_standin_upload_from(const void *address, uint64_t bytes)
{
    struct copy_record record = pinned_upload(bytes, CALL_NS);
    call(id_of("cuMemcpyHtoDAsync_v2"), (uint64_t[]){1, (uintptr_t)address, bytes},
         now_ns + CALL_NS, &record);
}

void cupti_standin_kernel(uint64_t duration_ns)
{
    union {
        struct copy_record any;
        struct kernel_record kernel;
    } record = {.any.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
    record.kernel.start_ns = queue_work(duration_ns);
    record.kernel.end_ns = record.kernel.start_ns + duration_ns;
    record.kernel.context = 1;
    call(id_of("cuLaunchKernel"), NULL, now_ns + CALL_NS, &record.any);
}

void cupti_standin_other_turn(uint64_t duration_ns)
{
    queue_work(duration_ns);
}

void cupti_standin_graph(uint64_t bytes, uint64_t copy_ns)
{
    /* The real one makes JAX's launches fail with this kind of record. */
    if (kinds >> GRAPH_TRACE & 1)
        abort();
    /* It leaks memory for each node in this state. */
    if (kinds >> CUPTI_ACTIVITY_KIND_MEMCPY & 1 && !(kinds >> CUPTI_ACTIVITY_KIND_MEMSET & 1))
        abort();
    struct copy_record record = pinned_upload(bytes, copy_ns);
    record.graph_node = 1;
    call(id_of("cuGraphLaunch"), (uint64_t[]){1}, now_ns + CALL_NS, &record);
}

void cupti_standin_call(const char *name, uint64_t bytes, uint64_t duration_ns)
{
    static const uint64_t pinned_at = STANDIN_PINNED_AT;
    uint64_t arguments[] = {strstr(name, "Alloc") ? (uintptr_t)&pinned_at : pinned_at, bytes};
    const bool waits = strstr(name, "Synchronize") && idle_at_ns > now_ns + duration_ns;
    if (strstr(name, "Capture"))
        capturing = strstr(name, "Begin");
    leaks += strstr(name, "Launch") && has_built_graph && setting_is("STANDIN_CUPTI", "13.0");
    call(id_of(name), arguments, waits ? idle_at_ns : now_ns + duration_ns, NULL);
}

static int work_on_graph(const char *name, const uint64_t *arguments)
{
    const bool creates = strstr(name, "Create");
    if (!arguments[0] || (!creates && !arguments[1]))
        return FAILED;
    if (!creates && (!context || arguments[1] == STANDIN_BAD_GRAPH))
        return STANDIN_BAD_GRAPH;
    if (!strstr(name, "SetParams"))
        **(uint64_t *const *)(const void *)arguments = creates ? 1 : context;
    has_built_graph |= !creates;
    builds += !creates;
    /* The first word of the options is their flags, of which 2 asks for an upload. */
    if (strstr(name, "WithParams"))
        uploads += *((const uint64_t *const *)(const void *)arguments)[2] >> 1U & 1U;
    return 0;
}

static void set_context(uint64_t wanted)
{
    green_holders -= context == STANDIN_GREEN_CONTEXT;
    context = wanted;
    if (context == STANDIN_GREEN_CONTEXT && ++green_holders > 1)
        abort();
}

static void log_error(int result, char *message)
{
    if (result && listener.hear)
        listener.hear(listener.data, 0, message, strlen(message));
}

void cupti_standin_follow_log(void (*hear)(void *, int, char *, size_t), void *data)
{
    listener = (struct listener){hear, data};
    call(id_of("cuLogsRegisterCallback"), &listener, 0, NULL);
}

int cupti_standin_driver_call(const char *name, uint64_t first, uint64_t second, uint64_t third)
{
    const bool pops = strstr(name, "CtxPop");
    uint64_t *popped = NULL;
    memcpy(&popped, &first, sizeof popped);
    if (pops)
        *popped = context;
    if (strstr(name, "Current"))
        set_context(pops ? 0 : first);
    uploads += strstr(name, "Upload") && first == context;
    if (!strstr(name, "Graph") || strstr(name, "Upload"))
        return 0;
    const uint32_t id = id_of(name);
    const uint64_t given[] = {first, second, third};
    uint64_t shown[] = {first, second, third};
    struct call_info info = {CUPTI_API_ENTER, name, shown, &(int){0}};
    memcpy((void *)&info.context, &context, sizeof context);
    if (enabled[id])
        hook(hook_user, CUPTI_CB_DOMAIN_DRIVER_API, id, &info);
    const int result = *info.result =
        work_on_graph(name, setting_is("STANDIN_IGNORES", "arguments") ? given : shown);
    now_ns += result == FAILED ? STANDIN_FAILURE_NS : STANDIN_BUILD_NS;
    log_error(result, (char[]){"failed"});
    info.moment++;
    if (enabled[id])
        hook(hook_user, CUPTI_CB_DOMAIN_DRIVER_API, id, &info);
    if (!strstr(name, "Create") && memcmp(shown, given, sizeof shown) != 0)
        abort();
    log_error(*info.result, (char[]){"Returning an error"});
    return setting_is("STANDIN_IGNORES", "result") ? result : *info.result;
}

size_t cupti_standin_leaks(void)
{
    return leaks;
}

size_t cupti_standin_uploads(void)
{
    return uploads;
}

size_t cupti_standin_builds(void)
{
    return builds;
}

void cupti_standin_idle(uint64_t duration_ns)
{
    now_ns += duration_ns;
}

bool cupti_standin_records_kernels(void)
{
    return kinds >> CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL & 1;
}

size_t cupti_standin_refusals(void)
{
    return refusals;
}

unsigned cupti_standin_windows(void)
{
    return windows;
}

void cupti_standin_slow_flush(bool slow)
{
    flush_is_slow = slow;
}

void cupti_standin_fall_behind(bool behind)
{
    is_behind = behind;
}

void cupti_standin_await_window(unsigned number)
{
    while (windows < number) {
        usleep(1000);
        call(id_of("cuLaunchKernel"), NULL, 0, NULL);
    }
}

void cupti_standin_await_flushes(unsigned count)
{
    for (const unsigned until = flushes + count; flushes < until;)
        usleep(1000);
}
