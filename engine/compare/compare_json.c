#include "engine/compare/compare.h"

#include "engine/formats/event_json.h"
#include "engine/formats/report.h"

static json_t *row_json(const struct like_row *row)
{
    const bool host = row->measure == MEASURE_HOST;
    json_t *json = json_pack("{so ss}", "gpu", json_index_or_null(row->gpu), "measure",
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
    return json_pack("{si ss ss sb so so so so s{sI sI}}", "format", REPORT_FORMAT, "bwscope",
                     BWSCOPE_VERSION, "verdict", comparison->verdict, "slower",
                     comparison_is_worse(comparison), "lost_gpus",
                     json_set_members(comparison->lost_gpus), "unmeasured_gpus",
                     json_set_members(comparison->unmeasured_gpus), "rows", rows, "differences",
                     differences, "unmatched", "a", (json_int_t)comparison->unmatched[SIDE_A], "b",
                     (json_int_t)comparison->unmatched[SIDE_B]);
}
