#include "engine/trace/area_reader.h"

#include "engine/os/clock.h"
#include "engine/trace/loader_workers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* No count, size or time comes near this. */
#define FIGURE_MAX (UINT64_C(1) << 54U)
#define KERNEL_MAX_NS (3600 * NS_PER_S)
#define WORKERS_EVERY_NS (250 * NS_PER_MS)
#define WIRE_TROUBLES                                                                 \
    (WIRE_NO_CUPTI | WIRE_OTHER_PROFILER | WIRE_CUPTI_REFUSED | WIRE_UNKNOWN_PYTHON | \
     WIRE_STEPPED_ASIDE | WIRE_CUPTI_LEAKS)

_Static_assert(WIRE_NO_CUPTI == BIT(TROUBLE_NO_CUPTI) &&
                   WIRE_OTHER_PROFILER == BIT(TROUBLE_OTHER_PROFILER) &&
                   WIRE_CUPTI_REFUSED == BIT(TROUBLE_CUPTI_REFUSED) &&
                   WIRE_UNKNOWN_PYTHON == BIT(TROUBLE_UNKNOWN_PYTHON) &&
                   WIRE_STEPPED_ASIDE == BIT(TROUBLE_STEPPED_ASIDE) &&
                   WIRE_CUPTI_LEAKS == BIT(TROUBLE_CUPTI_LEAKS),
               "the set is taken over as it is");

struct area_reader {
    struct trace_context *context;
    struct wire_area *area;
    int32_t process, pid;
    int64_t engine_ahead_ns;
    struct places *places; /* these two are made with the first span */
    struct analysis *analysis;
    uint64_t cupti_began_ns, began_ns;
    int32_t gpus[WIRE_DEVICES];
    uint64_t identified; /* the set of devices */
    uint64_t read, dropped, lost_copies;
    struct loader_workers workers;
};

struct area_reader *area_reader_create(struct trace_context *context, struct wire_area *area,
                                       int32_t process, int32_t pid, int64_t engine_ahead_ns)
{
    struct area_reader *reader = allocate(1, sizeof *reader);
    *reader = (struct area_reader){context, area, process, pid, engine_ahead_ns};
    for (int device = 0; device < WIRE_DEVICES; device++)
        reader->gpus[device] = -1;
    return reader;
}

void area_reader_destroy(struct area_reader *reader)
{
    if (reader->analysis) {
        analysis_destroy(reader->analysis);
        places_destroy(reader->places);
    }
    free(reader);
}

static void begin(struct area_reader *reader)
{
    struct trace_context *context = reader->context;
    const struct wire_area *area = reader->area;
    const int64_t began_ns =
        (int64_t)(area->began_monotonic_ns % FIGURE_MAX) + reader->engine_ahead_ns;
    reader->cupti_began_ns = area->began_ns;
    reader->began_ns = (uint64_t)MAX(began_ns, MAX(context->program.began_ns, 1));
    char folder[sizeof area->folder] = "";
    memcpy(folder, area->folder, sizeof folder - 1);
    reader->places = places_create(&context->places, &area->tables, area->runs_python, folder);
    reader->analysis = analysis_create((struct analysis_config){
        reader->process, (int64_t)reader->began_ns, reader->gpus, &context->phases_used,
        context->places.sink, context->places.context});
}

static void identify(struct area_reader *reader, uint8_t device)
{
    if (bit_has(reader->identified, device))
        return;
    const struct label digits = uuid_digits(reader->area->tables.uuids[device]);
    reader->identified |= BIT(device);
    /* The text begins with "GPU-" or "MIG-". */
    for (int gpu = 0; gpu < GPU_MAX; gpu++)
        if (strcmp(reader->context->uuids[gpu] + strlen("GPU-"), digits.text) == 0)
            reader->gpus[device] = gpu;
}

