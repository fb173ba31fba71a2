/* A program for tests to trace, on the stand-in CUPTI. Its argument says what it does. */
#include "tests/driver/standin/cupti.h"

#include "injection/cupti_api.h"

#include <cuda.h>
#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { H2D = 1, D2H = 2, PAGEABLE = 1, PINNED = 2, MS = 1000000, THREADS = 4 };

/* The leak checker misreads the thread-local storage of a library that was opened late, and
 * crashes. */
const char *leak_checker_options(void) __asm__("__asan_default_options");
const char *leak_checker_options(void)
{
    return "intercept_tls_get_addr=0";
}

static bool is_child;

/* A forked child may inherit the sanitizer's allocator locked, and its leak check would then hang.
 */
int leak_checker_is_off(void) __asm__("__lsan_is_turned_off");
int leak_checker_is_off(void)
{
    return is_child;
}

static bool forks_as_child(void)
{
    is_child = fork() == 0;
    return is_child;
}

/* Something is stored after each call, so that none becomes a jump and leaves the stack. */
static volatile int calls;

__attribute__((noinline)) static void upload(void)
{
    cupti_standin_kernel(3 * MS);
    cupti_standin_copy(H2D, PAGEABLE, 1000000, 4096, MS);
    calls = 1;
}

__attribute__((noinline)) static void download(void)
{
    cupti_standin_kernel(5 * MS);
    cupti_standin_copy(D2H, PINNED, 2000000, 4096, 2 * MS);
    cupti_standin_call("cuStreamSynchronize", 0, 0);
    calls = 2;
}

__attribute__((noinline)) static void pin(void)
{
    cupti_standin_call("cuMemHostAlloc", 65536, MS);
    cupti_standin_call("cuMemFreeHost", 0, MS);
    calls = 3;
}

__attribute__((noinline)) static void *flood(void *count)
{
    for (int i = 0; i < *(const int *)count; i++)
        cupti_standin_copy(H2D, PINNED, 8, 4096, 1000);
    return NULL;
}

static void run_threads(void *(*work)(void *), int count)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, &count);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

__attribute__((noinline)) static void replay(void)
{
    cupti_standin_graph(3000, 1000);
    calls = 4;
}

static void use_up_records(void)
{
    for (int turn = 0; cupti_standin_records_kernels(); turn++) {
        cupti_standin_kernel(1000);
        if (turn % 100 == 0)
            usleep(100);
    }
}

/* It captures a copy, which does not run, and replays with records and then without. */
static void run_graphs(void)
{
    cupti_standin_call("cuMemHostAlloc", 65536, MS);
    cupti_standin_call("cuStreamBeginCapture_v2", 0, MS);
    upload();
    cupti_standin_call("cuStreamEndCapture", 0, MS);
    for (volatile int i = 0; i < 20; i++) {
        replay();
        cupti_standin_idle(MS);
        if (i == 9)
            use_up_records();
    }
    flood(&(int){500});
}

/* The first of these copies come while all records are off, and the rest after a window. */
__attribute__((noinline)) static void copy_by_default(void)
{
    for (volatile unsigned window = 2; window <= 3; window++) {
        use_up_records();
        for (volatile int i = 0; i < 50; i++)
            cupti_standin_default_copy(700, 1000);
        replay();
        cupti_standin_await_window(window);
    }
    calls = 6;
}

/* The second window has no records, so the third stays open. */
__attribute__((noinline)) static void resume(void)
{
    use_up_records();
    cupti_standin_idle(UINT64_C(60000) * MS);
    cupti_standin_await_window(3);
    cupti_standin_await_flushes(6);
    for (int i = 0; i < 100; i++) {
        cupti_standin_kernel(3 * MS);
        cupti_standin_copy(H2D, PAGEABLE, 1000000, 4096, 2 * MS);
    }
    cupti_standin_await_flushes(4);
    calls = 5;
}

