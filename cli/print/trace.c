#include "cli/print/trace.h"

#include "cli/print/csv.h"
#include "cli/print/diagnosis.h"
#include "cli/print/output.h"
#include "cli/print/table.h"
#include "engine/doctor/trace_rules.h"
#include "engine/formats/report.h"
#include "engine/formats/trace_json.h"

#include <inttypes.h>
#include <stdlib.h>

enum { TEXT_WIDTH = 88, SHOWN_SITES_MAX = 15, FULL_TABLE_WIDTH = 100 };

static void print_sites(const struct model *model, const struct trace_summary *summary,
                        enum rate_unit unit)
{
    struct table table = table_start(
        "lrllrrrrrrl", label("site,GPU,copy,memory,size,count,%s/s,blocked,waited,gain at most,in",
                             NAME_OF(rate_units, unit))
                           .text);
    const bool full = print_width(FULL_TABLE_WIDTH) == FULL_TABLE_WIDTH;
    for (size_t i = 0; i < MIN(summary->count, SHOWN_SITES_MAX); i++) {
        const struct site *site = summary->sites[i];
        const struct call_sums *sums = &site->whole;
        const bool copies = site->kind == CALL_COPY;
        table_cell(&table, "%s", site->name);
        table_cell(&table, "%s",
                   site->gpu >= 0 && bit_count(model->gpu_set) > 1 ? label("%d", site->gpu).text
                                                                   : "");
        table_cell(&table, "%s", copies ? direction_title(site->direction) : "pin");
        table_cell(&table, "%s",
                   site->memory == HOST_MEMORY_NONE ? "" : NAME_OF(host_memories, site->memory));
        table_cell(&table, "%s", site_sizes(site).text);
        table_cell(&table, "%" PRIu64, sums->count);
        table_cell(&table, "%s",
                   sums->copy_ns
                       ? format_rate_number((double)sums->bytes / (double)sums->copy_ns, unit).text
                       : "");
        table_cell(&table, "%s", full ? format_duration((double)sums->blocked_ns).text : "");
        table_cell(&table, "%s",
                   full && sums->waited_ns ? format_duration((double)sums->waited_ns).text : "");
        table_cell(&table, "%s", format_duration((double)sums_gain_ns(sums)).text);
        table_cell(&table, "%s",
                   !summary->has_loop              ? ""
                   : site_is_judged(site, summary) ? "loop"
                                                   : "set-up");
    }
    putchar('\n');
    table_print(&table);
    if (summary->count > SHOWN_SITES_MAX)
        printf("There are %zu more sites; --format json has them all.\n",
               summary->count - SHOWN_SITES_MAX);
}

static void print_text(const struct model *model, const struct trace_summary *summary,
                       const struct diagnosis *diagnosis, enum rate_unit unit)
{
    const struct program *program = &model->trace->program;
    printf("\n%sbwscope trace: %s ", model->machine.simulated ? "SIMULATED: " : "",
           program->command);
    if (program->exit_status >= 0)
        printf("ended with status %d after %s.\n", program->exit_status,
               format_duration((double)program->elapsed_ns).text);
    else
        printf("was followed for %s.\n", format_duration((double)program->elapsed_ns).text);
    print_wrapped(diagnosis->verdict, 0, TEXT_WIDTH);
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        print_plain_finding(&diagnosis->findings[i]);
    if (summary->count) {
        struct sentence shares;
        text_format(
            shares.text, sizeof shares.text,
            "The %s's %s went to: copying %.0f%%, waiting for the GPU %.0f%%, pinning %.0f%%.",
            summary->has_loop ? "loop" : "run", format_duration((double)summary->span_ns).text,
            100 * summary->copying_share, 100 * summary->waiting_share,
            100 * summary->pinning_share);
        putchar('\n');
        print_wrapped(shares.text, 0, TEXT_WIDTH);
        print_sites(model, summary, unit);
    }
    for (size_t i = 0; i < diagnosis->unchecked_count; i++) {
        fputs(i ? "- " : "\n- ", stdout);
        print_wrapped(diagnosis->unchecked[i].text, 2, TEXT_WIDTH);
    }
}

void print_trace(const struct model *model, enum format format, enum rate_unit unit)
{
    struct trace_summary *summary = allocate(1, sizeof *summary);
    struct diagnosis diagnosis = {0};
    trace_summarise(model, summary);
    trace_judge(model, summary, format == FORMAT_TABLE ? unit : UNIT_GB, &diagnosis);
    json_t *report = report_create(model, BIT(EXPERIMENT_TRACE));
    diagnosis_write_fields(&diagnosis, report);
    if (format == FORMAT_JSON) {
        print_json(report);
    } else if (format == FORMAT_CSV) {
        const json_t *rows = json_object_get(json_object_get(report, "trace"), "sites");
        json_t *columns = trace_json_columns();
        FOR_EACH_BIT (trouble, model->trace->program.troubles)
            print_warning("warning: %s", HELP_OF(troubles, trouble));
        for (size_t line = 0; line <= json_array_size(rows); line++)
            print_csv_line(columns, line ? json_array_get(rows, line - 1) : NULL,
                           model->machine.simulated);
        json_decref(columns);
    } else {
        print_text(model, summary, &diagnosis, unit);
    }
    json_decref(report);
    diagnosis_finish(&diagnosis);
    free(summary);
}
