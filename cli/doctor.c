/* bwscope doctor: judges this machine, some files or one rate, and prints the diagnosis. */
#include "cli/headless.h"
#include "cli/output.h"
#include "engine/doctor/diagnosis_json.h"
#include "engine/formats/report.h"
#include "engine/formats/text_file.h"

#include <stdlib.h>
#include <string.h>

enum { TEXT_WIDTH = 88, BADGE_WIDTH = 9, FIELD_WIDTH = 10 };
/* Past these, a table would bury the findings. JSON always has every rate. */
enum { SHOWN_SOURCES_MOST = 8, SHOWN_RATES_MOST = 24 };

/* All that there is to print. */
struct visit {
    const struct options *options;
    const struct source *sources;
    size_t count;
    const struct runs *runs;
    struct diagnosis diagnosis;
};

/* How the table and markdown formats each set the parts of the one layout that they share. */
struct style {
    void (*verdict)(const char *text);
    void (*finding)(const struct finding *finding, const char *title);
    void (*field)(const char *name, const char *text);
    void (*heading)(const char *text);
    void (*item)(const char *text);
};

static void plain_verdict(const char *text)
{
    print_wrapped(text, 0, TEXT_WIDTH);
}

static void plain_finding(const struct finding *finding, const char *title)
{
    char line[384];
    text_format(line, sizeof line, "%s  [%s]", title, finding->id);
    printf("\n%-*s", BADGE_WIDTH,
           finding->severity == SEVERITY_PROBLEM ? "PROBLEM"
                                                 : NAME_OF(severities, finding->severity));
    print_wrapped(line, BADGE_WIDTH, TEXT_WIDTH);
}

static void plain_field(const char *name, const char *text)
{
    printf("%*s%-*s", BADGE_WIDTH, "", FIELD_WIDTH, name);
    print_wrapped(text, BADGE_WIDTH + FIELD_WIDTH, TEXT_WIDTH);
}

static void plain_heading(const char *text)
{
    printf("\n%s\n", text);
}

static void plain_item(const char *text)
{
    fputs("  - ", stdout);
    print_wrapped(text, 4, TEXT_WIDTH);
}

/* No name from outside can become a link, a tag, a mention or a table. */
static void markdown_line(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    for (; *text; text++)
        printf(strchr("\\`*_[]<>|#~&@$", *text) || text_after(text, "://") ? "\\%c" : "%c", *text);
    puts(after);
}

static void markdown_verdict(const char *text)
{
    markdown_line("**", text, "**");
}

static void markdown_finding(const struct finding *finding, const char *title)
{
    printf("\n#### %s `%s`: ", NAME_OF(severities, finding->severity), finding->id);
    markdown_line("", title, "\n");
}

static void markdown_field(const char *name, const char *text)
{
    markdown_line(label("- *%s:* ", name).text, text, "");
}

static void markdown_heading(const char *text)
{
    markdown_line("\n#### ", text, "\n");
}

static void markdown_item(const char *text)
{
    markdown_line("- ", text, "");
}

static void print_finding(const struct visit *visit, const struct style *style,
                          const struct finding *finding, size_t repeats)
{
    const struct label place = finding_place(finding, visit->sources, visit->count);
    char title[320];
    text_copy(title, sizeof title, finding->title);
    if (place.text[0])
        text_append(title, sizeof title, " (%s%s)", place.text,
                    repeats ? label(" and %zu more", repeats).text : "");
    style->finding(finding, title);
    style->field(bit_count(finding->gpus) > 1 ? label("GPU %d", bit_next(finding->gpus, 0)).text
                                              : "evidence",
                 finding->evidence);
    if (finding->expected[0])
        style->field("expected", finding->expected);
    style->field("next step", finding->advice);
}

/* What is no problem is told once for all the machines that have it. */
static void print_findings(const struct visit *visit, const struct style *style)
{
    const struct diagnosis *diagnosis = &visit->diagnosis;
    bool *told = allocate(diagnosis->finding_count, sizeof *told);
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        if (told[i])
            continue;
        size_t repeats = 0;
        for (size_t later = i + 1;
             finding->severity != SEVERITY_PROBLEM && later < diagnosis->finding_count; later++) {
            const bool alike = strcmp(diagnosis->findings[later].title, finding->title) == 0;
            told[later] |= alike;
            repeats += alike;
        }
        print_finding(visit, style, finding, repeats);
    }
    free(told);
}

static bool same_but_for_direction(const struct gpu_result *a, const struct gpu_result *b)
{
    struct copy_spec spec = b->result.spec;
    spec.direction = a->result.spec.direction;
    return a->gpu == b->gpu && copy_spec_equal(&a->result.spec, &spec);
}

