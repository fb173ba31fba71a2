/* bwscope stalls: when copies stand still, and in what pattern. */
#include "cli/headless.h"
#include "cli/print/output.h"
#include "cli/print/table.h"

#include <inttypes.h>
#include <math.h>

static void print_stalls(const struct model *model, enum rate_unit unit)
{
    (void)unit;
    struct table table =
        table_start("rlrrrrrll", "GPU,copy,stalled,stalls,median,worst,period,pattern,program");
    FOR_EACH_BIT (gpu, model->gpu_set) {
        FOR_EACH_BIT (direction, DIRECTIONS_ALL) {
            const struct stalls *stalls = &model->gpus[gpu]->stalls[direction];
            const double times_ns[] = {stalls->median_ns, stalls->worst_ns, stalls->period_ns};
            if (!stalls->elapsed_ns)
                continue;
            table_cell(&table, "%d", gpu);
            table_cell(&table, "%s", direction_title(stalls->direction));
            table_cell(&table, "%.1f%%", stalls->stalled_percent);
            table_cell(&table, "%" PRIu64, stalls->count);
            for (size_t i = 0; i < COUNT_OF(times_ns); i++)
                table_cell(&table, "%s", isnan(times_ns[i]) ? "" : stall_time(times_ns[i]).text);
            table_cell(&table, "%s", NAME_OF(patterns, stalls->pattern));
            table_cell(&table, "%s%s", stalls->likely ? "probably " : "", stalls->process);
        }
    }
    table_print(&table);
    FOR_EACH_BIT (gpu, model->gpu_set)
        FOR_EACH_BIT (direction, DIRECTIONS_ALL)
            if (model->gpus[gpu]->stalls[direction].count)
                print_remark(model, gpu, stalls_clause(&model->gpus[gpu]->stalls[direction]).text);
}

int command_stalls(const struct options *options)
{
    return headless_command(options, EXPERIMENT_STALLS, "stalls", print_stalls);
}
