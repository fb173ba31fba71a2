/* The memory and CPU time that the kernel and cgroups allow this process. */
#pragma once

#include <stdint.h>

/* How many cores' worth of time the cgroups allow, or 0 for no limit. */
int32_t cgroup_cpu_quota(void);
