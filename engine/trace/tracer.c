#include "engine/trace/tracer.h"

#include "engine/os/clock.h"
#include "engine/trace/channel.h"
#include "engine/trace/demo_job.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* The program does not wait longer than this for a driver that hangs. */
#define START_BY_NS (10 * NS_PER_S)
#define READ_EVERY_NS (10 * NS_PER_MS)

struct tracer {
    struct source source;
    struct source *engine;
    struct machine *machine;
    const struct child *child; /* NULL for the simulated job */
    struct channel channel;
    struct trace_context context;
    struct traced_process {
        struct area_reader *reader; /* NULL if its number is free */
        struct wire_area *area;
        int32_t pid;
    } processes[TRACED_PROCESS_MAX];
    struct program told;
    bool measured, stopping, over;
    int64_t engine_ns; /* the time of the engine's last event */
    int64_t read_ns;
    struct demo_job *demo;
    int64_t demo_ns;
    double demo_gb_per_s;
    struct event *due;
    size_t due_count, due_given;
};

static void queue_event(void *context, const struct event *event)
{
    struct tracer *tracer = context;
    const struct place_list *places = &tracer->context.places;
    tracer->due = grow(tracer->due, tracer->due_count, sizeof *tracer->due);
    struct event *own = &tracer->due[tracer->due_count++];
    *own = *event;
    if (event->type == EVENT_PHASE)
        own->phase.pid = tracer->processes[event->phase.process].pid;
    /* Scripts read a site's name from these. */
    if (event->type == EVENT_CALLS)
        text_copy(own->calls.site, sizeof own->calls.site,
                  event->calls.key.place ? places->items[event->calls.key.place - 1].name
                                         : "unknown");
}

/* A virtual clock belongs to the engine's thread. */
static int64_t now_of(const struct tracer *tracer)
{
    return MAX(machine_has_virtual_clock(tracer->machine) ? tracer->engine_ns
                                                          : machine_now(tracer->machine),
               1);
}

static void follow_engine(struct tracer *tracer, const struct event *event)
{
    tracer->engine_ns = MAX(tracer->engine_ns, event->time_ns);
    tracer->measured |= event->type == EVENT_PROGRESS && event->progress.done;
    if (event->type == EVENT_GPU)
        text_copy(tracer->context.uuids[event->gpu], sizeof tracer->context.uuids[0],
                  event->info.uuid);
    if (event->type == EVENT_RESULT && event->gpu == 0 &&
        event->result.spec.direction == DIRECTION_H2D)
        tracer->demo_gb_per_s = event->result.gb_per_s;
}

static void start_program(struct tracer *tracer)
{
    if (tracer->child)
        child_start(tracer->child, &(struct injection_names){tracer->channel.library.path,
                                                             tracer->channel.socket});
    tracer->context.program.began_ns = now_of(tracer);
    tracer->context.program.processes = !tracer->child;
    if (!tracer->child)
        tracer->demo = demo_job_create(&tracer->context, tracer->demo_gb_per_s);
}

static void run_demo(struct tracer *tracer)
{
    struct program *program = &tracer->context.program;
    const int64_t end_ns = tracer->demo_ns ? program->began_ns + tracer->demo_ns : NEVER;
    tracer->over = tracer->stopping || now_of(tracer) >= end_ns;
    demo_job_run(tracer->demo, MIN(now_of(tracer), end_ns), tracer->over);
    if (tracer->over)
        program->exit_status = 0;
}

/* Numbers are given out in turn, and come again only after all have been used. */
static void take_newcomers(struct tracer *tracer)
{
    struct program *program = &tracer->context.program;
    int32_t pid = 0;
    for (struct wire_area *area; (area = channel_receive(&tracer->channel, &pid));) {
        int32_t number = program->processes % TRACED_PROCESS_MAX;
        for (int tried = 0; tried < TRACED_PROCESS_MAX && tracer->processes[number].reader; tried++)
            number = (number + 1) % TRACED_PROCESS_MAX;
        program->processes += program->processes < INT32_MAX;
        if (!tracer->processes[number].reader) {
            tracer->processes[number] =
                (struct traced_process){area_reader_create(&tracer->context, area, number, pid,
                                                           now_of(tracer) - monotonic_ns()),
                                        area, pid};
        } else {
            program->troubles |= BIT(TROUBLE_TOO_MANY);
            channel_release(area);
        }
    }
}

static void forget_process(struct traced_process *process)
{
    area_reader_destroy(process->reader);
    channel_release(process->area);
    process->reader = NULL;
}

