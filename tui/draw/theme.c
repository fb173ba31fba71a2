/* Theme files have btop's syntax. If a file lacks one of bwscope's own keys, a similar key of
 * btop's is used, so that btop's themes work. */
#include "tui/draw/theme.h"

#include "engine/base/embedded.h"
#include "engine/formats/ini_file.h"
#include "engine/formats/text_file.h"

#include <stdlib.h>
#include <string.h>

enum { BASIC_RED = 1, BASIC_GREEN, BASIC_BLUE = 4, BASIC_MAGENTA, BASIC_CYAN };
enum { STOPS = 3, UNSET = -2, BACKGROUND = ROLE_GRADIENTS, SELECTED_BACKGROUND, FIRST_GRADIENT };

/* Yellow cannot be read on a white terminal, so no basic colour is yellow. */
static const struct slot {
    const char *keys[2]; /* the first that a file has is used */
    int basic;
    enum role like; /* a ramp that a theme lacks gets this colour of the same theme */
} slots[FIRST_GRADIENT + RAMP_COUNT] = {
    [ROLE_TEXT] = {{"main_fg"}, COLOUR_DEFAULT},
    [ROLE_TITLE] = {{"title", "main_fg"}, COLOUR_DEFAULT},
    [ROLE_KEY] = {{"hi_fg"}, BASIC_RED},
    [ROLE_SELECTED] = {{"selected_fg"}, COLOUR_DEFAULT},
    [ROLE_DIM] = {{"dim", "graph_text"}, COLOUR_DEFAULT},
    [ROLE_AXIS] = {{"graph_text"}, COLOUR_DEFAULT},
    [ROLE_BORDER] = {{"div_line", "inactive_fg"}, BASIC_BLUE},
    [ROLE_FOCUS] = {{"cpu_box"}, BASIC_CYAN},
    [ROLE_GOOD] = {{"good"}, BASIC_GREEN},
    [ROLE_WARNING] = {{"warning"}, BASIC_MAGENTA},
    [ROLE_BAD] = {{"bad"}, BASIC_RED},
    [ROLE_MARKER] = {{"marker", "hi_fg"}, BASIC_MAGENTA},
    [BACKGROUND] = {{"main_bg"}},
    [SELECTED_BACKGROUND] = {{"selected_bg"}},
    [FIRST_GRADIENT + RAMP_H2D] = {{"h2d", "upload"}, BASIC_CYAN},
    [FIRST_GRADIENT + RAMP_D2H] = {{"d2h", "download"}, BASIC_GREEN},
    [FIRST_GRADIENT + RAMP_D2D] = {{"d2d", "cpu"}, BASIC_MAGENTA},
    [FIRST_GRADIENT + RAMP_SUM] = {{"sum", "used"}, BASIC_BLUE},
    [FIRST_GRADIENT + RAMP_OTHERS] = {{"others"}, BASIC_MAGENTA, ROLE_MARKER},
    [FIRST_GRADIENT + RAMP_SENSOR] = {{"sensor"}, BASIC_BLUE, ROLE_FOCUS},
};

struct theme_file {
    int32_t values[COUNT_OF(slots)][2][STOPS];
    bool any;
};

int role_basic_colour(enum role role)
{
    return slots[role < ROLE_GRADIENTS
                     ? (int)role
                     : FIRST_GRADIENT + ((int)role - ROLE_GRADIENTS) / GRADIENT_STEPS]
        .basic;
}

static bool take_entry(void *context, const struct ini_entry *entry, struct fault *fault)
{
    static const char *const endings[STOPS] = {"_start", "_mid", "_end"};
    struct theme_file *reading = context;
    for (size_t slot = 0; slot < COUNT_OF(slots); slot++) {
        for (size_t key = 0; key < 2 && slots[slot].keys[key]; key++) {
            const bool gradient = slot >= FIRST_GRADIENT;
            for (int stop = 0; stop < (gradient ? STOPS : 1); stop++) {
                const struct label name =
                    label("theme[%s%s]", slots[slot].keys[key], gradient ? endings[stop] : "");
                if (strcmp(name.text, entry->key) != 0)
                    continue;
                reading->any = true;
                if (!colour_parse(entry->value, &reading->values[slot][key][stop], fault))
                    return false;
            }
        }
    }
    return true;
}

