/* The real binary as a job on a pty, with libvterm for its terminal. One runs at a time. */
#pragma once

#include "tests/support/run.h"

#include <sys/types.h>
#include <termios.h>
#include <vterm.h>

struct terminal {
    int master, slave;
    int reports; /* the job's id, then each wait status */
    pid_t leader, job;
    struct termios found;
    VTerm *vterm;
    bool alternate, mouse, cursor;
    char unread[65536];
    size_t unread_bytes;
    char text[65536];
};

/* Runs a shell command in the scratch folder: 80x24, TERM=xterm-256color, a UTF-8 locale. */
struct terminal *terminal_start(const char *format, ...) PRINTF_LIKE(1);
/* Kills the job if it is still there. */
void terminal_destroy(struct terminal *terminal);
void terminal_type(const struct terminal *terminal, const char *bytes);
/* In brackets only if the job has asked for them. */
void terminal_paste(const struct terminal *terminal, const char *text);
/* A press and release, as xterm reports them. Columns and rows count from 0. */
void terminal_click(const struct terminal *terminal, int button, int x, int y);
void terminal_resize(struct terminal *terminal, int width, int height);
/* Reads until the screen shows some text. Returns the screen. */
const char *terminal_await(struct terminal *terminal, const char *text);
/* The wait status when the job next stops or ends. With `reading`, output is taken meanwhile. */
int terminal_await_job(struct terminal *terminal, bool reading);
void terminal_assert_as_found(struct terminal *terminal);
/* Types q, and expects status 0 and the terminal as it was found. Destroys it. */
void terminal_quit(struct terminal *terminal);
VTermScreenCell terminal_cell(const struct terminal *terminal, int x, int y);
