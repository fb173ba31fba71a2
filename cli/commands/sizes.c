/* bwscope sizes: rate against size. */
#include "cli/options.h"
#include "cli/print/table.h"
#include "engine/model/curve.h"

#include <stdio.h>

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
                                          curve_size_name(curves[i].size_50_bytes),
                                          curve_size_name(curves[i].size_90_bytes)};
            table_cell(&table, "%s", cells[line].text);
        }
    }
    table_print(&table);
}

void print_sizes(const struct model *model, enum rate_unit unit)
{
    FOR_EACH_BIT (gpu, model->gpu_set) {
        struct curve curves[LIVE_DIRECTION_COUNT * MEMORY_COUNT];
        size_t count = 0;
        for (int direction = 0; direction < LIVE_DIRECTION_COUNT; direction++) {
            const size_t first = count;
            /* Host memory plays no part in D2D, so one curve says it all. */
            for (int memory = 0;
                 memory < MEMORY_COUNT && (direction != DIRECTION_D2D || count == first);
                 memory++) {
                curves[count] = curve_read(model, gpu, (enum memory_kind)memory,
                                           model->settings.engine, (enum direction)direction);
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
