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

enum { BLOCK_BYTES = 16384, FLUSH_BLOCKS_MAX = 64 };

struct relaying {
    int program, control, input; /* each is -1 once it has ended */
    int saved;                   /* -1 once the screen is left */
    struct termios found;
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
    char bytes[BLOCK_BYTES];
    const ssize_t count = events & POLLHUP ? -1 : read(relaying->input, bytes, sizeof bytes);
    if (count < 0)
        relaying->input = -1;
    else if (count == 0)
        write_all(relaying->program, (const char *)&relaying->found.c_cc[VEOF], 1);
    else
        write_all(relaying->program, bytes, count);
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
    relaying->input = alive && isatty(STDIN_FILENO) ? STDIN_FILENO : -1;
    if (!alive || send(relaying->control, "", 1, MSG_NOSIGNAL) != 1)
        relaying->control = -1;
}

_Noreturn static void keep_relaying(struct relaying relaying)
{
    static const int ignored[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTTIN, SIGTTOU};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    while (relaying.program >= 0 || relaying.control >= 0) {
        struct pollfd watched[] = {{relaying.program, POLLIN, 0},
                                   {relaying.input, POLLIN, 0},
                                   {relaying.control, POLLIN, 0}};
        poll(watched, COUNT_OF(watched), -1);
        if (watched[0].revents)
            pass_output(&relaying);
        if (watched[2].revents)
            obey(&relaying);
        else if (watched[1].revents)
            pass_input(&relaying, watched[1].revents);
    }
    _exit(0);
}

/* The real terminal echoes, edits lines and adds carriage returns, so this one must not. */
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
    modes.c_lflag &= ~(tcflag_t)(ECHO | ECHONL | ISIG);
    if (terminal >= 0 && tcsetattr(terminal, TCSANOW, &modes) == 0 &&
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(terminal, TIOCSWINSZ, &size);
    return terminal;
}

bool relay_start(struct relay *relay, struct fault *fault)
{
    struct relaying relaying = {.input = -1};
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
        keep_relaying(relaying);
    }
    close(relaying.program);
    relay->control = ends[0];
    return true;
}

void relay_flush(const struct relay *relay)
{
    char answer = 0;
    if (relay->control >= 0 && send(relay->control, "", 1, MSG_NOSIGNAL) == 1)
        while (recv(relay->control, &answer, 1, 0) < 0 && errno == EINTR)
            continue;
}

void relay_finish(struct relay *relay)
{
    relay_flush(relay);
    if (relay->control >= 0) {
        close(relay->control);
        close(relay->saved);
    }
    relay->control = -1;
}
