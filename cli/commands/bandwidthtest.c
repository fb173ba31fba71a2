/* A drop-in for NVIDIA's bandwidthTest. Scripts grep its output, so the layout is the original's to
 * the byte. It reuses one buffer and counts D2D bytes twice, as that did. */
#include "cli/headless.h"
#include "cli/print/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define QUICK_BYTES UINT64_C(32000000)
enum { SIZES_MAX = 2048 };
enum mode { MODE_QUICK, MODE_RANGE, MODE_SHMOO };

static const struct term mode_terms[] = {
    {"quick", "Quick"}, {"range", "Range"}, {"shmoo", "Shmoo"}};
static const struct vocabulary modes = VOCABULARY(mode_terms);

struct test {
    int count;
    char **words;
    enum mode mode;
    bool all_devices;
    uint64_t sizes[SIZES_MAX];
    struct options options;
};

/* A flag's value, "" if it has none, or NULL if it is not given. Dashes and case do not matter, and
 * a value may also be the next word. The last one counts. */
static const char *flag(const struct test *test, const char *name)
{
    const char *found = NULL;
    for (int i = 0; i < test->count; i++) {
        const char *rest = text_after(test->words[i] + strspn(test->words[i], "-"), name);
        const char *next =
            i + 1 < test->count && test->words[i + 1][0] != '-' ? test->words[i + 1] : "";
        if (rest && (*rest == '=' || !*rest))
            found = *rest ? rest + 1 : strcmp(name, "demo") == 0 ? "" : next;
    }
    return found;
}

static void print_help(void)
{
    puts("Usage: bandwidthTest [OPTION]...\n"
         "Measures copies to, from and within a GPU, in the layout of NVIDIA's sample of this "
         "name.\n\n"
         "  --device=N|all            which GPU (0); all measures each in turn and adds the rates\n"
         "  --memory=pinned|pageable  the host memory (pinned)\n"
         "  --wc                      make pinned memory write-combined\n"
         "  --mode=quick|range|shmoo  one size, a range of them, or 81 from 1 kB to 68 MB (quick)\n"
         "  --start=SIZE --end=SIZE --increment=SIZE\n"
         "                            the range, in bytes or with a unit such as 4M\n"
         "  --htod --dtoh --dtod      which directions (all three); D2D bytes count twice\n"
         "  --cputiming               time with the host's clock\n"
         "  --csv                     one line for each result\n"
         "  --help                    show this help");
}

static bool read_range(struct test *test, struct fault *fault)
{
    static const char *const names[] = {"start", "end", "increment"};
    uint64_t values[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = flag(test, names[i]);
        if (!text)
            return fault_input(fault,
                               "range mode needs --start, --end and --increment; --%s is missing",
                               names[i]);
        if (!parse_size(text, &values[i], fault))
            return fault_locate(fault, label("--%s", names[i]).text, 0);
    }
    if (values[0] > values[1])
        return fault_input(fault, "--start is larger than --end");
    if ((values[1] - values[0]) / values[2] >= SIZES_MAX)
        return fault_input(fault, "the range has more than %d sizes: raise --increment", SIZES_MAX);
    for (uint64_t size = values[0]; size <= values[1]; size += values[2])
        test->sizes[test->options.engine.size_count++] = size;
    return true;
}

static bool read_sizes(struct test *test, struct fault *fault)
{
    static const struct {
        uint64_t step, until;
    } shmoo[] = {{1000, 20000},       {2000, 50000},       {10000, 100000},    {100000, 1000000},
                 {1000000, 16000000}, {2000000, 32000000}, {4000000, 68000000}};
    struct engine_config *config = &test->options.engine;
    const int mode =
        flag(test, "mode") ? parse_choice(&modes, flag(test, "mode"), fault) : MODE_QUICK;
    if (mode < 0)
        return fault_locate(fault, "--mode", 0);
    test->mode = (enum mode)mode;
    config->sizes = test->sizes;
    if (mode == MODE_QUICK)
        test->sizes[config->size_count++] = QUICK_BYTES;
    uint64_t size = 0;
    for (size_t i = 0; mode == MODE_SHMOO && i < COUNT_OF(shmoo); i++)
        while (size < shmoo[i].until)
            test->sizes[config->size_count++] = size += shmoo[i].step;
    return mode != MODE_RANGE || read_range(test, fault);
}

