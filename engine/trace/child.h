/* The traced program's process, as the tracer knows it.
 *
 * It is forked before bwscope has threads or has opened the driver, and waits at a gate. So the
 * program gets the descriptors and the environment that bwscope itself was given. */
#pragma once

#include "engine/base/text.h"

#include <stdatomic.h>

enum { STILL_RUNS = -1 };

struct child {
    char *const *words; /* ends with NULL */
    int gate; /* a socket: a message lets it go on, and an error number comes back if exec fails */
    atomic_int wait_status; /* STILL_RUNS until whoever waits for the process sets it */
};

/* For the program's environment. Both are empty to leave that as it is. */
struct injection_names {
    struct label library, socket;
};

/* What the forked process does, with the other end of the gate. If the gate is closed before
 * child_start, the program never runs. */
_Noreturn void child_await_start(int gate, char *const *words);

/* None of these waits. */
void child_start(const struct child *child, const struct injection_names *names);
/* The error number of a process that has ended without becoming the program, or 0. */
int child_exec_error(const struct child *child);
/* The exit status as a shell gives it, or STILL_RUNS. */
int child_status(const struct child *child);
/* The names of the program and of its script. Arguments often hold paths and secrets, and
 * recordings get passed around, so nothing else is written. */
void child_describe(const struct child *child, char *text, size_t capacity);
