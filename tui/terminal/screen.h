/* Puts a canvas on the terminal. ncurses is used here and nowhere else. */
#pragma once

#include "tui/terminal/painter.h"
#include "tui/terminal/posix/tty.h"

enum colouring { COLOURING_NONE, COLOURING_BASIC, COLOURING_PAIRS, COLOURING_24_BIT };

struct screen {
    struct tty tty;
    void *curses;
    struct label term; /* the terminfo entry in use */
    enum charset charset;
    enum colouring colouring;
    bool has_mouse;
    struct painter painter; /* used for COLOURING_24_BIT */
    int width, height;
};

/* What the locale and TERM allow. */
enum charset screen_charset(void);

bool screen_open(struct screen *screen, struct fault *fault);
void screen_close(struct screen *screen);
/* Takes the terminal over, again after a suspend; the next frame is drawn whole. */
void screen_enter(struct screen *screen);
/* Leaves the terminal as it was found. */
void screen_leave(struct screen *screen);
bool screen_is_resized(const struct screen *screen);
void screen_resize(struct screen *screen);
void screen_use_theme(struct screen *screen, const struct theme *theme);
void screen_show(struct screen *screen, const struct canvas *canvas, const struct theme *theme);
