/* The commands around the explorer: plain bwscope, record and replay. */
#include "cli/headless.h"
#include "cli/output.h"
#include "engine/base/embedded.h"
#include "engine/formats/text_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int run_explorer(const struct options *options, struct recording_reader *reader)
{
    const struct tui_config config = {
        .engine = options->engine,
        .scenario = options->demo,
        .replay = reader,
        .record = options->record,
        .overwrite = options->overwrite,
        .configured = &options->configured,
        .unit = options->unit,
        .theme = options->theme,
        .graph = options->graph,
    };
    struct tui_outcome outcome = tui_run(&config);
    if (outcome.warning.cause[0])
        print_fault(&outcome.warning);
    if (outcome.fault.kind != FAULT_NONE)
        print_fault(&outcome.fault);
    const int status = outcome.fault.kind == FAULT_NONE    ? EXIT_DONE
                       : outcome.fault.kind == FAULT_INPUT ? EXIT_USAGE
                                                           : EXIT_UNMEASURED;
    if (outcome.thread_left_behind) {
        fflush(stdout);
        _exit(status);
    }
    return status;
}

int command_explore(const struct options *options)
{
    return run_explorer(options, NULL);
}

int command_replay(const struct options *options)
{
    struct fault fault = {FAULT_NONE};
    if (options->sample == (options->argument_count == 1)) {
        print_warning("usage: bwscope replay FILE, or bwscope replay --sample");
        return EXIT_USAGE;
    }
    if (options->sample) {
        const struct embedded_file *sample = &embedded_samples.files[0];
        return run_explorer(
            options, recording_reader_create(-1, "the sample", sample->data, sample->size_bytes));
    }
    const char *path = options->arguments[0];
    FILE *file = input_open(path, &fault);
    if (file && isatty(fileno(file)))
        fault_input(&fault, "%s is a terminal, where a recording was expected", input_name(path));
    int status = EXIT_USAGE;
    if (fault.kind == FAULT_NONE)
        status =
            run_explorer(options, recording_reader_create(fileno(file), input_name(path), NULL, 0));
    else
        print_fault(&fault);
    input_close(file);
    return status;
}

int command_record(const struct options *options)
{
    struct feed *feed = allocate(1, sizeof *feed);
    const int status = headless_finish(feed, headless_run(options, EXPERIMENT_LIVE, feed));
    free(feed);
    return status;
}
