/* The signals that ask a headless command to stop. */
#pragma once

#include <stdbool.h>

/* From now on such a signal lets the command finish its files and print what it has. If its output
 * is stalled, the signal ends the process after all. Call it on the main thread, after opening
 * whatever may be a named pipe, since that can block for ever. */
void stop_catch_signals(void);
/* Any thread may call this. */
bool stop_was_asked(void);
