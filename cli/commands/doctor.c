/* bwscope doctor: judges this machine, some files or one rate, and prints the diagnosis. */
#include "cli/headless.h"
#include "cli/print/diagnosis.h"
#include "cli/print/output.h"
#include "cli/print/trace.h"
#include "engine/formats/text_file.h"

#include <stdlib.h>

/* Returns the exit status: `status`, unless the diagnosis has a problem or is incomplete.
 * EXIT_USAGE, for unreadable input, takes priority over both. */
static int judge_and_print(struct doctor_output *output, int status)
{
    const struct options *options = output->options;
    const bool for_people = options->format == FORMAT_TABLE || options->format == FORMAT_MARKDOWN;
    struct expectations expected = options->expected;
    expected.unit = for_people ? options->unit : UNIT_GB;
    if (options->rate_gb_per_s > 0)
        doctor_judge_rate(options->rate_gb_per_s, &options->hints, &expected, &output->diagnosis);
    else
        doctor_judge(output->sources, output->count, &expected, &output->diagnosis);
    if (for_people)
        print_diagnosis_text(output);
    else
        print_diagnosis_data(output);
    if (output->diagnosis.incomplete && status != EXIT_USAGE)
        status = EXIT_UNMEASURED;
    if (output->diagnosis.severity == SEVERITY_PROBLEM && status != EXIT_USAGE)
        status = EXIT_PROBLEM;
    diagnosis_finish(&output->diagnosis);
    return status;
}

static int judge_machine(const struct options *options)
{
    struct feed feed = {0};
    int status = headless_run(options, EXPERIMENT_DOCTOR, &feed);
    const struct named_model source = {NULL, &feed.model};
    if (status != EXIT_USAGE &&
        (feed.model.gpu_set || options->expected.gpus > 0 || format_tells_faults(options->format)))
        status = judge_and_print(&(struct doctor_output){options, &source, 1, &(struct runs){0}},
                                 status);
    return headless_finish(&feed, status);
}

/* With what it expects of the machine, the user asks about the rates that trace measured first. */
static bool is_about_a_trace(const struct options *options, const struct runs *runs)
{
    const struct expectations *expected = &options->expected;
    return runs->count == 1 && runs->items[0].model->trace && !link_known(expected->link) &&
           !expected->gpus && !(expected->min_gb_per_s > 0) &&
           (options->format == FORMAT_TABLE || options->format == FORMAT_JSON ||
            options->format == FORMAT_CSV);
}

static int judge_files(const struct options *options)
{
    struct runs runs = {.hints = options->hints, .anonymous = options->format == FORMAT_MARKDOWN};
    struct fault fault = {FAULT_NONE};
    /* Markdown is for posting in public, so it calls the files "file 1" and so on: their paths
     * often hold host names and user names. */
    struct label *aliases = allocate(options->argument_count, sizeof *aliases);
    size_t unread = 0;
    bool room = true;
    /* An unreadable file is reported, and the other machines' files are still judged. */
    for (size_t i = 0; room && i < options->argument_count; i++) {
        const char *path = options->arguments[i];
        aliases[i] = label("file %zu", i + 1);
        const char *name = options->format == FORMAT_MARKDOWN ? aliases[i].text : input_name(path);
        if (import_file(&runs, path, name, &fault))
            continue;
        print_fault(&fault);
        unread++;
        room = import_unread(&runs, name, &fault);
    }
    struct named_model *sources = runs_named_models(&runs);
    int status = unread ? EXIT_USAGE : EXIT_DONE;
    const bool is_trace = is_about_a_trace(options, &runs);
    for (size_t i = 0; !is_trace && i < runs.count; i++)
        if (runs.items[i].model->trace || runs.items[i].trace)
            runs_remark(&runs, runs.items[i].name, 0,
                        runs.items[i].model->trace
                            ? "only the machine was judged; for the traced program, give doctor "
                              "this file alone with no options"
                            : "only the machine was judged; the traced program's findings are in "
                              "this file");
    if (is_trace && !runs.items[0].model->trace->site_count)
        status = EXIT_UNMEASURED;
    if (is_trace &&
        print_trace(runs.items[0].model, options->format, options->unit) == SEVERITY_PROBLEM)
        status = EXIT_PROBLEM;
    if (!is_trace && room && unread < options->argument_count)
        status =
            judge_and_print(&(struct doctor_output){options, sources, runs.count, &runs}, status);
    else
        remarks_print(&runs, print_warning);
    free(sources);
    runs_finish(&runs);
    free(aliases);
    return status;
}

int command_doctor(const struct options *options)
{
    if (options->rate_gb_per_s <= 0)
        return options->argument_count > 0 ? judge_files(options) : judge_machine(options);
    if (options->argument_count > 0 || options->expected.gpus > 0) {
        print_warning("--rate judges one number, and goes with neither files nor --expect-gpus");
        return EXIT_USAGE;
    }
    return judge_and_print(&(struct doctor_output){options, NULL, 0, &(struct runs){0}}, EXIT_DONE);
}
