/* Sizes, durations, rates, links and lists. What is read can be written and read again. */
#include "engine/base/units.h"
#include "engine/device/selection.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

static void read_lists(const char *text, struct fault *fault)
{
    static const struct inventory inventory = {
        .machine.gpu_count = 2,
        .gpus = {{.uuid = "GPU-51aa", .pci = "0000:01:00.0"},
                 {.uuid = "GPU-51bb", .pci = "0000:02:00.0"}}};
    uint64_t set = 0;
    uint64_t again = 0;
    if (selection_is_well_formed(text, fault) && select_gpus(&inventory, text, &set, fault))
        fuzz_require(set >= 1 && set <= 3);
    if (directions_parse(text, &set, fault))
        fuzz_require(directions_parse(directions_name(set).text, &again, fault) && again == set);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    char *text = fuzz_text(data, size_bytes);
    struct fault fault = {FAULT_NONE};
    uint64_t sizes[2];
    struct link links[2];
    int64_t duration_ns = 0;
    int32_t node = 0;
    double number = 0;
    enum rate_unit unit = UNIT_GB;
    if (parse_size(text, &sizes[0], &fault))
        fuzz_require(parse_size(format_size(sizes[0]).text, &sizes[1], &fault) &&
                     sizes[0] == sizes[1]);
    if (link_parse(text, &links[0], &fault))
        fuzz_require(link_parse(link_name(links[0]).text, &links[1], &fault) &&
                     link_equal(links[0], links[1]));
    if (parse_duration(text, &duration_ns, &fault))
        fuzz_require(duration_ns > 0);
    if (parse_rate(text, &number, &fault))
        fuzz_require(number > 0 && isfinite(number));
    if (parse_percent(text, &number, &fault))
        fuzz_require(number >= 0 && number <= 100);
    if (node_parse(text, &node, &fault))
        fuzz_require(node < NODE_MAX);
    parse_rate_unit(text, &unit, &fault);
    read_lists(text, &fault);
    fuzz_require_reason(&fault);
    free(text);
    return 0;
}
