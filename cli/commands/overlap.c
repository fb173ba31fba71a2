/* bwscope overlap: copies beside kernels. */
#include "cli/options.h"
#include "cli/print/table.h"

#include <stdio.h>

void print_overlap(const struct model *model, enum rate_unit unit)
{
    (void)unit;
    struct table table = table_start("rlr", "GPU,run,took,expected,off by");
    printf("A kernel, then a %s D2H copy to %s memory\n",
           format_size(model->settings.size_bytes).text,
           NAME_OF(memory_kinds, model->settings.memory));
    FOR_EACH_BIT (gpu, model->gpu_set) {
        for (int row = 0; row < OVERLAP_ROW_COUNT; row++) {
            const struct overlap *run = &model->gpus[gpu]->overlap[row];
            const bool predicted = row >= OVERLAP_SEQUENCE;
            if (!run->streams)
                continue;
            table_cell(&table, "%d", gpu);
            table_cell(&table, "%s", HELP_OF(overlap_rows, row));
            table_cell(&table, "%s", format_duration((double)run->elapsed_ns).text);
            table_cell(&table, "%s",
                       predicted ? format_duration((double)run->expected_ns).text : "");
            table_cell(&table, "%s",
                       predicted ? label("%+.1f%%", overlap_excess_percent(run)).text : "");
        }
    }
    table_print(&table);
}
