/* bwscope trace: runs a program and shows its own copies. Whatever goes wrong with the tracing, the
 * program runs, and its exit status is ours. */
#include "cli/print/trace.h"
#include "cli/headless.h"
#include "cli/print/output.h"
#include "cli/trace/job.h"
#include "cli/trace/own_files.h"
#include "engine/device/machine.h"
#include "engine/formats/trace_json.h"
#include "engine/os/files.h"
#include "engine/os/stop.h"
#include "engine/trace/tracer.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEMO_NS (10 * NS_PER_S)
enum { LOOK_EVERY_MS = 20 };

struct tracing {
    const struct options *options;
    bool wants_screen;
    struct late_output report, timeline;
    struct relay *relay;    /* NULL unless a real program runs under the screen */
    unsigned continuations; /* the job's, when the screen was last entered */
    bool told_of_profiler;
    struct tracer *tracer;
    struct feed feed;
};

/* It is global because its thread may outlive the command, and signals belong to the process. */
static struct job job;

static bool must_hurry(void)
{
    return stop_was_asked() || (job.end_was_asked && job.child.wait_status != STILL_RUNS);
}

static bool are_files_apart(const struct options *options, struct fault *fault)
{
    const char *const files[][2] = {{"--output", options->output},
                                    {"--record", options->record},
                                    {"--timeline", options->timeline}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!own_file_is_apart(files[i][0], files[i][1], options->program, fault))
            return false;
        for (size_t earlier = 0; files[i][1] && earlier < i; earlier++)
            if (files[earlier][1] && paths_are_one_file(files[earlier][1], files[i][1]))
                return fault_input(fault, "%s and %s name the same file", files[earlier][0],
                                   files[i][0]);
    }
    return true;
}

/* They are opened before the program runs, so that a wrong name costs no run. */
static bool open_outputs(struct tracing *tracing, struct fault *fault)
{
    const struct options *options = tracing->options;
    const int report_fd = options->output ? STDOUT_FILENO : STDERR_FILENO;
    return are_files_apart(options, fault) &&
           late_output_open(&tracing->report, options->output, report_fd, fault) &&
           late_output_open(&tracing->timeline, options->timeline, STDOUT_FILENO, fault);
}

static bool begin(struct tracing *tracing, struct fault *fault)
{
    const struct options *options = tracing->options;
    if (!open_outputs(tracing, fault))
        return false;
    if (options->program && tracing->wants_screen) {
        tracing->relay = relay_create();
        tracing->wants_screen = tracing->relay != NULL;
    }
    if (options->program && !job_start(&job, options->program, tracing->relay, fault))
        return false;
    struct engine_config config = {settings_default(), .headless = true,
                                   .paced = tracing->wants_screen};
    config.settings.experiment = EXPERIMENT_TRACE;
    const int64_t demo_ns = options->engine.duration_ns || tracing->wants_screen
                                ? options->engine.duration_ns
                                : DEMO_NS;
    tracing->tracer = tracer_create(options->program ? &job.child : NULL, demo_ns);
    /* Another profiler's injection is for the program, not for our own use of CUDA. */
    unsetenv("CUDA_INJECTION64_PATH");
    struct machine *machine = machine_create(options->demo, fault);
    struct source *engine = machine ? engine_create(machine, &config) : NULL;
    feed_init(&tracing->feed, tracer_source(tracing->tracer, engine, machine),
              tracing->wants_screen);
    if (machine && options->record)
        tracing->feed.recorder =
            recorder_create((struct recorder_config){options->record, options->overwrite,
                                                     options->demo && !config.paced, must_hurry},
                            fault);
    return fault->kind == FAULT_NONE;
}

static struct program_terminal look_at_program(void *context)
{
    const struct tracing *tracing = context;
    const struct relay *relay = tracing->relay;
    relay_follow_size(relay);
    return (struct program_terminal){.output = relay->kept->bytes,
                                     .output_bytes = relay->kept->size_bytes,
                                     .awaits_input = relay_awaits_input(relay),
                                     .needs_terminal = relay_is_crowded(relay) ||
                                                       job_must_stop(&job) ||
                                                       job.continuations != tracing->continuations};
}

static struct tui_outcome run_screen(struct tracing *tracing)
{
    const struct options *options = tracing->options;
    struct tui_config config = {.engine.settings = settings_default(),
                                .lent_feed = &tracing->feed,
                                .program = {tracing->relay ? look_at_program : NULL, tracing},
                                .unit = options->unit,
                                .theme = options->theme,
                                .graph = options->graph};
    config.engine.settings.experiment = EXPERIMENT_TRACE;
    const struct tui_outcome outcome = tui_run(&config);
    if (outcome.warning.cause[0])
        print_fault(&outcome.warning);
    if (outcome.fault.kind != FAULT_NONE && tracing->feed.source->fault.kind == FAULT_NONE)
        print_fault(&outcome.fault);
    return outcome;
}

