/* Windows takes a new page from the node of the thread that touches it, so moving threads is
 * enough. */
#include "engine/host/numa.h"

#include "engine/os/windows/system.h"
#include "engine/types/settings.h"

#include <psapi.h>

enum { CPU_MAX = 2048 };

struct numa {
    int count;
    struct cpu {
        PROCESSOR_NUMBER number;
        USHORT node;
    } cpus[CPU_MAX]; /* those that the process started with */
    GROUP_AFFINITY first_affinity;
};

/* CPUs come in groups of up to 64, and a mask given with "start /affinity" is of one group. */
struct numa *numa_create(void)
{
    struct numa *numa = allocate(1, sizeof *numa);
    const WORD groups = GetActiveProcessorGroupCount();
    GetThreadGroupAffinity(GetCurrentThread(), &numa->first_affinity);
    for (WORD group = 0; group < groups; group++) {
        for (BYTE index = 0; index < GetActiveProcessorCount(group) && numa->count < CPU_MAX;
             index++) {
            struct cpu *cpu = &numa->cpus[numa->count];
            *cpu = (struct cpu){.number = {.Group = group, .Number = index}};
            GetNumaProcessorNodeEx(&cpu->number, &cpu->node);
            numa->count += groups > 1 || bit_has(numa->first_affinity.Mask, index);
        }
    }
    return numa;
}

bool numa_can_bind(const struct numa *numa)
{
    return numa->count > 0;
}

/* The node's CPU of that rank, or NULL. A node below zero has them all. */
static const struct cpu *cpu_of(const struct numa *numa, int32_t node, int rank)
{
    FOR_EACH (const struct cpu, cpu, numa->cpus, numa->count)
        if ((node < 0 || cpu->node == node) && rank-- == 0)
            return cpu;
    return NULL;
}

static int32_t usable_node(const struct numa *numa, int32_t node)
{
    return cpu_of(numa, node, 0) ? node : NODE_UNKNOWN;
}

int numa_thread_count(const struct numa *numa, int32_t node)
{
    int count = 0;
    node = usable_node(numa, node);
    for (int i = 0; i < numa->count; i++)
        count += node < 0 || numa->cpus[i].node == node;
    return MAX(count, 1);
}

void numa_move_thread(const struct numa *numa, int32_t node)
{
    GROUP_AFFINITY affinity = numa->first_affinity;
    const struct cpu *first = node >= 0 ? cpu_of(numa, node, 0) : NULL;
    /* Setting an affinity keeps a thread to one group, where it may have had them all. */
    static _Thread_local bool has_moved;
    has_moved |= first != NULL;
    if (!has_moved)
        return;
    if (first)
        affinity = (GROUP_AFFINITY){.Group = first->number.Group};
    for (const struct cpu *cpu = first; first && cpu < numa->cpus + numa->count; cpu++)
        if (cpu->node == node && cpu->number.Group == affinity.Group)
            affinity.Mask |= BIT(cpu->number.Number);
    SetThreadGroupAffinity(GetCurrentThread(), &affinity, NULL);
}

void numa_pin_thread(const struct numa *numa, int32_t node, int rank)
{
    const struct cpu *cpu = cpu_of(numa, usable_node(numa, node), rank);
    if (cpu)
        SetThreadGroupAffinity(
            GetCurrentThread(),
            &(GROUP_AFFINITY){.Mask = BIT(cpu->number.Number), .Group = cpu->number.Group}, NULL);
}

int32_t numa_node_of(const struct numa *numa, void *address)
{
    (void)numa;
    PSAPI_WORKING_SET_EX_INFORMATION page = {.VirtualAddress = address};
    if (!K32QueryWorkingSetEx(GetCurrentProcess(), &page, sizeof page) ||
        !page.VirtualAttributes.Valid)
        return NODE_UNKNOWN;
    return (int32_t)page.VirtualAttributes.Node;
}
