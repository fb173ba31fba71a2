/* Threads, their clocks, and the wakeups between them. */
#include "engine/os/thread.h"

#include "engine/os/clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now = {0, 0};
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static struct timespec time_after(clockid_t clock, int64_t duration_ns)
{
    const int64_t at_ns = read_clock(clock) + CLAMP(duration_ns, 0, NEVER);
    return (struct timespec){at_ns / NS_PER_S, at_ns % NS_PER_S};
}

int64_t monotonic_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void sleep_ns(int64_t duration_ns)
{
    nanosleep(&(struct timespec){duration_ns / NS_PER_S, duration_ns % NS_PER_S}, NULL);
}

int64_t process_cpu_ns(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

struct thread {
    pthread_t handle;
    void (*run)(void *argument);
    void *argument;
};

static void *run_thread(void *started)
{
    const struct thread *thread = started;
    thread->run(thread->argument);
    return NULL;
}

/* The new thread, and any that it starts, blocks all signals but those of its own crash. */
struct thread *thread_start(void (*run)(void *argument), void *argument)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    struct thread *thread = allocate(1, sizeof *thread);
    *thread = (struct thread){.run = run, .argument = argument};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigdelset(&blocked, crashes[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    const bool started = pthread_create(&thread->handle, NULL, run_thread, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        return thread;
    free(thread);
    return NULL;
}

bool thread_join(struct thread *thread, int64_t timeout_ns)
{
    const struct timespec deadline = time_after(CLOCK_REALTIME, timeout_ns);
    if (pthread_timedjoin_np(thread->handle, NULL, &deadline) != 0) {
        pthread_detach(thread->handle);
        return false;
    }
    free(thread);
    return true;
}

int64_t thread_cpu_ns(const struct thread *thread)
{
    clockid_t clock = CLOCK_THREAD_CPUTIME_ID;
    return !thread || pthread_getcpuclockid(thread->handle, &clock) == 0 ? read_clock(clock) : 0;
}

struct wakeup {
    pthread_mutex_t lock;
    pthread_cond_t change;
    bool signalled;
};

struct wakeup *wakeup_create(void)
{
    struct wakeup *wakeup = allocate(1, sizeof *wakeup);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&wakeup->change, &attributes);
    pthread_mutex_init(&wakeup->lock, NULL);
    return wakeup;
}

void wakeup_destroy(struct wakeup *wakeup)
{
    free(wakeup);
}

void wakeup_signal(struct wakeup *wakeup)
{
    pthread_mutex_lock(&wakeup->lock);
    wakeup->signalled = true;
    pthread_cond_signal(&wakeup->change);
    pthread_mutex_unlock(&wakeup->lock);
}

void wakeup_wait(struct wakeup *wakeup, int64_t timeout_ns)
{
    const struct timespec deadline = time_after(CLOCK_MONOTONIC, timeout_ns);
    pthread_mutex_lock(&wakeup->lock);
    while (!wakeup->signalled && timeout_ns > 0 &&
           pthread_cond_timedwait(&wakeup->change, &wakeup->lock, &deadline) == 0)
        continue;
    wakeup->signalled = false;
    pthread_mutex_unlock(&wakeup->lock);
}
