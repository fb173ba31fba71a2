/* The memory and CPU time that the kernel and cgroups allow this process. `root` is as in
 * sysfs.h. */
#pragma once

#include <stdint.h>

/* The least of what the kernel calls available and what each enclosing cgroup has left. */
uint64_t cgroup_free_bytes(const char *root);
/* How many cores' worth of time the cgroups allow, or 0 for no limit. */
int32_t cgroup_cpu_quota(const char *root);
