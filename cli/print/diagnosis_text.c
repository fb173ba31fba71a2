/* A diagnosis for people. */
#include "cli/print/diagnosis.h"
#include "cli/print/output.h"
#include "cli/print/table.h"
#include "engine/doctor/subject.h"
#include "engine/os/files.h"

#include <stdlib.h>
#include <string.h>

enum { TEXT_WIDTH = 88, BADGE_WIDTH = 9, FIELD_WIDTH = 10 };
/* With more models or rates than these, the list of rates would bury the findings, so it is left
 * out or cut short. JSON always has every rate. */
enum { SHOWN_SOURCES_MAX = 8, SHOWN_RATES_MAX = 24 };

/* The table and markdown formats share one layout. A style says how each part is printed. */
struct style {
    void (*verdict)(const char *text);
    void (*finding)(const struct finding *finding, const char *title);
    void (*field)(const char *name, const char *text);
    void (*heading)(const char *text);
    void (*item)(const char *text);
};

/* Sets the text's attributes, but only where a person is looking. */
static void set_colour(const char *attributes)
{
    const char *no_colour = getenv("NO_COLOR");
    if (file_takes_escapes(STANDARD_OUTPUT) && !(no_colour && no_colour[0]))
        printf("\033[%sm", attributes);
}

static void plain_verdict(const char *text)
{
    set_colour("1");
    print_wrapped(text, 0, TEXT_WIDTH);
    set_colour("0");
}

