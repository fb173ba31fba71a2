#include "cli/print/rates.h"

#include "cli/print/table.h"

#include <math.h>

static void add_rate_row(struct table *table, const struct model *model,
                         const struct gpu_result *row, enum rate_unit unit)
{
    const struct result *result = &row->result;
    const struct copy_spec *spec = &result->spec;
    const struct gpu_model *gpu = model->gpus[row->gpu];
    const double ceiling = result_ceiling_gb_per_s(gpu, result);
    struct label notes = copy_spec_notes(spec);
    if (result->cached)
        text_join(notes.text, sizeof notes.text, ", ", "cached");
    if (gpu->condition.link_fell && spec_touches_host(spec))
        text_join(notes.text, sizeof notes.text, ", ", "the link changed");
    if (spec->peer >= 0)
        text_join(notes.text, sizeof notes.text, ", ",
                  bit_has(gpu->info.peers, spec->peer) ? "direct" : "through the host");
    table_cell(table, "%d", row->gpu);
    table_cell(table, "%s", direction_title(spec->direction));
    table_cell(table, "%s",
               spec->direction == DIRECTION_D2D || spec->peer >= 0
                   ? ""
                   : NAME_OF(memory_kinds, spec->memory));
    table_cell(table, "%s", format_size(spec->size_bytes).text);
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

/* Watch pace makes no copies, so it has no memory, size or CPU time. */
static void print_traffic(const struct model *model, enum rate_unit unit)
{
    struct table table = table_start(
        "rlrrrl", label("GPU,traffic,mean %s/s,peak,moved,notes", NAME_OF(rate_units, unit)).text);
    FOR_EACH (const struct gpu_result, row, model->results, model->result_count) {
        table_cell(&table, "%d", row->gpu);
        table_cell(&table, "%s", direction_title(row->result.spec.direction));
        table_cell(&table, "%s", format_rate_number(row->result.gb_per_s, unit).text);
        table_cell(&table, "%s", format_rate_number(row->result.peak_gb_per_s, unit).text);
        table_cell(&table, "%s", format_amount(row->result.bytes).text);
        table_cell(&table, "%s, with protocol overhead",
                   row->result.estimated ? "an estimate" : "counted");
    }
    table_print(&table);
}

void print_rates(const struct model *model, enum rate_unit unit)
{
    if (model->settings.pace == PACE_WATCH) {
        print_traffic(model, unit);
        return;
    }
    struct table table =
        table_start("rllrrrrrrl", label("GPU,copy,memory,size,%s/s,p5,p95,of ceiling,CPU,notes",
                                        NAME_OF(rate_units, unit))
                                      .text);
    FOR_EACH_BIT (gpu, model->gpu_set)
        for (size_t i = 0; i < model->result_count; i++)
            if (model->results[i].gpu == gpu)
                add_rate_row(&table, model, &model->results[i], unit);
    table_print(&table);
}
