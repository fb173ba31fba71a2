/* The command that gives the explorer's present settings. */
#pragma once

#include "engine/os/files.h"
#include "tui/app/app.h"

enum { COMMAND_MAX_WORDS = 24, COMMAND_WORD_BYTES = PATH_BYTES + 16 };

struct command_line {
    char words[COMMAND_MAX_WORDS][COMMAND_WORD_BYTES];
    size_t count;
    char text[1024]; /* the words, quoted for a shell */
};

/* The explorer's command line or, with `headless`, that of the command which runs the present
 * experiment without a screen. */
struct command_line command_line_for(const struct app *app, bool headless);

extern const struct command_hooks command_hooks;
