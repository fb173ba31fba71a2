#include "engine/base/text.h"
#include "engine/host/host.h"
#include "engine/host/linux/procfs.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define NO_LIMIT UINT64_MAX

struct cgroup {
    bool v1;
    struct file_line path;
};

/* Lines of /proc/self/cgroup are "ID:CONTROLLERS:PATH". The cgroup v2 line lists no controllers,
 * and applies to any controller that no v1 line lists. */
static struct cgroup find_cgroup(const char *controller)
{
    struct cgroup found = {false, {""}};
    FILE *file = procfs_open("/proc/self/cgroup");
    if (!file)
        return found;
    for (struct file_line line; !found.v1 && fgets(line.text, sizeof line.text, file);) {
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

/* The smallest value that `read` finds in this process's cgroup and its ancestors. In a container,
 * the process's own cgroup may be mounted as the root while its listed path does not exist, so a
 * missing folder does not end the search. */
static uint64_t min_in_cgroups(const char *controller,
                               uint64_t (*read)(const char *folder, bool v1))
{
    struct cgroup group = find_cgroup(controller);
    uint64_t min = NO_LIMIT;
    do {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", group.v1 ? controller : "",
                 group.path.text);
        const uint64_t value = read(folder, group.v1);
        min = MIN(min, value);
    } while (path_go_up(group.path.text));
    return min;
}

/* "max", "-1" and a missing file all mean no limit. */
static uint64_t read_limit(const char *folder, const char *name)
{
    const uint64_t limit = leading_number(procfs_line("", "%s/%s", folder, name).text);
    return limit ? limit : NO_LIMIT;
}

static uint64_t room_in(const char *folder, bool v1)
{
    const uint64_t hard = read_limit(folder, v1 ? "memory.limit_in_bytes" : "memory.max");
    /* memory.high counts as a limit too, since the kernel throttles a process heavily above it. */
    const uint64_t soft = read_limit(folder, "memory.high");
    const uint64_t limit = MIN(hard, soft);
    if (limit == NO_LIMIT)
        return NO_LIMIT;
    const uint64_t used = leading_number(
        procfs_line("", "%s/%s", folder, v1 ? "memory.usage_in_bytes" : "memory.current").text);
    const uint64_t reclaimable = leading_number(
        procfs_line(v1 ? "total_inactive_file" : "inactive_file", "%s/memory.stat", folder).text);
    const uint64_t held = used - MIN(used, reclaimable);
    return limit - MIN(limit, held);
}

uint64_t host_free_bytes(void)
{
    const uint64_t available =
        KIB * leading_number(procfs_line("MemAvailable", "/proc/meminfo").text);
    const uint64_t allowed = min_in_cgroups("memory", room_in);
    return available ? MIN(available, allowed) : allowed;
}

static uint64_t cores_in(const char *folder, bool v1)
{
    const uint64_t quota_us = read_limit(folder, v1 ? "cpu.cfs_quota_us" : "cpu.max");
    /* Version 2 has the period after the quota. */
    const struct file_line line =
        procfs_line("", "%s/%s", folder, v1 ? "cpu.cfs_period_us" : "cpu.max");
    const char *space = strchr(line.text, ' ');
    const uint64_t period_us = leading_number(space ? space : line.text);
    return quota_us != NO_LIMIT && period_us ? MAX(quota_us / period_us, 1) : NO_LIMIT;
}

int32_t cgroup_cpu_quota(void)
{
    const uint64_t cores = min_in_cgroups("cpu", cores_in);
    return cores > CPU_MAX ? 0 : (int32_t)cores;
}
