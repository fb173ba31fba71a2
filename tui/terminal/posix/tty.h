/* The terminal device: its modes, its size, and output that never blocks.
 *
 * Output is queued in a memfd and sent as fast as the terminal takes it, so a terminal that stops
 * reading holds up neither keys nor signals. Only one tty can be open at a time. */
#pragma once

#include "engine/base/fault.h"

#include <stdio.h>
#include <termios.h>

struct tty {
    int in, out;
    FILE *queue; /* write here */
    long sent_bytes;
    struct termios cooked;
    bool raw;
};

/* Keys come from the controlling terminal if standard input is something else. */
bool tty_open(struct tty *tty, struct fault *fault);
void tty_close(struct tty *tty);
/* False while this is a background job, which may not read keys or change the modes. */
bool tty_is_ours(const struct tty *tty);
/* `restore_sequence` is written if a signal ends the process while the terminal is raw. */
void tty_make_raw(struct tty *tty, const char *restore_sequence);
/* Sends what is queued, with a timeout of 250 ms, and restores the terminal's modes. */
void tty_restore(struct tty *tty);
/* True when nothing is left to send. */
bool tty_send(struct tty *tty);
