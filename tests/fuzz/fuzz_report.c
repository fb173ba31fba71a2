/* A JSON report. */
#include "engine/formats/report.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    static struct model model;
    struct fault fault = {FAULT_NONE};
    json_t *report = json_loadb((const char *)data, size_bytes, 0, NULL);
    if (!report)
        return 0;
    model_init(&model, false);
    if (report_read(report, &model, &fault))
        fuzz_use_model(&model);
    else
        fuzz_require_reason(&fault);
    model_finish(&model);
    json_decref(report);
    return 0;
}
