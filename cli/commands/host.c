/* bwscope host: host memory's bandwidth. */
#include "cli/options.h"
#include "cli/print/rates.h"
#include "cli/print/table.h"
#include "engine/model/explain.h"

#include <stdio.h>

void print_host(const struct model *model, enum rate_unit unit)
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
    if (explain_host(model, unit, &feeds, sentence, sizeof sentence))
        printf("\n%s\n", sentence);
    if (bit_count(model->machine.nodes) > 1 && !model->machine.can_bind)
        puts(NO_BINDING ", so nodes were not measured one by one.");
}
