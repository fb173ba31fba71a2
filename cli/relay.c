#include "cli/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

enum { BLOCK_BYTES = 16384, FLUSH_BLOCKS_MAX = 64, LOOK_EVERY_MS = 100 };
enum order { CONNECT = 'c', DISCONNECT = 'd' };

struct relaying {
    int program, control; /* each is -1 once it has ended */
    int saved;            /* -1 once the screen is left */
    bool connected;       /* what is typed goes to the program */
    struct termios found;
    char typed[BLOCK_BYTES]; /* not yet taken by the program's terminal */
    size_t typed_bytes;
};

static bool write_all(int fd, const char *bytes, ssize_t count)
{
    for (ssize_t written = 0; count > 0; bytes += written, count -= written)
        if ((written = write(fd, bytes, (size_t)count)) < 0)
            return false;
    return true;
}

static void print_saved(struct relaying *relaying)
{
    char bytes[BLOCK_BYTES];
    ssize_t count = 0;
    for (off_t at = 0;
         relaying->saved >= 0 && (count = pread(relaying->saved, bytes, sizeof bytes, at)) > 0;
         at += count)
        write_all(STDOUT_FILENO, bytes, count);
    relaying->saved = -1;
}

/* If the disk is full, the output goes over the screen rather than nowhere. */
static bool pass_output(struct relaying *relaying)
{
    char bytes[BLOCK_BYTES];
    const ssize_t count = read(relaying->program, bytes, sizeof bytes);
    if (count > 0 && (relaying->saved < 0 || !write_all(relaying->saved, bytes, count)))
        write_all(STDOUT_FILENO, bytes, count);
    if (count == 0 || (count < 0 && errno != EAGAIN))
        relaying->program = -1;
    return count > 0;
}

static void pass_input(struct relaying *relaying, short events)
{
    const ssize_t count = events ? read(STDIN_FILENO, relaying->typed, sizeof relaying->typed) : 0;
    relaying->typed_bytes += (size_t)MAX(count, 0);
    if (events & POLLHUP)
        relaying->connected = false;
    const ssize_t written = relaying->typed_bytes
                                ? write(relaying->program, relaying->typed, relaying->typed_bytes)
                                : 0;
    if (written > 0)
        memmove(relaying->typed, relaying->typed + written,
                relaying->typed_bytes -= (size_t)written);
}

static bool is_in_foreground(void)
{
    const pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    return foreground <= 0 || foreground == getpgrp();
}

/* The program's terminal echoes and edits lines, as the program sets it, so the real one must not.
 * This is done again and again, since the shell changes the modes whenever the job is stopped. */
static void follow_terminal(const struct relaying *relaying)
{
    struct termios now;
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(relaying->program, TIOCSWINSZ, &size);
    if (!relaying->connected || !is_in_foreground() || tcgetattr(STDIN_FILENO, &now) != 0 ||
        !(now.c_lflag & ICANON))
        return;
    now.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    now.c_cc[VMIN] = 1;
    now.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &now);
}

static void obey(struct relaying *relaying)
{
    char order = 0;
    const bool alive = recv(relaying->control, &order, 1, 0) == 1;
    if (!alive && relaying->saved >= 0) {
        /* bwscope was killed under the screen. This leaves the alternate screen, shows the cursor,
         * and turns off mouse reports and bracketed paste. */
        static const char restore[] =
            "\033[0m\033[?1049l\033[?25h\033[?1000l\033[?1006l\033[?2004l";
        write_all(STDOUT_FILENO, restore, sizeof restore - 1);
        struct termios now;
        if (tcgetattr(STDOUT_FILENO, &now) == 0 && !(now.c_oflag & OPOST))
            tcsetattr(STDOUT_FILENO, TCSANOW, &relaying->found);
    }
    print_saved(relaying);
    for (int i = 0; i < FLUSH_BLOCKS_MAX && relaying->program >= 0 && pass_output(relaying); i++)
        continue;
    const bool connects = order == CONNECT && isatty(STDIN_FILENO);
    if (relaying->connected && !connects && is_in_foreground())
        tcsetattr(STDIN_FILENO, TCSANOW, &relaying->found);
    relaying->connected = connects;
    follow_terminal(relaying);
    if (!alive || send(relaying->control, "", 1, MSG_NOSIGNAL) != 1)
        relaying->control = -1;
}

_Noreturn static void keep_relaying(struct relaying *relaying)
{
    static const int ignored[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTTIN, SIGTTOU};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    while (relaying->program >= 0 || relaying->control >= 0) {
        const bool listens = relaying->connected && !relaying->typed_bytes && is_in_foreground();
        struct pollfd watched[] = {
            {relaying->program, (short)(POLLIN | (relaying->typed_bytes ? POLLOUT : 0)), 0},
            {listens ? STDIN_FILENO : -1, POLLIN, 0},
            {relaying->control, POLLIN, 0}};
        poll(watched, COUNT_OF(watched), LOOK_EVERY_MS);
        if (watched[0].revents & ~POLLOUT)
            pass_output(relaying);
        if (watched[2].revents)
            obey(relaying);
        else
            pass_input(relaying, watched[1].revents);
        follow_terminal(relaying);
    }
    _exit(0);
}

/* The real terminal adds carriage returns and sends signals, so this one must not. */
static int open_terminal(struct relaying *relaying)
{
    struct winsize size = {0};
    relaying->program = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (relaying->program < 0 || unlockpt(relaying->program) != 0 ||
        tcgetattr(STDOUT_FILENO, &relaying->found) != 0)
        return -1;
    const char *name = ptsname(relaying->program);
    const int terminal = name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    struct termios modes = relaying->found;
    modes.c_oflag &= ~(tcflag_t)OPOST;
    modes.c_lflag &= ~(tcflag_t)ISIG;
    if (terminal >= 0 && tcsetattr(terminal, TCSANOW, &modes) == 0 &&
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(terminal, TIOCSWINSZ, &size);
    return terminal;
}

bool relay_start(struct relay *relay, struct fault *fault)
{
    struct relaying relaying = {.control = -1};
    int ends[2] = {-1, -1};
    FILE *file = tmpfile();
    relaying.saved = file ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 0) : -1;
    if (file)
        fclose(file);
    *relay = (struct relay){relaying.saved < 0 ? -1 : open_terminal(&relaying), relaying.saved, -1};
    const pid_t pid =
        relay->terminal >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0
            ? fork()
            : -1;
    if (pid < 0)
        return fault_set(fault, FAULT_INPUT, "Give --format, which needs no screen.",
                         "cannot keep the program's output: %s", strerror(errno));
    close(ends[pid != 0]);
    if (pid == 0) {
        close(relay->terminal);
        relaying.control = ends[1];
        keep_relaying(&relaying);
    }
    close(relaying.program);
    relay->control = ends[0];
    return true;
}

static void give_order(const struct relay *relay, char order)
{
    if (relay->control >= 0 && send(relay->control, &order, 1, MSG_NOSIGNAL) == 1)
        while (recv(relay->control, &order, 1, 0) < 0 && errno == EINTR)
            continue;
}

void relay_connect(const struct relay *relay)
{
    give_order(relay, CONNECT);
}

void relay_finish(struct relay *relay)
{
    give_order(relay, DISCONNECT);
    if (relay->control >= 0) {
        close(relay->control);
        close(relay->saved);
    }
    relay->control = -1;
}
