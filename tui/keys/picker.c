/* The keys of the picker, which applies nothing until Enter. A click in it comes as the key ":m"
 * for the menu whose key is m, or ":=3" for its fourth choice. */
#include "tui/keys/handlers.h"
#include "tui/keys/menus.h"

#include <string.h>

/* Opens the first menu that has choices, going from `index` by `delta`. The themes always have. */
static void open_menu(struct app *app, int index, int delta)
{
    while (menu_length(app, &menus[index]) == 0)
        index = cycle(index, delta, menu_count);
    app->overlay = OVERLAY_PICKER;
    app->menu = index;
    app->choice = menu_current(app, &menus[index]);
}

void toggle_picker(struct app *app, int delta)
{
    if (app->overlay == OVERLAY_PICKER)
        app->overlay = OVERLAY_NONE;
    else
        open_menu(app, app->menu, delta);
}

static void take_choice(struct app *app, int index)
{
    const struct menu *menu = &menus[app->menu];
    if (index >= menu_length(app, menu))
        return;
    const struct choice choice = menu_choice(app, menu, index);
    app->choice = index;
    if (choice.impossible) {
        app_say(app, ROLE_WARNING, "%s", text_sentence(choice.help.text).text);
        return;
    }
    app->overlay = OVERLAY_NONE;
    if (menu->take) {
        menu->take(app, index);
        return;
    }
    app->settings = choice.settings;
    app->tour.held = true;
    app_apply(app);
}

static void take_click(struct app *app, const char *name)
{
    int32_t index = 0;
    if (name[0] == '=' && text_to_int(name + 1, 0, INT32_MAX, &index))
        take_choice(app, index);
    if (menu_index(name[0]) >= 0)
        open_menu(app, menu_index(name[0]), 1);
}

bool picker_press(struct app *app, const char *key)
{
    static const struct {
        const char *key;
        int menus, choices;
    } moves[] = {{"Right", 1, 0}, {"Tab", 1, 0}, {"Left", -1, 0}, {"Shift-Tab", -1, 0},
                 {"Down", 0, 1},  {"Up", 0, -1}, {"PgDn", 0, 10}, {"PgUp", 0, -10}};
    if (key[0] == ':' && key[1]) {
        take_click(app, key + 1);
        return true;
    }
    if (app->overlay != OVERLAY_PICKER)
        return false;
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        if (strcmp(key, moves[i].key) != 0)
            continue;
        if (moves[i].menus)
            open_menu(app, cycle(app->menu, moves[i].menus, menu_count), moves[i].menus);
        const int last = MAX(menu_length(app, &menus[app->menu]) - 1, 0);
        app->choice = CLAMP(app->choice + moves[i].choices, 0, last);
        return true;
    }
    if (strcmp(key, "Enter") == 0)
        take_choice(app, app->choice);
    return strcmp(key, "Enter") == 0;
}
