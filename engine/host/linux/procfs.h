/* The small text files of /sys and /proc. */
#pragma once

#include "engine/base/common.h"

#include <stdio.h>

enum { CPU_MAX = 4096 };

struct file_line {
    char text[2048];
};

/* Tests put their own tree in front of every path. */
extern const char *procfs_root;

FILE *procfs_open(const char *path);
/* The rest of the first line that starts with `key`; empty if there is none, or no such file. */
struct file_line procfs_line(const char *key, const char *path_format, ...) PRINTF_LIKE(2);
/* Calls `each` for each member of a list such as "0-3,8". */
void for_each_in_list(const char *list, void (*each)(void *context, int member), void *context);
/* The number that a text starts with, or 0. */
uint64_t leading_number(const char *text);
/* Moves to the parent folder. False at the top. */
bool path_go_up(char *folder);

/* How many cores' worth of time the cgroups allow, or 0 for no limit. */
int32_t cgroup_cpu_quota(void);
