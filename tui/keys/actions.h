/* What keys do. Dispatch, the settings bar, the help screen and the manual page all read the one
 * table. */
#pragma once

#include "tui/app/app.h"

/* A setting's value in the settings bar. It is empty where there is no choice to make. */
struct setting_text {
    struct label value;
    bool notable; /* it changes what the rates mean, and so stands out */
};
typedef struct setting_text setting_shower(const struct app *app);

/* A key is spelled as its character, or as "Tab", "Shift-Tab", "Left", "PgUp", "Space", "Ctrl-R".
 */
struct action {
    const char *key;
    const char *back_key; /* runs the action with a delta of -1; may be NULL */
    const char *help;
    void (*run)(struct app *app, int delta);
    bool measures;           /* it changes what is measured, which a replay cannot */
    const char *shown;       /* shown in help in place of the keys' names; may be NULL */
    setting_shower *setting; /* NULL unless the settings bar can show it */
    const char *bar_key;     /* how the key is written there, if not as itself */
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
