#include "engine/device/sim/scenario.h"

#include "engine/base/embedded.h"
#include "engine/base/units.h"
#include "engine/formats/ini_file.h"
#include "engine/formats/text_file.h"

#include <stdlib.h>
#include <string.h>

static const struct term failure_terms[FAILURE_COUNT] = {
    {"none", NULL}, {"out-of-memory", NULL}, {"lost", NULL},
    {"ecc", NULL},  {"hang", NULL},          {"corrupt", NULL},
};
static const struct vocabulary failures = VOCABULARY(failure_terms);

static const struct term counter_terms[COUNTER_COUNT] = {
    {"windows", NULL}, {"bytes", NULL}, {"gpm", NULL}};
static const struct vocabulary counters = VOCABULARY(counter_terms);

enum { FIRST_PID = 4312 };

enum value_type { TEXT, WHOLE, NUMBER, FLAG, SIZE, TIME, RATE, LINK, CHOICE };

struct key {
    const char *name;
    enum value_type type;
    size_t offset, size;
    int32_t min, max;
    const struct vocabulary *choices;
};

#define KEY(owner, name, type, member, ...)                                          \
    {                                                                                \
        name, type, offsetof(owner, member), sizeof((owner *)0)->member, __VA_ARGS__ \
    }
#define MACHINE(...) KEY(struct scenario, __VA_ARGS__)
#define GPU(...) KEY(struct scenario_gpu, __VA_ARGS__)
#define PROCESS(...) KEY(struct scenario_process, __VA_ARGS__)
#define ANY 0, 0, NULL

static const struct key machine_keys[] = {
    MACHINE("description", TEXT, description, ANY),
    MACHINE("gpus", WHOLE, gpu_count, 0, GPU_MAX, NULL),
    MACHINE("nodes", WHOLE, node_count, 1, 16, NULL),
    MACHINE("cores", WHOLE, core_count, 1, 1024, NULL),
    MACHINE("seed", WHOLE, seed, 0, INT32_MAX, NULL),
    MACHINE("memory", SIZE, memory_bytes, ANY),
    MACHINE("memory-rate", RATE, host_gb_per_s, ANY),
    MACHINE("far-percent", NUMBER, far_percent, 1, 100, NULL),
    MACHINE("noise-percent", NUMBER, noise_percent, 0, 20, NULL),
    MACHINE("peer-access", FLAG, peer_access, ANY),
    MACHINE("peer-rate", RATE, peer_gb_per_s, ANY),
    MACHINE("battery", FLAG, on_battery, ANY),
    MACHINE("page-cache", SIZE, page_cache_bytes, ANY),
    MACHINE("iommu", TEXT, iommu, ANY),
    MACHINE("can-bind", FLAG, can_bind, ANY),
    MACHINE("virtual", FLAG, virtual_machine, ANY),
    MACHINE("wsl", FLAG, wsl, ANY),
    MACHINE("windows", FLAG, windows, ANY),
    MACHINE("telemetry", FLAG, has_telemetry, ANY),
    MACHINE("process-use", FLAG, has_process_use, ANY),
    MACHINE("kernels", FLAG, has_kernels, ANY),
    MACHINE("huge-pages", FLAG, has_huge_pages, ANY),
    MACHINE("batch", FLAG, has_batch, ANY),
    {NULL},
};

static const struct key gpu_keys[] = {
    GPU("name", TEXT, name, ANY),
    GPU("attachment", CHOICE, attachment, 0, 0, &attachments),
    GPU("card", LINK, card, ANY),
    GPU("slot", LINK, slot, ANY),
    GPU("link", LINK, link, ANY),
    GPU("claims", LINK, claims, ANY),
    GPU("rest-gen", WHOLE, rest_gen, 0, LINK_GEN_MAX, NULL),
    GPU("rest-width", WHOLE, rest_width, 0, LINK_WIDTH_MAX, NULL),
    GPU("wake-time", TIME, wake_ns, ANY),
    GPU("pstate", WHOLE, pstate, 0, 15, NULL),
    GPU("rest-utilisation-percent", NUMBER, rest_utilisation_percent, 0, 100, NULL),
    GPU("rest-capped", FLAG, rest_capped, ANY),
    GPU("tunnel-rate", RATE, tunnel_gb_per_s, ANY),
    GPU("link-errors-per-second", NUMBER, link_errors_per_s, 0, 1000000, NULL),
    GPU("uplink", LINK, uplink, ANY),
    GPU("switch", WHOLE, uplink_group, 0, GPU_MAX, NULL),
    GPU("efficiency-percent", NUMBER, efficiency_percent, 1, 100, NULL),
    GPU("h2d-rate", RATE, h2d_gb_per_s, ANY),
    GPU("d2h-rate", RATE, d2h_gb_per_s, ANY),
    GPU("memory-rate", RATE, memory_gb_per_s, ANY),
    GPU("memory", SIZE, memory_bytes, ANY),
    GPU("memory-used", SIZE, used_bytes, ANY),
    GPU("cache", SIZE, cache_bytes, ANY),
    GPU("node", WHOLE, node, 0, 15, NULL),
    GPU("confidential", FLAG, confidential, ANY),
    GPU("traffic-counter", CHOICE, counter, 0, 0, &counters),
    GPU("stall", TIME, stall_ns, ANY),
    GPU("replays-per-second", NUMBER, replays_per_s, 0, 1000000, NULL),
    GPU("throttle-at", TIME, throttle_at_ns, ANY),
    GPU("retrain-at", TIME, retrain_at_ns, ANY),
    GPU("retrain-link", LINK, retrain_link, ANY),
    GPU("fail", CHOICE, failure, 0, 0, &failures),
    GPU("fail-at", TIME, fail_at_ns, ANY),
    GPU("fail-call", WHOLE, fail_call, 0, INT32_MAX, NULL),
    {NULL},
};

