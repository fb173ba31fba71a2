/* bwscope compare: two files' results, side by side. */
#include "engine/compare/compare.h"
#include "cli/print/csv.h"
#include "cli/print/output.h"
#include "cli/print/table.h"
#include "cli/print/trace.h"
#include "engine/formats/report.h"
#include "engine/formats/text_file.h"
#include "engine/formats/trace_json.h"
#include "engine/import/import.h"

#include <math.h>
#include <stdlib.h>

enum { TEXT_WIDTH = 100 };

static struct label sizes_name(const struct like_row *row)
{
    struct label names[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++)
        names[side] = row->sizes_bytes[side] ? format_size(row->sizes_bytes[side]) : label("?");
    if (row->sizes_bytes[SIDE_A] != row->sizes_bytes[SIDE_B])
        return label("%s / %s", names[SIDE_A].text, names[SIDE_B].text);
    return row->sizes_bytes[SIDE_A] ? names[SIDE_A] : (struct label){""};
}

static struct label row_name(const struct like_row *row)
{
    if (row->measure == MEASURE_HOST)
        return label("host memory");
    struct label name = label("%s", direction_title(row->spec.direction));
    const struct label notes = copy_spec_notes(&row->spec);
    if (spec_touches_host(&row->spec))
        text_join(name.text, sizeof name.text, " ", NAME_OF(memory_kinds, row->spec.memory));
    if (measure_is_latency(row->measure))
        text_join(name.text, sizeof name.text, " ", NAME_OF(measures, row->measure));
    if (notes.text[0])
        text_join(name.text, sizeof name.text, ", ", notes.text);
    return name;
}

static void add_row(struct table *table, const struct like_row *row, enum rate_unit unit)
{
    const bool judged = row->change != CHANGE_UNJUDGED;
    table_cell(table, "%s", row->gpu < 0 ? "" : label("%d", row->gpu).text);
    table_cell(table, "%s", row_name(row).text);
    table_cell(table, "%s", sizes_name(row).text);
    for (int side = 0; side < SIDE_COUNT; side++)
        table_cell(table, "%s",
                   (measure_is_latency(row->measure) ? format_duration(row->values[side])
                                                     : format_rate(row->values[side], unit))
                       .text);
    table_cell(table, "%s",
               isfinite(row->change_percent) ? label("%+.1f%%", row->change_percent).text : "-");
    table_cell(table, "%s", judged ? label("%.1f%%", row->noise_percent).text : "-");
    table_cell(table, "%s", HELP_OF(changes, row->change));
}

static void print_differences(const struct comparison *comparison)
{
    struct table table = table_start("l", "what differs,A,B");
    for (size_t i = 0; i < comparison->difference_count; i++) {
        table_cell(&table, "%s", comparison->differences[i].what.text);
        for (int side = 0; side < SIDE_COUNT; side++)
            table_cell(&table, "%s", comparison->differences[i].values[side].text);
    }
    putchar('\n');
    table_print(&table);
    if (comparison->difference_count == 0)
        puts("Nothing that both files tell of the driver, the link or the host differs.");
}

static void print_table(const struct options *options, const struct side sides[SIDE_COUNT],
                        const struct comparison *comparison)
{
    print_wrapped(comparison->verdict, 0, TEXT_WIDTH);
    for (int side = 0; side < SIDE_COUNT; side++) {
        char name[512];
        text_format(name, sizeof name, "%c: %s", 'A' + side, input_name(options->arguments[side]));
        if (sides[side].count > 1)
            text_append(name, sizeof name, ", the median of %zu runs", sides[side].count);
        if (comparison->unmatched[side] > 0)
            text_append(name, sizeof name, "; rows with no like: %zu", comparison->unmatched[side]);
        printf("%s%s\n", name,
               any_simulated(sides[side].runs, sides[side].count) ? " (SIMULATED)" : "");
    }
    struct table table = table_start("rlrrrrrl", "GPU,copy,size,A,B,change,noise,B is");
    for (size_t i = 0; i < comparison->row_count; i++)
        add_row(&table, &comparison->rows[i], options->unit);
    putchar('\n');
    table_print(&table);
    print_differences(comparison);
}