/* A line for each way of copying: "pinned, 64 MiB: H2D 25.2 GB/s, D2H 26.1 GB/s". */
static void print_rates(const struct style *style, const struct model *model, int gpu,
                        enum rate_unit unit)
{
    int shown = 0;
    for (size_t i = 0; i < model->result_count && shown <= SHOWN_RATES_MOST;) {
        const struct gpu_result *first = &model->results[i++];
        const struct copy_spec *spec = &first->result.spec;
        if (first->gpu != gpu)
            continue;
        char line[384] = "";
        char rates[160] = "";
        for (i--; i < model->result_count && same_but_for_direction(first, &model->results[i]); i++)
            text_join(rates, sizeof rates, ", ",
                      label("%s %s", direction_title(model->results[i].result.spec.direction),
                            format_rate(model->results[i].result.gb_per_s, unit).text)
                          .text);
        const struct label parts[] = {
            label("%s", spec_touches_host(spec) ? NAME_OF(memory_kinds, spec->memory) : ""),
            spec->size_bytes ? format_size(spec->size_bytes) : (struct label){""},
            copy_spec_notes(spec)};
        for (size_t part = 0; part < COUNT_OF(parts); part++)
            if (parts[part].text[0])
                text_join(line, sizeof line, ", ", parts[part].text);
        text_join(line, sizeof line, ": ", rates);
        style->item(++shown > SHOWN_RATES_MOST ? "and more, which --format json lists" : line);
    }
}

static void print_source(const struct visit *visit, const struct style *style,
                         const struct source *source)
{
    const struct model *model = source->model;
    FOR_EACH_BIT (index, model->gpu_set) {
        const struct gpu_model *gpu = model->gpus[index];
        char line[512];
        text_format(line, sizeof line, "%s%sGPU %d", visit->count > 1 ? source->name : "",
                    visit->count > 1 ? ", " : "", index);
        if (gpu->info.name[0])
            text_append(line, sizeof line, ": %s", gpu->info.name);
        if (link_known(gpu_link(gpu)) || gpu->info.attachment != ATTACHED_PCIE)
            text_append(line, sizeof line, ", %s", gpu_attachment_name(gpu).text);
        if (model->machine.driver[0])
            text_append(line, sizeof line, ", driver %s", model->machine.driver);
        style->heading(line);
        print_rates(style, model, index, visit->options->unit);
    }
}

static void print_text(const struct visit *visit, const struct style *style)
{
    const struct options *options = visit->options;
    const struct diagnosis *diagnosis = &visit->diagnosis;
    char line[512] = "";
    if (sources_simulated(visit->sources, visit->count))
        text_copy(line, sizeof line, "SIMULATED.");
    text_join(line, sizeof line, " ", diagnosis->verdict);
    style->verdict(line);
    if (options->rate_gb_per_s > 0) {
        text_format(line, sizeof line, "%s is %s, judged as a pinned copy one way.",
                    options->rate_text, format_rate(options->rate_gb_per_s, UNIT_GB).text);
        style->heading(line);
    }
    print_findings(visit, style);
    for (size_t i = 0; i < visit->count && visit->count <= SHOWN_SOURCES_MOST; i++)
        print_source(visit, style, &visit->sources[i]);
    if (visit->runs->remark_count > 0)
        style->heading("Notes on the input");
    for (size_t i = 0; i < visit->runs->remark_count; i++) {
        remark_format(&visit->runs->remarks[i], line, sizeof line);
        style->item(line);
    }
    if (diagnosis->unchecked_count > 0)
        style->heading("Not checked");
    for (size_t i = 0; i < diagnosis->unchecked_count; i++)
        style->item(diagnosis->unchecked[i].text);
}

/* The GPUs for which no finding before this one has the same labels. The machine's own findings
 * have no "gpu" label, and count as one. */
static uint64_t new_series(const struct diagnosis *diagnosis, size_t index)
{
    const struct finding *finding = &diagnosis->findings[index];
    uint64_t gpus = finding->gpus;
    /* One source's findings of one severity lie together. */
    for (size_t i = index; i-- > 0 && diagnosis->findings[i].source == finding->source &&
                           diagnosis->findings[i].severity == finding->severity;)
        if (strcmp(diagnosis->findings[i].id, finding->id) == 0)
            gpus &= ~diagnosis->findings[i].gpus;
    return finding->gpus ? gpus : BIT(0);
}

static void print_gauges(const struct visit *visit)
{
    const struct diagnosis *diagnosis = &visit->diagnosis;
    if (visit->count == 1) {
        print_prometheus(visit->sources->model, EXPERIMENTS_ALL);
    } else {
        prometheus_gauge("bwscope_simulated", "1 if these figures are SIMULATED, and no GPU's.");
        prometheus_value("bwscope_simulated", NULL,
                         sources_simulated(visit->sources, visit->count));
    }
    size_t problems = 0;
    prometheus_gauge("bwscope_doctor_finding", "A finding of doctor's; always 1.");
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        problems += finding->severity == SEVERITY_PROBLEM;
        FOR_EACH_BIT (gpu, new_series(diagnosis, i))
            prometheus_value("bwscope_doctor_finding",
                             json_pack("{ss ss so* so*}", "id", finding->id, "severity",
                                       NAME_OF(severities, finding->severity), "gpu",
                                       finding->gpus ? json_integer(gpu) : NULL, "source",
                                       visit->count > 1 ? json_integer(finding->source) : NULL),
                             1);
    }
    prometheus_gauge("bwscope_doctor_problems", "How many problems doctor found.");
    prometheus_value("bwscope_doctor_problems", NULL, (double)problems);
    prometheus_gauge("bwscope_doctor_healthy", "1 if every GPU was judged, and found well.");
    prometheus_value("bwscope_doctor_healthy", NULL, diagnosis->healthy);
}