static const struct key process_keys[] = {
    PROCESS("name", TEXT, name, ANY),
    PROCESS("gpu", WHOLE, gpu, 0, GPU_MAX - 1, NULL),
    PROCESS("load", CHOICE, load, 0, 0, &load_kinds),
    PROCESS("graphics", FLAG, graphics, ANY),
    PROCESS("from", TIME, from_ns, ANY),
    PROCESS("until", TIME, until_ns, ANY),
    PROCESS("pid", WHOLE, pid, 1, INT32_MAX, NULL),
    PROCESS("memory", SIZE, memory_bytes, ANY),
    PROCESS("frame-rate", NUMBER, frame_rate, 1, 1000, NULL),
    PROCESS("frame-time", TIME, frame_ns, ANY),
    PROCESS("upload-rate", RATE, upload_gb_per_s, ANY),
    PROCESS("burst-every", TIME, burst_every_ns, ANY),
    PROCESS("burst-time", TIME, burst_ns, ANY),
    {NULL},
};

/* One healthy Gen4 card in an ordinary desktop. */
static void set_defaults(struct scenario *scenario)
{
    *scenario = (struct scenario){
        .gpu_count = 1,
        .node_count = 1,
        .core_count = 16,
        .seed = 1,
        .memory_bytes = 64 * GIB,
        .host_gb_per_s = 80,
        .far_percent = 65,
        .noise_percent = 0.6,
        .peer_access = true,
        .can_bind = true,
        .has_telemetry = true,
        .has_kernels = true,
        .has_batch = true,
        .has_huge_pages = true,
        .has_process_use = true,
    };
    for (int i = 0; i < GPU_MAX; i++)
        scenario->gpus[i] = (struct scenario_gpu){
            .name = "NVIDIA GeForce RTX 4090",
            .card = {4, 16},
            .efficiency_percent = 80,
            .memory_gb_per_s = 1008,
            .memory_bytes = 24 * GIB,
            .cache_bytes = 72 * MIB,
            .throttle_at_ns = NEVER,
            .retrain_at_ns = NEVER,
        };
}

static bool parse_number(const struct key *key, const char *text, double *number,
                         struct fault *fault)
{
    const char *rest = parse_decimal(text, number);
    return (rest && (!*rest || strcmp(rest, "%") == 0) && *number >= key->min &&
            *number <= key->max) ||
           fault_input(fault, "'%.40s' is not a number from %d to %d", text, key->min, key->max);
}

/* Parses a rate, within limits that keep the simulated clock from overflowing. */
static bool parse_sim_rate(const char *text, double *gb_per_s, struct fault *fault)
{
    return parse_rate(text, gb_per_s, fault) &&
           ((*gb_per_s >= 0.001 && *gb_per_s <= 100000) ||
            fault_input(fault, "'%.40s' is not from 1 MB/s to 100 TB/s", text));
}

static bool parse_value(const struct key *key, const char *text, void *value, struct fault *fault)
{
    switch (key->type) {
    case TEXT: text_copy(value, key->size, text); return true;
    case WHOLE: return parse_whole(text, key->min, key->max, value, fault);
    case NUMBER: return parse_number(key, text, value, fault);
    case FLAG:
        return text_to_bool(text, value) || fault_input(fault, "'%.40s' is not yes or no", text);
    case SIZE: return parse_size(text, value, fault);
    case TIME:
        *(int64_t *)value = 0;
        return strcmp(text, "0") == 0 || text_same(text, "0s") ||
               parse_duration(text, value, fault);
    case RATE: return parse_sim_rate(text, value, fault);
    case LINK: return link_parse(text, value, fault);
    case CHOICE: break;
    }
    const int choice = parse_choice(key->choices, text, fault);
    memcpy(value, &choice, sizeof choice);
    return choice >= 0;
}

