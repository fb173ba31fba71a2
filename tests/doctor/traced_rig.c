#include "tests/doctor/traced_rig.h"

#define CALL_NS (5 * NS_PER_US)

static void fold(void *context, const struct event *event)
{
    struct traced *traced = context;
    traced->events++;
    model_fold(&traced->model, event);
}

static void begin_process(struct traced *traced)
{
    traced->cpu_ns = traced->gpu_ns = MS;
    traced->analysis = analysis_create((struct analysis_config){
        traced->processes++, MS, traced->gpus, &traced->phases_used, fold, traced});
    traced_switch_records(traced, true);
}

struct traced *traced_create(void)
{
    struct traced *traced = allocate(1, sizeof *traced);
    struct event gpu = {EVENT_GPU, 0, .info = gpu_info_unknown()};
    gpu.info.system_link = gpu.info.card_link = (struct link){5, 16};
    model_init(&traced->model, false);
    fold(traced, &gpu);
    fold(traced, &(struct event){EVENT_SETTINGS, -1, .change.settings = settings_default()});
    for (int way = DIRECTION_H2D; way <= DIRECTION_D2H; way++) {
        struct event own = {EVENT_RESULT, 0,
                            .result =
                                result_unknown(EXPERIMENT_TRACE,
                                               link_spec(&traced->model.settings, way, NODE_NEAR))};
        own.result.gb_per_s = 50;
        fold(traced, &own);
    }
    fold(traced, &(struct event){EVENT_PROGRAM, -1, 1, .program = {"job", 1, 0, -1, 1}});
    traced->framework = FRAMEWORK_PYTORCH;
    traced->thread = 1;
    begin_process(traced);
    return traced;
}

void traced_destroy(struct traced *traced)
{
    analysis_destroy(traced->analysis);
    diagnosis_finish(&traced->diagnosis);
    free(traced->summary);
    model_finish(&traced->model);
    free(traced);
}

static void end_process(struct traced *traced)
{
    traced->cpu_ns = MAX(traced->cpu_ns, traced->gpu_ns);
    traced_flush(traced);
    analysis_end(traced->analysis);
}

void traced_next_process(struct traced *traced)
{
    end_process(traced);
    analysis_destroy(traced->analysis);
    begin_process(traced);
}

const char *traced_end(struct traced *traced, int exit_status)
{
    static struct sentence text;
    end_process(traced);
    traced->model.trace->program.exit_status = exit_status;
    traced->summary = trace_summary_create(traced->model.trace);
    trace_judge(&traced->model, traced->summary, UNIT_GB, &traced->diagnosis);
    text.text[0] = '\0';
    for (size_t i = 0; i < traced->diagnosis.finding_count; i++) {
        const struct finding *finding = &traced->diagnosis.findings[i];
        text_join(text.text, sizeof text.text, ", ", finding->id);
        if (finding->place)
            text_join(text.text, sizeof text.text, " at ",
                      place_name(traced->model.trace, finding->place).text);
    }
    return text.text;
}

void traced_add(struct traced *traced, int line, struct wire_span span)
{
    if (line && !traced->model.trace->places[line]) {
        struct event event = {EVENT_PLACE, -1, .place = {line, .framework = traced->framework}};
        text_format(event.place.name, sizeof event.place.name, "a.py:%d", line);
        fold(traced, &event);
    }
    if (span.kind != WIRE_COPY && !span.thread)
        span.thread = traced->thread;
    analysis_classify(traced->analysis, &span);
    if (!traced->records_are_off || span.kind < WIRE_COPY || span.kind > WIRE_SAMPLE)
        analysis_add(traced->analysis, &span,
                     &(struct origin){line,
                                      1,
                                      1 + 2 * line,
                                      {line},
                                      .waits = line >= 90,
                                      .in_loader = line == 99 || line == 89,
                                      .fetches = line == 89,
                                      .awaits_download = line == 79,
                                      .moves_weights = line == 80,
                                      .awaited_at = line == 78 ? 79 : 0});
}

void traced_flush(struct traced *traced)
{
    traced_add(traced, 0, (struct wire_span){traced->cpu_ns, traced->cpu_ns, .kind = WIRE_FLUSH});
}

void traced_switch_records(struct traced *traced, bool on)
{
    traced->records_are_off = !on;
    traced_add(traced, 0,
               (struct wire_span){traced->cpu_ns, traced->cpu_ns,
                                  .kind = on ? WIRE_RECORDS_ON : WIRE_RECORDS_OFF});
}

void traced_cpu(struct traced *traced, int line, int64_t duration_ns)
{
    for (int64_t at_ns = traced->cpu_ns / MS * MS + MS; at_ns < traced->cpu_ns + duration_ns;
         at_ns += MS)
        traced_add(traced, line, (struct wire_span){at_ns, at_ns, .kind = WIRE_SAMPLE});
    traced->cpu_ns += duration_ns;
}

static struct wire_span run_on_gpu(struct traced *traced, enum wire_kind kind, int64_t duration_ns)
{
    const int64_t start_ns = MAX(traced->gpu_ns, traced->cpu_ns + CALL_NS);
    traced->gpu_ns = start_ns + duration_ns;
    return (struct wire_span){start_ns, traced->gpu_ns, .kind = kind};
}

void traced_kernel(struct traced *traced, int64_t duration_ns)
{
    traced_add(traced, 0, run_on_gpu(traced, WIRE_KERNEL, duration_ns));
    traced->cpu_ns += CALL_NS;
}

static uint32_t next_id(struct traced *traced)
{
    return traced->calls += !traced->ids_are_stuck;
}

void traced_copy(struct traced *traced, int line, enum wire_direction direction,
                 enum wire_memory memory, uint64_t bytes, uint64_t address)
{
    struct wire_span span =
        run_on_gpu(traced, WIRE_COPY, 1000 + bytes / (memory == WIRE_PAGEABLE ? 5 : 50));
    span.bytes = bytes;
    span.direction = direction;
    span.memory = memory;
    span.correlation = next_id(traced);
    span.gpu_address = address;
    span.host_address = line == 80 ? address * bytes : 0;
    traced_add(traced, line, span);
    span.kind = WIRE_COPY_CALL;
    span.start_ns = traced->cpu_ns;
    span.end_ns = traced->cpu_ns =
        (memory == WIRE_PAGEABLE ? traced->gpu_ns : traced->cpu_ns) + CALL_NS;
    traced_add(traced, line, span);
}

void traced_call(struct traced *traced, int line, enum wire_kind kind, int64_t duration_ns)
{
    const int64_t start_ns = traced->cpu_ns;
    traced->cpu_ns =
        MAX(start_ns + duration_ns, kind == WIRE_WAIT_CALL ? traced->gpu_ns : 0) + CALL_NS;
    traced_add(
        traced, line,
        (struct wire_span){start_ns, traced->cpu_ns, .correlation = next_id(traced), .kind = kind});
}
