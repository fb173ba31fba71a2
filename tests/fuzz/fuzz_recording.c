/* A recording, read to its end, and then again from the middle. */
#include "engine/formats/recording_reader.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    static struct model model;
    struct fault fault = {FAULT_NONE};
    struct recording_reader *reader =
        recording_reader_create(-1, "fuzz", (const char *)data, size_bytes);
    model_init(&model, true);
    if (!recording_fold(reader, &model, &fault))
        fuzz_require_reason(&fault);
    fuzz_use_model(&model);
    if (recording_seek(reader, model.now_ns / 2)) {
        model_finish(&model);
        recording_fold(reader, &model, &fault);
    }
    model_finish(&model);
    recording_reader_destroy(reader);
    return 0;
}