/* Like JAX, it waits for its work without a call of CUDA. */
__attribute__((noinline)) static void share_gpu(bool launches_late)
{
    for (volatile int i = 0; i < 100; i++) {
        cupti_standin_copy(H2D, PINNED, 1000000, 4096, 2 * MS);
        cupti_standin_other_turn(3 * MS);
        cupti_standin_call("cuLaunchHostFunc", 0, 0);
        cupti_standin_idle(launches_late ? 5 * MS : 0);
        cupti_standin_kernel(MS);
        cupti_standin_idle(7 * MS);
    }
    calls = 7;
}

/* The budget learns of none of its kernels while `hold_up` is in force. */
static void outrun(void (*hold_up)(bool))
{
    hold_up(true);
    use_up_records();
    hold_up(false);
    printf("a buffer was refused for %zu records\n", cupti_standin_refusals());
}

static int instantiate(uint64_t *made, uint64_t graph, CUstream upload_stream)
{
    CUDA_GRAPH_INSTANTIATE_PARAMS options = {upload_stream ? CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD : 0,
                                             upload_stream};
    return cupti_standin_driver_call("cuGraphInstantiateWithParams", (uintptr_t)made, graph,
                                     (uintptr_t)&options);
}

/* It aborts unless each call does just what it would without bwscope. */
static void *build_and_launch(void *unused)
{
    static _Atomic uint64_t contexts;
    for (int i = 0; i < 50; i++) {
        const uint64_t context = ++contexts;
        uint64_t made = 0;
        cupti_standin_driver_call("cuCtxSetCurrent", context, 0, 0);
        if (instantiate(&made, STANDIN_BAD_GRAPH, NULL) != STANDIN_BAD_GRAPH || made ||
            instantiate(&made, 1, NULL) != 0 || made != context ||
            cupti_standin_driver_call("cuGraphExecKernelNodeSetParams_v2", made, 1, 1) != 0)
            abort();
        cupti_standin_call("cuLaunchKernel", 0, 0);
    }
    return unused;
}

static void tell_of_graphs(void)
{
    printf("%zu builds, %zu leaks\n", cupti_standin_builds(), cupti_standin_leaks());
}

static void *build_while_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    return build_and_launch(unused);
}

