/* The places in a program that call CUDA. A site is a number that stands for a name, such as
 * "train.py:41" or "upload_batch". Any thread may call these. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SITE_UNKNOWN, SITE_MAX = 1024 };

/* The site with this name. It is SITE_UNKNOWN once there are too many. */
uint32_t site_named(const char *name);
const char *site_name(uint32_t site);

/* A cache of what a pair of addresses stands for, which forgets when it is crowded. */
bool site_recall(uintptr_t first, uintptr_t second, uint32_t *value);
void site_remember(uintptr_t first, uintptr_t second, uint32_t value);

/* False for a version of Python whose frames cannot be read. Call it once, first. */
bool python_prepare(void);
/* The innermost line of this thread's Python code that is the user's own or, failing that, a
 * library's. SITE_UNKNOWN if it runs none. */
uint32_t python_site(void);
/* The first backtrace loads a library, which is not safe in the middle of the program's calls. */
void native_prepare(void);
/* The function on this thread's stack that called CUDA. */
uint32_t native_site(void);
