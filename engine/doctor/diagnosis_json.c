#include "engine/doctor/diagnosis_json.h"

#include "engine/formats/event_json.h"
#include "engine/formats/report.h"

bool sources_simulated(const struct named_model *sources, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= sources[i].model->machine.simulated;
    return any;
}

static json_t *index_or_null(int32_t index)
{
    return index >= 0 ? json_integer(index) : json_null();
}

static json_t *gpus_json(uint64_t set)
{
    json_t *gpus = json_array();
    FOR_EACH_BIT (gpu, set)
        json_array_append_new(gpus, json_integer(gpu));
    return gpus;
}

static json_t *finding_json(const struct finding *finding)
{
    return json_pack("{ss ss so so so ss ss ss? ss}", "id", finding->id, "severity",
                     NAME_OF(severities, finding->severity), "source",
                     index_or_null(finding->source), "gpu", index_or_null(finding->gpu), "gpus",
                     gpus_json(finding->gpus), "title", finding->title, "evidence",
                     finding->evidence, "expected", finding->expected[0] ? finding->expected : NULL,
                     "advice", finding->advice);
}

/* Only what this machine's doctor measured, but everything that a file holds. */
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
                     "simulated", sources_simulated(sources, count), "sources", reports, "results",
                     results);
}

json_t *diagnosis_json(const struct diagnosis *diagnosis, const struct named_model *sources,
                       size_t count)
{
    json_t *findings = json_array();
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        json_array_append_new(findings, finding_json(&diagnosis->findings[i]));
    json_t *unchecked = json_array();
    for (size_t i = 0; i < diagnosis->unchecked_count; i++)
        json_array_append_new(unchecked, json_string(diagnosis->unchecked[i].text));
    json_t *report = count == 1 ? source_json(sources) : sources_json(sources, count);
    json_object_set_new(report, "verdict", json_string(diagnosis->verdict));
    json_object_set_new(report, "status",
                        json_string(diagnosis->severity == SEVERITY_PROBLEM ? "problem"
                                    : diagnosis->healthy                    ? "healthy"
                                                                            : "inconclusive"));
    json_object_set_new(report, "healthy", json_boolean(diagnosis->healthy));
    json_object_set_new(report, "findings", findings);
    json_object_set_new(report, "unchecked", unchecked);
    return report;
}

static json_t *row_json(const struct like_row *row)
{
    const bool host = row->measure == MEASURE_HOST;
    json_t *json = json_pack("{so ss}", "gpu", index_or_null(row->gpu), "measure",
                             NAME_OF(measures, row->measure));
    json_t *spec = json_object();
    copy_spec_write_fields(&row->spec, spec);
    json_object_del(spec, "size_bytes");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (spec, key, value)
        json_object_set(json, key, host ? json_null() : value);
    json_decref(spec);
    if (!spec_touches_host(&row->spec))
        json_object_set_new(json, "memory", json_null());
    json_object_set_new(json, "notes", json_string(copy_spec_notes(&row->spec).text));
    json_object_set_new(json, "unit",
                        json_string(measure_is_latency(row->measure) ? "ns" : "GB/s"));
    for (int side = 0; side < SIDE_COUNT; side++) {
        const char *name = side == SIDE_A ? "a" : "b";
        const json_int_t size_bytes = (json_int_t)row->sizes_bytes[side];
        json_object_set_new(json, name, json_number_or_null(row->values[side]));
        json_object_set_new(json, label("%s_size_bytes", name).text,
                            size_bytes ? json_integer(size_bytes) : json_null());
    }
    json_object_set_new(json, "change_percent", json_number_or_null(row->change_percent));
    json_object_set_new(json, "noise_percent", json_number_or_null(row->noise_percent));
    json_object_set_new(json, "change", json_string(NAME_OF(changes, row->change)));
    return json;
}

json_t *comparison_json(const struct comparison *comparison)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < comparison->row_count; i++)
        json_array_append_new(rows, row_json(&comparison->rows[i]));
    json_t *differences = json_array();
    for (size_t i = 0; i < comparison->difference_count; i++) {
        const struct difference *difference = &comparison->differences[i];
        json_array_append_new(differences, json_pack("{ss ss ss}", "what", difference->what.text,
                                                     "a", difference->values[SIDE_A].text, "b",
                                                     difference->values[SIDE_B].text));
    }
    return json_pack(
        "{si ss ss sb so so so so s{sI sI}}", "format", REPORT_FORMAT, "bwscope", BWSCOPE_VERSION,
        "verdict", comparison->verdict, "slower", comparison_is_worse(comparison), "lost_gpus",
        gpus_json(comparison->lost_gpus), "unmeasured_gpus", gpus_json(comparison->unmeasured_gpus),
        "rows", rows, "differences", differences, "unmatched", "a",
        (json_int_t)comparison->unmatched[SIDE_A], "b", (json_int_t)comparison->unmatched[SIDE_B]);
}

json_t *remarks_json(const struct runs *runs)
{
    json_t *list = json_array();
    for (size_t i = 0; i < runs->remark_count; i++) {
        const struct remark *remark = &runs->remarks[i];
        char file[sizeof runs->items->name];
        text_copy(file, sizeof file, remark->file);
        json_array_append_new(list,
                              json_pack("{ss so ss}", "file", file, "line",
                                        remark->line ? json_integer(remark->line) : json_null(),
                                        "reason", remark->text));
    }
    return list;
}
