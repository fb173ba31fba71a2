#include "tui/terminal/screen.h"

#include <curses.h>
#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <termcap.h>
#include <wchar.h>

#define MOUSE_ON "\033[?1000h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1000l"
/* Bracketed paste: the terminal marks where pasted text starts and ends. */
#define PASTE_ON "\033[?2004h"
#define PASTE_OFF "\033[?2004l"
enum { DIRECT_COLOURS = 1 << 24 };

enum charset screen_charset(void)
{
    const char *term = getenv("TERM");
    const char *model = term ? text_after(term, "vt") : NULL;
    if (strcmp(nl_langinfo(CODESET), "UTF-8") != 0 || (model && *model >= '0' && *model <= '9'))
        return CHARSET_ASCII;
    return term && text_after(term, "linux") ? CHARSET_CONSOLE : CHARSET_UNICODE;
}

/* A terminfo string, or empty if the terminal lacks it. Padding ("$<5>") is cut off, since no
 * terminal still in use is slow enough to need it. */
static struct label capability(const char *name)
{
    struct label value = {""};
    const char *text = tigetstr(name);
    if (text && (intptr_t)text != -1)
        snprintf(value.text, sizeof value.text, "%.*s", (int)strcspn(text, "$"), text);
    return value;
}

/* GNU screen passes COLORTERM on, and mangles what it promises. */
static enum colouring find_colouring(enum charset charset)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *promised = getenv("COLORTERM");
    if ((no_colour && no_colour[0]) || !has_colors() || start_color() != OK ||
        use_default_colors() != OK || COLOR_PAIRS <= ROLE_GRADIENTS + RAMP_COUNT)
        return COLOURING_NONE;
    if (promised && (text_same(promised, "truecolor") || text_same(promised, "24bit")) &&
        charset != CHARSET_CONSOLE && !getenv("STY"))
        return COLOURING_24_BIT;
    return COLORS >= 256 && COLOR_PAIRS > ROLE_COUNT ? COLOURING_PAIRS : COLOURING_BASIC;
}

bool screen_open(struct screen *screen, struct fault *fault)
{
    static const char use_measure[] = "Use 'bwscope measure', which prints plain text.";
    const char *term = getenv("TERM");
    *screen = (struct screen){.charset = screen_charset()};
    if (!term || !term[0] || strcmp(term, "dumb") == 0)
        return fault_set(fault, FAULT_INPUT, use_measure, "TERM is %s, so the explorer cannot draw",
                         term && term[0] ? term : "not set");
    if (!tty_open(&screen->tty, fault))
        return false;
    /* A TERM that has no terminfo entry here is nearly always a newer terminal that is compatible
     * with xterm. Each name is looked up first, because newterm leaks when it fails. xterm
     * itself has 256 colours, though its TERM admits to 8. */
    const bool is_real_xterm = strcmp(term, "xterm") == 0 && getenv("XTERM_VERSION");
    const char *const names[] = {is_real_xterm ? "xterm-256color" : term, "xterm-256color", "xterm",
                                 "vt100"};
    for (size_t i = 0; !screen->curses && i < COUNT_OF(names); i++) {
        screen->term = label("%s", names[i]);
        if (tgetent(NULL, names[i]) > 0)
            screen->curses = newterm(names[i], screen->tty.queue, screen->tty.queue);
    }
    if (!screen->curses || !capability("cup").text[0]) {
        fault_set(fault, FAULT_INPUT, use_measure, "the terminal '%s' %s", term,
                  screen->curses ? "cannot move its cursor"
                                 : "is unknown, and no terminfo is installed");
        if (screen->curses)
            delscreen(screen->curses);
        tty_close(&screen->tty);
        return false;
    }
    screen->colouring = find_colouring(screen->charset);
    screen->has_mouse = capability("kmous").text[0] && screen->charset != CHARSET_CONSOLE;
    typeahead(-1);
    leaveok(stdscr, TRUE);
    /* Until endwin has run once, ncurses writes at every move of the cursor. */
    refresh();
    endwin();
    return true;
}

void screen_enter(struct screen *screen)
{
    char restore_sequence[320];
    snprintf(restore_sequence, sizeof restore_sequence, PASTE_OFF "%s%s%s%s",
             screen->has_mouse ? MOUSE_OFF : "", capability("sgr0").text, capability("cnorm").text,
             capability("rmcup").text);
    tty_make_raw(&screen->tty, restore_sequence);
    if (screen->has_mouse)
        fputs(MOUSE_ON, screen->tty.queue);
    fputs(PASTE_ON, screen->tty.queue);
    fflush(screen->tty.queue);
    refresh();
    curs_set(0);
    screen_resize(screen);
}

