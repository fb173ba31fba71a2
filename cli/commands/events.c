/* bwscope events: a recording's markers and shifts. Rows are printed as they are found, so that a
 * recording of any length needs the same memory. */
#include "cli/options.h"
#include "cli/print/csv.h"
#include "cli/print/output.h"
#include "engine/formats/event_json.h"
#include "engine/formats/recording_reader.h"
#include "engine/formats/report.h"
#include "engine/formats/text_file.h"
#include "engine/model/log.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

struct listing {
    enum format format;
    struct model model;
    struct log_reader log;
    bool begun;
    uint64_t rows;
};

static json_t *row_of(const struct log_entry *entry)
{
    const struct shift *shift = entry->is_shift ? &entry->shift : NULL;
    const struct blame *blame = &entry->shift.blame;
    return json_pack(
        "{sIsossssss?sososs?ss?}", "t_ns", (json_int_t)entry->time_ns, "gpu",
        json_index_or_null(entry->gpu), "kind", shift ? "shift" : "marker", "text", entry->text,
        "direction", shift ? NAME_OF(directions, shift->direction) : NULL, "before_gb_per_s",
        json_number_or_null(shift ? shift->change.before_gb_per_s : (double)NAN), "after_gb_per_s",
        json_number_or_null(shift ? shift->change.after_gb_per_s : (double)NAN), "cause",
        blame->cause == CAUSE_NONE ? NULL : NAME_OF(causes, blame->cause), "process",
        blame->process.name[0] ? blame->process.name : NULL);
}

static struct label wall_clock(const struct model *model, int64_t time_ns)
{
    const time_t when = (time_t)model->machine.unix_time_s + time_ns / NS_PER_S;
    struct label text = {""};
    const struct tm *local = model->machine.unix_time_s ? localtime(&when) : NULL;
    if (local)
        strftime(text.text, sizeof text.text, "%Y-%m-%d %H:%M:%S  ", local);
    return text;
}

static void print_start(struct listing *listing)
{
    const struct model *model = &listing->model;
    listing->begun = true;
    if (listing->format == FORMAT_JSON) {
        printf("{\n  \"format\": %d,\n  \"bwscope\": \"" BWSCOPE_VERSION
               "\",\n  \"simulated\": %s,\n  \"events\": [",
               REPORT_FORMAT, model->machine.simulated ? "true" : "false");
    } else if (listing->format == FORMAT_CSV) {
        json_t *columns = row_of(&(struct log_entry){0});
        print_csv_line(columns, NULL, false);
        json_decref(columns);
    } else {
        print_heading(model);
        printf("%-*s%8s  GPU  event\n", text_length(wall_clock(model, 0).text),
               model->machine.unix_time_s ? "local time" : "", "elapsed");
    }
}

static void print_entry(struct listing *listing, const struct log_entry *entry)
{
    json_t *row = row_of(entry);
    if (listing->format == FORMAT_JSON) {
        fputs(listing->rows ? ",\n    " : "\n    ", stdout);
        json_dumpf(row, stdout, JSON_STYLE);
    } else if (listing->format == FORMAT_CSV) {
        print_csv_line(row, row, listing->model.machine.simulated);
    } else {
        printf("%s%8s  %3s  %s\n", wall_clock(&listing->model, entry->time_ns).text,
               format_clock(entry->time_ns).text,
               entry->gpu < 0 ? "all" : label("%d", entry->gpu).text, entry->text);
    }
    listing->rows++;
    json_decref(row);
}

static void print_due(struct listing *listing, bool ended)
{
    if (!listing->begun && (listing->model.ready || ended))
        print_start(listing);
    for (struct log_entry entry;
         listing->begun && log_next(&listing->log, &listing->model, ended, &entry);)
        print_entry(listing, &entry);
    if (ended && listing->format == FORMAT_JSON)
        puts("\n  ]\n}");
}

/* What came before a damaged line is still listed. */
static bool list_events(struct recording_reader *reader, enum format format, struct fault *fault)
{
    struct listing *listing = allocate(1, sizeof *listing);
    listing->format = format;
    model_init(&listing->model, true);
    struct event event;
    enum reading outcome = READ_EVENT;
    while (!ferror(stdout) && (outcome = recording_await(reader, &event, fault)) == READ_EVENT) {
        model_fold(&listing->model, &event);
        print_due(listing, false);
    }
    if (listing->begun || outcome == READ_END)
        print_due(listing, true);
    model_finish(&listing->model);
    free(listing);
    return outcome != READ_FAILED;
}

int command_events(const struct options *options)
{
    const char *name = input_name(options->arguments[0]);
    struct fault fault = {FAULT_NONE};
    struct recording_reader *reader = recording_open(options->arguments[0], &fault);
    if (reader) {
        if (list_events(reader, options->format, &fault) && recording_was_cut(reader))
            print_warning("warning: %s: its last line is cut short, and was not read", name);
        if (recording_passed_over(reader)[0])
            print_warning("warning: %s: " PASSED_OVER, name, recording_passed_over(reader));
        recording_reader_destroy(reader);
    }
    if (fault.kind != FAULT_NONE)
        print_fault(&fault);
    return (int)exit_status_of(&fault);
}