static bool read_flags(struct test *test, struct fault *fault)
{
    static const char *const direction_flags[] = {"htod", "dtoh", "dtod"};
    const struct vocabulary memories = {memory_kinds.terms, MEMORY_PAGEABLE + 1};
    struct engine_config *config = &test->options.engine;
    struct settings *settings = &config->settings;
    const int memory =
        flag(test, "memory") ? parse_choice(&memories, flag(test, "memory"), fault) : MEMORY_PINNED;
    if (memory < 0)
        return fault_locate(fault, "--memory", 0);
    settings->memory = memory == MEMORY_PINNED && flag(test, "wc") ? MEMORY_WRITE_COMBINED
                                                                   : (enum memory_kind)memory;
    settings->hot = true;
    config->memories = BIT(settings->memory);
    config->host_clock = flag(test, "cputiming") != NULL;

    uint64_t chosen = 0;
    for (size_t i = 0; i < COUNT_OF(direction_flags); i++)
        chosen |= flag(test, direction_flags[i]) ? BIT(i) : 0;
    settings->directions = chosen ? chosen : DIRECTIONS_ALL;

    int32_t index = 0;
    config->gpus = flag(test, "device") ? flag(test, "device") : "0";
    test->all_devices = text_same(config->gpus, "all");
    if (!test->all_devices && !text_to_int(config->gpus, 0, INT32_MAX, &index))
        return fault_input(fault, "--device: '%.40s' is not a GPU's number or all", config->gpus);
    const char *demo = flag(test, "demo");
    test->options.demo = demo && !*demo ? DEFAULT_SCENARIO : demo;
    return read_sizes(test, fault);
}

static double total_gb_per_s(const struct model *model, enum direction direction,
                             uint64_t size_bytes)
{
    double total = 0;
    for (size_t i = 0; i < model->result_count; i++) {
        const struct result *result = &model->results[i].result;
        if (result->spec.direction == direction && result->spec.size_bytes == size_bytes)
            total += result->gb_per_s;
    }
    return direction == DIRECTION_D2D ? 2 * total : total;
}

static void print_block(const struct test *test, const struct model *model,
                        enum direction direction)
{
    static const char *const headings[] = {"Host to Device", "Device to Host", "Device to Device"};
    static const char *const tags[] = {"-Pinned", "-Paged", "-Pinned-WriteCombined"};
    const struct engine_config *config = &test->options.engine;
    const enum memory_kind memory = config->settings.memory;
    const int devices = bit_count(model->gpu_set);
    const bool csv = flag(test, "csv") != NULL;
    for (size_t i = 0; test->mode == MODE_SHMOO && i <= config->size_count; i++)
        putchar(i < config->size_count ? '.' : '\n');
    if (!csv)
        printf(" %s Bandwidth, %d Device(s)\n %s Memory Transfers\n%s   Transfer Size "
               "(Bytes)\tBandwidth(GB/s)\n",
               headings[direction], devices, memory == MEMORY_PAGEABLE ? "PAGEABLE" : "PINNED",
               flag(test, "wc") ? " Write-Combined Memory Writes are Enabled" : "");
    for (size_t i = 0; i < config->size_count; i++) {
        const uint64_t size = config->sizes[i];
        const double rate = total_gb_per_s(model, direction, size);
        if (csv)
            printf("bandwidthTest-%s%s, Bandwidth = %.1f GB/s, Time = %.5f s, Size = %" PRIu64
                   " bytes, NumDevsUsed = %d\n",
                   direction_title(direction), direction == DIRECTION_D2D ? "" : tags[memory], rate,
                   (double)size / (rate * 1e9), size, devices);
        else
            printf("   %" PRIu64 "\t\t\t%s%.1f\n", size, size < 10000 ? "\t" : "", rate);
    }
    if (!csv)
        putchar('\n');
}

static void print_results(const struct test *test, const struct model *model)
{
    if (test->all_devices)
        puts("\n!!!!!Cumulative Bandwidth to be computed from all the devices !!!!!!\n");
    puts("Running on...\n");
    FOR_EACH_BIT (gpu, model->gpu_set)
        printf(" Device %d: %s%s\n", gpu, model->gpus[gpu]->info.name,
               model->machine.simulated ? " (SIMULATED)" : "");
    printf(" %s Mode\n\n", HELP_OF(modes, test->mode));
    FOR_EACH_BIT (direction, model->settings.directions)
        print_block(test, model, (enum direction)direction);
}

static const char *closing_note(const struct test *test, bool has_rates)
{
    if (!has_rates)
        return "This is bwscope in bandwidthTest's place. It has no rates to report.";
    return test->options.demo
               ? "SIMULATED by bwscope. 'bwscope doctor' says whether these rates are normal."
               : "Measured by bwscope. 'bwscope doctor' says whether these rates are normal.";
}

int command_bandwidthtest(int count, char **words)
{
    struct test *test = allocate(1, sizeof *test);
    struct feed feed = {0};
    struct fault fault = {FAULT_NONE};
    test->count = count;
    test->words = words;
    options_init(&test->options);
    test->options.command = COMMAND_BANDWIDTHTEST;
    puts("[CUDA Bandwidth Test] - Starting...");
    fflush(stdout);
    bool passed = flag(test, "help") != NULL;
    if (passed)
        print_help();
    else if (!read_flags(test, &fault))
        print_fault(&fault);
    else
        passed = headless_run(&test->options, EXPERIMENT_SIZES, &feed) == EXIT_DONE &&
                 !feed.model.results_overflowed;
    if (passed && feed.model.ready)
        print_results(test, &feed.model);
    printf("Result = %s\n\nNOTE: %s\n", passed ? "PASS" : "FAIL",
           closing_note(test, passed && feed.model.ready));
    const int status = headless_finish(&feed, passed ? 0 : 1);
    free(test);
    return status;
}
