#include "engine/host/host.h"

#include "engine/base/units.h"
#include "engine/host/linux/procfs.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ASSUMED_CACHE_BYTES (32 * MIB)

/* A list such as "0-3,8". */
static void for_each_in_list(const char *list, void (*each)(void *context, int member),
                             void *context)
{
    for (char *end = NULL; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        const long first = strtol(list, &end, 10);
        const long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long member = first; member <= last && member < CPU_MAX; member++)
            each(context, (int)member);
    }
}

static void add_node(void *set, int node)
{
    if (node < NODE_MAX)
        *(uint64_t *)set |= BIT(node);
}

static uint64_t read_nodes(const char *root, const char *name)
{
    uint64_t set = 0;
    for_each_in_list(procfs_line("", "%s/sys/devices/system/node/%s", root, name).text, add_node,
                     &set);
    return set;
}

void sysfs_node_cpus(const char *root, int32_t node, void (*each)(void *context, int cpu),
                     void *context)
{
    for_each_in_list(procfs_line("", "%s/sys/devices/system/node/node%d/cpulist", root, node).text,
                     each, context);
}

struct cache_count {
    const char *root;
    uint64_t bytes;
};

/* Each last-level cache is counted at the first CPU that shares it. */
static void count_cache(void *context, int cpu)
{
    struct cache_count *count = context;
    for (int index = 3; index >= 2; index--) {
        const struct label cache = label("sys/devices/system/cpu/cpu%d/cache/index%d", cpu, index);
        const struct file_line sharers =
            procfs_line("", "%s/%s/shared_cpu_list", count->root, cache.text);
        if (!sharers.text[0])
            continue;
        if (leading_number(sharers.text) == (uint64_t)cpu)
            count->bytes +=
                KIB * leading_number(procfs_line("", "%s/%s/size", count->root, cache.text).text);
        return;
    }
}

/* An Arm CPU gives only the numbers of its maker and its cores. */
static struct label cpu_name(const char *root)
{
    static const struct {
        long maker, part;
        const char *name;
    } cores[] = {
        {0x41, 0xd0c, "Neoverse-N1"}, {0x41, 0xd40, "Neoverse-V1"}, {0x41, 0xd42, "Cortex-A78AE"},
        {0x41, 0xd49, "Neoverse-N2"}, {0x41, 0xd4f, "Neoverse-V2"}, {0x41, 0xd83, "Neoverse-V3AE"},
        {0x41, 0xd85, "Cortex-X925"}, {0x41, 0xd87, "Cortex-A725"}, {0x4e, 0x004, "Carmel"}};
    const long maker =
        strtol(procfs_line("CPU implementer", "%s/proc/cpuinfo", root).text, NULL, 16);
    const long part = strtol(procfs_line("CPU part", "%s/proc/cpuinfo", root).text, NULL, 16);
    if (!maker)
        return label("%.95s", procfs_line("model name", "%s/proc/cpuinfo", root).text);
    for (size_t i = 0; i < COUNT_OF(cores); i++)
        if (cores[i].maker == maker && cores[i].part == part)
            return label("Arm %s", cores[i].name);
    return label("Arm, implementer %#lx, part %#lx", maker, part);
}

/* Only x86 has a flag for it. Elsewhere the firmware names the hypervisor. */
static bool is_guest(const char *root)
{
    static const char *const signs[][2] = {{"hypervisor/type", "xen"},
                                           {"firmware/devicetree/base/compatible", "dummy-virt"},
                                           {"class/dmi/id/sys_vendor", "QEMU"},
                                           {"class/dmi/id/sys_vendor", "VMware"},
                                           {"class/dmi/id/sys_vendor", "Amazon EC2"},
                                           {"class/dmi/id/product_name", "KVM"},
                                           {"class/dmi/id/product_name", "Virtual Machine"},
                                           {"class/dmi/id/product_name", "Google Compute Engine"}};
    const struct file_line flags = procfs_line("flags", "%s/proc/cpuinfo", root);
    if (flags.text[0])
        return strstr(flags.text, "hypervisor");
    bool named = false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        named |= strstr(procfs_line("", "%s/sys/%s", root, signs[i][0]).text, signs[i][1]) != NULL;
    return named &&
           !strstr(procfs_line("", "%s/sys/class/dmi/id/product_name", root).text, ".metal");
}

