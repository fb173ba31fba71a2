#include "cli/print/trace.h"

#include "cli/print/csv.h"
#include "cli/print/diagnosis.h"
#include "cli/print/output.h"
#include "cli/print/table.h"
#include "engine/doctor/site_rows.h"
#include "engine/doctor/trace_rules.h"
#include "engine/formats/fields.h"
#include "engine/formats/report.h"
#include "engine/formats/trace_json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TEXT_WIDTH = 88,
    FULL_TABLE_WIDTH = 110,
    PHASES_SHOWN_MAX = 6,
    LOOP_ROWS_MAX = 8,
    OTHER_ROWS_MAX = 4,
    SUMS_SHOWN_MAX = 15
};

static void print_rows(const struct model *model, const struct site_row *rows, size_t count,
                       enum rate_unit unit)
{
    const char *idle = track_title(model->trace, rows->phase, TRACK_IDLE);
    if (rows->phase && rows->phase->phase.step_ns)
        idle = trace_rival(model->trace, rows->phase) ? "off a step" : "idle a step";
    struct table table = table_start(
        "llllrrrrrr", label("site,line,copy,memory,size,count,%s/s,%s,%s,gain",
                            NAME_OF(rate_units, unit), rows->phase ? "" : "blocked", idle)
                          .text);
    const bool is_wide = print_width(FULL_TABLE_WIDTH) == FULL_TABLE_WIDTH;
    size_t shown = MIN(count, SUMS_SHOWN_MAX);
    if (rows->phase)
        shown = MIN(count, rows->phase->phase.step_ns ? LOOP_ROWS_MAX : OTHER_ROWS_MAX);
    FOR_EACH (const struct site_row, row, rows, shown) {
        const struct site_cells cells = site_row_cells(model, row, unit);
        table_cell(&table, "%s", cells.name.text);
        table_cell(&table, "%.*s%s", is_wide ? (int)text_line_bytes(cells.line, 30) : 0, cells.line,
                   is_wide && text_length(cells.line) > 30 ? " ..." : "");
        table_cell(&table, "%s", cells.kind);
        table_cell(&table, "%s", cells.memory);
        table_cell(&table, "%s", cells.size.text);
        table_cell(&table, "%s", cells.count.text);
        table_cell(&table, "%s", cells.rate.text);
        table_cell(&table, "%s", row->phase ? "" : cells.blocked.text);
        table_cell(&table, "%s", cells.idle.text);
        table_cell(&table, "%s", cells.gain.text);
    }
    table_print(&table);
    if (count > shown)
        printf("... and %zu more; --format json has every site.\n", count - shown);
}

static void print_phase(const struct model *model, const struct trace_summary *summary,
                        const struct traced_phase *phase)
{
    const double idle = phase_share(phase, phase->phase.idle_ns);
    struct sentence clause = sentence("%s", phase_name(model->trace, summary, phase).text);
    if (bit_count(model->gpu_set) > 1 && phase->gpu >= 0)
        text_append(clause.text, sizeof clause.text, ", on GPU %d,", phase->gpu);
    text_append(clause.text, sizeof clause.text, " took %s",
                format_duration((double)phase->phase.elapsed_ns).text);
    if (phase->phase.step_ns)
        text_append(clause.text, sizeof clause.text, ", in %" PRIu64 " steps of %s",
                    phase->phase.steps, format_duration((double)phase->phase.step_ns).text);
    if (!isnan(idle))
        text_append(clause.text, sizeof clause.text, ". %s for %s of it",
                    trace_rival(model->trace, phase) ? "Its work was off the GPU"
                                                     : "The GPU was idle",
                    format_share(idle).text);
    /* The steps would otherwise not add up to the time that was just given. */
    if (phase->phase.slowed_ns && (double)phase->phase.steps * (double)phase->phase.step_ns <
                                      0.95 * (double)phase->phase.elapsed_ns)
        text_append(clause.text, sizeof clause.text,
                    ". The step and the idle time leave out what tracing was seen to add");
    putchar('\n');
    print_wrapped(text_sentence(clause.text).text, 0, TEXT_WIDTH);
}

static void print_sites(const struct model *model, const struct trace_summary *summary,
                        enum rate_unit unit)
{
    const struct site_rows rows = site_rows_create(model, summary);
    size_t phases = 0;
    for (size_t first = 0, end = 0; first < rows.count; first = end) {
        const struct traced_phase *phase = rows.items[first].phase;
        while (end < rows.count && rows.items[end].phase == phase)
            end++;
        if (phase && ++phases > PHASES_SHOWN_MAX)
            continue;
        if (phase)
            print_phase(model, summary, phase);
        else
            puts(phases ? "\nOther sites:" : "");
        print_rows(model, rows.items + first, end - first, unit);
    }
    if (phases > PHASES_SHOWN_MAX)
        printf("\n... and %zu more; --format json has every phase.\n", phases - PHASES_SHOWN_MAX);
    free(rows.items);
}

