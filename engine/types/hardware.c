#include "engine/types/hardware.h"

#include <math.h>

static const struct term attachment_terms[ATTACHMENT_COUNT] = {
    [ATTACHED_PCIE] = {"pcie", "PCIe"},
    [ATTACHED_C2C] = {"c2c", "NVLink-C2C"},
    [ATTACHED_INTEGRATED] = {"integrated", "integrated"},
};
const struct vocabulary attachments = VOCABULARY(attachment_terms);

static const struct term throttle_terms[] = {
    [THROTTLE_POWER_CAP] = {"power-cap", "power cap"},
    [THROTTLE_THERMAL] = {"thermal", "heat"},
    [THROTTLE_POWER_BRAKE] = {"power-brake", "power brake"},
    [THROTTLE_HARDWARE] = {"hardware", "hardware slowdown"},
};
const struct vocabulary throttles = VOCABULARY(throttle_terms);

static const struct term scheduling_terms[SCHEDULING_COUNT] = {
    [SCHEDULING_UNKNOWN] = {"unknown", NULL},
    [SCHEDULING_SOFTWARE] = {"software", NULL},
    [SCHEDULING_HARDWARE] = {"hardware", NULL},
};
const struct vocabulary gpu_schedulings = VOCABULARY(scheduling_terms);

static const struct term activity_terms[ACTIVITY_COUNT] = {
    [ACTIVITY_QUIET] = {"quiet", NULL},
    [ACTIVITY_COPYING] = {"copying", NULL},
    [ACTIVITY_OTHER] = {"other", NULL},
};
const struct vocabulary activities = VOCABULARY(activity_terms);

struct gpu_info gpu_info_unknown(void)
{
    return (struct gpu_info){.node = NODE_UNKNOWN, .memory_gb_per_s = NAN};
}

struct telemetry telemetry_unknown(void)
{
    return (struct telemetry){
        .activity = ACTIVITY_OTHER,
        .to_gpu_gb_per_s = NAN,
        .from_gpu_gb_per_s = NAN,
        .replays = NAN,
        .utilisation_percent = NAN,
        .core_mhz = NAN,
        .memory_mhz = NAN,
        .power_w = NAN,
        .power_limit_w = NAN,
        .temperature_c = NAN,
        .free_bytes = NAN,
        .memory_busy_percent = NAN,
        .host_cpu_percent = NAN,
        .pstate = -1,
        .link_errors = NAN,
    };
}

double telemetry_use_percent(const struct telemetry *now)
{
    /* An idle desktop shows up to 40% at P8, where the clock is about a tenth of its best. A GPU
     * that stays there while nearly always at work is being held back, and is not resting. */
    enum { RESTING_PSTATE_MIN = 5, RESTING_MAX_MHZ = 400, SATURATED_PERCENT = 80 };
    const bool resting =
        now->pstate >= 0 ? now->pstate >= RESTING_PSTATE_MIN : now->core_mhz <= RESTING_MAX_MHZ;
    return resting && now->utilisation_percent < SATURATED_PERCENT ? now->utilisation_percent / 10
                                                                   : now->utilisation_percent;
}

const char *gpu_short_name(const struct gpu_info *gpu)
{
    const char *after_maker = text_after(gpu->name, "NVIDIA ");
    const char *name = after_maker ? after_maker : gpu->name;
    const char *after_brand = text_after(name, "GeForce ");
    return after_brand ? after_brand : name;
}

int gpu_narrowest_hop(const struct gpu_info *gpu, struct link link)
{
    int narrowest = -1;
    /* A hop must be 5% slower to count, since links such as Gen2 x2 and Gen3 x1 differ only by
     * their encoding. */
    double min = link_ceiling_gb_per_s(link) * 0.95;
    for (int hop = 1; hop < gpu->hop_count; hop++) {
        if (link_ceiling_gb_per_s(gpu->hops[hop].link) < min) {
            min = link_ceiling_gb_per_s(gpu->hops[hop].link);
            narrowest = hop;
        }
    }
    return narrowest;
}

int32_t gpu_resolve_node(const struct gpu_info *gpu, const struct machine_info *machine,
                         int32_t setting)
{
    if (!machine_choosable_nodes(machine) || setting == NODE_OFF)
        return NODE_UNKNOWN;
    int32_t node = setting == NODE_NEAR ? gpu->node : setting;
    if (setting == NODE_FAR && bit_has(machine->nodes, gpu->node)) {
        /* Nodes are numbered socket by socket, so half way round is on another socket. */
        node = gpu->node;
        for (int steps = bit_count(machine->nodes) / 2; steps > 0; steps--)
            node = bit_after(machine->nodes, node);
    }
    return bit_has(machine->nodes, node) ? node : NODE_UNKNOWN;
}

struct label throttles_name(uint64_t set)
{
    struct label name = {""};
    FOR_EACH_BIT (reason, set & (BIT(throttles.count) - 1))
        text_join(name.text, sizeof name.text, ", ", HELP_OF(throttles, reason));
    return name;
}

struct label process_name(const struct process *process)
{
    return process->name[0] ? label("%s (%d)", process->name, process->pid)
                            : label("process %d", process->pid);
}

const struct process *process_find(const struct process_list *list, int32_t pid)
{
    for (int i = 0; i < list->count; i++)
        if (list->items[i].pid == pid)
            return &list->items[i];
    return NULL;
}

bool machine_has_memory(const struct machine_info *machine, enum memory_kind memory,
                        struct fault *fault)
{
    return !(memory_traits[memory].huge && machine->windows) ||
           fault_set(fault, FAULT_UNSUPPORTED, "Choose another memory kind.",
                     "Windows has no transparent huge pages");
}

uint64_t machine_choosable_nodes(const struct machine_info *machine)
{
    return machine->can_bind && bit_count(machine->nodes) > 1 ? machine->nodes : 0;
}

/* Recordings of release 1.1 call GPM's figures counted. They are known by the memory's share, which
 * only GPM gives. */
bool telemetry_is_counted(const struct telemetry *now)
{
    return now->traffic_counted && (now->has_byte_counter || isnan(now->memory_busy_percent));
}

struct label uuid_digits(const uint8_t *bytes)
{
    struct label digits = {""};
    for (int i = 0; i < 16; i++)
        text_append(digits.text, sizeof digits.text, "%s%02x",
                    i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", bytes[i]);
    return digits;
}
