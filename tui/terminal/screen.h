/* The terminal, while the explorer has it: frames go out, and keys, resizes and signals come in. */
#pragma once

#include "tui/draw/canvas.h"

#define MOUSE_ON "\033[?1000h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1000l"
/* Bracketed paste: the terminal marks where pasted text starts and ends. */
#define PASTE_ON "\033[?2004h"
#define PASTE_OFF "\033[?2004l"

/* Each system's screen has this as its first member. */
struct screen {
    struct label term; /* the kind of terminal, as terminfo names it */
    int width, height;
    bool is_taken;  /* false at first, and after the process has been stopped */
    bool has_ended; /* the terminal has gone, or the process was asked to end */
};

/* What the terminal can show. */
enum charset screen_charset(void);

/* NULL on failure. Beside a traced program, signals and job control stay with the caller. */
struct screen *screen_create(bool beside_program, struct fault *fault);
/* Signals can end the process again afterwards. */
void screen_destroy(struct screen *screen);
/* Takes the terminal over, waiting while this is a background job. The next frame is drawn whole.
 */
void screen_take(struct screen *screen);
/* Leaves the terminal as it was found. */
void screen_leave(struct screen *screen);
/* Does what Ctrl-Z does to other programs. False if the system has no such thing. */
bool screen_suspend(struct screen *screen);
void screen_use_theme(struct screen *screen, const struct theme *theme);
/* False while the terminal is behind, when frames are to be skipped. */
bool screen_is_ready(struct screen *screen);
void screen_show(struct screen *screen, const struct canvas *canvas, const struct theme *theme);
/* The explorer's one wait. Returns how many bytes of keys it has put in `keys`. */
size_t screen_wait(struct screen *screen, int64_t timeout_ns, char *keys, size_t room);
