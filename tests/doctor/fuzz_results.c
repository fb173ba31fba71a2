/* Any bytes as a file of results: read, judged, and compared with themselves. */
#include "engine/compare/compare.h"
#include "engine/doctor/doctor.h"
#include "engine/import/import.h"
#include "engine/import/runs.h"

#include <stdlib.h>

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    static const struct expectations expectations[] = {{{0, 0}, 0, 0}, {{4, 16}, 2, 20}};
    struct runs runs = {0};
    struct fault fault = {FAULT_NONE};
    if (import_bytes(&runs, (const char *)data, size_bytes, "fuzz", &fault)) {
        struct named_model *sources = runs_named_models(&runs);
        for (size_t i = 0; i < COUNT_OF(expectations); i++) {
            struct diagnosis diagnosis;
            doctor_judge(sources, runs.count, &expectations[i], &diagnosis);
            diagnosis_finish(&diagnosis);
        }
        const struct side sides[SIDE_COUNT] = {{sources, runs.count}, {sources, runs.count}};
        struct comparison comparison;
        if (comparison_init(sides, 0, &comparison, &fault) && comparison.slower_count > 0)
            abort();
        comparison_finish(&comparison);
        free(sources);
    }
    runs_finish(&runs);
    return 0;
}
