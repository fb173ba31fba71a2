/* What a run changes about its console and its standard streams, and puts back at its end. */
#pragma once

#include "engine/base/common.h"

/* Makes the console take UTF-8 and escape sequences. */
void console_begin(void);
/* What console_restore is to call first. */
void console_on_restore(void (*leave_screen)(void));
/* Gives the console back as it was found. Any thread may call it. */
void console_restore(void);
/* From now on Ctrl-C gives the console back before it ends the process. */
void console_catch_events(void);
/* Sends what is left of standard output. With `keeps_window`, it then waits for a key if the window
 * is this process's alone, and would close before anyone has read it. */
void console_end(bool keeps_window);
