#include "engine/trace/tracer.h"

#include "engine/trace/channel.h"
#include "engine/trace/demo_job.h"
#include "engine/trace/reports.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The program does not wait longer than this for a driver that hangs. */
#define START_BY_NS (10 * NS_PER_S)
#define DEMO_EVERY_NS (250 * NS_PER_MS)

struct tracer {
    struct source source;
    struct source *engine;
    struct machine *machine;
    const struct child *child; /* NULL for the simulated job */
    struct channel channel;
    struct reports reports;
    struct wire_message message;
    struct program program, told;
    bool measured, stopping, over;
    int64_t engine_ns; /* the time of the engine's last event */
    int64_t demo_ns, demo_told_ns;
    double demo_gb_per_s;
    struct event due[WIRE_ROWS_MAX + 1];
    size_t due_count, due_given;
};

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
        text_copy(tracer->reports.uuids[event->gpu], sizeof tracer->reports.uuids[0],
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
    tracer->program.began_ns = now_of(tracer);
    tracer->program.processes = !tracer->child;
}

static void run_demo(struct tracer *tracer)
{
    const int64_t run_ns =
        MIN(now_of(tracer) - tracer->program.began_ns, tracer->demo_ns ? tracer->demo_ns : NEVER);
    tracer->over = tracer->stopping || (tracer->demo_ns && run_ns == tracer->demo_ns);
    if (tracer->over)
        tracer->program.exit_status = 0;
    if (run_ns - tracer->demo_told_ns < DEMO_EVERY_NS && !tracer->over)
        return;
    tracer->due_count =
        demo_job_calls(tracer->demo_gb_per_s, tracer->demo_told_ns, run_ns, tracer->due);
    tracer->demo_told_ns = run_ns;
}

/* The status is read first, so that all that the program sent is in the socket by the time it is
 * found empty. */
static void listen_to_program(struct tracer *tracer)
{
    struct program *program = &tracer->program;
    if (program->exit_status < 0)
        program->exit_status = child_status(tracer->child);
    int32_t pid = 0;
    size_t size_bytes = 0;
    while (!tracer->due_count &&
           (size_bytes = channel_receive(&tracer->channel, &tracer->message, &pid)))
        tracer->due_count =
            reports_read(&tracer->reports, &tracer->message, size_bytes, pid, program, tracer->due);
    if (!tracer->due_count)
        reports_forget_ended(&tracer->reports, program);
    tracer->over = !tracer->due_count && program->exit_status >= 0;
    if (tracer->over && reports_are_awaited(&tracer->reports))
        program->troubles |= BIT(TROUBLE_CUT_SHORT);
    const int error = tracer->over ? child_exec_error(tracer->child) : 0;
    if (error)
        fault_input(&tracer->source.fault, "cannot run '%s': %s",
                    text_path_end(tracer->child->words[0]).text, strerror(error));
}

static void gather(struct tracer *tracer)
{
    struct program *program = &tracer->program;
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
        tracer->due[tracer->due_count++] = (struct event){EVENT_PROGRAM, -1, .program = *program};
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
    const bool whole = !tracer->engine || tracer->engine->ops->destroy(tracer->engine);
    free(tracer);
    return whole;
}

struct tracer *tracer_create(const struct child *child, int64_t demo_ns)
{
    static const struct source_ops ops = {destroy, advance, wait_for_events, next_event};
    struct tracer *tracer = allocate(1, sizeof *tracer);
    struct program *program = &tracer->program;
    const char *taken = getenv("CUDA_INJECTION64_PATH");
    tracer->source = (struct source){&ops, .speed = 1};
    tracer->child = child;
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
