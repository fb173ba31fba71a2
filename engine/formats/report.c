#include "engine/formats/report.h"

#include "engine/formats/event_json.h"
#include "engine/formats/trace_json.h"
#include "engine/model/curve.h"
#include "engine/model/explain.h"
#include "engine/model/ranking.h"

#include <math.h>

static json_t *row_of(const struct event *event)
{
    json_t *row = event->gpu >= 0 ? json_pack("{si}", "gpu", event->gpu) : json_object();
    event_write_fields(event, row);
    return row;
}

/* One row of a report's "results". */
static json_t *report_result(const struct model *model, const struct gpu_result *row)
{
    json_t *json = row_of(&(struct event){EVENT_RESULT, row->gpu, .result = row->result});
    const struct gpu_model *gpu = model->gpus[row->gpu];
    const struct copy_spec *spec = &row->result.spec;
    json_object_set_new(json, "ceiling_gb_per_s",
                        json_number_or_null(result_ceiling_gb_per_s(gpu, &row->result)));
    json_object_set_new(json, "direct",
                        spec->peer < 0 ? json_null()
                                       : json_boolean(bit_has(gpu->info.peers, spec->peer)));
    struct ranking ranking;
    const struct ranked *own = ranking_find(&ranking, model, row);
    json_object_set_new(json, "rank", own ? json_integer(own->rank) : json_null());
    json_object_set_new(json, "ratio", json_number_or_null(own ? own->ratio : (double)NAN));
    return json;
}

static json_t *write_gpu(const struct gpu_model *gpu, int index)
{
    const struct link link = gpu_link(gpu);
    json_t *json = json_pack("{si}", "index", index);
    event_write_fields(&(struct event){EVENT_GPU, .info = gpu->info}, json);
    json_object_set_new(json, "link",
                        link_known(link) ? json_pack("{sisi}", "gen", link.gen, "width", link.width)
                                         : json_null());
    event_write_fields(&(struct event){EVENT_STATUS, .status = gpu->status}, json);
    event_write_fields(&(struct event){EVENT_PROCESSES, .processes = gpu->processes}, json);
    json_object_set_new(json, "condition",
                        row_of(&(struct event){EVENT_CONDITION, -1, .condition = gpu->condition}));
    return json;
}

static json_t *list_in(json_t *report, const char *key)
{
    if (!json_object_get(report, key))
        json_object_set_new(report, key, json_array());
    return json_object_get(report, key);
}

static void add_curves(json_t *list, const struct model *model, int gpu)
{
    for (int memory = 0; memory < MEMORY_COUNT; memory++) {
        for (int direction = 0; direction < LIVE_DIRECTION_COUNT; direction++) {
            const struct curve curve =
                curve_read(model, gpu, (enum memory_kind)memory, model->settings.engine,
                           (enum direction)direction);
            if (curve.measured)
                json_array_append_new(
                    list, json_pack("{sisssssosososo}", "gpu", gpu, "direction",
                                    NAME_OF(directions, direction), "memory",
                                    NAME_OF(memory_kinds, memory), "peak_gb_per_s",
                                    json_number_or_null(curve.peak_gb_per_s), "fixed_ns",
                                    json_number_or_null(curve.fixed_ns), "size_50_percent_bytes",
                                    json_number_or_null(round(curve.size_50_bytes)),
                                    "size_90_percent_bytes",
                                    json_number_or_null(round(curve.size_90_bytes))));
        }
    }
}

