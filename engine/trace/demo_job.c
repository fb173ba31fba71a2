#include "engine/trace/demo_job.h"

#include <math.h>
#include <stdlib.h>

#define LAYER_BYTES (16 * MIB)
#define BATCH_BYTES (UINT64_C(256) * 3 * 224 * 224 * 4)
#define LABEL_BYTES (UINT64_C(256) * 8)
#define CALL_NS (12 * NS_PER_US)
#define SAMPLE_EVERY_NS NS_PER_MS
/* One thread stages pageable memory, which limits it on any fast link. */
#define STAGING_GB_PER_S 7.7
enum { LAYERS = 200 };

enum line { LOAD, NEXT, BATCH, LABELS, FORWARD, BACKWARD, OPTIMISE, LOSS, LINE_COUNT };

static const struct {
    int number;
    const char *source;
} lines[LINE_COUNT] = {
    [LOAD] = {18, "model = model.to(\"cuda\")"},
    [NEXT] = {40, "for x, y in loader:"},
    [BATCH] = {41, "x = x.to(\"cuda\")"},
    [LABELS] = {42, "y = y.to(\"cuda\")"},
    [FORWARD] = {44, "loss = criterion(model(x), y)"},
    [BACKWARD] = {45, "loss.backward()"},
    [OPTIMISE] = {46, "optimiser.step()"},
    [LOSS] = {48, "losses.append(loss.item())"},
};

struct demo_job {
    struct analysis *analysis;
    int32_t gpus[WIRE_DEVICES];
    int32_t places[LINE_COUNT];
    double gb_per_s;
    uint64_t cpu_ns, gpu_ns; /* until when each is at work */
    uint32_t calls;
    int layers;
};

static int32_t add_line(struct place_list *list, enum line line)
{
    struct place place = {.framework = FRAMEWORK_PYTORCH, .moves_weights = line == LOAD};
    if (line == LOAD)
        place.stack[place.depth++] = (struct place_frame){
            "torch/nn/modules/module.py:1370 in convert", "return t.to(device)"};
    struct place_frame *own = &place.stack[place.depth++];
    text_format(place.name, sizeof place.name, "train.py:%d", lines[line].number);
    text_format(own->text, sizeof own->text, "%s in main", place.name);
    text_copy(own->source, sizeof own->source, lines[line].source);
    return place_list_add(list, place);
}

struct demo_job *demo_job_create(struct trace_context *context, double pinned_gb_per_s)
{
    struct demo_job *job = allocate(1, sizeof *job);
    const int64_t began_ns = context->program.began_ns;
    job->analysis =
        analysis_create((struct analysis_config){0, began_ns, job->gpus, &context->phases_used,
                                                 context->places.sink, context->places.context});
    job->gb_per_s = fmin(0.85 * pinned_gb_per_s, STAGING_GB_PER_S);
    job->cpu_ns = (uint64_t)began_ns;
    for (int line = 0; line < LINE_COUNT; line++)
        job->places[line] = add_line(&context->places, (enum line)line);
    analysis_add(job->analysis,
                 &(struct wire_span){job->cpu_ns, job->cpu_ns, .kind = WIRE_RECORDS_ON}, NULL);
    return job;
}

void demo_job_destroy(struct demo_job *job)
{
    if (job)
        analysis_destroy(job->analysis);
    free(job);
}

static void add_span(const struct demo_job *job, enum line line, struct wire_span span)
{
    analysis_add(job->analysis, &span,
                 &(struct origin){
                     job->places[line], 1, 1U + 8U * line, {1U + line}, .in_loader = line == NEXT});
}

/* The CPU launches kernels at an even pace, and they run as soon as they can. */
static void work(struct demo_job *job, enum line line, uint64_t cpu_ns, uint64_t kernels,
                 uint64_t each_ns)
{
    for (uint64_t at_ns = job->cpu_ns + SAMPLE_EVERY_NS / 2; at_ns < job->cpu_ns + cpu_ns;
         at_ns += SAMPLE_EVERY_NS)
        add_span(job, line, (struct wire_span){at_ns, at_ns, .kind = WIRE_SAMPLE});
    for (uint64_t i = 1; i <= kernels; i++) {
        const uint64_t start_ns = MAX(job->gpu_ns, job->cpu_ns + i * cpu_ns / kernels);
        job->gpu_ns = start_ns + each_ns;
        add_span(job, line, (struct wire_span){start_ns, job->gpu_ns, .kind = WIRE_KERNEL});
    }
    job->cpu_ns += cpu_ns;
}

static void copy(struct demo_job *job, enum line line, uint8_t direction, uint64_t bytes,
                 uint64_t address)
{
    const uint64_t start_ns = MAX(job->gpu_ns, job->cpu_ns + CALL_NS);
    struct wire_span span = {start_ns,
                             start_ns + (uint64_t)((double)bytes / job->gb_per_s) + 2 * NS_PER_US,
                             bytes,
                             .gpu_address = address,
                             .correlation = ++job->calls,
                             .kind = WIRE_COPY,
                             .direction = direction,
                             .memory = WIRE_PAGEABLE};
    add_span(job, line, span);
    span.kind = WIRE_COPY_CALL;
    span.start_ns = job->cpu_ns;
    job->cpu_ns = span.end_ns += CALL_NS;
    add_span(job, line, span);
}

static void take_step(struct demo_job *job)
{
    work(job, NEXT, 2 * NS_PER_MS, 0, 0);
    copy(job, BATCH, WIRE_H2D, BATCH_BYTES, 1);
    copy(job, LABELS, WIRE_H2D, LABEL_BYTES, 2);
    work(job, FORWARD, 8 * NS_PER_MS, 40, 270 * NS_PER_US);
    work(job, BACKWARD, 13 * NS_PER_MS, 80, 260 * NS_PER_US);
    work(job, OPTIMISE, 3 * NS_PER_MS, 10, 220 * NS_PER_US);
    copy(job, LOSS, WIRE_D2H, sizeof(float), 3);
}

void demo_job_run(struct demo_job *job, int64_t until_ns, bool last)
{
    /* It runs a little behind, so that no step ends after the time that it is told of. */
    while ((int64_t)job->cpu_ns + 100 * NS_PER_MS < until_ns) {
        if (job->layers < LAYERS)
            copy(job, LOAD, WIRE_H2D, LAYER_BYTES, (uint64_t)++job->layers * LAYER_BYTES);
        else
            take_step(job);
        analysis_add(job->analysis,
                     &(struct wire_span){job->cpu_ns, job->cpu_ns, .kind = WIRE_FLUSH}, NULL);
    }
    if (last)
        analysis_end(job->analysis);
}
