#include "engine/trace/site_list.h"

/* A copy starts within this time of its call, and its caller wakes as soon after it. Anything
 * longer was spent waiting for other work on the GPU. */
#define LATENCY_MAX_NS (50 * NS_PER_US)
#define FIRST_STAGED_MAX_NS UINT64_C(400000)
#define SLOW_RATIO 2.5
#define SLOW_MIN_NS 1e6
enum { WARM_COPIES = 8 };

int32_t site_for(struct site_list *sites, struct site_key key)
{
    int32_t *site = &sites->last_at[key.place];
    if ((size_t)*site < sites->count && site_keys_equal(&sites->items[*site].key, &key))
        return *site;
    for (*site = 0; (size_t)*site < sites->count; ++*site)
        if (site_keys_equal(&sites->items[*site].key, &key))
            return *site;
    LIST_ADD(*sites, (struct live_site){.key = key});
    return *site;
}

static void note_if_slow(struct live_site *site, struct call_sums *sums)
{
    const double ns_per_byte = (double)sums->copy_ns / (double)MAX(sums->bytes, 1);
    if (sums->bytes > 2 * site->usual_bytes || 2 * sums->bytes < site->usual_bytes) {
        site->usual_bytes = sums->bytes;
        site->usual_copies = 0;
    }
    const double excess_ns = (ns_per_byte - site->usual_ns_per_byte) * (double)sums->bytes;
    if (site->usual_copies++ < WARM_COPIES) {
        site->usual_ns_per_byte = ns_per_byte;
        return;
    }
    if (ns_per_byte > SLOW_RATIO * site->usual_ns_per_byte && excess_ns > SLOW_MIN_NS) {
        sums->slow = 1;
        sums->excess_ns = (int64_t)excess_ns;
    }
    site->usual_ns_per_byte =
        CLAMP(ns_per_byte, site->usual_ns_per_byte / 1.05, site->usual_ns_per_byte * 1.05);
}

/* How much of a call went to waiting for other work on the GPU. */
static int64_t waited_ns_of(const struct call *call, bool is_pageable)
{
    const struct interval time = call->time;
    /* A call that returned before its copy began was only queueing it, however long that took. */
    const bool waited = time.end_ns > call->copy.start_ns || is_pageable;
    const int64_t before_ns = waited ? MIN(call->copy.start_ns, time.end_ns) - time.start_ns : 0;
    const int64_t after_ns = time.end_ns - call->copy.end_ns;
    /* The driver stages the first part of pageable data before the copy starts. */
    const int64_t usual_ns =
        LATENCY_MAX_NS +
        (is_pageable ? (int64_t)MIN(call->sums.bytes / 4, FIRST_STAGED_MAX_NS) : 0);
    return MIN((before_ns > usual_ns ? before_ns : 0) + (after_ns > LATENCY_MAX_NS ? after_ns : 0),
               length_of(time));
}

void site_time_copy(struct site_list *sites, struct call *call)
{
    struct live_site *site = &sites->items[call->site];
    struct call_sums *sums = &call->sums;
    const bool is_pageable = site->key.memory == HOST_MEMORY_PAGEABLE;
    if (length_of(call->copy) > 0) {
        sums->copy_ns = length_of(call->copy);
        sums->waited_ns = waited_ns_of(call, is_pageable);
        sums->blocking = call->time.end_ns >= call->copy.end_ns;
        note_if_slow(site, sums);
    } else if (site->usual_copies) {
        /* Beyond twice its usual size, a small copy's time says nothing of the rate. */
        const uint64_t bytes =
            site->usual_bytes < SMALL_COPY_BYTES ? site->usual_bytes : sums->bytes;
        sums->copy_ns =
            (int64_t)MIN(site->usual_ns_per_byte * (double)bytes, (double)NS_PER_S * 1e3);
        sums->waited_ns = bytes < sums->bytes / 2
                              ? 0
                              : MAX(length_of(call->time) - sums->copy_ns - LATENCY_MAX_NS, 0);
        sums->blocking = length_of(call->time) >= sums->copy_ns;
    } else {
        sums->untimed_bytes = sums->bytes;
    }
    sums->blocked_ns = length_of(call->time) - sums->waited_ns;
}

void site_add_call(struct site_list *sites, const struct call *call, struct instruction instruction)
{
    struct live_site *site = &sites->items[call->site];
    const uint64_t each_bytes = call->sums.bytes / MAX(call->sums.count, 1);
    site->smallest_bytes = site->unsent.count ? MIN(site->smallest_bytes, each_bytes) : each_bytes;
    site->largest_bytes = site->unsent.count ? MAX(site->largest_bytes, each_bytes) : each_bytes;
    call_sums_add(&site->unsent, &call->sums);
    if (!instruction.line || !site_copies_host(&site->key) || site->key.in_graph)
        return;
    const struct copying own = {instruction, call->site};
    sites->copying[(instruction.line + instruction.position) % INSTRUCTIONS] = own;
    if (site->key.direction == DIRECTION_H2D && site->key.memory == HOST_MEMORY_PAGEABLE &&
        each_bytes >= SMALL_COPY_BYTES)
        sites->uploading[instruction.line % INSTRUCTIONS] = own;
}

/* The rest of a line such as `x = x.to(gpu)` frees the pageable source, which can take as long as
 * the copy. A pinned buffer that is reused saves that too. */
int32_t site_at_instruction(const void *sites, struct instruction instruction)
{
    const struct site_list *list = sites;
    const struct copying *same =
        &list->copying[(instruction.line + instruction.position) % INSTRUCTIONS];
    const struct copying *earlier = &list->uploading[instruction.line % INSTRUCTIONS];
    if (!instruction.line)
        return NO_SITE;
    if (same->instruction.line == instruction.line &&
        same->instruction.position == instruction.position)
        return same->site;
    return earlier->instruction.line == instruction.line &&
                   earlier->instruction.position < instruction.position
               ? earlier->site
               : NO_SITE;
}

int site_list_send(struct site_list *sites, const struct event *blank, int64_t now_ns)
{
    int sent = 0;
    for (size_t i = 0; i < sites->count; i++) {
        struct live_site *site = &sites->items[i];
        if (site->key.kind == CALL_NONE || (!site->unsent.count && !site->unsent.frees))
            continue;
        struct event event = *blank;
        event.calls.key = site->key;
        event.calls.span_ns = MAX(now_ns - sites->sent_ns, 0);
        event.calls.smallest_bytes = site->smallest_bytes;
        event.calls.largest_bytes = site->largest_bytes;
        event.calls.sums = site->unsent;
        site->unsent = (struct call_sums){0};
        sites->sink(sites->context, &event);
        sent++;
    }
    sites->sent_ns = now_ns;
    return sent;
}
