/* The library that the CUDA driver loads into a traced program, because CUDA_INJECTION64_PATH names
 * it. It only records spans, and bwscope does the thinking.
 *
 * The program comes first. Its threads never wait for records to be collected, and nothing here
 * waits for bwscope. JAX's own threads take turns with the sampler to read Python's stacks.
 * Nothing here prints, exits or raises a signal. */
#include "injection/budget.h"
#include "injection/calls.h"
#include "injection/clock.h"
#include "injection/interpose.h"
#include "injection/records.h"
#include "injection/stacks.h"
#include "injection/switching.h"
#include "injection/thread.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define COLLECT_EVERY_NS 40000000
/* A prime number of microseconds is unlikely to keep step with a loop. */
#define SAMPLE_EVERY_NS 1931000
#define LOOK_EVERY_NS 10000000
/* Sampling takes at most one part in this many of the thread's time. */
enum { SAMPLING_ONE_IN = 20 };

static int (*subscribe_v2)(void **subscriber, call_hook *hook, void *user, void *parameters);
/* The library's thread and whoever ends the tracing take turns. */
static pthread_mutex_t collecting = PTHREAD_MUTEX_INITIALIZER;
static pid_t owner;

/* Returns how many records came. */
static uint64_t collect_if_due(const struct budget *budget)
{
    static uint64_t collected_ns;
    /* A flush may last for as long as records come fast, and would keep a brief window open. */
    const bool in_brief_window = budget->state != BUDGET_ALWAYS &&
                                 budget->window_ns < COLLECT_EVERY_NS &&
                                 (budget->state == BUDGET_WINDOW || switching_has_kernels());
    const uint64_t now_ns = monotonic_ns();
    if (now_ns - collected_ns < (in_brief_window ? 2 * COLLECT_EVERY_NS : COLLECT_EVERY_NS))
        return 0;
    collected_ns = now_ns;
    return records_collect(false);
}

/* Returns how long to sleep. */
static uint64_t take_turn(void)
{
    static struct budget budget;
    static uint64_t last_off_ns;
    const uint64_t records = collect_if_due(&budget);
    const uint64_t off_ns = switching_off_ns();
    const bool allowed =
        budget_allows(&budget, monotonic_ns(),
                      (struct budget_news){records, area->window_ns, switching_awaits_kernels(),
                                           off_ns != last_off_ns, records_are_awaited(),
                                           area->records_slow_loop});
    last_off_ns = off_ns;
    /* A full ring means that bwscope has stopped or gone, and records would cost for nothing. */
    const bool on = allowed && !area_is_full() && !records_are_piling_up();
    switching_ask(on, on || calls_need_records());
    if (!(on || switching_has_kernels()) || !area->runs_python)
        return LOOK_EVERY_NS;
    const uint64_t began_ns = monotonic_ns();
    samples_take(cupti_now_ns());
    const uint64_t rest_ns = SAMPLING_ONE_IN * (monotonic_ns() - began_ns);
    if (rest_ns < SAMPLE_EVERY_NS)
        return SAMPLE_EVERY_NS;
    return rest_ns < LOOK_EVERY_NS ? rest_ns : LOOK_EVERY_NS;
}

static void *keep_collecting(void *unused)
{
    for (uint64_t rest_ns = SAMPLE_EVERY_NS; rest_ns;) {
        nanosleep(&(struct timespec){0, (long)rest_ns}, NULL);
        pthread_mutex_lock(&collecting);
        rest_ns = area->finished ? 0 : take_turn();
        pthread_mutex_unlock(&collecting);
    }
    return unused;
}

/* A forked child inherits the callers of this, but neither the thread nor a working CUDA. */
static void finish(bool steps_aside)
{
    if (getpid() != owner)
        return;
    pthread_mutex_lock(&collecting);
    if (!area->finished && steps_aside) {
        switching_stop();
        calls_unsubscribe();
        area->troubles |= WIRE_STEPPED_ASIDE;
    }
    if (!area->finished)
        records_collect(true);
    area->finished = true;
    pthread_mutex_unlock(&collecting);
}

static void finish_at_exit(void)
{
    finish(false);
}

/* CUPTI serves one profiler, and the program's own comes first. */
static void step_aside(void)
{
    finish(true);
}

static int subscribe_instead(void **subscriber, call_hook *hook, void *user)
{
    step_aside();
    return cupti.Subscribe(subscriber, hook, user);
}

static int subscribe_v2_instead(void **subscriber, call_hook *hook, void *user, void *parameters)
{
    step_aside();
    return subscribe_v2(subscriber, hook, user, parameters);
}

static int register_instead(buffer_lender *lend, buffer_taker *take)
{
    step_aside();
    return cupti.ActivityRegisterCallbacks(lend, take);
}

/* A profiler begins with one of these calls. */
static void watch_for_profilers(void)
{
    *(void **)&subscribe_v2 = dlsym(cupti.library, "cuptiSubscribe_v2");
    const struct stand_in stand_ins[] = {
        {"cuptiSubscribe", (uintptr_t)cupti.Subscribe, (uintptr_t)subscribe_instead},
        {"cuptiSubscribe_v2", (uintptr_t)subscribe_v2, (uintptr_t)subscribe_v2_instead},
        {"cuptiActivityRegisterCallbacks", (uintptr_t)cupti.ActivityRegisterCallbacks,
         (uintptr_t)register_instead},
    };
    interpose(stand_ins, sizeof stand_ins / sizeof stand_ins[0]);
}

/* Returns the trouble that keeps it from starting, or 0. */
static uint32_t start_cupti(void)
{
    if (!cupti_open())
        return WIRE_NO_CUPTI;
    cupti.GetVersion(&cupti.version);
    const int result = calls_subscribe();
    if (result != CUPTI_SUCCESS)
        return result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? WIRE_OTHER_PROFILER
                                                                        : WIRE_CUPTI_REFUSED;
    area->began_ns = cupti_now_ns();
    area->began_monotonic_ns = monotonic_ns();
    if (records_start() && switching_start())
        return 0;
    calls_unsubscribe();
    return WIRE_CUPTI_REFUSED;
}

/* The driver fixes this name. It must return 1, or CUDA fails to start. */
__attribute__((visibility("default"))) int
InitializeInjection(void); // NOLINT(readability-identifier-naming)

int InitializeInjection(void) // NOLINT(readability-identifier-naming)
{
    const char *name = getenv(WIRE_VARIABLE);
    if (!name || owner)
        return 1;
    owner = getpid();
    if (!area_create() || !area_share(name))
        return 1;
    native_prepare();
    const enum python python = python_prepare();
    area->runs_python = python == PYTHON_KNOWN;
    if (!getcwd(area->folder, sizeof area->folder))
        snprintf(area->folder, sizeof area->folder, "/proc/%d/cwd", (int)owner);
    const uint32_t trouble = start_cupti();
    if (trouble) {
        area->troubles = trouble;
        area->finished = true;
        return 1;
    }
    if (python == PYTHON_UNKNOWN)
        area->troubles = WIRE_UNKNOWN_PYTHON;
    /* It may go on to launch kernels without any call that is seen. */
    if (python_thread())
        samples_follow_thread(python_thread(), (uint32_t)syscall(SYS_gettid));
    watch_for_profilers();
    atexit(finish_at_exit);
    pthread_t thread;
    if (thread_start(&thread, keep_collecting, NULL))
        pthread_detach(thread);
    return 1;
}
