/* Threads, their clocks, and the wakeups between them. */
#include "engine/os/thread.h"

#include "engine/os/clock.h"
#include "engine/os/windows/system.h"

#include <process.h>
#include <stdlib.h>

DWORD milliseconds_of(int64_t duration_ns)
{
    const int64_t milliseconds = (MAX(duration_ns, 0) + NS_PER_MS - 1) / NS_PER_MS;
    return (DWORD)MIN(milliseconds, (int64_t)INFINITE);
}

int64_t monotonic_ns(void)
{
    LARGE_INTEGER count;
    LARGE_INTEGER rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return count.QuadPart / rate.QuadPart * NS_PER_S +
           count.QuadPart % rate.QuadPart * NS_PER_S / rate.QuadPart;
}

void sleep_ns(int64_t duration_ns)
{
    struct wakeup *never = wakeup_create();
    wakeup_wait(never, duration_ns);
    wakeup_destroy(never);
}

static int64_t ns_of(FILETIME time)
{
    return 100 * (int64_t)((uint64_t)time.dwHighDateTime << 32U | time.dwLowDateTime);
}

int64_t process_cpu_ns(void)
{
    FILETIME unused;
    FILETIME kernel;
    FILETIME user;
    return GetProcessTimes(GetCurrentProcess(), &unused, &unused, &kernel, &user)
               ? ns_of(kernel) + ns_of(user)
               : 0;
}

struct thread {
    HANDLE handle;
    void (*run)(void *argument);
    void *argument;
};

static unsigned __stdcall run_thread(void *started)
{
    const struct thread *thread = started;
    thread->run(thread->argument);
    return 0;
}

struct thread *thread_start(void (*run)(void *argument), void *argument)
{
    struct thread *thread = allocate(1, sizeof *thread);
    *thread = (struct thread){.run = run, .argument = argument};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the C library gives handles as integers
    thread->handle = (HANDLE)_beginthreadex(NULL, 0, run_thread, thread, 0, NULL);
    if (thread->handle)
        return thread;
    free(thread);
    return NULL;
}

bool thread_join(struct thread *thread, int64_t timeout_ns)
{
    if (WaitForSingleObject(thread->handle, milliseconds_of(timeout_ns)) != WAIT_OBJECT_0)
        return false;
    CloseHandle(thread->handle);
    free(thread);
    return true;
}

/* Timed once, so that the difference between two CPU times does not depend on when they were read.
 */
static BOOL CALLBACK time_cycles(INIT_ONCE *once, void *ns_per_cycle, void **unused)
{
    (void)once;
    (void)unused;
    const int64_t began_ns = monotonic_ns();
    const uint64_t first = __builtin_ia32_rdtsc();
    sleep_ns(5 * NS_PER_MS);
    *(double *)ns_per_cycle =
        (double)(monotonic_ns() - began_ns) / (double)(__builtin_ia32_rdtsc() - first);
    return TRUE;
}

/* A thread's times move in steps of 16 ms, which is longer than a sample. Its cycles are exact, and
 * are those of the time-stamp counter. */
int64_t thread_cpu_ns(const struct thread *thread)
{
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    static double ns_per_cycle;
    HANDLE handle = thread ? thread->handle : GetCurrentThread();
    ULONG64 cycles = 0;
    if (QueryThreadCycleTime(handle, &cycles) &&
        InitOnceExecuteOnce(&once, time_cycles, &ns_per_cycle, NULL))
        return (int64_t)((double)cycles * ns_per_cycle);
    FILETIME unused;
    FILETIME kernel;
    FILETIME user;
    return GetThreadTimes(handle, &unused, &unused, &kernel, &user) ? ns_of(kernel) + ns_of(user)
                                                                    : 0;
}

struct wakeup {
    HANDLE event, timer;
};

/* A wait's own timeout may be 16 ms late, which would spoil a load's 60 frames a second. The
 * timer is of the manual kind, since Wine leaves the other kind signalled when it is set again. */
struct wakeup *wakeup_create(void)
{
    enum { MANUAL_RESET = 1, HIGH_RESOLUTION = 2 };
    struct wakeup *wakeup = allocate(1, sizeof *wakeup);
    wakeup->event = CreateEventW(NULL, FALSE, FALSE, NULL);
    wakeup->timer =
        CreateWaitableTimerExW(NULL, NULL, MANUAL_RESET | HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    if (!wakeup->event || !wakeup->timer)
        abort();
    return wakeup;
}

void wakeup_destroy(struct wakeup *wakeup)
{
    if (!wakeup)
        return;
    CloseHandle(wakeup->event);
    CloseHandle(wakeup->timer);
    free(wakeup);
}

void wakeup_signal(struct wakeup *wakeup)
{
    SetEvent(wakeup->event);
}

void wakeup_wait(struct wakeup *wakeup, int64_t timeout_ns)
{
    /* A time below zero counts from now, in steps of 100 ns. */
    const LARGE_INTEGER due = {.QuadPart = -CLAMP(timeout_ns, 100, NEVER) / 100};
    const HANDLE both[] = {wakeup->event, wakeup->timer};
    SetWaitableTimer(wakeup->timer, &due, 0, NULL, NULL, FALSE);
    WaitForMultipleObjects(COUNT_OF(both), both, FALSE, timeout_ns > 0 ? INFINITE : 0);
}
