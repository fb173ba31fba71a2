/* The two commands that open the explorer: plain bwscope, and replay. */
#include "cli/command_line.h"
#include "cli/options.h"
#include "cli/print/output.h"
#include "engine/base/embedded.h"
#include "engine/formats/replay.h"
#include "engine/os/process.h"

#include <stdlib.h>

static int run_explorer(const struct options *options, struct recording_reader *reader)
{
    const struct tui_config config = {
        .engine = options->engine,
        .scenario = options->demo,
        .source = reader ? replay_create(reader) : NULL,
        .record = options->record,
        .overwrite = options->overwrite,
        .configured = &options->configured,
        .unit = options->unit,
        .theme = options->theme,
        .graph = options->graph,
        .hooks = &command_hooks,
    };
    struct tui_outcome outcome = tui_run(&config);
    if (outcome.warning.cause[0])
        print_fault(&outcome.warning);
    if (outcome.fault.kind != FAULT_NONE)
        print_fault(&outcome.fault);
    const int status = (int)exit_status_of(&outcome.fault);
    if (outcome.thread_left_behind) {
        fflush(stdout);
        process_end(status);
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
    struct recording_reader *reader = recording_open(options->arguments[0], &fault);
    if (reader)
        return run_explorer(options, reader);
    print_fault(&fault);
    return EXIT_USAGE;
}
