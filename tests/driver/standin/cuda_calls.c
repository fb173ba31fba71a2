/* The way into the CUDA stand-in: looking up functions, failing them, and keeping count. */
#include "tests/driver/standin/cuda_state.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct object *first_object;
static long long matching_calls;
static int failures;
static _Thread_local const char *this_call = "exit";

_Noreturn void rule_broken(const char *rule)
{
    fprintf(stderr, "stand-in: at %s: %s\n", this_call, rule);
    _exit(70);
}

static bool should_fail(void)
{
    const char *name = getenv("STANDIN_FAIL");
    if (!name || (strcmp(name, "any") != 0 && strcmp(name + strlen("cu"), this_call) != 0))
        return false;
    const long long gpu = setting("STANDIN_ON_GPU", -1);
    if (gpu >= 0 && gpu != current_gpu())
        return false;
    return matching_calls++ >= setting("STANDIN_AFTER", 0) &&
           failures < setting("STANDIN_TIMES", INT32_MAX);
}

CUresult call_begin(const char *function)
{
    this_call = function + strlen("fake_");
    pthread_mutex_lock(&lock);
    if (strcmp(this_call, "Init") == 0)
        matching_calls = failures = 0;
    if (!should_fail())
        return CUDA_SUCCESS;
    failures++;
    const long long error = setting("STANDIN_ERROR", CUDA_ERROR_UNKNOWN);
    if (error >= 0)
        return (CUresult)error;
    pthread_mutex_unlock(&lock);
    for (;;)
        sleep(1000);
}

void call_end(const CUresult *injected)
{
    pthread_mutex_unlock(&lock);
}

struct object *objects(void)
{
    return first_object;
}

struct object *object_create(enum object_kind kind)
{
    struct object *object = calloc(1, sizeof *object);
    RULE(object, "the test machine needs more memory");
    *object = (struct object){.next = first_object, .kind = kind, .context = current_context()};
    first_object = object;
    return object;
}

void object_destroy(struct object *object)
{
    struct object **link = &first_object;
    while (*link != object)
        link = &(*link)->next;
    *link = object->next;
    free(object);
}

struct object *object_check(const void *handle, enum object_kind kind)
{
    struct object *object = first_object;
    while (object && object != handle)
        object = object->next;
    RULE(object && object->kind == kind, "the handle must be a live one of its kind");
    RULE(object->context == current_context(), "the handle must be of the current context");
    return object;
}

struct standin_counts standin_counts(void)
{
    pthread_mutex_lock(&lock);
    struct standin_counts counts = {context_retains(), failures};
    for (const struct object *object = first_object; object; object = object->next)
        counts.live_objects++;
    pthread_mutex_unlock(&lock);
    return counts;
}

__attribute__((destructor)) static void check_for_leaks(void)
{
    this_call = "exit";
    RULE(standin_counts().live_objects == 0, "everything must have been given back");
}

static CUresult get_version(int *version)
{
    if (setting_is("STANDIN_FAIL", "cuDriverGetVersion"))
        return (CUresult)setting("STANDIN_ERROR", CUDA_ERROR_UNKNOWN);
    *version = (int)setting("STANDIN_VERSION", 13000);
    return CUDA_SUCCESS;
}

static CUresult get_address(const char *name, void **function, int version, cuuint64_t flags)
{
    static const struct {
        const char *name;
        int version;
        void *function;
    } functions[] = {
#define X(name, since) {"cu" #name, since, (void *)fake_##name},
        DRIVER_FUNCTIONS(X) GRAPH_FUNCTIONS(X) X(MemcpyBatchAsync, 12080) X(DeviceGetLuid, 10000)
#undef X
    };
    if (version > setting("STANDIN_VERSION", 13000))
        return CUDA_ERROR_INVALID_VALUE;
    *function = NULL;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(name, functions[i].name) == 0 && version == functions[i].version &&
            !setting_is("STANDIN_MISSING", name))
            *function = functions[i].function;
    return CUDA_SUCCESS;
}

/* By alias, since cuda.h gives one of these names to a later function. */
EXPORTED __typeof__(get_version) exported_version __asm__("cuDriverGetVersion")
    __attribute__((alias("get_version")));
EXPORTED __typeof__(get_address) exported_address __asm__("cuGetProcAddress")
    __attribute__((alias("get_address")));
