#include "injection/records.h"

#include "injection/area.h"
#include "injection/calls.h"
#include "injection/cupti_api.h"
#include "injection/driver.h"
#include "injection/switching.h"

#include <sys/mman.h>

/* One unfinished record holds back its buffer until that is full. So the first buffers, which are
 * all that a program with few records needs, are lent small. */
enum { BUFFER_BYTES = 256 * 1024, FIRST_BUFFER_BYTES = 2048 };
enum { BUFFERS_OF_EACH_SIZE = 3, DOUBLINGS = 7 };
/* CUPTI leaks host and GPU memory for each record that it is refused a buffer for. So there are
 * spares for the time until records are off, which take memory only while they are lent. */
enum { FIRST_SPARE = 60, BUFFER_COUNT = 512 };
enum buffer_state { BUFFER_FREE, BUFFER_LENT, BUFFER_FULL };

static _Alignas(PAGE_BYTES) uint8_t buffers[BUFFER_COUNT][BUFFER_BYTES];
static struct loan {
    _Atomic int state;
    _Atomic uint64_t since_ns; /* 0 while it is free */
    size_t used_bytes;
} loans[BUFFER_COUNT];
/* When the last collection began, and the time before which it got every record. */
static uint64_t collected_ns, whole_until_ns;
static uint64_t identified; /* the set of devices */
static int (*get_device)(int *device, int ordinal);
static int (*get_uuid)(uint8_t *uuid, int device);

static void lend_buffer(uint8_t **buffer, size_t *size_bytes, size_t *max_records)
{
    *buffer = NULL;
    *max_records = 0;
    *size_bytes = 0;
    for (unsigned i = 0; i < BUFFER_COUNT && !*buffer; i++) {
        if (atomic_compare_exchange_strong(&loans[i].state, &(int){BUFFER_FREE}, BUFFER_LENT)) {
            const unsigned doublings = i / BUFFERS_OF_EACH_SIZE;
            loans[i].since_ns = cupti_now_ns();
            *buffer = buffers[i];
            *size_bytes =
                doublings < DOUBLINGS ? (size_t)FIRST_BUFFER_BYTES << doublings : BUFFER_BYTES;
        }
    }
    /* This cannot be left to the library's thread, which a flush may hold until records stop. */
    if (records_are_piling_up())
        switching_ask(false, calls_need_records() && loans[BUFFER_COUNT / 2].state == BUFFER_FREE);
}

// NOLINTNEXTLINE(readability-non-const-parameter): CUPTI fixes the type.
static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size_bytes,
                        size_t used_bytes)
{
    (void)context;
    (void)stream;
    (void)size_bytes;
    const uintptr_t index = ((uintptr_t)buffer - (uintptr_t)buffers) / BUFFER_BYTES;
    if (index < BUFFER_COUNT) {
        loans[index].used_bytes = used_bytes;
        loans[index].state = BUFFER_FULL;
    }
}

bool records_start(void)
{
    *(void **)&get_device = driver_function("cuDeviceGet");
    *(void **)&get_uuid = driver_function("cuDeviceGetUuid_v2");
    return cupti.ActivityRegisterCallbacks(lend_buffer, take_buffer) == CUPTI_SUCCESS;
}

bool records_are_piling_up(void)
{
    return loans[FIRST_SPARE].state != BUFFER_FREE;
}

bool records_are_awaited(void)
{
    /* The window stays open until the next launch, so until then every buffer is its own. */
    return whole_until_ns < (switching_has_kernels() ? collected_ns : switching_off_ns());
}

/* Each process may number the GPUs differently, so they go by their UUIDs. */
static uint8_t identify(uint32_t ordinal)
{
    int device = 0;
    ordinal %= WIRE_DEVICES;
    if (!(identified >> ordinal & 1U) && get_device && get_uuid &&
        get_device(&device, (int)ordinal) == 0)
        get_uuid(area->tables.uuids[ordinal], device);
    identified |= UINT64_C(1) << ordinal;
    return (uint8_t)ordinal;
}

