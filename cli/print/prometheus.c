#include "cli/print/prometheus.h"

#include "engine/formats/event_json.h"

#include <math.h>
#include <stdio.h>

void prometheus_gauge(const char *name, const char *help)
{
    printf("# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

static void print_label_value(const json_t *value)
{
    if (json_is_integer(value))
        printf("%lld", json_integer_value(value));
    if (json_is_boolean(value))
        fputs(json_is_true(value) ? "true" : "false", stdout);
    for (const char *text = json_string_value(value); text && *text; text++) {
        if (*text == '"' || *text == '\\' || *text == '\n')
            putchar('\\');
        putchar(*text == '\n' ? 'n' : *text);
    }
}

void prometheus_value(const char *name, json_t *labels, double value)
{
    if (!isnan(value)) {
        const char *separator = "{";
        const char *key = NULL;
        json_t *label_value = NULL;
        fputs(name, stdout);
        json_object_foreach (labels, key, label_value) {
            printf("%s%s=\"", separator, key);
            print_label_value(label_value);
            putchar('"');
            separator = ",";
        }
        printf("%s %.6g\n", json_object_size(labels) ? "}" : "", value);
    }
    json_decref(labels);
}

static void print_gpus(const struct model *model)
{
    prometheus_gauge("bwscope_driver_up", "1 if the driver started and showed a GPU.");
    prometheus_value("bwscope_driver_up", NULL, model->driver_fault.kind == FAULT_NONE);
    prometheus_gauge("bwscope_gpu_info", "A GPU's identity; always 1.");
    FOR_EACH_BIT (index, model->gpu_set) {
        const struct gpu_info *info = &model->gpus[index]->info;
        prometheus_value("bwscope_gpu_info",
                         json_pack("{sissssssss}", "gpu", index, "name", info->name, "uuid",
                                   info->uuid, "pci", info->pci, "driver", model->machine.driver),
                         1);
    }
    static const struct term gauges[] = {
        {"bwscope_gpu_up", "1 if the GPU could be measured."},
        {"bwscope_link_generation", "The PCIe generation while copying."},
        {"bwscope_link_lanes", "The PCIe width while copying."},
    };
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        prometheus_gauge(gauges[i].name, gauges[i].help);
        FOR_EACH_BIT (index, model->gpu_set) {
            const struct link link = gpu_link(model->gpus[index]);
            const double values[] = {bit_has(model_working_gpus(model), index), link.gen,
                                     link.width};
            if (i == 0 || link_known(link))
                prometheus_value(gauges[i].name, json_pack("{si}", "gpu", index), values[i]);
        }
    }
}

/* The labels for a result: every field that tells it apart from other results. */
static json_t *labels_of(const struct gpu_result *row)
{
    static const char *const keys[] = {"direction", "memory", "engine", "size_bytes", "experiment",
                                       "pace",      "load",   "numa",   "peer",       "both_ways",
                                       "together",  "waited", "hot"};
    json_t *fields = json_object();
    json_t *labels = json_pack("{si}", "gpu", row->gpu);
    event_write_fields(&(struct event){EVENT_RESULT, .result = row->result}, fields);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *value = json_object_get(fields, keys[i]);
        if (!json_is_null(value) && !json_is_false(value))
            json_object_set(labels, keys[i], value);
    }
    json_decref(fields);
    return labels;
}

void print_prometheus(const struct model *model, uint64_t experiment_set)
{
    static const struct term gauges[] = {
        {"bwscope_transfer_bytes_per_second", "The median rate of copies."},
        {"bwscope_transfer_ceiling_bytes_per_second", "The most that the path could carry."},
    };
    prometheus_gauge("bwscope_simulated", "1 if these figures are SIMULATED, and no GPU's.");
    prometheus_value("bwscope_simulated", NULL, model->machine.simulated);
    print_gpus(model);
    for (size_t gauge = 0; gauge < COUNT_OF(gauges); gauge++) {
        prometheus_gauge(gauges[gauge].name, gauges[gauge].help);
        for (size_t i = 0; i < model->result_count; i++) {
            const struct gpu_result *row = &model->results[i];
            const double rates[] = {row->result.gb_per_s,
                                    result_ceiling_gb_per_s(model->gpus[row->gpu], &row->result)};
            if (bit_has(experiment_set, (int)row->result.experiment))
                prometheus_value(gauges[gauge].name, labels_of(row), rates[gauge] * 1e9);
        }
    }
}
