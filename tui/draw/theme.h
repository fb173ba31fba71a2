/* Views draw with roles, never colours. A theme gives each role its colour. */
#pragma once

#include "engine/model/series.h"
#include "engine/os/files.h"
#include "tui/draw/colour.h"

enum { GRADIENT_STEPS = 16 };

enum role {
    ROLE_TEXT,
    ROLE_TITLE,
    ROLE_KEY,
    ROLE_SELECTED,
    ROLE_DIM,
    ROLE_AXIS,
    ROLE_BORDER,
    ROLE_FOCUS,
    ROLE_GOOD,
    ROLE_WARNING,
    ROLE_BAD,
    ROLE_MARKER,
    ROLE_GRADIENTS, /* GRADIENT_STEPS for each ramp; see role_of */
    ROLE_COUNT = ROLE_GRADIENTS + RAMP_COUNT * GRADIENT_STEPS
};

/* A ramp's colour, from its darkest at 0 to its brightest at 1. */
static inline enum role role_of(enum ramp ramp, double level)
{
    const int step = (int)(level * GRADIENT_STEPS);
    return (enum role)(ROLE_GRADIENTS + (int)ramp * GRADIENT_STEPS +
                       CLAMP(step, 0, GRADIENT_STEPS - 1));
}

struct theme {
    char name[PATH_BYTES]; /* or its full path, so that it can be passed to --theme again */
    int32_t colours[ROLE_COUNT];
    int32_t background, selected_background;
};

static inline int32_t theme_background(const struct theme *theme, enum role role)
{
    return role == ROLE_SELECTED ? theme->selected_background : theme->background;
}

bool theme_parse(const char *text, const char *file_name, struct theme *theme, struct fault *fault);
/* By the name of a user's theme or a built-in one, or by path. Empty is the default. */
bool theme_load(const char *name, struct theme *theme, struct fault *fault);
enum { THEME_MAX = 256 };
/* Lists the built-in themes and then the user's. Returns how many there are. */
int theme_names(struct label names[static THEME_MAX]);
/* The name of the theme `delta` places after `name` in that list. */
struct label theme_neighbour(const char *name, int delta);

/* One of the eight basic colours, for terminals that have no more; or COLOUR_DEFAULT. */
int role_basic_colour(enum role role);
