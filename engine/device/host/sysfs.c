#include "engine/device/host/sysfs.h"

#include "engine/base/units.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CPU_MOST = 4096 };
#define ASSUMED_CACHE_BYTES (32 * MIB)
#define NO_LIMIT UINT64_MAX

struct line {
    char text[2048];
};

/* The rest of the first line that starts with `key`; empty if there is none, or no such file. */
static struct line PRINTF_LIKE(2) read_line(const char *key, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    struct line found = {""};
    struct line line;
    FILE *file = fopen(path, "re");
    if (!file)
        return found;
    while (fgets(line.text, sizeof line.text, file)) {
        if (strncmp(line.text, key, strlen(key)) == 0) {
            char *rest = line.text + strlen(key);
            snprintf(found.text, sizeof found.text, "%s", text_trim(rest + strspn(rest, " \t:")));
            break;
        }
    }
    fclose(file);
    return found;
}

static uint64_t number_in(const char *text)
{
    return strtoull(text, NULL, 10);
}

/* A list such as "0-3,8". */
static void visit_list(const char *list, void (*visit)(void *context, int member), void *context)
{
    for (char *end = NULL; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        const long first = strtol(list, &end, 10);
        const long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long member = first; member <= last && member < CPU_MOST; member++)
            visit(context, (int)member);
    }
}

static void add_node(void *set, int node)
{
    if (node < NODE_MOST)
        *(uint64_t *)set |= BIT(node);
}

static uint64_t read_nodes(const char *root, const char *name)
{
    uint64_t set = 0;
    visit_list(read_line("", "%s/sys/devices/system/node/%s", root, name).text, add_node, &set);
    return set;
}

void sysfs_node_cpus(const char *root, int32_t node, void (*visit)(void *context, int cpu),
                     void *context)
{
    visit_list(read_line("", "%s/sys/devices/system/node/node%d/cpulist", root, node).text, visit,
               context);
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
        const struct line sharers = read_line("", "%s/%s/shared_cpu_list", count->root, cache.text);
        if (!sharers.text[0])
            continue;
        if (number_in(sharers.text) == (uint64_t)cpu)
            count->bytes +=
                KIB * number_in(read_line("", "%s/%s/size", count->root, cache.text).text);
        return;
    }
}

void sysfs_describe_host(const char *root, struct machine_info *machine)
{
    struct cache_count caches = {root, 0};
    visit_list(read_line("", "%s/sys/devices/system/cpu/online", root).text, count_cache, &caches);
    machine->cache_bytes = caches.bytes ? caches.bytes : ASSUMED_CACHE_BYTES;
    text_copy(machine->cpu, sizeof machine->cpu,
              read_line("model name", "%s/proc/cpuinfo", root).text);
    machine->memory_bytes = KIB * number_in(read_line("MemTotal", "%s/proc/meminfo", root).text);
    machine->nodes = read_nodes(root, "has_cpu") & read_nodes(root, "has_memory");
    machine->wsl =
        strcasestr(read_line("", "%s/proc/sys/kernel/osrelease", root).text, "microsoft") != NULL;
    machine->virtual_machine =
        machine->wsl || strstr(read_line("flags", "%s/proc/cpuinfo", root).text, "hypervisor");
}

/* `which` is "current" or "max". */
static struct link read_link(const char *folder, const char *which)
{
    double gt_per_s = 0;
    parse_decimal(read_line("", "%s/%s_link_speed", folder, which).text, &gt_per_s);
    const uint64_t width = number_in(read_line("", "%s/%s_link_width", folder, which).text);
    if (!(gt_per_s >= 2.5 && gt_per_s <= 64) || width < 1 || width > LINK_WIDTH_MOST)
        return (struct link){0, 0};
    const int gen = gt_per_s < 5 ? 1 : gt_per_s < 8 ? 2 : (int)lround(log2(gt_per_s));
    return (struct link){gen, (int32_t)width};
}

struct link sysfs_current_link(const char *root, const char *pci)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/sys/bus/pci/devices/%s", root, pci);
    return read_link(folder, "current");
}

