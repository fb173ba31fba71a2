/* The process that leads the session of the program's pseudo-terminal, and is the program's parent.
 *
 * It keeps or passes on what the program prints. It is outside of bwscope's job, so even if that is
 * killed it gives the terminal back and prints all that it has kept. */
#pragma once

#include "cli/trace/relay.h"

struct leader {
    struct relay *relay;
    pid_t bwscope, program;
    pid_t witness; /* its child that has stayed in bwscope's job */
    int statuses;  /* a socket that gets each wait status of the program */
};

/* Makes the calling process the leader of a new session, on the relay's terminal. */
bool leader_begin(const struct relay *relay);
/* For the forked program: makes it that terminal's foreground job, with its descriptors. */
void leader_seat_program(const struct relay *relay);
/* Returns once the program has ended, and nothing has its terminal open any more. All signals must
 * be blocked. */
void leader_serve(struct leader *leader);