/* The status is read first, so that all that the program wrote is there by the time it is read. */
static void listen_to_program(struct tracer *tracer)
{
    struct program *program = &tracer->context.program;
    program->exit_status = child_status(tracer->child);
    tracer->over = program->exit_status >= 0;
    if (!tracer->over && monotonic_ns() - tracer->read_ns < READ_EVERY_NS)
        return;
    take_newcomers(tracer);
    FOR_EACH (struct traced_process, own, tracer->processes, TRACED_PROCESS_MAX)
        if (own->reader && !area_reader_read(own->reader, tracer->over || (own->pid > 0 &&
                                                                           kill(own->pid, 0) != 0 &&
                                                                           errno == ESRCH)))
            forget_process(own);
    tracer->read_ns = monotonic_ns();
    const int error = tracer->over ? child_exec_error(tracer->child) : 0;
    if (error)
        fault_input(&tracer->source.fault, "cannot run '%s': %s",
                    text_path_end(tracer->child->words[0]).text, strerror(error));
}

static void gather(struct tracer *tracer)
{
    struct program *program = &tracer->context.program;
    const struct program *told = &tracer->told;
    tracer->due_count = tracer->due_given = 0;
    if (!program->began_ns && !tracer->stopping &&
        (tracer->measured || now_of(tracer) > START_BY_NS ||
         (tracer->child && child_status(tracer->child) != STILL_RUNS)))
        start_program(tracer);
    else if (program->began_ns)
        (tracer->child ? listen_to_program : run_demo)(tracer);
    else
        tracer->over = tracer->stopping;
    if (tracer->over && program->began_ns)
        program->elapsed_ns = now_of(tracer) - program->began_ns;
    if (tracer->over || program->began_ns != told->began_ns ||
        program->processes != told->processes || program->dropped != told->dropped ||
        program->troubles != told->troubles) {
        tracer->told = *program;
        queue_event(tracer, &(struct event){EVENT_PROGRAM, -1, .program = *program});
    }
}

static bool next_event(struct source *source, struct event *event)
{
    struct tracer *tracer = (struct tracer *)source;
    const bool has_due = tracer->due_given < tracer->due_count;
    if (!has_due && !tracer->over && tracer->engine->ops->poll(tracer->engine, event)) {
        follow_engine(tracer, event);
        return true;
    }
    if (!has_due && !tracer->over)
        gather(tracer);
    if (tracer->due_given == tracer->due_count) {
        source->ended = tracer->over;
        return false;
    }
    *event = tracer->due[tracer->due_given++];
    event->time_ns = now_of(tracer);
    return true;
}

static void advance(struct source *source, int64_t elapsed_ns)
{
    struct source *engine = ((struct tracer *)source)->engine;
    engine->ops->advance(engine, elapsed_ns);
}

static void wait_for_events(struct source *source, int64_t timeout_ns)
{
    struct source *engine = ((struct tracer *)source)->engine;
    engine->ops->wait(engine, timeout_ns);
}

static bool destroy(struct source *source)
{
    struct tracer *tracer = (struct tracer *)source;
    channel_close(&tracer->channel);
    for (int i = 0; i < TRACED_PROCESS_MAX; i++)
        if (tracer->processes[i].reader)
            forget_process(&tracer->processes[i]);
    demo_job_destroy(tracer->demo);
    free(tracer->context.places.items);
    free(tracer->due);
    const bool whole = !tracer->engine || tracer->engine->ops->destroy(tracer->engine);
    free(tracer);
    return whole;
}

struct tracer *tracer_create(const struct child *child, int64_t demo_ns)
{
    static const struct source_ops ops = {destroy, advance, wait_for_events, next_event};
    struct tracer *tracer = allocate(1, sizeof *tracer);
    struct program *program = &tracer->context.program;
    const char *taken = getenv("CUDA_INJECTION64_PATH");
    tracer->source = (struct source){&ops, .speed = 1};
    tracer->child = child;
    tracer->context.places = (struct place_list){.sink = queue_event, .context = tracer};
    tracer->channel.socket_fd = -1;
    tracer->demo_ns = demo_ns;
    tracer->demo_gb_per_s = NAN;
    *program = (struct program){"python train.py", .exit_status = STILL_RUNS};
    if (!child)
        return tracer;
    child_describe(child, program->command, sizeof program->command);
    if (taken && taken[0])
        program->troubles = BIT(TROUBLE_VARIABLE_SET);
    else if (!channel_open(&tracer->channel))
        program->troubles = BIT(TROUBLE_NO_CHANNEL);
    return tracer;
}

struct source *tracer_source(struct tracer *tracer, struct source *engine, struct machine *machine)
{
    tracer->engine = engine;
    tracer->machine = machine;
    return &tracer->source;
}

void tracer_stop(struct tracer *tracer)
{
    tracer->stopping = true;
}
