/* bwscope stalls: when copies stand still, and in what pattern. */
#include "cli/options.h"
#include "cli/print/output.h"
#include "cli/print/table.h"

#include <inttypes.h>
#include <math.h>

static void add_row(struct table *table, int gpu, const struct stalls *stalls)
{
    const double times_ns[] = {stalls->median_ns, stalls->worst_ns, stalls->period_ns};
    table_cell(table, "%d", gpu);
    table_cell(table, "%s", direction_title(stalls->direction));
    table_cell(table, "%.1f%%", stalls->stalled_percent);
    table_cell(table, "%" PRIu64, stalls->count);
    for (size_t i = 0; i < COUNT_OF(times_ns); i++)
        table_cell(table, "%s", isnan(times_ns[i]) ? "" : stall_time(times_ns[i]).text);
    table_cell(table, "%s", NAME_OF(patterns, stalls->pattern));
    table_cell(table, "%s%s", stalls->likely ? "probably " : "", stalls->process);
}

void print_stalls(const struct model *model, enum rate_unit unit)
{
    (void)unit;
    struct stalls rows[STALLING_PROGRAMS_MAX];
    struct table table =
        table_start("rlrrrrrll", "GPU,copy,stalled,stalls,median,worst,period,pattern,program");
    FOR_EACH_BIT (gpu, model->gpu_set)
        FOR_EACH_BIT (direction, DIRECTIONS_ALL)
            for (size_t i = 0,
                        count = stalls_rows(model->gpus[gpu], (enum direction)direction, rows);
                 i < count; i++)
                add_row(&table, gpu, &rows[i]);
    table_print(&table);
    FOR_EACH_BIT (gpu, model->gpu_set)
        FOR_EACH_BIT (direction, DIRECTIONS_ALL)
            for (size_t i = 0,
                        count = stalls_rows(model->gpus[gpu], (enum direction)direction, rows);
                 i < count; i++)
                if (rows[i].count)
                    print_remark(model, gpu, stalls_clause(&rows[i]).text);
}