void screen_leave(struct screen *screen)
{
    if (screen->tty.raw) {
        endwin();
        if (screen->has_mouse)
            fputs(MOUSE_OFF, screen->tty.queue);
        fputs(PASTE_OFF, screen->tty.queue);
        tty_restore(&screen->tty);
    }
}

void screen_close(struct screen *screen)
{
    screen_leave(screen);
    painter_forget(&screen->painter);
    delscreen(screen->curses);
    tty_close(&screen->tty);
}

bool screen_is_resized(const struct screen *screen)
{
    int width = 0;
    int height = 0;
    tty_size(&screen->tty, &width, &height);
    return MIN(width, CANVAS_MAX_COLUMNS) != screen->width ||
           MIN(height, CANVAS_MAX_ROWS) != screen->height;
}

void screen_resize(struct screen *screen)
{
    tty_size(&screen->tty, &screen->width, &screen->height);
    screen->width = MIN(screen->width, CANVAS_MAX_COLUMNS);
    screen->height = MIN(screen->height, CANVAS_MAX_ROWS);
    resize_term(screen->height, screen->width);
    clearok(curscr, TRUE);
    painter_forget(&screen->painter);
}

static int colour_number(int32_t colour)
{
    if (colour == COLOUR_DEFAULT)
        return -1;
    /* With direct colour, the lowest numbers still index the palette, so a pure blue (below 256) is
     * given one step of green. */
    return COLORS >= DIRECT_COLOURS ? (colour < 256 ? colour + 256 : colour)
                                    : colour_index_256(colour);
}

/* A terminal with basic colours has few pairs, so all steps of a ramp share one. */
static short pair_of(const struct screen *screen, int role)
{
    if (screen->colouring == COLOURING_BASIC && role >= ROLE_GRADIENTS)
        role = ROLE_GRADIENTS + (role - ROLE_GRADIENTS) / GRADIENT_STEPS;
    return (short)(screen->colouring == COLOURING_NONE ? 0 : role + 1);
}

void screen_use_theme(struct screen *screen, const struct theme *theme)
{
    int numbers[ROLE_COUNT];
    painter_forget(&screen->painter);
    for (int role = 0; role < ROLE_COUNT; role++)
        numbers[role] = colour_number(theme->colours[role]);
    for (int role = ROLE_GRADIENTS; role < ROLE_COUNT; role += GRADIENT_STEPS)
        if (COLORS < DIRECT_COLOURS && theme->colours[role] != COLOUR_DEFAULT)
            colour_ramp_256(&theme->colours[role], GRADIENT_STEPS, &numbers[role]);
    for (int role = 0; role < ROLE_COUNT; role++) {
        if (screen->colouring == COLOURING_PAIRS)
            init_extended_pair(pair_of(screen, role), numbers[role],
                               colour_number(theme_background(theme, (enum role)role)));
        if (screen->colouring == COLOURING_BASIC)
            init_extended_pair(pair_of(screen, role), role_basic_colour((enum role)role), -1);
    }
}

static void show_by_curses(const struct screen *screen, const struct canvas *canvas)
{
    cchar_t row[CANVAS_MAX_COLUMNS];
    for (int y = 0; y < canvas->height; y++) {
        const struct cell *cells = canvas_at(canvas, 0, y);
        for (int x = 0; x < canvas->width; x++) {
            const struct cell *cell = &cells[x];
            if (x > 0 && cell->character == cell[-1].character &&
                cells_share_style(cell, cell - 1)) {
                row[x] = row[x - 1];
                continue;
            }
            const wchar_t glyph[2] = {(wchar_t)glyph_in_one_cell(screen->charset, cell->character)};
            const bool reverse = cell->reverse || (cell->role == ROLE_SELECTED &&
                                                   screen->colouring != COLOURING_PAIRS);
            setcchar(&row[x], glyph, (cell->bold ? A_BOLD : 0) | (reverse ? A_REVERSE : 0),
                     pair_of(screen, cell->role), NULL);
        }
        mvadd_wchnstr(y, 0, row, canvas->width);
    }
    refresh();
}

void screen_show(struct screen *screen, const struct canvas *canvas, const struct theme *theme)
{
    if (screen->colouring == COLOURING_24_BIT)
        painter_show(&screen->painter, canvas, theme, screen->charset, screen->tty.queue);
    else
        show_by_curses(screen, canvas);
    tty_send(&screen->tty);
}