static size_t thread_count(void)
{
    glob_t found = {0};
    glob("/proc/self/task/*", GLOB_NOSORT, NULL, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* It never ends if a thread leaves its deputy behind. */
static void build_on_threads(const char *how)
{
    if (strcmp(how, "constructor") == 0 && !dlopen("libconstructor.so", RTLD_NOW))
        abort();
    /* A sanitizer may start a thread of its own with the program's first. */
    run_threads(do_nothing, 0);
    const size_t before = thread_count();
    run_threads(strcmp(how, "cancelled") == 0 ? build_while_cancelled : build_and_launch, 0);
    while (thread_count() > before)
        usleep(1000);
    tell_of_graphs();
}

static void build_and_fork(void)
{
    int status = 0;
    build_and_launch(NULL);
    if (forks_as_child())
        _exit(build_and_launch(NULL) != NULL);
    if (wait(&status) < 0 || status != 0)
        abort();
    tell_of_graphs();
}

static _Thread_local int errors;

static void count_error(void *data, int level, char *message, size_t length)
{
    errors += data == &errors && length == strlen(message);
}

static void build_with_log(void)
{
    cupti_standin_follow_log(count_error, &errors);
    build_and_launch(NULL);
    printf("%d errors, ", errors);
    tell_of_graphs();
}

static void build_once(uint64_t context, CUstream upload_stream)
{
    uint64_t made = 0;
    if (context == STANDIN_GREEN_CONTEXT)
        cupti_standin_call("cuGreenCtxCreate", 0, 0);
    cupti_standin_driver_call("cuCtxSetCurrent", context, 0, 0);
    instantiate(&made, 1, upload_stream);
    cupti_standin_driver_call("cuGraphExecKernelNodeSetParams_v2", made, 1, 1);
    cupti_standin_call("cuLaunchKernel", 0, 0);
    printf("%zu uploads, ", cupti_standin_uploads());
    tell_of_graphs();
}

static void launch_a_million(void)
{
    build_once(1, NULL);
    for (int i = 0; i < 1 << 20; i++)
        cupti_standin_call("cuLaunchKernel", 0, 0);
}

static void update_at_each_step(void)
{
    build_once(1, NULL);
    for (int step = 0; step < 1500; step++) {
        for (int node = 0; node < 100; node++)
            cupti_standin_driver_call("cuGraphExecKernelNodeSetParams_v2", 1, 1, 1);
        cupti_standin_graph(8, 1000);
        cupti_standin_kernel(1000000);
        cupti_standin_call("cuStreamSynchronize", 0, 0);
    }
}

static void *launch_through_windows(void *unused)
{
    while (cupti_standin_windows() < 3) {
        for (int i = 0; i < 50; i++)
            cupti_standin_kernel(1000);
        cupti_standin_copy(H2D, PINNED, 8, 4096, 1000);
    }
    return unused;
}

int cuptiSubscribe(void **subscriber, call_hook *function,
                   void *user); // NOLINT(readability-identifier-naming)
int cuptiEnableCallback(uint32_t enable, void *subscriber, uint32_t domain,
                        uint32_t id); // NOLINT(readability-identifier-naming)

static void count_call(void *user, uint32_t domain, uint32_t id, const void *info)
{
    ++*(int *)user;
}

/* PyTorch is linked with CUPTI, and JAX looks its functions up. */
static void profile(bool looks_up)
{
    static int seen;
    void *subscriber = NULL;
    int (*subscribe)(void **, call_hook *, void *) = cuptiSubscribe;
    if (looks_up)
        subscribe = dlsym(dlopen("libcupti.so.13", RTLD_NOW), "cuptiSubscribe");
    if (subscribe(&subscriber, count_call, &seen) == CUPTI_SUCCESS)
        cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, 1);
    upload();
    printf("the profiler saw %d calls\n", seen / 2);
}

static void build(const char *what, const char *how)
{
    if (strcmp(what, "build") == 0)
        build_on_threads(how);
    if (strcmp(what, "build-and-fork") == 0)
        build_and_fork();
    if (strcmp(what, "million") == 0)
        launch_a_million();
    if (strcmp(what, "log") == 0)
        build_with_log();
    if (strcmp(what, "green") == 0)
        build_once(STANDIN_GREEN_CONTEXT, NULL);
    if (strcmp(what, "upload") == 0)
        build_once(1, CU_STREAM_PER_THREAD);
    if (strcmp(what, "update") == 0)
        update_at_each_step();
}

int main(int count, char **words)
{
    const char *what = count > 1 ? words[1] : "";
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    CUresult (*start_driver)(unsigned) = driver ? dlsym(driver, "cuInit") : NULL;
    if (start_driver)
        start_driver(0);
    cupti_standin_start();
    for (int i = 0; i < 100; i++) {
        upload();
        download();
        pin();
    }
    if (strcmp(what, "threads") == 0)
        run_threads(flood, count > 2 ? (int)strtol(words[2], NULL, 10) : 0);
    if (strcmp(what, "launch") == 0)
        run_threads(launch_through_windows, 0);
    build(what, count > 2 ? words[2] : "");
    if (strcmp(what, "ahead") == 0)
        outrun(cupti_standin_fall_behind);
    if (strcmp(what, "slow-flush") == 0)
        outrun(cupti_standin_slow_flush);
    if (strcmp(what, "graph") == 0)
        run_graphs();
    if (strcmp(what, "default") == 0)
        copy_by_default();
    if (strcmp(what, "share") == 0)
        share_gpu(count > 2);
    if (strcmp(what, "resume") == 0)
        resume();
    if (strcmp(what, "profile") == 0)
        profile(count > 2);
    if (strcmp(what, "abandon") == 0)
        _exit(0);
    if (strcmp(what, "fork") == 0 && !forks_as_child())
        wait(NULL);
    for (char line[64]; strcmp(what, "echo") == 0 && printf("ready\n") && fflush(stdout) == 0 &&
                        fgets(line, sizeof line, stdin);)
        printf("heard %s", line);
    return 0;
}
