/* Puts a canvas on a terminal that terminfo describes. ncurses is used here and nowhere else. */
#pragma once

#include "tui/terminal/painter.h"
#include "tui/terminal/posix/tty.h"
#include "tui/terminal/screen.h"

enum colouring { COLOURING_NONE, COLOURING_BASIC, COLOURING_PAIRS, COLOURING_24_BIT };

struct display {
    struct screen screen;
    bool beside_program;
    int signals; /* -1 until the screen is first taken, and always beside a traced program */
    struct tty tty;
    void *curses;
    enum charset charset;
    enum colouring colouring;
    bool has_mouse;
    struct painter painter; /* used for COLOURING_24_BIT */
};

bool display_open(struct display *display, struct fault *fault);
void display_close(struct display *display);
void display_enter(struct display *display);
void display_follow_size(struct display *display, bool redraws);
