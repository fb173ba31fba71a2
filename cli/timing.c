/* The commands whose results are times: latency and overlap. */
#include "cli/headless.h"
#include "cli/output.h"

#include <inttypes.h>

static void print_latency(const struct model *model, enum rate_unit unit)
{
    (void)unit;
    static const char *const headings[] = {"GPU", "copy", "memory", "size", "copies",
                                           "p50", "p99",  "p99.9",  "worst"};
    struct table table = {"rllr", COUNT_OF(headings)};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_cell(&table, "%s", headings[i]);
    FOR_EACH_BIT (gpu, model->gpu_set) {
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            const struct latency *latency = &model->gpus[gpu]->latency[lane];
            const double times_ns[] = {latency->p50_ns, latency->p99_ns, latency->p999_ns,
                                       latency->worst_ns};
            if (!latency->copies)
                continue;
            table_cell(&table, "%d", gpu);
            table_cell(&table, "%s", direction_title(latency->spec.direction));
            table_cell(&table, "%s",
                       lane == DIRECTION_D2D ? "" : NAME_OF(memory_kinds, latency->spec.memory));
            table_cell(&table, "%s", format_size(latency->spec.size_bytes).text);
            table_cell(&table, "%" PRIu64, latency->copies);
            for (size_t i = 0; i < COUNT_OF(times_ns); i++)
                table_cell(&table, "%s", format_duration(times_ns[i]).text);
        }
    }
    table_print(&table);
}

int command_latency(const struct options *options)
{
    return headless_command(options, EXPERIMENT_LATENCY, "latency", print_latency);
}

static void print_overlap(const struct model *model, enum rate_unit unit)
{
    (void)unit;
    static const char *const headings[] = {"GPU", "run", "took", "expected", "off by"};
    struct table table = {"rlr", COUNT_OF(headings)};
    printf("A kernel, then a %s D2H copy to %s memory\n",
           format_size(model->settings.size_bytes).text,
           NAME_OF(memory_kinds, model->settings.memory));
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_cell(&table, "%s", headings[i]);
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

int command_overlap(const struct options *options)
{
    return headless_command(options, EXPERIMENT_OVERLAP, "overlap", print_overlap);
}