/* A row for each finding, or one that holds the verdict if there is none. */
static void print_rows(const struct visit *visit, json_t *findings)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const struct finding *finding = &visit->diagnosis.findings[i];
        json_object_set_new(json_array_get(findings, i), "place",
                            json_string(finding_place(finding, visit->sources, visit->count).text));
    }
    if (json_array_size(findings) == 0)
        json_array_append_new(findings,
                              json_pack("{sn sn sn sn ss sn sn sn sn}", "id", "severity", "source",
                                        "gpu", "title", visit->diagnosis.verdict, "evidence",
                                        "expected", "advice", "place"));
    print_csv(findings, sources_simulated(visit->sources, visit->count));
}

static void print_data(const struct visit *visit)
{
    json_t *report = diagnosis_json(&visit->diagnosis, visit->sources, visit->count);
    if (visit->options->rate_gb_per_s > 0)
        json_object_set_new(report, "rate",
                            json_pack("{ss sf}", "typed",
                                      label("%s", visit->options->rate_text).text, "gb_per_s",
                                      visit->options->rate_gb_per_s));
    if (visit->runs->count > 0)
        json_object_set_new(report, "unread", remarks_json(visit->runs));
    remarks_print(visit->runs, print_warning);
    if (visit->options->format == FORMAT_JSON)
        print_json(report);
    else if (visit->options->format == FORMAT_CSV)
        print_rows(visit, json_object_get(report, "findings"));
    else
        print_gauges(visit);
    json_decref(report);
}

/* `status` is what to exit with if there is no problem. Unreadable input outranks one. */
static int conclude_visit(struct visit *visit, int status)
{
    static const struct style plain = {plain_verdict, plain_finding, plain_field, plain_heading,
                                       plain_item};
    static const struct style markdown = {markdown_verdict, markdown_finding, markdown_field,
                                          markdown_heading, markdown_item};
    const struct options *options = visit->options;
    if (options->rate_gb_per_s > 0)
        doctor_judge_rate(options->rate_gb_per_s, &options->expected, &visit->diagnosis);
    else
        doctor_judge(visit->sources, visit->count, &options->expected, &visit->diagnosis);
    if (options->format == FORMAT_TABLE || options->format == FORMAT_MARKDOWN)
        print_text(visit, options->format == FORMAT_TABLE ? &plain : &markdown);
    else
        print_data(visit);
    if (visit->diagnosis.incomplete && status != EXIT_USAGE)
        status = EXIT_UNMEASURED;
    if (visit->diagnosis.severity == SEVERITY_PROBLEM && status != EXIT_USAGE)
        status = EXIT_PROBLEM;
    diagnosis_finish(&visit->diagnosis);
    return status;
}

static int judge_machine(const struct options *options)
{
    struct feed *feed = allocate(1, sizeof *feed);
    int status = headless_run(options, EXPERIMENT_DOCTOR, feed);
    const struct source source = {NULL, &feed->model};
    if (status != EXIT_USAGE &&
        (feed->model.gpu_set || options->expected.gpus > 0 || format_tells_faults(options->format)))
        status = conclude_visit(&(struct visit){options, &source, 1, &(struct runs){0}}, status);
    status = headless_finish(feed, status);
    free(feed);
    return status;
}

static int judge_files(const struct options *options)
{
    struct runs runs = {0};
    struct fault fault = {FAULT_NONE};
    /* Files are often named after hosts, and lie in users' folders. */
    struct label *aliases = allocate(options->argument_count, sizeof *aliases);
    int status = EXIT_DONE;
    /* One dead machine's file must not keep a fleet from being judged. */
    for (size_t i = 0; i < options->argument_count; i++) {
        const char *path = options->arguments[i];
        aliases[i] = label("file %zu", i + 1);
        const char *name = options->format == FORMAT_MARKDOWN ? aliases[i].text : input_name(path);
        if (runs_read_file(&runs, path, name, &fault))
            continue;
        print_fault(&fault);
        status = EXIT_USAGE;
        if (options->argument_count > 1)
            runs_remark(&runs, name, 0, "it could not be read, and is not judged");
    }
    struct source *sources = runs_sources(&runs);
    if (runs.count > 0)
        status = conclude_visit(&(struct visit){options, sources, runs.count, &runs}, status);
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
    return conclude_visit(&(struct visit){options, NULL, 0, &(struct runs){0}}, EXIT_DONE);
}
