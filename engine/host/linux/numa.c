#include "engine/host/linux/numa_policy.h"

#include "engine/host/linux/procfs.h"
#include "engine/types/settings.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

static long set_policy(int mode, const unsigned long *nodes, unsigned long node_count)
{
    return syscall(SYS_set_mempolicy, mode, nodes, node_count);
}

static long get_policy(int *mode, unsigned long *nodes, unsigned long node_count, void *address,
                       unsigned long flags)
{
    return syscall(SYS_get_mempolicy, mode, nodes, node_count, address, flags);
}

struct numa *numa_create(void)
{
    struct numa *numa = allocate(1, sizeof *numa);
    *numa = (struct numa){set_policy, get_policy, .cpu_quota = cgroup_cpu_quota()};
    if (sched_getaffinity(0, sizeof numa->allowed, &numa->allowed) != 0)
        CPU_ZERO(&numa->allowed);
    numa->usable =
        numa->get_mempolicy(&numa->first_mode, numa->first_nodes, 8 * sizeof numa->first_nodes,
                            NULL, 0) == 0 &&
        numa->set_mempolicy(numa->first_mode, numa->first_nodes, 8 * sizeof numa->first_nodes) == 0;
    return numa;
}

bool numa_can_bind(const struct numa *numa)
{
    return numa->usable;
}

static void add_cpu(void *set, int cpu)
{
    CPU_SET((size_t)cpu, (cpu_set_t *)set);
}

static cpu_set_t numa_cpus(const struct numa *numa, int32_t node)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    if (node >= 0)
        for_each_in_list(procfs_line("", "/sys/devices/system/node/node%d/cpulist", node).text,
                         add_cpu, &cpus);
    CPU_AND(&cpus, &cpus, &numa->allowed);
    return CPU_COUNT(&cpus) ? cpus : numa->allowed;
}

int numa_thread_count(const struct numa *numa, int32_t node)
{
    const cpu_set_t cpus = numa_cpus(numa, node);
    const int count = MAX(CPU_COUNT(&cpus), 1);
    return numa->cpu_quota ? MIN(count, numa->cpu_quota) : count;
}

void numa_move_thread(const struct numa *numa, int32_t node)
{
    const cpu_set_t cpus = numa_cpus(numa, node);
    sched_setaffinity(0, sizeof cpus, &cpus);
    if (!numa->usable)
        return;
    /* MPOL_PREFERRED is used, not MPOL_BIND, so that a full node cannot trigger the out-of-memory
     * killer. The mask has a second word because the kernel reads one bit fewer than it is told. */
    const unsigned long preferred[2] = {node >= 0 ? BIT(node) : 0};
    /* If a cpuset forbids the node, restore the process's original policy, so that a node preferred
     * earlier does not stay in force. */
    if (node < 0 || numa->set_mempolicy(MPOL_PREFERRED, preferred, 8 * sizeof preferred) != 0)
        numa->set_mempolicy(numa->first_mode, numa->first_nodes, 8 * sizeof numa->first_nodes);
}

void numa_pin_thread(const struct numa *numa, int32_t node, int rank)
{
    cpu_set_t cpus = numa_cpus(numa, node);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && rank-- != 0)
            CPU_CLR(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

int32_t numa_node_of(const struct numa *numa, void *address)
{
    int node = NODE_UNKNOWN;
    if (!numa->usable ||
        numa->get_mempolicy(&node, NULL, 0, address, MPOL_F_NODE | MPOL_F_ADDR) != 0)
        return NODE_UNKNOWN;
    return node < NODE_MAX ? node : NODE_UNKNOWN;
}
