/* What keys do. Dispatch, the settings bar, the help screen and the manual page all read the one
 * table. */
#pragma once

#include "tui/app/app.h"

enum key_group { KEYS_MEASURING, KEYS_SAVING, KEYS_LOOKING, KEYS_PLAYING, KEY_GROUP_COUNT };
extern const char *const key_group_titles[KEY_GROUP_COUNT];

/* A key is spelled as its character, or as "Tab", "Shift-Tab", "Left", "PgUp", "Space", "Ctrl-R".
 */
struct action {
    enum key_group group;
    const char *key;
    const char *back_key; /* runs the action with a delta of -1; may be NULL */
    const char *help;
    void (*run)(struct app *app, int delta);
    bool measures;     /* it changes what is measured, which a replay cannot */
    const char *shown; /* shown in help in place of the keys' names; may be NULL */
    /* What the settings bar calls it, with more room and with less. What precedes a | is the key.
     */
    const char *names[2];
};
extern const struct action actions[];
extern const size_t action_count;

/* Finds an action by its `key`, not its `back_key`. Returns NULL if there is none. */
const struct action *action_find(const char *key);
struct label action_keys(const struct action *action);

void app_press(struct app *app, const char *key);
/* One key of a paste. Only a prompt takes it, and only as text. */
void app_paste(struct app *app, const char *key);
/* `canvas` holds the frame that was clicked on. */
void app_click(struct app *app, const struct canvas *canvas, int x, int y);
/* `delta` is 1 for wheel up and -1 for wheel down. */
void app_wheel(struct app *app, int delta);
