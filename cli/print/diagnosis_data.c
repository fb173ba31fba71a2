/* A diagnosis for programs. */
#include "cli/print/csv.h"
#include "cli/print/diagnosis.h"
#include "cli/print/output.h"
#include "cli/print/prometheus.h"
#include "engine/formats/report.h"

#include <string.h>

/* The GPUs for which no finding before this one has the same labels. The machine's own findings
 * have no "gpu" label, and count as one. */
static uint64_t new_series(const struct diagnosis *diagnosis, size_t index)
{
    const struct finding *finding = &diagnosis->findings[index];
    uint64_t gpus = finding->gpus;
    /* One source's findings of one severity lie together. */
    for (size_t i = index; i-- > 0 && diagnosis->findings[i].source == finding->source &&
                           diagnosis->findings[i].severity == finding->severity;)
        if (strcmp(diagnosis->findings[i].id, finding->id) == 0)
            gpus &= ~diagnosis->findings[i].gpus;
    return finding->gpus ? gpus : BIT(0);
}

static void print_gauges(const struct visit *visit)
{
    const struct diagnosis *diagnosis = &visit->diagnosis;
    if (visit->count == 1) {
        print_prometheus(visit->sources->model, EXPERIMENTS_ALL);
    } else {
        prometheus_gauge("bwscope_simulated", "1 if these figures are SIMULATED, and no GPU's.");
        prometheus_value("bwscope_simulated", NULL,
                         sources_simulated(visit->sources, visit->count));
    }
    size_t problems = 0;
    prometheus_gauge("bwscope_doctor_finding", "A finding of doctor's; always 1.");
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        problems += finding->severity == SEVERITY_PROBLEM;
        FOR_EACH_BIT (gpu, new_series(diagnosis, i))
            prometheus_value("bwscope_doctor_finding",
                             json_pack("{ss ss so* so*}", "id", finding->id, "severity",
                                       NAME_OF(severities, finding->severity), "gpu",
                                       finding->gpus ? json_integer(gpu) : NULL, "source",
                                       visit->count > 1 ? json_integer(finding->source) : NULL),
                             1);
    }
    prometheus_gauge("bwscope_doctor_problems", "How many problems doctor found.");
    prometheus_value("bwscope_doctor_problems", NULL, (double)problems);
    prometheus_gauge("bwscope_doctor_healthy", "1 if every GPU was judged, and found well.");
    prometheus_value("bwscope_doctor_healthy", NULL, diagnosis->healthy);
}

/* A row for each finding, or one that holds the verdict if there is none. */
static void print_rows(const struct visit *visit, json_t *findings)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const struct finding *finding = &visit->diagnosis.findings[i];
        json_object_set_new(json_array_get(findings, i), "place",
                            json_string(finding_place(finding, visit->sources, visit->count).text));
    }
    if (json_array_size(findings) == 0)
        json_array_append_new(findings,
                              json_pack("{sn sn sn sn ss sn sn sn sn}", "id", "severity", "source",
                                        "gpu", "title", visit->diagnosis.verdict, "evidence",
                                        "expected", "advice", "place"));
    print_csv(findings, sources_simulated(visit->sources, visit->count));
}

void print_diagnosis_data(const struct visit *visit)
{
    json_t *report = diagnosis_json(&visit->diagnosis, visit->sources, visit->count);
    if (visit->options->rate_gb_per_s > 0)
        json_object_set_new(report, "rate",
                            json_pack("{ss sf}", "typed",
                                      label("%s", visit->options->rate_text).text, "gb_per_s",
                                      visit->options->rate_gb_per_s));
    if (visit->runs->count > 0)
        json_object_set_new(report, "unread", remarks_json(visit->runs));
    remarks_print(visit->runs, print_warning);
    if (visit->options->format == FORMAT_JSON)
        print_json(report);
    else if (visit->options->format == FORMAT_CSV)
        print_rows(visit, json_object_get(report, "findings"));
    else
        print_gauges(visit);
    json_decref(report);
}
