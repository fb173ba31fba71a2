#include "injection/calls.h"

#include "injection/sites.h"

#include <stdatomic.h>
#include <string.h>

/* PyTorch's blocking copy is an asynchronous one and a wait. A wait that begins this soon after a
 * copy call counts as part of it. */
#define STRAIGHT_AFTER_NS 30000
enum { CALL_IDS = 2048, RECENT_CALLS = 1 << 16, CORRELATIONS = 1 << 19, ADDRESSES = 1 << 14 };

enum role { IGNORED, COPIES, COPIES_TO_HOST, WAITS, PINS, UNPINS, LAUNCHES_GRAPH };

/* The runtime's calls end in these, so they show any program, however it is linked. The first row
 * that a name starts with counts. */
static const struct {
    const char *start;
    enum role role;
} prefixes[] = {
    {"cuMemcpyDtoH", COPIES_TO_HOST},  {"cuMemcpy", COPIES},
    {"cuStreamSynchronize", WAITS},    {"cuCtxSynchronize", WAITS},
    {"cuEventSynchronize", WAITS},     {"cuMemHostAlloc", PINS},
    {"cuMemAllocHost", PINS},          {"cuMemHostRegister", PINS},
    {"cuMemFreeHost", UNPINS},         {"cuMemHostUnregister", UNPINS},
    {"cuGraphLaunch", LAUNCHES_GRAPH},
};

struct recent_call {
    _Atomic uint32_t correlation, site;
    atomic_bool repeats;
    _Atomic uint64_t start_ns, end_ns, wait_end_ns;
};

struct running_sums {
    _Atomic uint64_t count, bytes, blocked_ns, frees;
};

static const struct cupti *cupti;
static void *subscriber;
static uint8_t roles[CALL_IDS];
static struct recent_call recent[RECENT_CALLS];
static _Atomic uint16_t places[CORRELATIONS]; /* where in `recent` a correlation is */
static _Atomic uint64_t calls_made, copies_made, copies_failed, addresses[ADDRESSES];
static struct running_sums pins[SITE_MAX], waits;
static _Atomic uint32_t last_pin_site;
static atomic_bool launched_graphs;

/* The calling thread's outermost call. */
static _Thread_local struct {
    int depth;
    uint32_t site;
    uint64_t start_ns;
    struct recent_call *copy; /* its last one, while a wait may still join it */
} thread;

/* Sequential consistency would cost each call several fences, and nothing here needs it. */
#define PUT(place, value) atomic_store_explicit(&(place), value, memory_order_release)

static uint64_t now_ns(void)
{
    uint64_t time_ns = 0;
    cupti->GetTimestamp(&time_ns);
    return time_ns;
}

static uint64_t argument(const struct call_info *info, size_t index)
{
    uint64_t value = 0;
    if (info->arguments)
        memcpy(&value, (const char *)info->arguments + index * sizeof value, sizeof value);
    return value;
}

/* A loop comes back to the same GPU memory, while loading a model keeps filling new memory. */
static bool was_used_before(uint32_t site, uint64_t address)
{
    const uint64_t key = (address + site + 1) * UINT64_C(0x9e3779b97f4a7c15);
    _Atomic uint64_t *place = &addresses[(key >> 40U) % ADDRESSES];
    const bool used = *place == key;
    PUT(*place, key);
    return used;
}

static void enter(enum role role, const struct call_info *info)
{
    if (role == COPIES || role == COPIES_TO_HOST || role == PINS || role == LAUNCHES_GRAPH) {
        thread.site = python_site();
        thread.site = thread.site == SITE_UNKNOWN ? native_site() : thread.site;
    }
    thread.start_ns = now_ns();
    if (role == COPIES || role == COPIES_TO_HOST || role == LAUNCHES_GRAPH) {
        const uint16_t place = (uint16_t)calls_made++;
        copies_made += role != LAUNCHES_GRAPH;
        struct recent_call *call = thread.copy = &recent[place];
        PUT(call->site, thread.site);
        PUT(call->repeats, was_used_before(thread.site, argument(info, role == COPIES_TO_HOST)));
        PUT(call->start_ns, thread.start_ns);
        PUT(call->end_ns, 0);
        PUT(call->wait_end_ns, 0);
        PUT(call->correlation, info->correlation);
        PUT(places[info->correlation % CORRELATIONS], place);
    } else if (role != WAITS ||
               (thread.copy && thread.start_ns - thread.copy->end_ns > STRAIGHT_AFTER_NS)) {
        thread.copy = NULL;
    }
}

