#include "cli/print/rates.h"

#include "cli/print/table.h"
#include "engine/model/ranking.h"

#include <math.h>
#include <stdio.h>

static void add_row(struct table *table, int gpu, const struct ranked *row, enum rate_unit unit)
{
    const struct result *result = row->result;
    table_cell(table, "%d", gpu);
    table_cell(table, "%s", direction_title(result->spec.direction));
    table_cell(table, "%s%d", row->tied ? "=" : "", row->rank);
    table_cell(table, "%s",
               spec_touches_host(&result->spec) ? NAME_OF(memory_kinds, result->spec.memory) : "");
    table_cell(table, "%s", NAME_OF(copy_engines, result->spec.engine));
    table_cell(table, "%s", format_rate_number(result->gb_per_s, unit).text);
    table_cell(table, "%s", isfinite(row->ratio) ? label("%.2fx", row->ratio).text : "");
    table_cell(table, "%s", isnan(result->cpu_cores) ? "" : label("%.2f", result->cpu_cores).text);
    table_cell(table, "%s",
               isnan(result->setup_ms_per_gib) ? "" : label("%.0f", result->setup_ms_per_gib).text);
    table_cell(table, "%s%s", way_calls(&result->spec).text, result->cached ? " (cached)" : "");
}

void print_ranking(const struct model *model, enum rate_unit unit)
{
    struct table table = table_start(
        "rlrllrrrrl", label("GPU,copy,rank,memory,engine,%s/s,ratio,CPU cores,set-up ms/GiB,calls",
                            NAME_OF(rate_units, unit))
                          .text);
    FOR_EACH_BIT (gpu, model->gpu_set) {
        FOR_EACH_BIT (direction, settings_directions(&model->settings)) {
            struct copy_spec like = copy_spec_from(&model->settings, (enum direction)direction);
            struct ranking ranking;
            like.together = model->settings.together;
            ranking_read(&ranking, model, gpu, EXPERIMENT_LIVE, like);
            for (int i = 0; i < ranking.count; i++)
                add_row(&table, gpu, &ranking.rows[i], unit);
        }
    }
    table_print(&table);
    printf("\nCopies of %s. Ranks with = differ by no more than the noise.\n"
           "The ratio is to plain pageable copies or, for D2D, to the dma engine.\n",
           format_size(model->settings.size_bytes).text);
}
