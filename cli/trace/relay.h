/* A pseudo-terminal that stands in for the real one, so that the screen can have that.
 *
 * It is the program's controlling terminal. While the screen is up, what the program prints is
 * kept in memory. After that the real terminal is made raw and bytes pass both ways unchanged, so
 * the program's own modes decide about echo, editing and signals, as they do over ssh.
 *
 * This is bwscope's end, which passes input. Output is passed by the session's leader
 * (leader.h), so that it outlives bwscope. */
#pragma once

#include "engine/base/common.h"

#include <stdatomic.h>
#include <sys/types.h>
#include <termios.h>

/* The screen gives way at half of the room, so that the program need not wait for it. */
#define KEPT_MAX_BYTES (32 * MIB)

/* Shared by both processes. Only the leader writes, as long as it lives. */
struct kept_output {
    atomic_size_t size_bytes;
    char bytes[KEPT_MAX_BYTES];
};

/* What bwscope tells the leader. Each is answered once it is done. */
enum relay_order { ORDER_KEEP, ORDER_PASS };

struct relay {
    int real;          /* the real terminal; -1 once it has hung up */
    int master, slave; /* neither blocks */
    int orders[2];     /* bwscope's end, and the leader's */
    uint64_t stand_in; /* the set of inherited descriptors that are the real terminal */
    struct termios found;
    struct kept_output *kept;
    bool keeping, raw;
    char typed[4096]; /* not yet taken by the program's terminal */
    size_t typed_bytes;
};

/* NULL if there can be none, or if the screen would be in the way: in a background job, with a
 * command typed ahead, or with errors piped to something that may print them. */
struct relay *relay_create(void);
/* Passes on all that the program has printed, and leaves the real terminal in the modes that the
 * program set. Its children can still print after this. Safe on NULL. */
void relay_destroy(struct relay *relay);

bool relay_is_in_foreground(const struct relay *relay);
/* Keeps the program's output from now on, and gives the real terminal up. */
void relay_keep(struct relay *relay);
/* Passes on all output so far, and gives the real terminal up until the next relay_pass. */
void relay_release(struct relay *relay);
/* Connects the program to the real terminal, and passes what is typed within `timeout_ms`. */
void relay_pass(struct relay *relay, pid_t program, int timeout_ms);
/* Types the key that stands for SIGINT, SIGQUIT or SIGTSTP. */
void relay_type_signal(struct relay *relay, pid_t program, int number);
void relay_follow_size(const struct relay *relay);
/* These write to the real terminal, and wait until it has taken everything. */
void relay_print(const struct relay *relay, const char *bytes, size_t count);
void relay_print_kept(const struct relay *relay);

/* Whether the program is reading from its terminal, or has set it up for a password or for keys. */
bool relay_awaits_input(const struct relay *relay);
bool relay_is_crowded(const struct relay *relay);
