#include "engine/compare/differences.h"

#include "engine/base/units.h"

#include <string.h>

/* A paste has no UUIDs, but an address on a named host is as good. */
static bool is_same_gpu(const struct named_model *a, int ours, const struct named_model *b,
                        int theirs)
{
    const struct gpu_info *one = &a->model->gpus[ours]->info;
    const struct gpu_info *other = &b->model->gpus[theirs]->info;
    if (one->uuid[0])
        return strcmp(one->uuid, other->uuid) == 0;
    return a->host && b->host && strcmp(a->host, b->host) == 0 && one->pci[0] &&
           strcmp(one->pci, other->pci) == 0;
}

void gpus_match(const struct named_model *run_a, const struct named_model *run_b,
                int32_t like[GPU_MAX])
{
    const struct model *a = run_a->model;
    const struct model *b = run_b->model;
    uint64_t free_set = a->gpu_set;
    for (int i = 0; i < GPU_MAX; i++)
        like[i] = -1;
    FOR_EACH_BIT (theirs, b->gpu_set) {
        FOR_EACH_BIT (ours, free_set) {
            if (like[theirs] < 0 && is_same_gpu(run_a, ours, run_b, theirs)) {
                like[theirs] = ours;
                free_set &= ~BIT(ours);
            }
        }
    }
    FOR_EACH_BIT (theirs, b->gpu_set & free_set)
        if (like[theirs] < 0)
            like[theirs] = theirs;
    if (bit_count(a->gpu_set) == 1 && bit_count(b->gpu_set) == 1)
        like[bit_next(b->gpu_set, 0)] = bit_next(a->gpu_set, 0);
}

uint64_t gpus_lost(const struct named_model *run_a, const struct named_model *run_b,
                   const int32_t like[GPU_MAX])
{
    const struct model *a = run_a->model;
    const struct model *b = run_b->model;
    uint64_t failed = 0;
    uint64_t absent = a->gpu_set;
    bool same_machine = false;
    FOR_EACH_BIT (gpu, b->gpu_set) {
        if (like[gpu] < 0)
            continue;
        same_machine |= is_same_gpu(run_a, like[gpu], run_b, gpu);
        absent &= ~BIT(like[gpu]);
        failed |= bit_has(model_broken_gpus(b), gpu) ? BIT(like[gpu]) : 0;
    }
    const bool shrank = b->driver_fault.kind != FAULT_NONE ||
                        (same_machine && b->machine.gpu_count < a->machine.gpu_count &&
                         b->machine.gpu_count == bit_count(b->gpu_set));
    return (failed | (shrank ? absent : 0)) & model_working_gpus(a);
}

uint64_t gpus_unmeasured(const struct model *a, const struct model *b, const int32_t like[GPU_MAX])
{
    uint64_t unmeasured = 0;
    /* A pasted run that its tool called failed has GPUs, but nothing to go by. */
    const uint64_t measured = b->driver_fault.kind == FAULT_NONE ? model_working_gpus(b) : 0;
    FOR_EACH_BIT (gpu, b->gpu_set & ~measured & ~model_broken_gpus(b))
        unmeasured |= like[gpu] >= 0 ? BIT(like[gpu]) : 0;
    return unmeasured & model_working_gpus(a);
}

/* An empty value is unknown. */
struct trait {
    const char *name;
    struct label value;
};
enum { TRAIT_MAX = 10 };
struct traits {
    struct trait items[TRAIT_MAX];
};

static struct label known(bool is_known, struct label value)
{
    return is_known ? value : (struct label){""};
}

static struct label yes_or_no(bool yes)
{
    return label("%s", yes ? "yes" : "no");
}

static struct traits machine_traits(const struct model *model)
{
    const struct machine_info *machine = &model->machine;
    const int32_t cuda = machine->cuda_version;
    return (struct traits){{
        {"driver", label("%s", machine->driver)},
        {"CUDA", known(cuda > 0, label("%d.%d", cuda / 1000, cuda % 1000 / 10))},
        {"GPUs", known(model->gpu_set != 0, label("%d", bit_count(model->gpu_set)))},
        {"CPU", label("%s", machine->cpu)},
        {"CPU threads", known(machine->cpu_count > 0, label("%d", machine->cpu_count))},
        {"host memory", known(machine->memory_bytes > 0, format_amount(machine->memory_bytes))},
        {"NUMA nodes", known(machine->nodes != 0, label("%d", bit_count(machine->nodes)))},
        {"virtual machine", known(machine->cpu_count > 0, yes_or_no(machine->virtual_machine))},
        {"system", known(machine->cpu_count > 0, label(machine->windows ? "Windows" : "Linux"))},
        {"GPU scheduling", known(machine->gpu_scheduling != SCHEDULING_UNKNOWN,
                                 label("%s", NAME_OF(gpu_schedulings, machine->gpu_scheduling)))},
    }};
}

static struct traits gpu_traits(const struct gpu_model *gpu)
{
    const struct link link = gpu_link(gpu);
    const int hop = gpu_narrowest_hop(&gpu->info, link);
    const bool described = gpu->info.uuid[0] != '\0';
    return (struct traits){{
        {"name", label("%s", gpu_short_name(&gpu->info))},
        {"link", known(link_known(link), link_name(link))},
        {"narrower hop", known(gpu->info.hop_count > 0,
                               hop < 0 ? label("none") : link_name(gpu->info.hops[hop].link))},
        {"confidential", known(described, yes_or_no(gpu->info.confidential))},
        {"other load", known(gpu->condition.readings > 0, yes_or_no(gpu->condition.busy))},
        {"failed", yes_or_no(gpu->status.state == GPU_FAILED)},
    }};
}

static void add_differing(struct comparison *comparison, struct label prefix, struct traits a,
                          struct traits b)
{
    for (int i = 0; i < TRAIT_MAX; i++) {
        const struct label ours = a.items[i].value;
        const struct label theirs = b.items[i].value;
        if (!ours.text[0] || !theirs.text[0] || strcmp(ours.text, theirs.text) == 0)
            continue;
        APPEND(comparison->differences, comparison->difference_count,
               (struct difference){label("%s%s", prefix.text, a.items[i].name), {ours, theirs}});
    }
}

void differences_list(const struct model *a, const struct model *b, const int32_t like[GPU_MAX],
                      struct comparison *comparison)
{
    add_differing(comparison, (struct label){""}, machine_traits(a), machine_traits(b));
    FOR_EACH_BIT (gpu, b->gpu_set)
        if (like[gpu] >= 0)
            add_differing(comparison, label("GPU %d ", like[gpu]), gpu_traits(a->gpus[like[gpu]]),
                          gpu_traits(b->gpus[gpu]));
}
