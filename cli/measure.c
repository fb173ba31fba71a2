/* The commands whose results are rates: measure, sizes, host and peers. */
#include "cli/headless.h"
#include "cli/output.h"
#include "engine/analysis/curve.h"
#include "engine/analysis/explain.h"
#include "engine/analysis/topology.h"

#include <math.h>

static void add_rate_row(struct table *table, const struct model *model,
                         const struct gpu_result *row, enum rate_unit unit)
{
    const struct result *result = &row->result;
    const struct copy_spec *spec = &result->spec;
    const struct gpu_model *gpu = model->gpus[row->gpu];
    const double ceiling = gpu_ceiling_gb_per_s(gpu, spec->direction);
    struct label notes = copy_spec_notes(spec);
    if (result->cached)
        text_join(notes.text, sizeof notes.text, ", ", "cached");
    if (spec->peer >= 0)
        text_join(notes.text, sizeof notes.text, ", ",
                  bit_has(gpu->info.peers, spec->peer) ? "direct" : "through the host");
    table_cell(table, "%d", row->gpu);
    table_cell(table, "%s", direction_title(spec->direction));
    table_cell(table, "%s",
               spec->direction == DIRECTION_D2D || spec->peer >= 0
                   ? ""
                   : NAME_OF(memory_kinds, spec->memory));
    table_cell(table, "%s", spec->pace == PACE_WATCH ? "" : format_size(spec->size_bytes).text);
    table_cell(table, "%s", format_rate_number(result->gb_per_s, unit).text);
    table_cell(table, "%s", format_rate_number(result->p5, unit).text);
    table_cell(table, "%s", format_rate_number(result->p95, unit).text);
    table_cell(table, "%s",
               isnan(ceiling) ? ""
                              : label("%.0f%% of %s", 100 * result->gb_per_s / ceiling,
                                      format_rate_number(ceiling, unit).text)
                                    .text);
    table_cell(table, "%s",
               isnan(result->cpu_cores) ? "" : label("%.1f cores", result->cpu_cores).text);
    table_cell(table, "%s", notes.text);
}

static void print_rates(const struct model *model, enum rate_unit unit)
{
    const struct label rate = label("%s/s", NAME_OF(rate_units, unit));
    const char *const headings[] = {"GPU", "copy", "memory",     "size", rate.text,
                                    "p5",  "p95",  "of ceiling", "CPU",  "notes"};
    struct table table = {"rllrrrrrrl", COUNT_OF(headings)};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_cell(&table, "%s", headings[i]);
    FOR_EACH_BIT (gpu, model->gpu_set)
        for (size_t i = 0; i < model->result_count; i++)
            if (model->results[i].gpu == gpu)
                add_rate_row(&table, model, &model->results[i], unit);
    table_print(&table);
}

int command_measure(const struct options *options)
{
    return headless_command(options, EXPERIMENT_LIVE, "results", print_rates);
}

static void print_curves(const struct curve *curves, size_t count, enum rate_unit unit)
{
    struct table table = {"r", 1 + count};
    table_cell(&table, "%s/s", NAME_OF(rate_units, unit));
    for (size_t i = 0; i < count; i++)
        table_cell(&table, "%s %s", direction_title(curves[i].spec.direction),
                   curves[i].spec.direction == DIRECTION_D2D
                       ? ""
                       : NAME_OF(memory_kinds, curves[i].spec.memory));
    for (size_t point = 0; point < curves[0].count; point++) {
        table_cell(&table, "%s", format_size(curves[0].sizes[point]).text);
        for (size_t i = 0; i < count; i++)
            table_cell(&table, "%s", format_rate_number(curves[i].gb_per_s[point], unit).text);
    }
    static const char *const names[] = {"", "peak", "fixed cost", "50% at", "90% at"};
    for (size_t line = 0; line < COUNT_OF(names); line++) {
        table_cell(&table, "%s", names[line]);
        for (size_t i = 0; i < count; i++) {
            const struct label cells[] = {{""},
                                          format_rate_number(curves[i].peak_gb_per_s, unit),
                                          format_duration(curves[i].fixed_ns),
                                          curve_size_name(curves[i].half_bytes),
                                          curve_size_name(curves[i].most_bytes)};
            table_cell(&table, "%s", cells[line].text);
        }
    }
    table_print(&table);
}

static void print_sizes(const struct model *model, enum rate_unit unit)
{
    FOR_EACH_BIT (gpu, model->gpu_set) {
        struct curve curves[LANE_COUNT * MEMORY_COUNT];
        size_t count = 0;
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            const size_t first = count;
            /* Host memory plays no part in D2D, so one curve says it all. */
            for (int memory = 0; memory < MEMORY_COUNT && (lane != DIRECTION_D2D || count == first);
                 memory++) {
                curves[count] =
                    curve_read(model, gpu, (enum memory_kind)memory, (enum direction)lane);
                count += curves[count].measured > 0;
            }
        }
        if (count == 0)
            continue;
        const struct label notes = copy_spec_notes(&curves[0].spec);
        printf("%sGPU %d, %s\n", gpu == bit_next(model->gpu_set, 0) ? "" : "\n", gpu,
               notes.text[0] ? notes.text : "queued copies");
        print_curves(curves, count, unit);
    }
}

int command_sizes(const struct options *options)
{
    return headless_command(options, EXPERIMENT_SIZES, "results", print_sizes);
}

static void print_host(const struct model *model, enum rate_unit unit)
{
    struct table table = {"lr", 2 + HOST_KERNEL_COUNT};
    printf("STREAM in %s/s, counting bytes read and written; arrays of %s\n",
           NAME_OF(rate_units, unit), format_amount(model->host[0].array_bytes).text);
    table_cell(&table, "node");
    table_cell(&table, "threads");
    for (int kernel = 0; kernel < HOST_KERNEL_COUNT; kernel++)
        table_cell(&table, "%s", NAME_OF(host_kernels, kernel));
    for (size_t i = 0; i < model->host_count; i++) {
        const struct host_result *row = &model->host[i];
        if (row->kernel != HOST_COPY)
            continue;
        table_cell(&table, "%s", row->node < 0 ? "all" : node_name(row->node).text);
        table_cell(&table, "%d", row->threads);
        for (int kernel = 0; kernel < HOST_KERNEL_COUNT; kernel++)
            table_cell(
                &table, "%s",
                format_rate_number(model_host_kernel(model, row, (enum host_kernel)kernel), unit)
                    .text);
    }
    table_print(&table);
    if (model->result_count)
        putchar('\n');
    print_rates(model, unit);
    bool feeds = false;
    char sentence[160];
    if (explain_host(model, &feeds, sentence, sizeof sentence))
        printf("\n%s\n", sentence);
    if (bit_count(model->machine.nodes) > 1 && !model->machine.can_bind)
        puts(NO_BINDING ", so nodes were not measured one by one.");
}

int command_host(const struct options *options)
{
    return headless_command(options, EXPERIMENT_HOST, "host", print_host);
}

static void print_peers(const struct model *model, enum rate_unit unit)
{
    struct tree_line lines[TREE_MOST_LINES];
    const size_t count = topology_tree(model, lines);
    print_rates(model, unit);
    putchar('\n');
    for (size_t i = 0; i < count; i++)
        printf("%s%s%s\n", lines[i].branches.text, lines[i].name.text,
               lines[i].narrowest ? "  ◀ narrowest" : "");
}

int command_peers(const struct options *options)
{
    return headless_command(options, EXPERIMENT_PEERS, "results", print_peers);
}
