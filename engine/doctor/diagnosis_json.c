#include "engine/doctor/diagnosis_json.h"

#include "engine/formats/fields.h"
#include "engine/formats/report.h"

static json_t *finding_json(const struct finding *finding)
{
    return json_pack("{ss ss so so so ss ss ss? ss}", "id", finding->id, "severity",
                     NAME_OF(severities, finding->severity), "source",
                     json_index_or_null(finding->source), "gpu", json_index_or_null(finding->gpu),
                     "gpus", json_set_members(finding->gpus), "title", finding->title, "evidence",
                     finding->evidence, "expected", finding->expected[0] ? finding->expected : NULL,
                     "advice", finding->advice);
}

/* The report for one model: only doctor's own results if it is this machine, and every result if it
 * was read from a file. */
static json_t *source_json(const struct named_model *source)
{
    json_t *report =
        report_create(source->model, source->name ? EXPERIMENTS_ALL : BIT(EXPERIMENT_DOCTOR));
    if (source->name)
        json_object_set_new(report, "file", json_string(source->name));
    return report;
}

static json_t *sources_json(const struct named_model *sources, size_t count)
{
    json_t *reports = json_array();
    json_t *results = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *report = source_json(&sources[i]);
        size_t index = 0;
        json_t *row = NULL;
        json_array_foreach (json_object_get(report, "results"), index, row) {
            json_object_set_new(row, "source", json_integer((json_int_t)i));
            json_array_append(results, row);
        }
        json_array_append_new(reports, report);
    }
    return json_pack("{si ss sb so so}", "format", REPORT_FORMAT, "bwscope", BWSCOPE_VERSION,
                     "simulated", any_simulated(sources, count), "sources", reports, "results",
                     results);
}

void diagnosis_write_fields(const struct diagnosis *diagnosis, json_t *report)
{
    json_t *findings = json_array();
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        json_array_append_new(findings, finding_json(&diagnosis->findings[i]));
    json_t *unchecked = json_array();
    for (size_t i = 0; i < diagnosis->unchecked_count; i++)
        json_array_append_new(unchecked, json_string(diagnosis->unchecked[i].text));
    const char *status = diagnosis->healthy ? "healthy" : "inconclusive";
    json_object_set_new(report, "status",
                        json_string(diagnosis->severity == SEVERITY_PROBLEM ? "problem" : status));
    json_object_set_new(report, "healthy", json_boolean(diagnosis->healthy));
    json_object_set_new(report, "verdict", json_string(diagnosis->verdict));
    json_object_set_new(report, "findings", findings);
    json_object_set_new(report, "unchecked", unchecked);
}

json_t *diagnosis_json(const struct diagnosis *diagnosis, const struct named_model *sources,
                       size_t count)
{
    json_t *report = count == 1 ? source_json(sources) : sources_json(sources, count);
    diagnosis_write_fields(diagnosis, report);
    return report;
}
