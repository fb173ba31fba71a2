/* The traced program's process.
 *
 * It is forked before bwscope has threads or has opened the driver, and waits. So the program gets
 * the descriptors and the environment that bwscope itself was given. */
#pragma once

#include "engine/base/common.h"

#include <sys/types.h>

struct child {
    pid_t pid;
    int gate; /* a socket: a byte lets it go on, and an error number comes back if exec fails */
};

struct child_config {
    char *const *words;           /* ends with NULL */
    const char *library, *socket; /* for the environment; NULL to leave it as it is */
    int terminal; /* stands in for each standard descriptor that is a terminal; -1 for none */
};

/* False, with errno set, if there can be no process. */
bool child_create(struct child *child, const struct child_config *config);
/* Lets the program start. Returns 0, or the error number of its failure to. */
int child_start(struct child *child);
/* The exit status as a shell gives it, or -1 while it runs. It does not wait. */
int child_status(const struct child *child);
/* A program that has started runs on. One that has not never will. */
void child_finish(struct child *child);
