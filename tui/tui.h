/* The explorer, as the command line starts it. */
#pragma once

#include "tui/app/config.h"

/* Runs until the user quits. With no terminal on standard output, it prints one frame as text. */
struct tui_outcome tui_run(const struct tui_config *config);
