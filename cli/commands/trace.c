/* bwscope trace: runs a program and shows its own copies. Whatever goes wrong with the tracing, the
 * program runs, and its exit status is ours. */
#include "cli/print/trace.h"
#include "cli/headless.h"
#include "cli/print/output.h"
#include "cli/relay.h"
#include "engine/device/machine.h"
#include "engine/formats/text_file.h"
#include "engine/trace/tracer.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOOK_EVERY_NS (20 * NS_PER_MS)
#define DEMO_NS (10 * NS_PER_S)
enum { BY_SIGNAL = 128 };

struct tracing {
    const struct options *options;
    bool has_screen;
    int report_fd;
    struct relay relay;
    struct tracer *tracer;
    struct feed feed;
};

/* The signal that ends the trace early. It is global because a handler takes no context. */
static volatile sig_atomic_t stop_signal;

static void note_signal(int number)
{
    stop_signal = number;
}

/* The terminal sends Ctrl-C and Ctrl-\ to the program too, which decides what they mean. */
static void catch_signals(bool has_program)
{
    static const int numbers[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const bool its_own = has_program && (numbers[i] == SIGINT || numbers[i] == SIGQUIT);
        if (signal(numbers[i], SIG_IGN) != SIG_IGN && !its_own)
            signal(numbers[i], note_signal);
    }
}

static bool has_stopped(void)
{
    return stop_signal != 0;
}

static bool begin(struct tracing *tracing, struct fault *fault)
{
    const struct options *options = tracing->options;
    struct engine_config config = {settings_default(), .headless = true,
                                   .paced = tracing->has_screen};
    const int64_t demo_ns =
        options->engine.duration_ns || tracing->has_screen ? options->engine.duration_ns : DEMO_NS;
    config.settings.experiment = EXPERIMENT_TRACE;
    if (options->output && strcmp(options->output, "-") != 0 &&
        (tracing->report_fd = output_open(options->output, true, fault)) < 0)
        return false;
    if (tracing->has_screen && options->program && !relay_start(&tracing->relay, fault))
        return false;
    tracing->tracer = tracer_create(options->program, tracing->relay.terminal, demo_ns, fault);
    if (tracing->relay.terminal >= 0)
        close(tracing->relay.terminal);
    if (!tracing->tracer)
        return false;
    /* Another profiler's injection is for the program, not for our own use of CUDA. */
    unsetenv("CUDA_INJECTION64_PATH");
    catch_signals(options->program != NULL);
    struct machine *machine = machine_create(options->demo, fault);
    struct source *engine = machine ? engine_source(engine_create(machine, &config)) : NULL;
    feed_init(&tracing->feed, tracer_source(tracing->tracer, engine, machine), tracing->has_screen);
    if (machine && options->record)
        tracing->feed.recorder =
            recorder_create((struct recorder_config){options->record, options->overwrite,
                                                     options->demo && !config.paced, has_stopped},
                            fault);
    return fault->kind == FAULT_NONE;
}

static void show_screen(struct tracing *tracing)
{
    const struct options *options = tracing->options;
    struct tui_config config = {.engine.settings = settings_default(),
                                .lent_feed = &tracing->feed,
                                .program_output =
                                    tracing->relay.control >= 0 ? &tracing->relay.saved : NULL,
                                .unit = options->unit,
                                .theme = options->theme,
                                .graph = options->graph};
    config.engine.settings.experiment = EXPERIMENT_TRACE;
    const struct tui_outcome outcome = tui_run(&config);
    if (outcome.warning.cause[0])
        print_fault(&outcome.warning);
    if (outcome.fault.kind != FAULT_NONE && tracing->feed.source->fault.kind == FAULT_NONE)
        print_fault(&outcome.fault);
    relay_connect(&tracing->relay);
    if (outcome.interrupted && options->program)
        kill(0, SIGINT);
    else if (outcome.signal_number && outcome.signal_number != SIGINT)
        stop_signal = outcome.signal_number;
    else if (!options->program)
        tracer_stop(tracing->tracer);
    else if (!tracing->feed.source->ended)
        print_warning("the program runs on, and its report comes when it ends");
}

static void write_report(const struct tracing *tracing)
{
    const struct options *options = tracing->options;
    /* Only a regular file can be truncated, and the others need not be. */
    const bool ready = tracing->report_fd <= STDERR_FILENO ||
                       ftruncate(tracing->report_fd, 0) == 0 || errno == EINVAL;
    if (ready && dup2(tracing->report_fd, STDOUT_FILENO) >= 0)
        print_trace(&tracing->feed.model, options->format, options->unit);
    if (!ready || fflush(stdout) != 0 || ferror(stdout))
        print_warning("could not write the report: %s", strerror(errno));
    clearerr(stdout);
}

static int follow(struct tracing *tracing)
{
    struct feed *feed = &tracing->feed;
    if (tracing->has_screen)
        show_screen(tracing);
    while (!feed->source->ended) {
        if (stop_signal)
            tracer_stop(tracing->tracer);
        feed_wait(feed, LOOK_EVERY_NS);
        for (struct event event; feed_next(feed, &event);)
            continue;
    }
    relay_finish(&tracing->relay);
    if (feed->source->fault.kind != FAULT_NONE)
        print_fault(&feed->source->fault);
    else
        write_report(tracing);
    const int status = feed->model.trace->program.exit_status;
    return status >= 0 ? status : stop_signal ? BY_SIGNAL + stop_signal : EXIT_DONE;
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
    tracing->options = options;
    tracing->has_screen = !options->format_given && isatty(STDOUT_FILENO);
    tracing->report_fd = options->output ? STDOUT_FILENO : STDERR_FILENO;
    tracing->relay = (struct relay){-1, -1, -1};
    int status = EXIT_USAGE;
    if (begin(tracing, &fault))
        status = follow(tracing);
    else
        print_fault(&fault);
    relay_finish(&tracing->relay);
    if (!recorder_destroy(tracing->feed.recorder, &fault))
        print_fault(&fault);
    tracing->feed.recorder = NULL;
    status = headless_finish(&tracing->feed, status);
    free(tracing);
    return status;
}
