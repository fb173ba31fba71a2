/* A diagnosis for programs. */
#include "cli/print/csv.h"
#include "cli/print/diagnosis.h"
#include "cli/print/output.h"
#include "cli/print/prometheus.h"
#include "engine/formats/report.h"

#include <string.h>

/* Prometheus forbids two values with the same labels, so this returns the finding's GPUs that no
 * earlier finding with the same labels covers. A finding about the whole machine has no "gpu"
 * label, and returns one bit so that it is printed once. */
static uint64_t gpus_not_yet_printed(const struct diagnosis *diagnosis, size_t index)
{
    const struct finding *finding = &diagnosis->findings[index];
    uint64_t gpus = finding->gpus;
    /* The findings of one model and one severity are adjacent, so the search can stop early. */
    for (size_t i = index; i-- > 0 && diagnosis->findings[i].source == finding->source &&
                           diagnosis->findings[i].severity == finding->severity;)
        if (strcmp(diagnosis->findings[i].id, finding->id) == 0)
            gpus &= ~diagnosis->findings[i].gpus;
    return finding->gpus ? gpus : BIT(0);
}

static void print_gauges(const struct doctor_output *output)
{
    const struct diagnosis *diagnosis = &output->diagnosis;
    if (output->count == 1) {
        print_prometheus(output->sources->model, EXPERIMENTS_ALL);
    } else {
        prometheus_gauge("bwscope_simulated", "1 if these figures are SIMULATED, and no GPU's.");
        prometheus_value("bwscope_simulated", NULL, any_simulated(output->sources, output->count));
    }
    size_t problems = 0;
    prometheus_gauge("bwscope_doctor_finding", "A finding of doctor's; always 1.");
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        problems += finding->severity == SEVERITY_PROBLEM;
        FOR_EACH_BIT (gpu, gpus_not_yet_printed(diagnosis, i))
            prometheus_value("bwscope_doctor_finding",
                             json_pack("{ss ss so* so*}", "id", finding->id, "severity",
                                       NAME_OF(severities, finding->severity), "gpu",
                                       finding->gpus ? json_integer(gpu) : NULL, "source",
                                       output->count > 1 ? json_integer(finding->source) : NULL),
                             1);
    }
    prometheus_gauge("bwscope_doctor_problems", "How many problems doctor found.");
    prometheus_value("bwscope_doctor_problems", NULL, (double)problems);
    prometheus_gauge("bwscope_doctor_healthy", "1 if every GPU was judged, and found well.");
    prometheus_value("bwscope_doctor_healthy", NULL, diagnosis->healthy);
}

/* "0 1 5" */
static json_t *gpus_cell(uint64_t gpus)
{
    char text[3 * GPU_MAX] = "";
    FOR_EACH_BIT (gpu, gpus)
        text_join(text, sizeof text, " ", label("%d", gpu).text);
    return json_string(text);
}

/* A row for each finding, or one that holds the verdict if there is none. */
static void print_rows(const struct doctor_output *output, const json_t *report)
{
    json_t *rows = json_object_get(report, "findings");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const struct finding *finding = &output->diagnosis.findings[i];
        json_object_set_new(json_array_get(rows, i), "gpus", gpus_cell(finding->gpus));
        json_object_set_new(
            json_array_get(rows, i), "place",
            json_string(finding_place(finding, output->sources, output->count).text));
    }
    if (json_array_size(rows) == 0)
        json_array_append_new(rows,
                              json_pack("{sn sn sn sn sn ss sn sn sn sn}", "id", "severity",
                                        "source", "gpu", "gpus", "title", output->diagnosis.verdict,
                                        "evidence", "expected", "advice", "place"));
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_set(json_array_get(rows, i), "status", json_object_get(report, "status"));
    print_csv(rows, any_simulated(output->sources, output->count));
}

void print_diagnosis_data(const struct doctor_output *output)
{
    json_t *report = diagnosis_json(&output->diagnosis, output->sources, output->count);
    if (output->options->rate_gb_per_s > 0)
        json_object_set_new(report, "rate",
                            json_pack("{ss sf}", "typed",
                                      label("%s", output->options->rate_text).text, "gb_per_s",
                                      output->options->rate_gb_per_s));
    if (output->runs->count > 0)
        json_object_set_new(report, "unread", remarks_json(output->runs));
    remarks_print(output->runs, print_warning);
    if (output->options->format == FORMAT_JSON)
        print_json(report);
    else if (output->options->format == FORMAT_CSV)
        print_rows(output, report);
    else
        print_gauges(output);
    json_decref(report);
}
