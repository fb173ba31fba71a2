/* The built-in load's process, seen from its parent.
 *
 * The child is this program again, tethered to this process. It works only while bytes keep
 * arriving on its standard input and exits at the end of the stream, so it rests when its parent is
 * stopped and dies with it, whatever the signal. If it fails, it writes the cause to standard error
 * as one line. */
#pragma once

#include "engine/types/config.h"

#include <stdatomic.h>

enum { RETIRING_MAX = 8 };

/* Zeroed memory is "no load". */
struct load_child {
    _Atomic enum load_kind kind;
    atomic_int gpu, pid; /* of the latest child, even a dead one; any thread may read these */
    struct tethered *process;
    struct retiring {
        struct tethered *process; /* killed, and not yet gone */
        atomic_int pid, gpu;      /* 0 for a free place; where it may have a context, or -1 */
    } retiring[RETIRING_MAX];
};

bool load_child_keep(struct load_child *child, load_command *command, enum load_kind kind, int gpu,
                     struct fault *fault);
void load_child_finish(struct load_child *child);
/* Whether this is the latest child, or an earlier one that is still exiting. Any thread may ask. */
bool load_child_owns(const struct load_child *child, int pid);
/* How many of those may have a context on this GPU. Any thread may ask. */
int load_child_count(const struct load_child *child, int gpu);
