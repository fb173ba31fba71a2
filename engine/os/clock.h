#pragma once

#include "engine/base/common.h"

int64_t monotonic_ns(void);
void sleep_ns(int64_t duration_ns);
/* The CPU time of all threads of this process. */
int64_t process_cpu_ns(void);
