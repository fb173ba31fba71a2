/* Tells a signal for bwscope alone from one that went to a whole group of processes.
 *
 * The kernel does not say which it was. So a witness stands in the group with all signals blocked,
 * and is asked whether it got the same one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Whoever signals every process of a job, as systemd and Slurm do, takes them one at a time. So
 * the witness is asked only this long after a signal. */
enum { STRAGGLER_MS = 50 };

struct sighting {
    int64_t since_ns; /* the signal came no earlier */
    int number;
    pid_t sender;
};

/* Forks a witness, which answers over the socket until its other end is closed. It has the
 * program's command line and not bwscope's, so that pkill -f finds it just when it finds the
 * program. All signals must be blocked. Returns its id, or -1. */
pid_t witness_fork(int socket, char *const *words);
/* Whether the witness got this signal from the same sender. */
bool witness_saw(int socket, const struct sighting *sighting);