/* Moves to the parent folder. False at the top. */
static bool go_up(char *folder)
{
    char *slash = strrchr(folder, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

void sysfs_describe_gpu(const char *root, struct gpu_info *gpu)
{
    char entry[PATH_MAX];
    char folder[PATH_MAX];
    snprintf(entry, sizeof entry, "%s/sys/bus/pci/devices/%s", root, gpu->pci);
    if (!gpu->pci[0] || !realpath(entry, folder))
        return;
    text_to_int(read_line("", "%s/numa_node", folder).text, 0, NODE_MOST - 1, &gpu->node);
    gpu->card_link = read_link(folder, "max");

    /* Folders alternate between the lower and the upper end of a link. */
    for (gpu->hop_count = 0; gpu->hop_count < HOP_MOST; go_up(folder)) {
        const struct link lower_best = read_link(folder, "max");
        const struct link now = read_link(folder, "current");
        go_up(folder);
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

struct cgroup {
    bool v1;
    struct line path;
};

/* Lines are "ID:CONTROLLERS:PATH". Version 2 names no controller, and has those that no other line
 * does. */
static struct cgroup find_cgroup(const char *root, const char *controller)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/self/cgroup", root);
    struct cgroup found = {false, {""}};
    FILE *file = fopen(path, "re");
    if (!file)
        return found;
    for (struct line line; !found.v1 && fgets(line.text, sizeof line.text, file);) {
        char *rest = line.text;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (!rest)
            continue;
        found.v1 = strstr(label(",%s,", controllers).text, label(",%s,", controller).text) != NULL;
        if (found.v1 || !controllers[0])
            snprintf(found.path.text, sizeof found.path.text, "%s", text_trim(rest));
    }
    fclose(file);
    return found;
}

/* The least that `read` finds in this process's cgroup and those above it. A container may see its
 * own at the top and none of the path, so a missing folder does not end the search. */
static uint64_t least_in_cgroups(const char *root, const char *controller,
                                 uint64_t (*read)(const char *folder, bool v1))
{
    struct cgroup group = find_cgroup(root, controller);
    uint64_t least = NO_LIMIT;
    do {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, group.v1 ? controller : "",
                 group.path.text);
        const uint64_t value = read(folder, group.v1);
        least = MIN(least, value);
    } while (go_up(group.path.text));
    return least;
}

/* "max", "-1" and a missing file all mean none. */
static uint64_t read_limit(const char *folder, const char *name)
{
    const uint64_t limit = number_in(read_line("", "%s/%s", folder, name).text);
    return limit ? limit : NO_LIMIT;
}

static uint64_t cgroup_free_bytes(const char *folder, bool v1)
{
    const uint64_t hard = read_limit(folder, v1 ? "memory.limit_in_bytes" : "memory.max");
    /* Past this one, a process is slowed to a crawl. */
    const uint64_t soft = read_limit(folder, "memory.high");
    const uint64_t limit = MIN(hard, soft);
    if (limit == NO_LIMIT)
        return NO_LIMIT;
    const uint64_t used = number_in(
        read_line("", "%s/%s", folder, v1 ? "memory.usage_in_bytes" : "memory.current").text);
    const uint64_t reclaimable = number_in(
        read_line(v1 ? "total_inactive_file" : "inactive_file", "%s/memory.stat", folder).text);
    const uint64_t held = used - MIN(used, reclaimable);
    return limit - MIN(limit, held);
}

uint64_t sysfs_free_bytes(const char *root)
{
    const uint64_t available =
        KIB * number_in(read_line("MemAvailable", "%s/proc/meminfo", root).text);
    const uint64_t allowed = least_in_cgroups(root, "memory", cgroup_free_bytes);
    return available ? MIN(available, allowed) : allowed;
}

static uint64_t cgroup_cores(const char *folder, bool v1)
{
    const uint64_t quota_us = read_limit(folder, v1 ? "cpu.cfs_quota_us" : "cpu.max");
    /* Version 2 has the period after the quota. */
    const struct line line = read_line("", "%s/%s", folder, v1 ? "cpu.cfs_period_us" : "cpu.max");
    const char *space = strchr(line.text, ' ');
    const uint64_t period_us = number_in(space ? space : line.text);
    return quota_us != NO_LIMIT && period_us ? MAX(quota_us / period_us, 1) : NO_LIMIT;
}

int32_t sysfs_cpu_quota(const char *root)
{
    const uint64_t cores = least_in_cgroups(root, "cpu", cgroup_cores);
    return cores > CPU_MOST ? 0 : (int32_t)cores;
}

struct label sysfs_process_name(const char *root, int32_t pid)
{
    return label("%s", read_line("", "%s/proc/%d/comm", root, pid).text);
}
