/* Stands between a traced program and the terminal while the screen has that.
 *
 * The program gets a pseudo-terminal, so it behaves as it would on the real one. A small process
 * saves what it prints, and passes it on once the screen is left. That process outlives bwscope, so
 * the program neither waits nor loses its output, even if bwscope is killed. */
#pragma once

#include "engine/base/fault.h"

struct relay {
    int terminal; /* the program's end; close it once the program has it */
    int saved;    /* a file with what the program has printed under the screen */
    int control;
};

/* Call it before there is any thread. */
bool relay_start(struct relay *relay, struct fault *fault);
/* Prints what was saved, and connects the program to the terminal both ways. */
void relay_connect(const struct relay *relay);
/* Returns once all that the program has printed is out, and the terminal is as it was found. The
 * program's children can still print after this, but get no more input. */
void relay_finish(struct relay *relay);
