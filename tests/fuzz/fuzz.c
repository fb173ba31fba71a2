#include "tests/fuzz/fuzz.h"

#include "engine/doctor/site_rows.h"
#include "engine/doctor/trace_rules.h"
#include "engine/formats/report.h"
#include "engine/formats/trace_json.h"
#include "engine/model/curve.h"
#include "engine/model/explain.h"
#include "engine/model/log.h"
#include "engine/model/topology.h"

#include <stdlib.h>

void fuzz_use_model(const struct model *model)
{
    static struct tree_line lines[TREE_MAX_LINES];
    static struct model again;
    char sentence[200];
    bool feeds = false;
    explain_latest(model, sentence, sizeof sentence);
    explain_host(model, UNIT_GB, &feeds, sentence, sizeof sentence);
    static struct log_entry entries[8];
    log_latest(model, NEVER, entries, COUNT_OF(entries));
    if (model->trace) {
        struct trace_summary *summary = trace_summary_create(model->trace);
        struct diagnosis diagnosis = {0};
        const struct site_rows rows = site_rows_create(model, summary);
        for (size_t i = 0; i < rows.count; i++)
            site_row_cells(model, &rows.items[i], UNIT_GB);
        trace_judge(model, summary, UNIT_GB, &diagnosis);
        json_decref(timeline_json(model));
        diagnosis_finish(&diagnosis);
        free(rows.items);
        free(summary);
    }
    topology_tree(model, lines);
    FOR_EACH_BIT (gpu, model->gpu_set) {
        curve_read(model, gpu, MEMORY_PINNED, model->settings.engine, DIRECTION_H2D);
        gpu_attachment_name(model->gpus[gpu]);
        gpu_placement_doubt(model, gpu);
        gpu_others_name(model->gpus[gpu]);
        history_read(model->gpus[gpu]->histories[DIRECTION_H2D], 0, model->now_ns);
    }
    struct fault fault = {FAULT_NONE};
    json_t *report = report_create(model, EXPERIMENTS_ALL);
    model_init(&again, false);
    if (report_read(report, &again, &fault))
        fuzz_require(again.gpu_set == model->gpu_set);
    model_finish(&again);
    json_decref(report);
}