static bool set_key(const struct key *keys, void *owner, const struct ini_entry *entry,
                    struct fault *fault)
{
    for (; keys->name; keys++)
        if (strcmp(keys->name, entry->key) == 0)
            return parse_value(keys, entry->value, (char *)owner + keys->offset, fault) ||
                   fault_locate(fault, entry->key, 0);
    return !entry->key[0] ||
           fault_set(fault, FAULT_INPUT, "The keys are listed in docs/scenarios.md.",
                     "[%s] has no key '%s'", entry->section, entry->key);
}

struct reading {
    struct scenario *scenario;
    int32_t highest_gpu; /* that a section names */
    bool any;
};

static bool take_gpu(struct reading *reading, const char *range, const struct ini_entry *entry,
                     struct fault *fault)
{
    int32_t first = 0;
    int32_t last = GPU_MAX - 1;
    if (*range) {
        const char *dash = strchr(range, '-');
        struct label head = label("%.*s", (int)strcspn(range, "-"), range);
        if (!text_to_int(text_trim(head.text), 0, GPU_MAX - 1, &first) ||
            !text_to_int(dash ? dash + 1 : range, first, GPU_MAX - 1, &last))
            return fault_input(fault, "[%s] should be [gpu], [gpu 1] or [gpu 0-3], below %d",
                               entry->section, GPU_MAX);
        reading->highest_gpu = MAX(reading->highest_gpu, last);
    }
    for (int i = first; i <= last; i++)
        if (!set_key(gpu_keys, &reading->scenario->gpus[i], entry, fault))
            return false;
    return true;
}

static bool take_entry(void *context, const struct ini_entry *entry, struct fault *fault)
{
    struct reading *reading = context;
    struct scenario *scenario = reading->scenario;
    reading->any = true;
    if (strcmp(entry->section, "machine") == 0)
        return set_key(machine_keys, scenario, entry, fault);
    if (text_after(entry->section, "gpu"))
        return take_gpu(reading, text_after(entry->section, "gpu"), entry, fault);
    if (strcmp(entry->section, "process") != 0)
        return fault_input(fault, "expected a [machine], [gpu] or [process] section");
    if (!entry->key[0] || scenario->process_count == 0) {
        if (scenario->process_count == PROCESS_MAX - 1)
            return fault_input(fault, "a scenario has at most %d processes", PROCESS_MAX - 1);
        scenario->processes[scenario->process_count] =
            (struct scenario_process){.name = "python",
                                      .until_ns = NEVER,
                                      .pid = FIRST_PID + scenario->process_count,
                                      .memory_bytes = 400 * MIB,
                                      .frame_rate = 60};
        scenario->process_count++;
    }
    return set_key(process_keys, &scenario->processes[scenario->process_count - 1], entry, fault);
}

static bool check_whole(struct reading *reading, struct fault *fault)
{
    const struct scenario *scenario = reading->scenario;
    if (!reading->any)
        return fault_input(fault, "it is empty: expected a [machine], [gpu] or [process] section");
    for (int i = 0; i < scenario->process_count; i++)
        reading->highest_gpu = MAX(reading->highest_gpu, scenario->processes[i].gpu);
    if (reading->highest_gpu >= scenario->gpu_count)
        return fault_input(fault, "it names GPU %d, but [machine] has gpus = %d",
                           reading->highest_gpu, scenario->gpu_count);
    for (int i = 0; i < scenario->gpu_count; i++)
        if (scenario->gpus[i].node >= scenario->node_count)
            return fault_input(fault, "GPU %d is on node %d, but [machine] has nodes = %d", i,
                               scenario->gpus[i].node, scenario->node_count);
    return true;
}

bool scenario_parse(const char *text, const char *file_name, struct scenario *scenario,
                    struct fault *fault)
{
    set_defaults(scenario);
    struct reading reading = {.scenario = scenario, .highest_gpu = -1};
    return ini_read(text, file_name, take_entry, &reading, fault) &&
           (check_whole(&reading, fault) || fault_locate(fault, file_name, 0));
}

bool scenario_load(const char *name, struct scenario *scenario, struct fault *fault)
{
    const int built_in = embedded_find(&embedded_scenarios, name);
    if (built_in >= 0)
        return scenario_parse(embedded_scenarios.files[built_in].data, name, scenario, fault);
    if (!path_exists(name))
        return fault_set(fault, FAULT_INPUT, "--demo=list names the built-in ones.",
                         "'%s' is neither a built-in scenario nor a file",
                         text_path_end(name).text);
    char *text = text_file_read(name, fault);
    const bool read = text && scenario_parse(text, name, scenario, fault);
    free(text);
    return read;
}