void sysfs_describe_host(const char *root, struct machine_info *machine)
{
    struct cache_count caches = {root, 0};
    for_each_in_list(procfs_line("", "%s/sys/devices/system/cpu/online", root).text, count_cache,
                     &caches);
    machine->cache_bytes = caches.bytes ? caches.bytes : ASSUMED_CACHE_BYTES;
    text_copy(machine->cpu, sizeof machine->cpu, cpu_name(root).text);
    machine->memory_bytes =
        KIB * leading_number(procfs_line("MemTotal", "%s/proc/meminfo", root).text);
    machine->nodes = read_nodes(root, "has_cpu") & read_nodes(root, "has_memory");
    machine->wsl =
        text_find(procfs_line("", "%s/proc/sys/kernel/osrelease", root).text, "microsoft") != NULL;
    machine->virtual_machine = machine->wsl || is_guest(root);
}

/* `which` is "current" or "max". */
static struct link read_link(const char *folder, const char *which)
{
    double gt_per_s = 0;
    parse_decimal(procfs_line("", "%s/%s_link_speed", folder, which).text, &gt_per_s);
    const uint64_t width = leading_number(procfs_line("", "%s/%s_link_width", folder, which).text);
    return link_from_speed(gt_per_s, (int32_t)MIN(width, INT32_MAX));
}

struct link sysfs_current_link(const char *root, const char *pci)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/sys/bus/pci/devices/%s", root, pci);
    return read_link(folder, "current");
}

void sysfs_describe_gpu(const char *root, struct gpu_info *gpu)
{
    char entry[PATH_MAX];
    char folder[PATH_MAX];
    snprintf(entry, sizeof entry, "%s/sys/bus/pci/devices/%s", root, gpu->pci);
    if (!gpu->pci[0] || !realpath(entry, folder))
        return;
    text_to_int(procfs_line("", "%s/numa_node", folder).text, 0, NODE_MAX - 1, &gpu->node);
    gpu->card_link = read_link(folder, "max");
    gpu->removable = strcmp(procfs_line("", "%s/removable", folder).text, "removable") == 0;
    text_copy(gpu->iommu, sizeof gpu->iommu, procfs_line("", "%s/iommu_group/type", folder).text);

    /* Going up the sysfs tree, folders alternate between the lower and the upper end of a link. */
    for (gpu->hop_count = 0; gpu->hop_count < HOP_MAX; path_go_up(folder)) {
        const struct link lower_best = read_link(folder, "max");
        const struct link now = read_link(folder, "current");
        path_go_up(folder);
        struct link link = read_link(folder, "max");
        if (!link_known(link))
            break;
        /* An idle link may slow down but stays as wide as it trained. */
        if (gpu->hop_count > 0)
            link = link_lesser(link_lesser(link, lower_best), (struct link){link.gen, now.width});
        struct hop *hop = &gpu->hops[gpu->hop_count++];
        hop->link = link;
        text_copy(hop->pci, sizeof hop->pci, strrchr(folder, '/') + 1);
    }
}

double sysfs_link_errors(const char *root, const struct gpu_info *gpu)
{
    double errors = NAN;
    for (int hop = -1; hop < gpu->hop_count; hop++) {
        const struct file_line count =
            procfs_line("TOTAL_ERR_COR", "%s/sys/bus/pci/devices/%s/aer_dev_correctable", root,
                        hop < 0 ? gpu->pci : gpu->hops[hop].pci);
        if (count.text[0])
            errors = fmax(errors, 0) + (double)leading_number(count.text);
    }
    return errors;
}

struct label sysfs_process_name(const char *root, int32_t pid)
{
    return label("%s", procfs_line("", "%s/proc/%d/comm", root, pid).text);
}
