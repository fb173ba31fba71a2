/* The explorer in this process, on a simulated machine whose time passes only when a test lets it.
 * There is one at a time, and it works in the scratch folder. */
#pragma once

#include "tests/support/run.h"
#include "tui/frame/frame.h"
#include "tui/keys/actions.h"

struct explorer {
    struct app app;
    struct canvas canvas;
    int width, height;
    char scenario[256];
    char *text;
};

/* At 80x24. `scenario` is a built-in name, or INI text that starts with '['. */
struct explorer *explorer_create(const char *scenario);
struct explorer *explorer_create_with(const struct tui_config *config);
void explorer_destroy(struct explorer *explorer);
void explorer_run(struct explorer *explorer, double seconds);
/* Presses keys whose names have spaces between them, then lets time pass. */
void explorer_keys(struct explorer *explorer, const char *keys, double seconds);
/* Draws a frame, which must have no mistakes. */
void explorer_draw(struct explorer *explorer);
/* The same, as text that lasts until the next call. */
const char *explorer_text(struct explorer *explorer);
/* Clicks where some text starts, or so far from there. */
void explorer_click(struct explorer *explorer, const char *text, int right, int down);