static void print_comparison(const struct options *options, const struct side sides[SIDE_COUNT],
                             const struct comparison *comparison)
{
    const bool simulated = any_simulated(sides[SIDE_A].runs, sides[SIDE_A].count) ||
                           any_simulated(sides[SIDE_B].runs, sides[SIDE_B].count);
    json_t *report = comparison_json(comparison);
    json_object_set_new(report, "simulated", json_boolean(simulated));
    json_object_set_new(report, "tolerance_percent", json_real(options->tolerance_percent));
    if (options->format == FORMAT_JSON)
        print_json(report);
    else if (options->format == FORMAT_CSV)
        print_csv(json_object_get(report, "rows"), simulated);
    else
        print_table(options, sides, comparison);
    json_decref(report);
}

/* A trace of release 1.1 has no steps, so only the rates that were measured before it count. */
static bool is_trace(const struct runs *runs)
{
    const struct run *run = runs->count == 1 ? runs->items : NULL;
    if (run && run->model->trace)
        return !trace_is_of_release_1_1(run->model->trace);
    return run && json_object_get(run->trace, "phases");
}

static int compare_traces(const struct options *options, const struct runs runs[SIDE_COUNT])
{
    json_t *traces[SIDE_COUNT];
    bool simulated = false;
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct run *run = &runs[side].items[0];
        traces[side] = run->trace ? json_incref(run->trace) : trace_json(run->model->trace);
        simulated |= run->model->machine.simulated;
    }
    json_t *report =
        json_pack("{si ss sb sf}", "format", REPORT_FORMAT, "bwscope", BWSCOPE_VERSION, "simulated",
                  simulated, "tolerance_percent", options->tolerance_percent);
    json_object_update_new(report,
                           traces_compare((const json_t *[]){traces[SIDE_A], traces[SIDE_B]},
                                          options->tolerance_percent));
    const int change =
        vocabulary_find(&changes, json_string_value(json_object_get(report, "change")));
    if (options->format == FORMAT_JSON) {
        print_json(report);
    } else if (options->format == FORMAT_CSV) {
        print_csv(json_object_get(report, "rows"), simulated);
    } else {
        print_wrapped(json_string_value(json_object_get(report, "verdict")), 0, TEXT_WIDTH);
        for (int side = 0; side < SIDE_COUNT; side++)
            printf("%c: %s%s\n", 'A' + side, runs[side].items[0].name,
                   runs[side].items[0].model->machine.simulated ? " (SIMULATED)" : "");
        print_trace_comparison(report);
    }
    json_decref(report);
    json_decref(traces[SIDE_A]);
    json_decref(traces[SIDE_B]);
    if (change == CHANGE_UNJUDGED)
        return EXIT_UNMEASURED;
    return change == CHANGE_SLOWER ? EXIT_PROBLEM : EXIT_DONE;
}

int command_compare(const struct options *options)
{
    struct runs runs[SIDE_COUNT] = {{0}, {0}};
    struct named_model *sources[SIDE_COUNT] = {NULL, NULL};
    struct side sides[SIDE_COUNT];
    struct comparison comparison = {0};
    struct fault fault = {FAULT_NONE};
    bool read = true;
    for (int side = 0; read && side < SIDE_COUNT; side++) {
        const char *path = options->arguments[side];
        read = import_file(&runs[side], path, input_name(path), &fault);
        remarks_print(&runs[side], print_warning);
        sources[side] = runs_named_models(&runs[side]);
        sides[side] = (struct side){sources[side], runs[side].count};
    }
    int status = EXIT_USAGE;
    if (read && is_trace(&runs[SIDE_A]) && is_trace(&runs[SIDE_B])) {
        status = compare_traces(options, runs);
    } else if (read && comparison_init(sides, options->tolerance_percent, &comparison, &fault)) {
        print_comparison(options, sides, &comparison);
        status = comparison_is_worse(&comparison) ? EXIT_PROBLEM
                 : comparison.unmeasured_gpus     ? EXIT_UNMEASURED
                                                  : EXIT_DONE;
    } else {
        print_fault(&fault);
    }
    comparison_finish(&comparison);
    for (int side = 0; side < SIDE_COUNT; side++) {
        free(sources[side]);
        runs_finish(&runs[side]);
    }
    return status;
}
