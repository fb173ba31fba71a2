/* The signals that ask a headless command to stop. */
#pragma once

#include <stdbool.h>

/* Holds them back for stop_was_asked. Before any thread starts. */
void stop_catch_signals(void);
bool stop_was_asked(void);
