#include "tui/terminal/posix/display.h"

#include <curses.h>
#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termcap.h>
#include <wchar.h>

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

bool display_open(struct display *display, struct fault *fault)
{
    static const char use_measure[] = "Use 'bwscope measure', which prints plain text.";
    const char *term = getenv("TERM");
    *display = (struct display){.charset = screen_charset()};
    if (!term || !term[0] || strcmp(term, "dumb") == 0)
        return fault_set(fault, FAULT_INPUT, use_measure, "TERM is %s, so the explorer cannot draw",
                         term && term[0] ? term : "not set");
    if (!tty_open(&display->tty, fault))
        return false;
    /* A TERM that has no terminfo entry here is nearly always a newer terminal that is compatible
     * with xterm. Each name is looked up first, because newterm leaks when it fails. xterm
     * itself has 256 colours, though its TERM admits to 8. */
    const bool is_real_xterm = strcmp(term, "xterm") == 0 && getenv("XTERM_VERSION");
    const char *const names[] = {is_real_xterm ? "xterm-256color" : term, "xterm-256color", "xterm",
                                 "vt100"};
    for (size_t i = 0; !display->curses && i < COUNT_OF(names); i++) {
        display->screen.term = label("%s", names[i]);
        if (tgetent(NULL, names[i]) > 0)
            display->curses = newterm(names[i], display->tty.queue, display->tty.queue);
    }
    if (!display->curses || !capability("cup").text[0]) {
        fault_set(fault, FAULT_INPUT, use_measure, "the terminal '%s' %s", term,
                  display->curses ? "cannot move its cursor"
                                  : "is unknown, and no terminfo is installed");
        if (display->curses)
            delscreen(display->curses);
        tty_close(&display->tty);
        return false;
    }
    display->colouring = find_colouring(display->charset);
    display->has_mouse = capability("kmous").text[0] && display->charset != CHARSET_CONSOLE;
    typeahead(-1);
    leaveok(stdscr, TRUE);
    /* Until endwin has run once, ncurses writes at every move of the cursor. */
    refresh();
    endwin();
    return true;
}

void display_enter(struct display *display)
{
    char restore_sequence[320];
    snprintf(restore_sequence, sizeof restore_sequence, PASTE_OFF "%s%s%s%s",
             display->has_mouse ? MOUSE_OFF : "", capability("sgr0").text, capability("cnorm").text,
             capability("rmcup").text);
    tty_make_raw(&display->tty, restore_sequence);
    if (display->has_mouse)
        fputs(MOUSE_ON, display->tty.queue);
    fputs(PASTE_ON, display->tty.queue);
    fflush(display->tty.queue);
    refresh();
    curs_set(0);
    display_follow_size(display, true);
}

void screen_leave(struct screen *screen)
{
    struct display *display = (struct display *)screen;
    screen->is_taken = false;
    if (display->tty.raw) {
        endwin();
        if (display->has_mouse)
            fputs(MOUSE_OFF, display->tty.queue);
        fputs(PASTE_OFF, display->tty.queue);
        tty_restore(&display->tty);
    }
}

void display_close(struct display *display)
{
    screen_leave(&display->screen);
    painter_forget(&display->painter);
    delscreen(display->curses);
    tty_close(&display->tty);
}

void display_follow_size(struct display *display, bool redraws)
{
    struct winsize size = {0};
    const bool known =
        ioctl(display->tty.out, TIOCGWINSZ, &size) == 0 && size.ws_col && size.ws_row;
    const int width = known ? MIN(size.ws_col, CANVAS_MAX_COLUMNS) : 80;
    const int height = known ? MIN(size.ws_row, CANVAS_MAX_ROWS) : 24;
    if (!redraws && width == display->screen.width && height == display->screen.height)
        return;
    display->screen.width = width;
    display->screen.height = height;
    resize_term(height, width);
    clearok(curscr, TRUE);
    painter_forget(&display->painter);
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
static short pair_of(const struct display *display, int role)
{
    if (display->colouring == COLOURING_BASIC && role >= ROLE_GRADIENTS)
        role = ROLE_GRADIENTS + (role - ROLE_GRADIENTS) / GRADIENT_STEPS;
    return (short)(display->colouring == COLOURING_NONE ? 0 : role + 1);
}

void screen_use_theme(struct screen *screen, const struct theme *theme)
{
    struct display *display = (struct display *)screen;
    int numbers[ROLE_COUNT];
    painter_forget(&display->painter);
    for (int role = 0; role < ROLE_COUNT; role++)
        numbers[role] = colour_number(theme->colours[role]);
    for (int role = ROLE_GRADIENTS; role < ROLE_COUNT; role += GRADIENT_STEPS)
        if (COLORS < DIRECT_COLOURS && theme->colours[role] != COLOUR_DEFAULT)
            colour_ramp_256(&theme->colours[role], GRADIENT_STEPS, &numbers[role]);
    for (int role = 0; role < ROLE_COUNT; role++) {
        if (display->colouring == COLOURING_PAIRS)
            init_extended_pair(pair_of(display, role), numbers[role],
                               colour_number(theme_background(theme, (enum role)role)));
        if (display->colouring == COLOURING_BASIC)
            init_extended_pair(pair_of(display, role), role_basic_colour((enum role)role), -1);
    }
}

static void show_by_curses(const struct display *display, const struct canvas *canvas)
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
            const wchar_t glyph[2] = {
                (wchar_t)glyph_in_one_cell(display->charset, cell->character)};
            const bool reverse = cell->reverse || (cell->role == ROLE_SELECTED &&
                                                   display->colouring != COLOURING_PAIRS);
            setcchar(&row[x], glyph, (cell->bold ? A_BOLD : 0) | (reverse ? A_REVERSE : 0),
                     pair_of(display, cell->role), NULL);
        }
        mvadd_wchnstr(y, 0, row, canvas->width);
    }
    refresh();
}

void screen_show(struct screen *screen, const struct canvas *canvas, const struct theme *theme)
{
    struct display *display = (struct display *)screen;
    if (display->colouring == COLOURING_24_BIT)
        painter_show(&display->painter, canvas, theme, display->charset, display->tty.queue);
    else
        show_by_curses(display, canvas);
    tty_send(&display->tty);
}
