#include "injection/rows.h"

#include "injection/calls.h"
#include "injection/sites.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* A copy starts within this time of its call, and its caller wakes as soon after it. Anything
 * longer was spent waiting for other work on the GPU. */
#define LATENCY_MAX_NS UINT64_C(50000)
#define SLOW_RATIO 2.5
#define SLOW_MIN_NS 1e6
enum { ROW_MAX = 4096, NO_DEVICE = 255, WARM_COPIES = 8 };

static struct row {
    uint32_t key; /* 0 for a free row */
    uint32_t site, device;
    struct wire_row sums;
    /* The running median of the time a byte takes, for copies of about this size. */
    double usual_ns_per_byte;
    uint64_t usual_bytes, usual_copies;
} rows[ROW_MAX];
static size_t filled_to;
static int (*get_device)(int *device, int ordinal);
static int (*get_uuid)(uint8_t *uuid, int device);

static struct row *row_for(uint32_t site, uint32_t device, enum wire_kind kind,
                           enum wire_memory memory)
{
    const uint32_t key = (((site << 8U | (device & 0xffU)) << 3U | kind) << 2U | memory) + 1;
    for (uint32_t tried = 0; tried < ROW_MAX; tried++) {
        struct row *row = &rows[((key * 2654435761U >> 16U) + tried) % ROW_MAX];
        if (!row->key)
            *row = (struct row){key, site, device, {.kind = kind, .memory = memory}};
        if (row->key == key)
            return row;
    }
    return NULL;
}

static enum wire_memory host_memory_of(uint8_t kind)
{
    return kind == MEMORY_IS_PINNED     ? WIRE_PINNED
           : kind == MEMORY_IS_PAGEABLE ? WIRE_PAGEABLE
                                        : WIRE_NOT_HOST;
}