/* Moves its times to the engine's clock. A record may have none, as at the edge of a window. */
static bool is_sound(const struct area_reader *reader, struct wire_span *span)
{
    const bool is_record = span->kind == WIRE_COPY || span->kind == WIRE_KERNEL;
    const uint64_t start_ns = span->start_ns - reader->cupti_began_ns;
    const uint64_t length_ns = span->end_ns - span->start_ns;
    const bool is_timed =
        start_ns < FIGURE_MAX && length_ns < (is_record ? KERNEL_MAX_NS : FIGURE_MAX);
    span->start_ns = is_timed ? reader->began_ns + start_ns : 0;
    span->end_ns = is_timed ? span->start_ns + length_ns : 0;
    return (is_timed || is_record) && span->kind < WIRE_KIND_COUNT && span->direction <= WIRE_H2H &&
           span->memory <= WIRE_PAGEABLE && span->device < WIRE_DEVICES &&
           span->bytes < FIGURE_MAX && span->stack < WIRE_CALL_STACKS + WIRE_SAMPLE_STACKS;
}

static void take_span(struct area_reader *reader, struct wire_span span)
{
    struct origin origin = {0};
    if (!reader->analysis)
        begin(reader);
    if (!is_sound(reader, &span)) {
        reader->context->program.troubles |= BIT(TROUBLE_BAD_REPORTS);
        return;
    }
    if (span.kind == WIRE_GLIMPSE) {
        places_add_glimpse(reader->places, &span);
        return;
    }
    analysis_classify(reader->analysis, &span);
    if (span.kind == WIRE_COPY || span.kind == WIRE_KERNEL)
        identify(reader, span.device);
    else if (span.kind <= WIRE_SAMPLE)
        origin = places_origin(reader->places, &span);
    analysis_add(reader->analysis, &span, &origin);
}

static void count_dropped(struct program *program, uint64_t *known, uint64_t now)
{
    if (now > *known)
        program->dropped = MIN(program->dropped + MIN(now - *known, FIGURE_MAX), FIGURE_MAX);
    *known = MAX(*known, now);
}

static void watch_workers(struct area_reader *reader)
{
    const int64_t now_ns = monotonic_ns();
    if (reader->pid <= 0 || now_ns - reader->workers.looked_ns < WORKERS_EVERY_NS)
        return;
    const double share = loader_workers_look(&reader->workers, reader->pid, now_ns);
    if (!isnan(share))
        analysis_add_workers(reader->analysis, now_ns + reader->engine_ahead_ns, share);
}

bool area_reader_read(struct area_reader *reader, bool has_ended)
{
    struct wire_area *area = reader->area;
    struct program *program = &reader->context->program;
    const bool finished = area->finished;
    const uint64_t end = reader->read + MIN(area->taken - reader->read, WIRE_SPANS);
    /* What was lost belongs somewhere among the spans that are read now. */
    const bool has_lost = area->dropped > reader->dropped;
    for (; reader->read < end; reader->read++) {
        const struct wire_slot *slot = &area->slots[reader->read % WIRE_SPANS];
        const bool is_written = slot->number == reader->read + 1;
        if (!is_written && !finished && !has_ended)
            break;
        if (has_lost && reader->analysis)
            analysis_note_loss(reader->analysis);
        if (is_written)
            take_span(reader, slot->span);
    }
    area->read = reader->read;
    if (has_lost)
        count_dropped(program, &reader->dropped, area->dropped);
    program->troubles |=
        (area->troubles & WIRE_TROUBLES) | (has_ended && !finished ? BIT(TROUBLE_CUT_SHORT) : 0);
    if (reader->analysis) {
        watch_workers(reader);
        if (finished || has_ended)
            analysis_end(reader->analysis);
        area->window_ns = (uint64_t)analysis_window_ns(reader->analysis);
        area->records_slow_loop = analysis_records_slow_loop(reader->analysis);
        count_dropped(program, &reader->lost_copies, analysis_lost_copies(reader->analysis));
        program->troubles |= analysis_lacks_records(reader->analysis) ? BIT(TROUBLE_NO_RECORDS) : 0;
    }
    program->troubles |= reader->context->phases_used > PHASE_MAX ? BIT(TROUBLE_TOO_MANY) : 0;
    return !finished && !has_ended;
}
