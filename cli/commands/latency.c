/* bwscope latency: the time of single copies. */
#include "cli/options.h"
#include "cli/print/output.h"
#include "cli/print/table.h"

#include <inttypes.h>

void print_latency(const struct model *model, enum rate_unit unit)
{
    (void)unit;
    struct table table = table_start("rllr", "GPU,copy,memory,size,copies,p50,p99,p99.9,worst");
    FOR_EACH_BIT (gpu, model->gpu_set) {
        for (int direction = 0; direction < LIVE_DIRECTION_COUNT; direction++) {
            const struct latency *latency = &model->gpus[gpu]->latency[direction];
            const double times_ns[] = {latency->p50_ns, latency->p99_ns, latency->p999_ns,
                                       latency->worst_ns};
            if (!latency->copies)
                continue;
            table_cell(&table, "%d", gpu);
            table_cell(&table, "%s", direction_title(latency->spec.direction));
            table_cell(&table, "%s",
                       direction == DIRECTION_D2D ? ""
                                                  : NAME_OF(memory_kinds, latency->spec.memory));
            table_cell(&table, "%s", format_size(latency->spec.size_bytes).text);
            table_cell(&table, "%" PRIu64, latency->copies);
            for (size_t i = 0; i < COUNT_OF(times_ns); i++)
                table_cell(&table, "%s", format_duration(times_ns[i]).text);
        }
    }
    table_print(&table);
    if (engine_joins_copies(model->settings.engine))
        puts("\n" JOINED_CALLS ".");
    FOR_EACH_BIT (gpu, model->gpu_set)
        FOR_EACH_BIT (direction, DIRECTIONS_ALL)
            if (model->gpus[gpu]->latency[direction].slow.copies)
                print_remark(model, gpu,
                             slow_copies_clause(&model->gpus[gpu]->latency[direction]).text);
}