static void add_experiments(json_t *report, const struct model *model, uint64_t set, int index)
{
    const struct gpu_model *gpu = model->gpus[index];
    if (bit_has(set, EXPERIMENT_SIZES))
        add_curves(list_in(report, "curves"), model, index);
    json_t *list = set & (BIT(EXPERIMENT_LATENCY) | BIT(EXPERIMENT_DOCTOR))
                       ? list_in(report, "latency")
                       : NULL;
    for (int i = 0; list && i < LIVE_DIRECTION_COUNT; i++)
        if (gpu->latency[i].copies)
            json_array_append_new(
                list, row_of(&(struct event){EVENT_LATENCY, index, .latency = gpu->latency[i]}));
    list =
        set & (BIT(EXPERIMENT_STALLS) | BIT(EXPERIMENT_DOCTOR)) ? list_in(report, "stalls") : NULL;
    for (int i = 0; list && i < LIVE_DIRECTION_COUNT; i++) {
        struct stalls rows[STALLING_PROGRAMS_MAX];
        for (size_t row = 0, count = stalls_rows(gpu, (enum direction)i, rows); row < count; row++)
            json_array_append_new(
                list, row_of(&(struct event){EVENT_STALLS, index, .stalls = rows[row]}));
    }
    list = bit_has(set, EXPERIMENT_OVERLAP) ? list_in(report, "overlap") : NULL;
    for (int i = 0; list && i < OVERLAP_ROW_COUNT; i++)
        if (gpu->overlap[i].streams)
            json_array_append_new(
                list, row_of(&(struct event){EVENT_OVERLAP, index, .overlap = gpu->overlap[i]}));
}

json_t *report_describe(const struct model *model)
{
    json_t *report =
        json_pack("{sisssbso}", "format", REPORT_FORMAT, "bwscope", BWSCOPE_VERSION, "simulated",
                  model->machine.simulated, "machine",
                  row_of(&(struct event){EVENT_MACHINE, -1, .machine = model->machine}));
    event_write_fields(&(struct event){EVENT_NOTICE, .notice = model->driver_fault}, report);
    json_t *gpus = list_in(report, "gpus");
    FOR_EACH_BIT (index, model->gpu_set)
        json_array_append_new(gpus, write_gpu(model->gpus[index], index));
    return report;
}

json_t *report_create(const struct model *model, uint64_t experiment_set)
{
    json_t *report = report_describe(model);
    json_t *results = list_in(report, "results");
    FOR_EACH_BIT (index, model->gpu_set) {
        for (size_t i = 0; i < model->result_count; i++)
            if (model->results[i].gpu == index &&
                bit_has(experiment_set, (int)model->results[i].result.experiment))
                json_array_append_new(results, report_result(model, &model->results[i]));
        add_experiments(report, model, experiment_set, index);
    }
    if (model->trace && bit_has(experiment_set, EXPERIMENT_TRACE))
        json_object_set_new(report, "trace", trace_json(model->trace));
    if (experiment_set & (BIT(EXPERIMENT_HOST) | BIT(EXPERIMENT_DOCTOR))) {
        json_t *host = list_in(report, "host");
        for (size_t i = 0; i < model->host_count; i++)
            json_array_append_new(host,
                                  row_of(&(struct event){EVENT_HOST, -1, .host = model->host[i]}));
        bool feeds = false;
        char sentence[160];
        const bool known = explain_host(model, UNIT_GB, &feeds, sentence, sizeof sentence);
        json_object_set_new(report, "host_feeds_link", known ? json_boolean(feeds) : json_null());
    }
    return report;
}

bool report_check_format(const json_t *document, struct fault *fault)
{
    const double format = json_number_value(json_object_get(document, "format"));
    if (format > REPORT_FORMAT)
        return fault_set(fault, FAULT_INPUT, "Update bwscope.",
                         "this is format %g, and this bwscope reads up to format %d", format,
                         REPORT_FORMAT);
    return format == REPORT_FORMAT ||
           fault_input(fault, "there is no \"format\": bwscope did not write this");
}

static bool read_gpu(const json_t *json, event_sink *sink, void *context, struct fault *fault)
{
    static const enum event_type parts[] = {EVENT_GPU, EVENT_STATUS, EVENT_PROCESSES,
                                            EVENT_CONDITION};
    const json_t *index = json_object_get(json, "index");
    const json_t *condition = json_object_get(json, "condition");
    if (!json_is_number(index) || json_number_value(index) < 0 ||
        json_number_value(index) >= GPU_MAX)
        return fault_input(fault, "a GPU needs an \"index\" from 0 to %d", GPU_MAX - 1);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct event event;
        const bool nested = parts[i] == EVENT_CONDITION && condition;
        if (!event_read_fields(parts[i], nested ? condition : json, &event, fault))
            return false;
        event.gpu = (int32_t)json_number_value(index);
        /* If the GPU has no "condition" object, its "link" is taken as read while copying. */
        if (parts[i] == EVENT_CONDITION && !nested)
            event.condition.link_confirmed = link_known(event.condition.link);
        sink(context, &event);
    }
    return true;
}

