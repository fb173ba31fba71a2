#include "cli/headless.h"

#include "cli/print/csv.h"
#include "cli/print/output.h"
#include "cli/print/prometheus.h"
#include "engine/device/machine.h"
#include "engine/formats/report.h"
#include "engine/model/log.h"
#include "engine/os/files.h"
#include "engine/os/process.h"
#include "engine/os/stop.h"

#include <stdlib.h>
#include <string.h>

#define LOOK_EVERY_NS (50 * NS_PER_MS)
enum { TOLD_ENTRIES = 16 };

struct run {
    const struct options *options;
    enum experiment experiment;
    int status;
    bool shows_progress;
    struct fault last_told;
};

static void clear_progress(const struct run *run)
{
    if (run->shows_progress)
        fprintf(stderr, "\r%40s\r", "");
}

static void tell_fault(struct run *run, int gpu, struct fault fault)
{
    /* Host memory can be measured without a GPU. */
    const bool spared = run->experiment == EXPERIMENT_HOST && gpu < 0 &&
                        (fault.kind == FAULT_NO_DRIVER || fault.kind == FAULT_OLD_DRIVER ||
                         fault.kind == FAULT_NO_DEVICE || fault.kind == FAULT_UNUSABLE);
    if (!spared && run->status != EXIT_USAGE)
        run->status = (int)exit_status_of(&fault);
    if (gpu >= 0)
        fault_locate(&fault, label("GPU %d", gpu).text, 0);
    if (spared)
        text_copy(fault.next_step, sizeof fault.next_step, "Measuring host memory alone.");
    else if (fault.kind == FAULT_NO_DRIVER || fault.kind == FAULT_NO_DEVICE)
        text_append(fault.next_step, sizeof fault.next_step, " --demo needs no GPU.");
    clear_progress(run);
    if (strcmp(fault.cause, run->last_told.cause) != 0)
        print_fault(&fault);
    run->last_told = fault;
}

static void follow(struct run *run, const struct event *event)
{
    if (event->type == EVENT_STATUS && event->status.state == GPU_FAILED)
        tell_fault(run, event->gpu, event->status.fault);
    if (event->type == EVENT_NOTICE && event->notice.kind != FAULT_NONE)
        tell_fault(run, event->gpu, event->notice);
    if (event->type == EVENT_PROGRESS && run->shows_progress && !event->progress.done)
        fprintf(stderr, "\rmeasuring: step %d of %d  ", event->progress.stage + 1,
                event->progress.stages);
}

/* Only a model with a history has shifts. */
static void warn_of_shifts(const struct model *model)
{
    struct log_entry entries[TOLD_ENTRIES];
    for (size_t i = log_latest(model, model->now_ns, entries, TOLD_ENTRIES); i-- > 0;)
        if (entries[i].is_shift)
            print_warning("warning: GPU %d: at %s, %s", entries[i].gpu,
                          format_clock(entries[i].time_ns).text, entries[i].text);
}

static void warn_of_doubts(const struct run *run, const struct model *model)
{
    const struct settings *settings = &model->settings;
    const bool judged = run->experiment == EXPERIMENT_DOCTOR ||
                        run->experiment == EXPERIMENT_STALLS || settings->pace == PACE_WATCH;
    FOR_EACH_BIT (index, model->gpu_set) {
        const struct gpu_model *gpu = model->gpus[index];
        if (!judged && settings->load == LOAD_NONE &&
            (gpu->condition.busy || gpu->condition.newcomer.pid))
            print_warning(gpu_others_were_seen(gpu)
                              ? "warning: GPU %d is in use by %s, which may lower these rates"
                              : "warning: GPU %d was busy just before; if %s is still at work, "
                                "that may lower these rates",
                          index, gpu_others_name(gpu).text);
        if (gpu->condition.link_fell && run->experiment != EXPERIMENT_DOCTOR)
            print_warning("warning: GPU %d: the link changed to %s during the run", index,
                          link_name(gpu->condition.link).text);
        const struct label doubt = gpu_placement_doubt(model, index);
        if (doubt.text[0])
            print_warning("warning: GPU %d: %s", index, doubt.text);
    }
    if (run->experiment == EXPERIMENT_LATENCY && bit_has(settings->directions, DIRECTION_BOTH))
        print_warning("warning: latency times one copy at a time, so the two ways took turns");
    FOR_EACH_BIT (gpu, bit_has(settings->directions, DIRECTION_BOTH) ? model->gpu_set : 0)
        if (model->gpus[gpu]->info.copy_engines == 1)
            print_warning("GPU %d has one copy engine, so its DMA copies both ways take turns",
                          gpu);
    bool small_pages = false;
    for (size_t i = 0; i < model->result_count; i++)
        small_pages |= model->results[i].result.small_pages;
    if (small_pages)
        print_warning("warning: " NO_HUGE_PAGES
                      "; see /sys/kernel/mm/transparent_hugepage/enabled");
    if (model->results_overflowed)
        print_warning("warning: only the last %zu results were kept", model->result_count);
}