static void plain_finding(const struct finding *finding, const char *title)
{
    static const char *const colours[SEVERITY_COUNT] = {
        [SEVERITY_OK] = "1;32", [SEVERITY_NOTE] = "1;35", [SEVERITY_PROBLEM] = "1;31"};
    putchar('\n');
    set_colour(colours[finding->severity]);
    printf("%-*s", BADGE_WIDTH,
           finding->severity == SEVERITY_PROBLEM ? "PROBLEM"
                                                 : NAME_OF(severities, finding->severity));
    set_colour("0;1");
    print_wrapped(sentence("%s  [%s]", title, finding->id).text, BADGE_WIDTH, TEXT_WIDTH);
    set_colour("0");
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

/* Escapes the text, so that a GPU or process name cannot become a link, tag, mention or table. */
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

static void print_finding(const struct doctor_output *output, const struct style *style,
                          const struct finding *finding, size_t repeats)
{
    const struct label place =
        output->count ? finding_place(finding, output->sources, output->count) : (struct label){""};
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

/* Each problem is printed separately. Other findings with the same title and advice are printed
 * once for all machines. */
static void print_findings(const struct doctor_output *output, const struct style *style)
{
    const struct diagnosis *diagnosis = &output->diagnosis;
    bool *told = allocate(diagnosis->finding_count, sizeof *told);
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        if (told[i])
            continue;
        size_t repeats = 0;
        for (size_t later = i + 1;
             finding->severity != SEVERITY_PROBLEM && later < diagnosis->finding_count; later++) {
            const bool alike = strcmp(diagnosis->findings[later].title, finding->title) == 0 &&
                               strcmp(diagnosis->findings[later].advice, finding->advice) == 0;
            told[later] |= alike;
            repeats += alike;
        }
        print_finding(output, style, finding, repeats);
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
    for (size_t i = 0; i < model->result_count && shown <= SHOWN_RATES_MAX;) {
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
        style->item(++shown > SHOWN_RATES_MAX ? "and more, which --format json lists" : line);
    }
}

static void print_source(const struct doctor_output *output, const struct style *style,
                         const struct named_model *source)
{
    const struct model *model = source->model;
    FOR_EACH_BIT (index, model->gpu_set) {
        const struct gpu_model *gpu = model->gpus[index];
        char line[512];
        text_format(line, sizeof line, "%s%sGPU %d", output->count > 1 ? source->name : "",
                    output->count > 1 ? ", " : "", index);
        if (gpu->info.name[0])
            text_append(line, sizeof line, ": %s", gpu->info.name);
        if (link_known(gpu_link(gpu)) || gpu->info.attachment != ATTACHED_PCIE)
            text_append(line, sizeof line, ", %s", gpu_attachment_name(gpu).text);
        if (model->machine.driver[0])
            text_append(line, sizeof line, ", driver %s", model->machine.driver);
        style->heading(line);
        print_rates(style, model, index, output->options->unit);
        FOR_EACH (const struct latency, one, gpu->latency, LIVE_DIRECTION_COUNT)
            if (one->copies && output->options->engine.copies_given)
                style->item(
                    label("%s%s%s, one %s copy: usually %s, at worst %s",
                          spec_touches_host(&one->spec) ? NAME_OF(memory_kinds, one->spec.memory)
                                                        : "",
                          spec_touches_host(&one->spec) ? ", " : "",
                          format_size(one->spec.size_bytes).text,
                          direction_title(one->spec.direction), format_duration(one->p50_ns).text,
                          format_duration(one->worst_ns).text)
                        .text);
    }
}

/* A row for each GPU, in place of a list for each. */
static void print_gpu_table(const struct doctor_output *output)
{
    const struct expectations expected = {.unit = output->options->unit};
    size_t count = 0;
    struct subject *subjects = subjects_create(output->sources, 1, &expected, &count);
    struct table table = table_start("rllr", "GPU,name,link,pinned H2D,D2H,pageable H2D,D2H,D2D");
    FOR_EACH (const struct subject, one, subjects, count) {
        table_cell(&table, "%d", one->index);
        table_cell(&table, "%s", gpu_short_name(&one->gpu->info));
        table_cell(&table, "%s", gpu_attachment_name(one->gpu).text);
        for (int i = 0; i < 2 * HOST_DIRECTION_COUNT; i++)
            table_cell(&table, "%s",
                       format_rate_number((i < HOST_DIRECTION_COUNT ? one->pinned : one->pageable)
                                              .gb_per_s[i % HOST_DIRECTION_COUNT],
                                          expected.unit)
                           .text);
        table_cell(&table, "%s",
                   one->d2d ? format_rate_number(one->d2d->gb_per_s, expected.unit).text : "-");
    }
    plain_heading(label("The rates that were judged, in %s/s; --format json has all",
                        NAME_OF(rate_units, expected.unit))
                      .text);
    table_print(&table);
    free(subjects);
}

void print_diagnosis_text(const struct doctor_output *output)
{
    static const struct style plain = {plain_verdict, plain_finding, plain_field, plain_heading,
                                       plain_item};
    static const struct style markdown = {markdown_verdict, markdown_finding, markdown_field,
                                          markdown_heading, markdown_item};

    const struct style *style = output->options->format == FORMAT_TABLE ? &plain : &markdown;
    const struct options *options = output->options;
    const struct diagnosis *diagnosis = &output->diagnosis;
    const bool on_screen = style == &plain && file_is_terminal(STANDARD_OUTPUT);
    const bool tabled = on_screen && output->count == 1 && !options->engine.copies_given &&
                        bit_count(output->sources[0].model->gpu_set) > 1;
    char line[512] = "";
    char verdict[512] = "";
    if (any_simulated(output->sources, output->count))
        text_copy(verdict, sizeof verdict, "SIMULATED.");
    text_join(verdict, sizeof verdict, " ", diagnosis->verdict);
    style->verdict(verdict);
    if (options->rate_gb_per_s > 0) {
        text_format(line, sizeof line, "%s is %s, judged as a %s copy one way.", options->rate_text,
                    format_rate(options->rate_gb_per_s, options->unit).text,
                    NAME_OF(memory_kinds,
                            options->hints.has_memory ? options->hints.memory : MEMORY_PINNED));
        style->heading(line);
    }
    print_findings(output, style);
    if (tabled)
        print_gpu_table(output);
    for (size_t i = 0; !tabled && i < output->count && output->count <= SHOWN_SOURCES_MAX; i++)
        print_source(output, style, &output->sources[i]);
    if (output->runs->remark_count > 0)
        style->heading("Notes on the input");
    for (size_t i = 0; i < output->runs->remark_count; i++) {
        remark_format(&output->runs->remarks[i], line, sizeof line);
        style->item(line);
    }
    if (diagnosis->unchecked_count > 0)
        style->heading("Not checked");
    for (size_t i = 0; i < diagnosis->unchecked_count; i++)
        style->item(diagnosis->unchecked[i].text);
    /* By now the first line may have scrolled away. */
    if (on_screen && diagnosis->finding_count > 1) {
        putchar('\n');
        style->verdict(verdict);
    }
}

void print_plain_finding(const struct finding *finding)
{
    print_finding(&(struct doctor_output){0},
                  &(struct style){.finding = plain_finding, .field = plain_field}, finding, 0);
}
