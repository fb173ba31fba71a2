/* Tells a signal for bwscope alone from one that went to a whole group of processes.
 *
 * The kernel does not say which it was. So a witness stands in the group with all signals blocked,
 * and is asked whether it got the same one. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Forks a witness, which answers over the socket until its other end is closed. It goes by the
 * program's command line and not by bwscope's, so that pkill finds it just when it finds the
 * program. All signals must be blocked. Returns its id, or -1. */
pid_t witness_fork(int socket, char *const *words);
/* Whether the witness got this signal from the same sender. It takes up to 50 ms to say no. */
bool witness_saw(int socket, const siginfo_t *signal_info);
