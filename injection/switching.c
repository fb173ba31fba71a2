#include "injection/switching.h"

#include "injection/area.h"
#include "injection/clock.h"
#include "injection/cupti_api.h"

#include <pthread.h>
#include <sched.h>

/* Threads that launch side by side are hardly ever all outside, so one of them holds the others
 * back for a moment. Where a long copy outlasts that, trying again takes a hundredth of their time.
 */
#define DRAIN_NS 500000
#define DRAIN_AGAIN_NS 50000000
#define LAST_DRAIN_NS 100000000

enum { KERNELS = 1, COPIES = 2 };

static atomic_uint asked, current; /* sets of those two */
static atomic_int inside;          /* calls and captures */
static atomic_int waiting; /* those of the calls that are at the lock, and so have not begun */
/* It stays set until a switch is over, so that a thread that enters meanwhile meets the lock. */
static atomic_bool is_due;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct wire_span untold; /* the last switch, until the ring has had room for it */
static _Atomic uint64_t off_ns;

/* CUPTI's GRAPH_TRACE would make replay cheaper, but it makes JAX's launches fail. */
static void switch_kernels(bool kernels)
{
    const uint64_t before_ns = cupti_now_ns();
    int (*const change)(uint32_t) = kernels ? cupti.ActivityEnable : cupti.ActivityDisable;
    const bool on = change(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS && kernels;
    const uint64_t at_ns = on ? cupti_now_ns() : before_ns;
    if (!kernels)
        off_ns = cupti_now_ns();
    untold = (struct wire_span){at_ns, at_ns, .kind = on ? WIRE_RECORDS_ON : WIRE_RECORDS_OFF};
}

/* Memsets must go with copies. Switching them off alone stops the records of copies too, and with
 * only copies on, CUPTI 13.0 leaks 40 bytes for each node of a graph that is launched. */
static void switch_copies(bool copies)
{
    int (*const change)(uint32_t) = copies ? cupti.ActivityEnable : cupti.ActivityDisable;
    change(CUPTI_ACTIVITY_KIND_MEMCPY);
    change(CUPTI_ACTIVITY_KIND_MEMCPY2);
    change(CUPTI_ACTIVITY_KIND_MEMSET);
}

static void switch_to(unsigned kinds)
{
    if ((kinds ^ current) & COPIES)
        switch_copies(kinds & COPIES);
    if ((kinds ^ current) & KERNELS)
        switch_kernels(kinds & KERNELS);
    current = kinds;
    if (untold.start_ns && area_put(&untold))
        untold.start_ns = 0;
    is_due = untold.start_ns != 0;
}

bool switching_start(void)
{
    if (cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) != CUPTI_SUCCESS)
        return false;
    asked = KERNELS | COPIES;
    switch_to(asked);
    return true;
}

void switching_ask(bool kernels, bool copies)
{
    asked = (kernels ? KERNELS : 0U) | (copies ? COPIES : 0U);
    if (asked != current)
        is_due = true;
}

void switching_ask_copies(void)
{
    asked |= COPIES;
    if (asked != current)
        is_due = true;
}

/* Returns whether the calls that had begun have all ended by then. Call it with the lock. */
static bool drain(uint64_t until_ns)
{
    for (;; sched_yield()) {
        /* This count only grows meanwhile, so it must be read first. */
        const int held_back = waiting;
        if (inside == held_back)
            return true;
        if (monotonic_ns() >= until_ns)
            return false;
    }
}

void switching_enter(void)
{
    static uint64_t next_drain_ns;
    inside++;
    if (!is_due)
        return;
    waiting++;
    pthread_mutex_lock(&lock);
    const uint64_t now_ns = monotonic_ns();
    const bool may_wait = now_ns >= next_drain_ns;
    if (is_due && drain(may_wait ? now_ns + DRAIN_NS : 0))
        switch_to(asked);
    else if (is_due && may_wait)
        next_drain_ns = now_ns + DRAIN_AGAIN_NS;
    waiting--;
    pthread_mutex_unlock(&lock);
}

void switching_leave(void)
{
    inside--;
}

void switching_stop(void)
{
    pthread_mutex_lock(&lock);
    asked = 0;
    is_due = true;
    drain(monotonic_ns() + LAST_DRAIN_NS);
    switch_to(0);
    pthread_mutex_unlock(&lock);
}

bool switching_has_kernels(void)
{
    return current & KERNELS;
}

bool switching_awaits_kernels(void)
{
    return asked & ~current & KERNELS;
}

uint64_t switching_off_ns(void)
{
    return off_ns;
}