bool report_read_description(const json_t *report, event_sink *sink, void *context,
                             struct fault *fault)
{
    const json_t *machine = json_object_get(report, "machine");
    const json_t *gpus = json_object_get(report, "gpus");
    struct event event;
    if (!report_check_format(report, fault) ||
        !event_read_fields(EVENT_MACHINE, machine ? machine : report, &event, fault))
        return false;
    if (!json_is_array(gpus) || json_array_size(gpus) > GPU_MAX)
        return fault_input(fault, "\"gpus\" must be a list of at most %d", GPU_MAX);
    event.machine.simulated |= json_is_true(json_object_get(report, "simulated"));
    sink(context, &event);
    if (!event_read_fields(EVENT_STATUS, report, &event, fault))
        return false;
    if (event.status.fault.kind != FAULT_NONE)
        sink(context,
             &(struct event){EVENT_STATUS, -1, .status = {GPU_FAILED, event.status.fault}});
    for (size_t i = 0; i < json_array_size(gpus); i++)
        if (!read_gpu(json_array_get(gpus, i), sink, context, fault))
            return false;
    return true;
}

static void fold(void *model, const struct event *event)
{
    model_fold(model, event);
}

static bool read_rows(const json_t *report, const char *key, enum event_type type,
                      struct model *model, struct fault *fault)
{
    const json_t *rows = json_object_get(report, key);
    const size_t room = model_result_room(model);
    if (rows && !json_is_null(rows) && (!json_is_array(rows) || json_array_size(rows) > room))
        return fault_input(fault, "\"%s\" must be a list of at most %zu", key, room);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const struct label unknown = event_unknown_setting(row);
        if (unknown.text[0]) {
            model->passed_over = unknown;
            continue;
        }
        struct event event;
        bool good = event_read_fields(type, row, &event, fault);
        if (good && type != EVENT_HOST && !bit_has(model->gpu_set, event.gpu))
            good = fault_input(fault, "its \"gpu\" is not in \"gpus\"");
        if (good && type == EVENT_RESULT &&
            !(json_is_string(json_object_get(row, "direction")) && event.result.gb_per_s >= 0))
            good = fault_input(fault, "it needs a \"direction\" and a \"gb_per_s\"");
        if (!good)
            return fault_locate(fault, label("%s[%zu]", key, i).text, 0);
        model_fold(model, &event);
    }
    return true;
}

bool report_read(const json_t *report, struct model *model, struct fault *fault)
{
    if (!report_read_description(report, fold, model, fault))
        return false;
    /* A report has no settings, but the model is not ready until a settings event arrives. */
    model_fold(model, &(struct event){EVENT_SETTINGS, -1, .change.settings = settings_default()});
    return read_rows(report, "results", EVENT_RESULT, model, fault) &&
           read_rows(report, "latency", EVENT_LATENCY, model, fault) &&
           read_rows(report, "stalls", EVENT_STALLS, model, fault) &&
           read_rows(report, "overlap", EVENT_OVERLAP, model, fault) &&
           read_rows(report, "host", EVENT_HOST, model, fault);
}

void report_join_host_rows(json_t *report)
{
    json_t *host = json_object_get(report, "host");
    size_t index = 0;
    json_t *row = NULL;
    json_array_foreach (host, index, row)
        json_object_set_new(row, "gpu", json_null());
    json_array_foreach (json_object_get(report, "results"), index, row)
        json_array_append_new(
            host, json_pack("{sOsOsOsO}", "node", json_object_get(row, "landed_node"), "kernel",
                            json_object_get(row, "direction"), "gb_per_s",
                            json_object_get(row, "gb_per_s"), "gpu", json_object_get(row, "gpu")));
}