static void leave(enum role role, const struct call_info *info)
{
    const uint64_t end_ns = now_ns();
    if (role == COPIES || role == COPIES_TO_HOST) {
        PUT(thread.copy->end_ns, end_ns);
        if (info->result && *info->result != 0)
            copies_failed++;
    } else if (role == WAITS && thread.copy) {
        PUT(thread.copy->wait_end_ns, end_ns);
        thread.copy = NULL;
    } else if (role == LAUNCHES_GRAPH) {
        PUT(thread.copy->end_ns, end_ns);
        PUT(launched_graphs, true);
    } else if (end_ns >= thread.start_ns) {
        /* Memory is freed wherever its last user happens to be, so that counts where it was pinned.
         */
        if (role == PINS)
            last_pin_site = thread.site;
        struct running_sums *sums = role == WAITS ? &waits : &pins[last_pin_site];
        sums->blocked_ns += end_ns - thread.start_ns;
        *(role == UNPINS ? &sums->frees : &sums->count) += 1;
        if (role == PINS && info->result && *info->result == 0)
            sums->bytes += argument(info, 1);
    }
}

static void on_call(void *user, uint32_t domain, uint32_t id, const void *data)
{
    (void)user;
    const struct call_info *info = data;
    if (domain != DOMAIN_DRIVER || id >= CALL_IDS || roles[id] == IGNORED)
        return;
    if (info->moment == CALL_ENTERS && thread.depth++ == 0)
        enter((enum role)roles[id], info);
    else if (info->moment != CALL_ENTERS && thread.depth > 0 && --thread.depth == 0)
        leave((enum role)roles[id], info);
}

static enum role role_of(const char *name)
{
    for (size_t i = 0; name && i < sizeof prefixes / sizeof prefixes[0]; i++)
        if (strncmp(name, prefixes[i].start, strlen(prefixes[i].start)) == 0)
            return prefixes[i].role;
    return IGNORED;
}

int calls_subscribe(const struct cupti *api)
{
    cupti = api;
    const int result = cupti->Subscribe(&subscriber, on_call, NULL);
    for (uint32_t id = 1; result == PROFILER_OK && id < CALL_IDS; id++) {
        const char *name = NULL;
        if (cupti->GetCallbackName(DOMAIN_DRIVER, id, &name) == PROFILER_OK)
            roles[id] = (uint8_t)role_of(name);
        if (roles[id] != IGNORED)
            cupti->EnableCallback(1, subscriber, DOMAIN_DRIVER, id);
    }
    return result;
}

void calls_unsubscribe(void)
{
    cupti->Unsubscribe(subscriber);
}

bool calls_find(uint32_t correlation, struct call *call)
{
    const struct recent_call *found = &recent[places[correlation % CORRELATIONS]];
    *call = (struct call){found->site, found->repeats, found->start_ns, found->end_ns,
                          found->wait_end_ns};
    if (!call->end_ns)
        call->end_ns = now_ns();
    return found->correlation == correlation && call->start_ns && call->end_ns >= call->start_ns;
}

uint64_t calls_copies_made(void)
{
    const uint64_t failed = copies_failed;
    return copies_made - failed;
}

bool calls_launched_graphs(void)
{
    return launched_graphs;
}

static struct call_totals take(struct running_sums *sums)
{
    if (!sums->count && !sums->frees)
        return (struct call_totals){0};
    return (struct call_totals){atomic_exchange(&sums->count, 0), atomic_exchange(&sums->bytes, 0),
                                atomic_exchange(&sums->blocked_ns, 0),
                                atomic_exchange(&sums->frees, 0)};
}

struct call_totals calls_take_pins(uint32_t site)
{
    return take(&pins[site]);
}

struct call_totals calls_take_waits(void)
{
    return take(&waits);
}