/* The screen comes back after the job has been stopped, but not after it has been left. */
static void show_program(struct tracing *tracing)
{
    struct relay *relay = tracing->relay;
    tracing->continuations = job.continuations;
    relay_keep(relay);
    const struct tui_outcome outcome = run_screen(tracing);
    const int typed_signal = (const int[]){0, SIGINT, SIGQUIT, SIGTSTP}[outcome.typed];
    tracing->wants_screen = job_must_stop(&job) || job.continuations != tracing->continuations;
    if (relay_is_crowded(relay))
        print_warning("the program has printed much, so it gets the terminal and runs on");
    else if (!tracing->wants_screen && !typed_signal && !tracing->feed.source->ended)
        print_warning("the program runs on, and its report comes when it ends");
    relay_pass(relay, job.program, 0);
    if (typed_signal)
        relay_type_signal(relay, job.program, typed_signal);
    /* No further screen is due until the next SIGCONT, since the program may not stop at all. */
    tracing->continuations = job.continuations - (tracing->wants_screen && !job_must_stop(&job));
    tracing->wants_screen |= typed_signal == SIGTSTP;
}

/* It would be in the way of a JSON or CSV report on standard error, which says it too. */
static void tell_of_profiler(struct tracing *tracing)
{
    const struct trace *trace = tracing->feed.model.trace;
    if (tracing->told_of_profiler || !trace ||
        !bit_has(trace->program.troubles, TROUBLE_STEPPED_ASIDE) ||
        (tracing->report.fd == STDERR_FILENO && tracing->options->format != FORMAT_TABLE))
        return;
    tracing->told_of_profiler = true;
    dprintf(tracing->relay ? tracing->relay->slave : STDERR_FILENO, "bwscope: %s\n",
            HELP_OF(troubles, TROUBLE_STEPPED_ASIDE));
}

static void take_events(struct tracing *tracing, int timeout_ms)
{
    feed_wait(&tracing->feed, timeout_ms * NS_PER_MS);
    for (struct event event; feed_next(&tracing->feed, &event);)
        continue;
}

static void follow_program(struct tracing *tracing)
{
    struct relay *relay = tracing->relay;
    for (bool first = true; !tracing->feed.source->ended; first = false) {
        if (tracing->wants_screen && (first || job.continuations != tracing->continuations) &&
            relay_is_in_foreground(relay))
            show_program(tracing);
        if (job_must_stop(&job) && relay)
            relay_release(relay);
        if (job_must_stop(&job))
            job_stop(&job);
        if (relay)
            relay_pass(relay, job.program, LOOK_EVERY_MS);
        take_events(tracing, relay ? 0 : LOOK_EVERY_MS);
        tell_of_profiler(tracing);
    }
}

static void follow_demo(struct tracing *tracing)
{
    if (tracing->wants_screen) {
        run_screen(tracing);
        tracer_stop(tracing->tracer);
    }
    stop_catch_signals();
    while (!tracing->feed.source->ended) {
        if (stop_was_asked())
            tracer_stop(tracing->tracer);
        take_events(tracing, LOOK_EVERY_MS);
    }
}

static void write_timeline(const struct tracing *tracing)
{
    const struct late_output *file = &tracing->timeline;
    json_t *timeline = timeline_json(&tracing->feed.model);
    if (!late_output_prepare(file) ||
        json_dumpfd(timeline, file->fd, JSON_COMPACT | JSON_REAL_PRECISION(12)) != 0)
        print_warning("could not write the timeline: %s", strerror(errno));
    json_decref(timeline);
}

static void write_report(const struct tracing *tracing)
{
    if (tracing->options->timeline)
        write_timeline(tracing);
    const struct options *options = tracing->options;
    const struct late_output *report = &tracing->report;
    const bool ready = late_output_prepare(report) && dup2(report->fd, STDOUT_FILENO) >= 0;
    if (ready)
        print_trace(&tracing->feed.model, options->format, options->unit);
    if (!ready || fflush(stdout) != 0 || ferror(stdout))
        print_warning("could not write the report: %s", strerror(errno));
    clearerr(stdout);
}

int command_trace(const struct options *options)
{
    if (!options->program == !options->demo) {
        print_warning(
            "usage: bwscope trace [OPTION...] -- PROGRAM [ARG...], or bwscope trace --demo");
        return EXIT_USAGE;
    }
    struct fault fault = {FAULT_NONE};
    struct tracing *tracing = allocate(1, sizeof *tracing);
    struct feed *feed = &tracing->feed;
    tracing->options = options;
    tracing->wants_screen = !options->format_given && file_takes_escapes(STANDARD_OUTPUT);
    const bool begun = begin(tracing, &fault);
    if (begun)
        (options->program ? follow_program : follow_demo)(tracing);
    relay_destroy(tracing->relay);
    if (options->program)
        job_release_signals();
    if (!begun || feed->source->fault.kind != FAULT_NONE)
        print_fault(begun ? &feed->source->fault : &fault);
    else
        write_report(tracing);
    if (!recorder_destroy(feed->recorder, &fault))
        print_fault(&fault);
    feed->recorder = NULL;
    int status = begun ? MAX(feed->model.trace->program.exit_status, EXIT_DONE) : EXIT_USAGE;
    status = headless_finish(feed, status);
    free(tracing);
    if (begun && options->program)
        job_end_alike(&job);
    return status;
}