static uint8_t direction_of(const struct copy_record *record)
{
    /* By CUPTI's kind of copy. Copies to and from arrays count as those to and from GPU memory. */
    static const uint8_t directions[] = {WIRE_D2D, WIRE_H2D, WIRE_D2H, WIRE_H2D, WIRE_D2H};
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ||
        record->copy_kind == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP)
        return WIRE_PEER;
    if (record->copy_kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH)
        return WIRE_H2H;
    return record->copy_kind < sizeof directions ? directions[record->copy_kind] : WIRE_D2D;
}

static void describe_copy(const struct copy_record *record, struct wire_span *span)
{
    const bool is_peer = record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2;
    const bool is_batch =
        !is_peer && cupti.version >= VERSION_WITH_BATCHES && record->batch_count > 1;
    span->kind = WIRE_COPY;
    span->direction = direction_of(record);
    span->bytes = record->bytes;
    span->copies = is_batch ? (uint32_t)record->batch_count : 1;
    span->graph_node = !is_peer && record->graph_node
                           ? (uint32_t)(record->graph_node ^ record->graph_node >> 16U) | 1U << 31U
                           : 0;
    span->correlation = is_peer ? record->peer_correlation : record->correlation;
    const uint8_t host = span->direction == WIRE_H2D ? record->from_kind : record->to_kind;
    if (span->direction <= WIRE_D2H && host == CUPTI_ACTIVITY_MEMORY_KIND_PINNED)
        span->memory = WIRE_PINNED;
    if (span->direction <= WIRE_D2H && host == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE)
        span->memory = WIRE_PAGEABLE;
}

static void put_record(const struct copy_record *record)
{
    struct wire_span span = {.kind = WIRE_KERNEL};
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        const struct kernel_record *kernel = (const void *)record;
        span.device = identify(kernel->device);
        span.context = kernel->context;
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET ||
               record->kind == CUPTI_ACTIVITY_KIND_MEMCPY ||
               record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        span.device = identify(record->device);
        span.context = record->context;
        if (record->kind != CUPTI_ACTIVITY_KIND_MEMSET)
            describe_copy(record, &span);
    } else {
        return;
    }
    span.start_ns = record->start_ns;
    span.end_ns = record->end_ns;
    area_put(&span);
}

uint64_t records_collect(bool all)
{
    uint64_t count = 0;
    whole_until_ns = collected_ns = cupti_now_ns();
    cupti.ActivityFlushAll(all ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    for (int i = 0; i < BUFFER_COUNT; i++) {
        struct loan *loan = &loans[i];
        const uint64_t since_ns = loan->since_ns;
        if (loan->state != BUFFER_FULL) {
            if (since_ns && since_ns < whole_until_ns)
                whole_until_ns = since_ns;
            continue;
        }
        for (const struct copy_record *record = NULL;
             cupti.ActivityGetNextRecord(buffers[i], loan->used_bytes, &record) == CUPTI_SUCCESS;
             count++)
            put_record(record);
        if (i >= FIRST_SPARE)
            madvise(buffers[i], BUFFER_BYTES, MADV_DONTNEED);
        loan->since_ns = 0;
        loan->state = BUFFER_FREE;
    }
    size_t dropped = 0;
    cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped);
    area->dropped += dropped;
    const uint64_t now_ns = cupti_now_ns();
    area_put(&(struct wire_span){whole_until_ns, now_ns, .kind = WIRE_FLUSH});
    /* A record that is never finished, like that of a kernel that never ends, would make every
     * later flush late. bwscope has just given that time up, so no more is lost. */
    if (whole_until_ns <= switching_off_ns() &&
        (int64_t)(now_ns - whole_until_ns) > WIRE_LATE_MAX_NS)
        cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return count + dropped;
}