static enum wire_kind kind_of(const struct copy_record *record)
{
    /* By CUPTI's kind of copy. Copies to and from arrays count as those to and from GPU memory. */
    static const enum wire_kind kinds[] = {WIRE_D2D, WIRE_H2D, WIRE_D2H, WIRE_H2D, WIRE_D2H};
    if (record->kind == RECORD_PEER_COPY || record->copy_kind == COPY_PEER)
        return WIRE_PEER;
    return record->copy_kind < sizeof kinds / sizeof kinds[0] ? kinds[record->copy_kind] : WIRE_D2D;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Splits a call's time into waiting for other GPU work and being blocked by this copy. */
static void add_call(struct wire_row *sums, const struct call *call,
                     const struct copy_record *record)
{
    const uint64_t left_ns = call->wait_end_ns > call->end_ns ? call->wait_end_ns : call->end_ns;
    const uint64_t begun_ns = least(record->start_ns, left_ns);
    const uint64_t done_ns = record->end_ns > call->end_ns ? record->end_ns : call->end_ns;
    /* A call that returned before its copy began was only queueing it, however long that took. */
    const bool waited = left_ns > record->start_ns || sums->memory == WIRE_PAGEABLE;
    const uint64_t before_ns =
        waited && begun_ns > call->start_ns + LATENCY_MAX_NS ? begun_ns - call->start_ns : 0;
    const uint64_t after_ns = left_ns > done_ns + LATENCY_MAX_NS ? left_ns - done_ns : 0;
    const uint64_t whole_ns = left_ns - call->start_ns;
    sums->waited_ns += least(before_ns + after_ns, whole_ns);
    sums->blocked_ns += whole_ns - least(before_ns + after_ns, whole_ns);
    sums->blocking += left_ns >= record->end_ns;
    sums->repeats += call->repeats;
}

static void note_if_slow(struct row *row, uint64_t bytes, uint64_t copy_ns)
{
    const double ns_per_byte = (double)copy_ns / (double)(bytes ? bytes : 1);
    if (bytes > 2 * row->usual_bytes || 2 * bytes < row->usual_bytes) {
        row->usual_bytes = bytes;
        row->usual_copies = 0;
    }
    const double extra_ns = (ns_per_byte - row->usual_ns_per_byte) * (double)bytes;
    if (row->usual_copies++ < WARM_COPIES) {
        row->usual_ns_per_byte = ns_per_byte;
        return;
    }
    if (ns_per_byte > SLOW_RATIO * row->usual_ns_per_byte && extra_ns > SLOW_MIN_NS) {
        row->sums.slow++;
        row->sums.slow_ns += (uint64_t)extra_ns;
    }
    row->usual_ns_per_byte *= extra_ns > 0 ? 1.05 : 1 / 1.05;
}

bool rows_add_copy(const struct copy_record *record, uint64_t copies)
{
    /* One call may give several records, and its time counts once. */
    static uint32_t last_correlation;
    const uint32_t correlation =
        record->kind == RECORD_PEER_COPY ? record->peer_correlation : record->correlation;
    struct call call;
    const bool known = calls_find(correlation, &call);
    const enum wire_kind kind = kind_of(record);
    const enum wire_memory memory = kind == WIRE_H2D   ? host_memory_of(record->from_kind)
                                    : kind == WIRE_D2H ? host_memory_of(record->to_kind)
                                                       : WIRE_NOT_HOST;
    struct row *row = row_for(known ? call.site : SITE_UNKNOWN, record->device, kind, memory);
    if (!row)
        return false;
    struct wire_row *sums = &row->sums;
    const uint64_t each_bytes = record->bytes / copies;
    const uint64_t copy_ns = record->start_ns && record->end_ns > record->start_ns
                                 ? record->end_ns - record->start_ns
                                 : 0;
    sums->smallest_bytes = sums->count ? least(sums->smallest_bytes, each_bytes) : each_bytes;
    sums->largest_bytes = each_bytes > sums->largest_bytes ? each_bytes : sums->largest_bytes;
    sums->count += copies;
    sums->bytes += record->bytes;
    sums->copy_ns += copy_ns;
    if (known && copy_ns && correlation != last_correlation)
        add_call(sums, &call, record);
    if (copy_ns)
        note_if_slow(row, record->bytes, copy_ns);
    last_correlation = correlation;
    return true;
}

static void add_sums(uint32_t site, enum wire_kind kind, struct call_totals more)
{
    struct row *row =
        more.count || more.frees ? row_for(site, NO_DEVICE, kind, WIRE_NOT_HOST) : NULL;
    if (!row)
        return;
    row->sums.count += more.count;
    row->sums.bytes += more.bytes;
    row->sums.repeats += more.frees;
    *(kind == WIRE_WAIT ? &row->sums.waited_ns : &row->sums.blocked_ns) += more.blocked_ns;
}

void rows_add_pins_and_waits(void)
{
    for (uint32_t site = 0; site < SITE_MAX; site++)
        add_sums(site, WIRE_PIN, calls_take_pins(site));
    add_sums(SITE_UNKNOWN, WIRE_WAIT, calls_take_waits());
}

void rows_prepare(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (driver) {
        *(void **)&get_device = dlsym(driver, "cuDeviceGet");
        *(void **)&get_uuid = dlsym(driver, "cuDeviceGetUuid_v2");
    }
}

/* Each process may number the GPUs differently, so they go by their UUIDs. */
static void identify(struct row *row)
{
    static const uint8_t unknown[WIRE_UUID_BYTES];
    int device = 0;
    if (get_device && get_uuid && row->device != NO_DEVICE &&
        memcmp(row->sums.uuid, unknown, sizeof unknown) == 0 &&
        get_device(&device, (int)row->device) == 0)
        get_uuid(row->sums.uuid, device);
    snprintf(row->sums.site, sizeof row->sums.site, "%s", site_name(row->site));
}

bool rows_fill(struct wire_message *message)
{
    message->row_count = 0;
    for (filled_to = 0; filled_to < ROW_MAX; filled_to++) {
        struct row *row = &rows[filled_to];
        if (!row->sums.count && !row->sums.repeats)
            continue;
        if (message->row_count == WIRE_ROWS_MAX)
            return true;
        identify(row);
        message->rows[message->row_count++] = row->sums;
    }
    return false;
}

void rows_forget_sent(void)
{
    const size_t counts_at = offsetof(struct wire_row, count);
    for (struct row *row = rows; row < rows + filled_to; row++)
        if (row->key)
            memset((char *)&row->sums + counts_at, 0, sizeof row->sums - counts_at);
}