static void fill_gradient(const int32_t stops[static STOPS], int32_t *colours)
{
    for (int step = 0; step < GRADIENT_STEPS; step++) {
        const double at = (double)step / (GRADIENT_STEPS - 1);
        if (stops[0] < 0 || stops[2] < 0)
            colours[step] = stops[0];
        else if (stops[1] < 0)
            colours[step] = colour_mix(stops[0], stops[2], at);
        else
            colours[step] = at < 0.5 ? colour_mix(stops[0], stops[1], 2 * at)
                                     : colour_mix(stops[1], stops[2], 2 * at - 1);
    }
}

/* Sets the colours that the theme file's text defines, and leaves the others as they are. */
static bool overlay(const char *text, const char *file_name, struct theme *theme,
                    struct fault *fault)
{
    struct theme_file reading = {.any = false};
    for (size_t slot = 0; slot < COUNT_OF(slots); slot++)
        for (int i = 0; i < 2 * STOPS; i++)
            reading.values[slot][i / STOPS][i % STOPS] = UNSET;
    if (!ini_read(text, file_name, take_entry, &reading, fault))
        return false;
    if (!reading.any) {
        fault_input(fault, "there is no line such as theme[main_fg]=\"#d0d0d0\"");
        return fault_locate(fault, file_name, 0);
    }
    for (int slot = 0; slot < (int)COUNT_OF(slots); slot++) {
        const int32_t *stops = reading.values[slot][reading.values[slot][0][0] == UNSET];
        const int32_t flat[STOPS] = {theme->colours[slots[slot].like], UNSET, UNSET};
        if (stops[0] == UNSET && slots[slot].like)
            stops = flat;
        if (stops[0] == UNSET)
            continue;
        if (slot >= FIRST_GRADIENT)
            fill_gradient(stops, &theme->colours[role_of((enum ramp)(slot - FIRST_GRADIENT), 0)]);
        else if (slot >= BACKGROUND)
            *(slot == BACKGROUND ? &theme->background : &theme->selected_background) = stops[0];
        else
            theme->colours[slot] = stops[0];
    }
    return true;
}

bool theme_parse(const char *text, const char *file_name, struct theme *theme, struct fault *fault)
{
    struct theme read = {.background = 0};
    snprintf(read.name, sizeof read.name, "%s", file_name);
    if (!overlay(embedded_themes.files[0].data, "default", &read, fault) ||
        !overlay(text, file_name, &read, fault))
        return false;
    *theme = read;
    return true;
}

bool theme_load(const char *name, struct theme *theme, struct fault *fault)
{
    name = name[0] ? name : embedded_themes.files[0].name;
    char own[PATH_BYTES];
    const bool is_users =
        config_path(own, sizeof own, label("themes/%s.theme", name).text) && path_exists(own);
    const int built_in = embedded_find(&embedded_themes, name);
    if (!is_users && built_in >= 0)
        return theme_parse(embedded_themes.files[built_in].data,
                           embedded_themes.files[built_in].name, theme, fault);
    if (!is_users && !path_exists(name)) {
        fault_input(fault, "--theme: '%s' is not a file, a theme of yours, or one of",
                    text_path_end(name).text);
        for (int i = 0; i < embedded_themes.count; i++)
            text_append(fault->cause, sizeof fault->cause, "%s %s", i ? "," : "",
                        embedded_themes.files[i].name);
        return false;
    }
    char *text = text_file_read(is_users ? own : name, fault);
    const bool read = text && theme_parse(text, is_users ? own : name, theme, fault);
    if (read)
        snprintf(theme->name, sizeof theme->name, "%s", name);
    free(text);
    return read;
}

struct theme_list {
    struct label *names;
    int count;
};

static void add_own_theme(void *context, const char *file)
{
    struct theme_list *list = context;
    const char *extension = strrchr(file, '.');
    if (list->count == THEME_MAX || *file == '.' || !extension || strcmp(extension, ".theme") != 0)
        return;
    list->names[list->count] = label("%.*s", (int)(extension - file), file);
    list->count += embedded_find(&embedded_themes, list->names[list->count].text) < 0;
}

int theme_names(struct label names[static THEME_MAX])
{
    struct theme_list list = {names, 0};
    for (; list.count < embedded_themes.count; list.count++)
        names[list.count] = label("%s", embedded_themes.files[list.count].name);
    char folder[PATH_BYTES];
    if (config_path(folder, sizeof folder, "themes"))
        folder_list(folder, add_own_theme, &list);
    return list.count;
}

struct label theme_neighbour(const char *name, int delta)
{
    struct label names[THEME_MAX];
    const int count = theme_names(names);
    for (int i = 0; i < count; i++)
        if (strcmp(names[i].text, name) == 0)
            return names[(i + delta + count) % count];
    return label("%s", embedded_themes.files[0].name);
}