static void print_stack(const struct place *place)
{
    for (int i = place->depth; i-- > 0 && (place->depth > 1 || place->stack[0].source[0]);) {
        printf("%9s%-10s%s\n", "", i == place->depth - 1 ? "stack" : "", place->stack[i].text);
        if (place->stack[i].source[0])
            printf("%23s%s\n", "", place->stack[i].source);
    }
}

static void print_text(const struct model *model, const struct trace_summary *summary,
                       const struct diagnosis *diagnosis, enum rate_unit unit)
{
    const struct program *program = &model->trace->program;
    printf("\n%sbwscope trace: %s ", model->machine.simulated ? "SIMULATED: " : "",
           program->command);
    if (program->exit_status >= 0)
        printf("ended with status %d after %s.\n", program->exit_status,
               format_duration((double)program->elapsed_ns).text);
    else
        printf("was followed for %s.\n",
               format_duration((double)MAX(program->elapsed_ns, model->now_ns - program->began_ns))
                   .text);
    print_wrapped(diagnosis->verdict, 0, TEXT_WIDTH);
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        print_plain_finding(&diagnosis->findings[i]);
        print_stack(trace_place(model->trace, diagnosis->findings[i].place));
    }
    print_sites(model, summary, unit);
    for (size_t i = 0; i < diagnosis->unchecked_count; i++) {
        fputs(i ? "- " : "\n- ", stdout);
        print_wrapped(diagnosis->unchecked[i].text, 2, TEXT_WIDTH);
    }
}

static json_t *report_of(const struct model *model, const struct diagnosis *diagnosis)
{
    json_t *report = report_create(model, BIT(EXPERIMENT_TRACE));
    diagnosis_write_fields(diagnosis, report);
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        json_object_update_new(
            json_array_get(json_object_get(report, "findings"), i),
            json_pack("{ss? so}", "site",
                      finding->place ? place_name(model->trace, finding->place).text : NULL,
                      "gain_percent", json_number_or_null(finding->gain_percent)));
    }
    return report;
}

enum severity print_trace(const struct model *model, enum format format, enum rate_unit unit)
{
    struct trace_summary *summary = trace_summary_create(model->trace);
    struct diagnosis diagnosis = {0};
    trace_judge(model, summary, format == FORMAT_TABLE ? unit : UNIT_GB, &diagnosis);
    const enum severity severity = diagnosis.severity;
    json_t *report = report_of(model, &diagnosis);
    if (format == FORMAT_JSON) {
        print_json(report);
    } else if (format == FORMAT_CSV) {
        const json_t *rows = json_object_get(json_object_get(report, "trace"), "sites");
        json_t *columns = trace_json_columns(model->trace);
        FOR_EACH_BIT (trouble, model->trace->program.troubles)
            print_warning("warning: %s", HELP_OF(troubles, trouble));
        for (size_t line = 0; line <= json_array_size(rows); line++)
            print_csv_line(columns, line ? json_array_get(rows, line - 1) : NULL,
                           model->machine.simulated);
        json_decref(columns);
    } else {
        print_text(model, summary, &diagnosis, unit);
    }
    json_decref(report);
    diagnosis_finish(&diagnosis);
    free(summary);
    return severity;
}

static struct label compared_value(const json_t *row, const char *key, const char *memory_key)
{
    const json_t *value = json_object_get(row, key);
    const char *memory = json_string_value(json_object_get(row, memory_key));
    if (!json_is_number(value))
        return label("-");
    if (strcmp(json_string_value(json_object_get(row, "measure")), "idle_percent") == 0)
        return format_share(json_number_value(value) / 100);
    return label("%s%s%s", memory ? memory : "", memory ? ", " : "",
                 format_duration(json_number_value(value)).text);
}

void print_trace_comparison(const json_t *comparison)
{
    struct table table = table_start("lr", "what,A,B");
    const char *idle = json_is_true(json_object_get(comparison, "shared"))
                           ? "it is off a shared GPU"
                           : "the GPU is idle";
    size_t index = 0;
    const json_t *row = NULL;
    json_array_foreach (json_object_get(comparison, "rows"), index, row) {
        const char *site = json_string_value(json_object_get(row, "site"));
        const int direction =
            site
                ? vocabulary_find(&directions, json_string_value(json_object_get(row, "direction")))
                : -1;
        if (site)
            table_cell(&table, "  for %s at %s",
                       direction < 0 ? "copies" : direction_title((enum direction)direction), site);
        else
            table_cell(&table, "%s", index ? idle : "a step takes");
        table_cell(&table, "%s", compared_value(row, "a", "a_memory").text);
        table_cell(&table, "%s", compared_value(row, "b", "b_memory").text);
    }
    putchar('\n');
    table_print(&table);
}
