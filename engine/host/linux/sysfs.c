#include "engine/host/host.h"

#include "engine/base/units.h"
#include "engine/host/linux/procfs.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add_node(void *set, int node)
{
    if (node < NODE_MAX)
        *(uint64_t *)set |= BIT(node);
}

static uint64_t read_nodes(const char *name)
{
    uint64_t set = 0;
    for_each_in_list(procfs_line("", "/sys/devices/system/node/%s", name).text, add_node, &set);
    return set;
}

/* Each last-level cache is counted at the first CPU that shares it. */
static void count_cache(void *bytes, int cpu)
{
    for (int index = 3; index >= 2; index--) {
        const struct label cache = label("sys/devices/system/cpu/cpu%d/cache/index%d", cpu, index);
        const struct file_line sharers = procfs_line("", "/%s/shared_cpu_list", cache.text);
        if (!sharers.text[0])
            continue;
        if (leading_number(sharers.text) == (uint64_t)cpu)
            *(uint64_t *)bytes +=
                KIB * leading_number(procfs_line("", "/%s/size", cache.text).text);
        return;
    }
}

/* An Arm CPU gives only the numbers of its maker and its cores. */
static struct label cpu_name(void)
{
    static const struct {
        long maker, part;
        const char *name;
    } cores[] = {
        {0x41, 0xd0c, "Neoverse-N1"}, {0x41, 0xd40, "Neoverse-V1"}, {0x41, 0xd42, "Cortex-A78AE"},
        {0x41, 0xd49, "Neoverse-N2"}, {0x41, 0xd4f, "Neoverse-V2"}, {0x41, 0xd83, "Neoverse-V3AE"},
        {0x41, 0xd85, "Cortex-X925"}, {0x41, 0xd87, "Cortex-A725"}, {0x4e, 0x004, "Carmel"}};
    const long maker = strtol(procfs_line("CPU implementer", "/proc/cpuinfo").text, NULL, 16);
    const long part = strtol(procfs_line("CPU part", "/proc/cpuinfo").text, NULL, 16);
    if (!maker)
        return label("%.95s", procfs_line("model name", "/proc/cpuinfo").text);
    for (size_t i = 0; i < COUNT_OF(cores); i++)
        if (cores[i].maker == maker && cores[i].part == part)
            return label("Arm %s", cores[i].name);
    return label("Arm, implementer %#lx, part %#lx", maker, part);
}

/* Only x86 has a flag for it. Elsewhere the firmware names the hypervisor. */
static bool is_guest(void)
{
    static const char *const signs[][2] = {{"hypervisor/type", "xen"},
                                           {"firmware/devicetree/base/compatible", "dummy-virt"},
                                           {"class/dmi/id/sys_vendor", "QEMU"},
                                           {"class/dmi/id/sys_vendor", "VMware"},
                                           {"class/dmi/id/sys_vendor", "Amazon EC2"},
                                           {"class/dmi/id/product_name", "KVM"},
                                           {"class/dmi/id/product_name", "Virtual Machine"},
                                           {"class/dmi/id/product_name", "Google Compute Engine"}};
    const struct file_line flags = procfs_line("flags", "/proc/cpuinfo");
    if (flags.text[0])
        return strstr(flags.text, "hypervisor");
    bool named = false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        named |= strstr(procfs_line("", "/sys/%s", signs[i][0]).text, signs[i][1]) != NULL;
    return named && !strstr(procfs_line("", "/sys/class/dmi/id/product_name").text, ".metal");
}

void host_describe(struct machine_info *machine)
{
    uint64_t caches = 0;
    for_each_in_list(procfs_line("", "/sys/devices/system/cpu/online").text, count_cache, &caches);
    machine->cache_bytes = caches ? caches : ASSUMED_CACHE_BYTES;
    text_copy(machine->cpu, sizeof machine->cpu, cpu_name().text);
    machine->memory_bytes = KIB * leading_number(procfs_line("MemTotal", "/proc/meminfo").text);
    machine->nodes = read_nodes("has_cpu") & read_nodes("has_memory");
    machine->wsl =
        text_find(procfs_line("", "/proc/sys/kernel/osrelease").text, "microsoft") != NULL;
    machine->virtual_machine = machine->wsl || is_guest();
}

/* `which` is "current" or "max". */
static struct link read_link(const char *folder, const char *which)
{
    double gt_per_s = 0;
    parse_decimal(procfs_line("", "%s/%s_link_speed", folder, which).text, &gt_per_s);
    const uint64_t width = leading_number(procfs_line("", "%s/%s_link_width", folder, which).text);
    return link_from_speed(gt_per_s, (int32_t)MIN(width, INT32_MAX));
}

struct link host_current_link(const char *pci)
{
    return read_link(label("/sys/bus/pci/devices/%s", pci).text, "current");
}

void host_describe_gpu(struct gpu_info *gpu)
{
    char entry[PATH_MAX];
    char resolved[PATH_MAX];
    snprintf(entry, sizeof entry, "%s/sys/bus/pci/devices/%s", procfs_root, gpu->pci);
    if (!gpu->pci[0] || !realpath(entry, resolved))
        return;
    char *folder = resolved + strlen(procfs_root);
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

double host_link_errors(const struct gpu_info *gpu)
{
    double errors = NAN;
    for (int hop = -1; hop < gpu->hop_count; hop++) {
        const struct file_line count =
            procfs_line("TOTAL_ERR_COR", "/sys/bus/pci/devices/%s/aer_dev_correctable",
                        hop < 0 ? gpu->pci : gpu->hops[hop].pci);
        if (count.text[0])
            errors = fmax(errors, 0) + (double)leading_number(count.text);
    }
    return errors;
}

struct label host_process_name(int32_t pid)
{
    return label("%s", procfs_line("", "/proc/%d/comm", pid).text);
}

struct cpu_times host_cpu_times(void)
{
    /* The columns are user, nice, system, idle, iowait, irq, softirq and steal. */
    enum { IDLE = 3, IOWAIT = 4, COLUMNS = 8 };
    struct file_line line = procfs_line("cpu ", "/proc/stat");
    struct cpu_times times = {0, 0};
    char *at = line.text;
    for (int column = 0; column < COLUMNS; column++) {
        const double seconds = (double)strtoull(at, &at, 10) / (double)sysconf(_SC_CLK_TCK);
        times.total_s += seconds;
        times.busy_s += column == IDLE || column == IOWAIT ? 0 : seconds;
    }
    return times;
}
