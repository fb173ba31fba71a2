/* The picker: the menus along the top, and the open one's choices below. */
#include "tui/keys/menus.h"
#include "tui/overlays/overlay.h"

#include <math.h>

enum { NAME_COLUMNS = 16, RATE_COLUMNS = 15, CALL_COLUMNS = 28, WIDE_COLUMNS = 116 };
/* The rows above the choices, and the row or two below them. */
enum { HEAD_ROWS = 4, FOOT_ROWS = 2, MIN_CHOICE_ROWS = 8, MAX_CHOICE_ROWS = 24 };

static void draw_menus(struct pen pen, const struct app *app)
{
    int before = 0;
    for (int i = 0; i <= app->menu; i++)
        before += menu_length(app, &menus[i]) ? text_length(menus[i].name) + 2 : 0;
    for (int i = 0; i < menu_count; i++) {
        const struct pen from = pen;
        if (!menu_length(app, &menus[i]))
            continue;
        /* On a narrow screen the first ones give way, so that the open one is in sight. */
        if (i < app->menu && before > pen_room(&pen))
            before -= text_length(menus[i].name) + 2;
        else if (pen_put(&pen, i == app->menu ? ROLE_SELECTED + BOLD : ROLE_DIM, " %s ",
                         menus[i].name))
            pen_add_hit(from, pen.x, label(":%c", menus[i].key).text);
        before -= pen.x - from.x;
    }
}

/* The selected GPU's last rate with these settings, from Live or else from Ranking. */
static struct label last_rate(const struct app *app, const struct settings *settings)
{
    const enum direction direction = (enum direction)bit_next(settings_directions(settings), 0);
    struct copy_spec spec = copy_spec_from(settings, direction);
    spec.together = settings->together;
    double gb_per_s = model_gb_per_s(&app->feed.model, settings->gpu, EXPERIMENT_LIVE, spec);
    if (isnan(gb_per_s))
        gb_per_s = model_gb_per_s(&app->feed.model, settings->gpu, EXPERIMENT_RANKING, spec);
    if (isnan(gb_per_s))
        return (struct label){""};
    return label("%s %s", direction_title(direction), format_rate_fitted(gb_per_s, app->unit).text);
}

static void draw_choice(struct pen pen, const struct app *app, int index, bool wide)
{
    const struct menu *menu = &menus[app->menu];
    const struct choice choice = menu_choice(app, menu, index);
    const int style = choice.impossible ? ROLE_DIM : ROLE_TEXT;
    const int help_x = pen.x + NAME_COLUMNS + (menu->key == 'o' ? 9 : 3);
    pen_add_hit(pen, pen.end, label(":=%d", index).text);
    pen_put(&pen, ROLE_GOOD, choice.current ? "●" : " ");
    pen_put(&pen, index == app->choice ? ROLE_SELECTED + BOLD : style + BOLD * !choice.impossible,
            " %s ", choice.name.text);
    pen.x = MIN(MAX(pen.x + 1, help_x), pen.end);
    const struct label rate = menu->take ? (struct label){""} : last_rate(app, &choice.settings);
    if (rate.text[0] || (wide && choice.call))
        pen_put_right(&pen, ROLE_TITLE + BOLD, "%*s", RATE_COLUMNS, rate.text);
    if (wide && choice.call)
        pen_put_right(&pen, ROLE_FOCUS, " %-*s", CALL_COLUMNS - 1, choice.call);
    pen_prose(&pen, style, choice.help.text);
}

int overlay_draw_picker(struct canvas *canvas, const struct app *app, struct rect body)
{
    const struct menu *menu = &menus[app->menu];
    const int count = menu_length(app, menu);
    const int lines = HEAD_ROWS + CLAMP(count, MIN_CHOICE_ROWS, MAX_CHOICE_ROWS) + FOOT_ROWS;
    const struct sheet sheet = overlay_open(canvas, app, body, WIDE_COLUMNS + 4, lines, "Settings");
    struct rect area = sheet.inside;
    const bool wide = area.width >= WIDE_COLUMNS;
    const bool tall = area.height >= HEAD_ROWS + MIN_CHOICE_ROWS + FOOT_ROWS;
    const struct rect head = rect_take_top(&area, tall ? HEAD_ROWS : 1);
    draw_menus(pen_at(canvas, head, 0), app);
    struct pen pen = pen_at(canvas, head, 2);
    pen_prose(&pen, ROLE_DIM, menu->about);
    pen = pen_at(canvas, rect_take_bottom(&area, tall ? FOOT_ROWS : 0), FOOT_ROWS - 1);
    const char *call = app->choice < count ? menu_choice(app, menu, app->choice).call : NULL;
    if (call && !wide && pen_put(&pen, ROLE_DIM, "In your program: "))
        pen_prose(&pen, ROLE_FOCUS, call);
    const int first = CLAMP(app->choice - area.height / 2, 0, MAX(count - area.height, 0));
    for (int i = first; i < MIN(count, first + area.height); i++)
        draw_choice(pen_at(canvas, area, i - first), app, i, wide);
    pen = pen_on_border(canvas, sheet.frame, sheet.frame.height - 1);
    if (count > area.height)
        pen_put_right(&pen, ROLE_DIM, " %d of %d ", app->choice + 1, count);
    return 0;
}
