/* What the picker offers: a menu for each setting, for the scenarios and for the themes. */
#pragma once

#include "tui/app/app.h"

struct choice {
    struct label name;
    struct sentence help; /* for a choice that cannot work, why not */
    const char *call;     /* the CUDA call behind it, or NULL */
    bool current, impossible;
    struct settings settings; /* what would then be measured */
};

struct menu {
    const char *name;
    char key;          /* the one that cycles through the same choices */
    const char *about; /* a sentence on what the setting is */
    /* 0 if there is nothing to choose on this machine. */
    int (*count)(const struct app *app);
    void (*describe)(const struct app *app, int index, struct choice *choice);
    /* NULL for a setting, which is applied from the choice's `settings`. */
    void (*take)(struct app *app, int index);
};
extern const struct menu menus[];
extern const int menu_count;

/* -1 if no menu has this key. */
int menu_index(char key);
int menu_length(const struct app *app, const struct menu *menu);
struct choice menu_choice(const struct app *app, const struct menu *menu, int index);
/* The choice that is in force, or else the first. */
int menu_current(const struct app *app, const struct menu *menu);