static bool start(const struct options *options, struct engine_config *config, struct feed *feed)
{
    struct fault fault = {FAULT_NONE};
    const bool recording = options->command == COMMAND_RECORD;
    const char *path = recording ? options->arguments[0] : options->record;
    config->headless = !recording;
    /* Only a recording without a --duration keeps a simulation to real time. */
    config->paced = recording && !config->duration_ns;
    struct machine *machine = machine_create(options->demo, &fault);
    if (machine && path)
        feed->recorder = recorder_create((struct recorder_config){path, options->overwrite,
                                                                  options->demo && !config->paced,
                                                                  stop_was_asked},
                                         &fault);
    if (fault.kind != FAULT_NONE) {
        if (machine)
            machine->ops->destroy(machine);
        print_fault(&fault);
        return false;
    }
    if (path && config->paced && file_is_terminal(STANDARD_ERROR) && strcmp(path, "-") != 0)
        print_warning("recording to %s; Ctrl-C ends it", path);
    stop_catch_signals();
    const bool follows_shifts = options->command == COMMAND_MEASURE && config->duration_ns;
    feed_init(feed, engine_create(machine, config), follows_shifts);
    return true;
}

/* `bwscope record` measures continuously, as the explorer does. It ends when its --duration is up,
 * every GPU has failed, or the output cannot be written. */
static bool recording_is_over(const struct run *run, const struct feed *feed, int64_t *began_ns)
{
    const struct model *model = &feed->model;
    const int64_t duration_ns = run->options->engine.duration_ns;
    struct fault unused;
    if (run->options->command != COMMAND_RECORD || !model->ready)
        return false;
    *began_ns = MIN(*began_ns, model->now_ns);
    return (duration_ns && model->now_ns - *began_ns >= duration_ns) ||
           !model_working_gpus(model) || recorder_failed(feed->recorder, &unused);
}

/* Whether the engine has refused the settings before the first sample. It would carry on with other
 * settings, as in the explorer; stopping now leaves an existing file untouched. */
static bool recording_is_refused(const struct run *run, const struct model *model,
                                 const struct event *event)
{
    return run->options->command == COMMAND_RECORD && !model->sampled_ns &&
           event->type == EVENT_NOTICE && event->notice.kind != FAULT_NONE;
}

int headless_run(const struct options *options, enum experiment experiment, struct feed *feed)
{
    struct run run = {options, experiment, EXIT_DONE,
                      .shows_progress =
                          file_is_terminal(STANDARD_ERROR) && experiment != EXPERIMENT_LIVE};
    struct engine_config config = options->engine;
    config.settings.experiment = experiment;
    if (!start(options, &config, feed))
        return EXIT_USAGE;

    bool ending = false;
    bool refused = false;
    for (int64_t began_ns = NEVER; !feed->model.progress.done && run.status != EXIT_USAGE;) {
        feed_wait(feed, LOOK_EVERY_NS);
        for (struct event event; !refused && feed_next(feed, &event);) {
            follow(&run, &event);
            refused = recording_is_refused(&run, &feed->model, &event);
        }
        if (refused || (ending && feed->model.settings.paused))
            break;
        const bool stopped = stop_was_asked();
        if (stopped && !ending && options->command != COMMAND_RECORD)
            tell_fault(&run, -1, (struct fault){FAULT_UNUSABLE, "stopped before the end"});
        if (stopped && !feed->model.ready)
            break;
        /* Pausing makes the engine hand over its last results. */
        if (!ending && (stopped || recording_is_over(&run, feed, &began_ns))) {
            struct request request = {.settings = feed->model.settings};
            request.settings.paused = true;
            ending = feed_request(feed, &request);
        }
    }
    clear_progress(&run);
    warn_of_shifts(&feed->model);
    warn_of_doubts(&run, &feed->model);
    return run.status;
}

int headless_found_nothing(const struct model *model)
{
    print_warning(
        "nothing could be measured%s",
        model->settings.pace == PACE_WATCH ? ": the link's traffic counters cannot be read" : "");
    return EXIT_UNMEASURED;
}

int headless_finish(struct feed *feed, int status)
{
    struct fault fault;
    const bool reader_left = feed->recorder && recorder_lost_reader(feed->recorder);
    if (feed->recorder && recorder_dropped(feed->recorder))
        print_warning("warning: the recording could not keep up, and has gaps");
    if (!recorder_destroy(feed->recorder, &fault) && !reader_left) {
        print_fault(&fault);
        status = status == EXIT_DONE ? EXIT_UNMEASURED : status;
    }
    feed->recorder = NULL;
    /* Flush the results first, because feed_finish may have to wait for the driver. */
    const bool written = fflush(stdout) == 0;
    if (!feed_finish(feed))
        process_end(written ? status : EXIT_UNMEASURED);
    return status;
}

int headless_command(const struct options *options, enum experiment experiment, const char *rows,
                     table_printer *print_table)
{
    struct feed feed = {0};
    const struct model *model = &feed.model;
    int status = headless_run(options, experiment, &feed);
    json_t *report = report_create(model, BIT(experiment));
    if (status == EXIT_DONE && json_array_size(json_object_get(report, rows)) == 0)
        status = headless_found_nothing(model);
    if (status == EXIT_USAGE ||
        (!model->gpu_set && !model->host_count && !format_tells_faults(options->format))) {
        /* There is nothing to show. */
    } else if (options->format == FORMAT_JSON) {
        print_json(report);
    } else if (options->format == FORMAT_CSV) {
        if (experiment == EXPERIMENT_HOST)
            report_join_host_rows(report);
        print_csv(json_object_get(report, rows), model->machine.simulated);
    } else if (options->format == FORMAT_PROMETHEUS) {
        print_prometheus(model, BIT(experiment));
    } else {
        print_heading(model);
        print_table(model, options->unit);
    }
    json_decref(report);
    return headless_finish(&feed, status);
}

int command_experiment(const struct options *options)
{
    const struct command *command = &commands[options->command];
    return headless_command(options, command->experiment, command->rows, command->print_table);
}
