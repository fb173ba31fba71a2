#include "cli/trace/leader.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A terminal holds far less than this, so more can only come from a child that is still printing.
 */
enum { BLOCK_BYTES = 16384, DRAIN_BLOCKS_MAX = 256 };

bool leader_begin(const struct relay *relay)
{
    close(relay->orders[0]);
    return setsid() > 0 && ioctl(relay->slave, TIOCSCTTY, 0) == 0;
}

void leader_seat_program(const struct relay *relay)
{
    /* The relay's own descriptor does not block, and the program's must. */
    const int terminal = open(ptsname(relay->master), O_RDWR | O_CLOEXEC);
    setpgid(0, 0);
    tcsetpgrp(terminal, getpid());
    FOR_EACH_BIT (fd, relay->stand_in)
        dup2(terminal, fd);
}

static bool has_room(const struct relay *relay)
{
    return !relay->keeping || relay->kept->size_bytes + BLOCK_BYTES <= KEPT_MAX_BYTES;
}

static void hang_up(struct relay *relay)
{
    /* Otherwise our end would send SIGHUP to children that the program has left running. */
    tcsetpgrp(relay->master, getpid());
    close(relay->master);
    relay->master = -1;
}

/* Returns whether there was any. */
static bool take_output(struct relay *relay)
{
    char bytes[BLOCK_BYTES];
    const ssize_t count = relay->master >= 0 ? read(relay->master, bytes, sizeof bytes) : -1;
    if (count > 0 && relay->keeping) {
        memcpy(relay->kept->bytes + relay->kept->size_bytes, bytes, (size_t)count);
        relay->kept->size_bytes += (size_t)count;
    } else if (count > 0) {
        relay_print(relay, bytes, (size_t)count);
    } else if (relay->master >= 0 && (count == 0 || errno != EAGAIN)) {
        hang_up(relay);
    }
    return count > 0;
}

/* bwscope was killed. This leaves the alternate screen, shows the cursor, and turns off mouse
 * reports and bracketed paste. The modes are left alone if a shell has set its own already. */
static void rescue_terminal(const struct relay *relay)
{
    static const char restore[] = "\033[0m\033[?1049l\033[?25h\033[?1000l\033[?1006l\033[?2004l";
    struct termios now;
    if (relay->keeping)
        relay_print(relay, restore, sizeof restore - 1);
    if (tcgetattr(relay->real, &now) == 0 && !(now.c_oflag & OPOST))
        tcsetattr(relay->real, TCSANOW, &relay->found);
}

static void obey(const struct leader *leader)
{
    struct relay *relay = leader->relay;
    enum relay_order order = ORDER_PASS;
    const bool is_gone = recv(relay->orders[1], &order, sizeof order, 0) <= 0;
    if (is_gone && (relay->keeping || leader->program))
        rescue_terminal(relay);
    relay->keeping = order == ORDER_KEEP;
    if (!relay->keeping) {
        relay_print_kept(relay);
        for (int i = 0; i < DRAIN_BLOCKS_MAX && take_output(relay); i++)
            continue;
    }
    if (is_gone)
        relay->orders[1] = -1;
    else
        send(relay->orders[1], &order, sizeof order, MSG_NOSIGNAL);
}

/* SIGKILL and SIGSTOP cannot be caught and passed on, but they show in what becomes of the witness.
 */
static void follow_children(struct leader *leader)
{
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        if (pid == leader->program)
            send(leader->statuses, &status, sizeof status, MSG_NOSIGNAL);
        if (pid == leader->program && !WIFSTOPPED(status) && getppid() == leader->bwscope)
            kill(leader->bwscope, SIGCONT);
        if (pid == leader->program && (WIFEXITED(status) || WIFSIGNALED(status))) {
            leader->program = 0;
            close(leader->relay->slave);
        }
        if (pid == leader->witness && leader->program && WIFSTOPPED(status))
            kill(-leader->program, SIGSTOP);
        if (pid == leader->witness && leader->program && WIFSIGNALED(status))
            kill(-leader->program, SIGKILL);
    }
}

void leader_serve(struct leader *leader)
{
    struct relay *relay = leader->relay;
    sigset_t changes;
    sigemptyset(&changes);
    sigaddset(&changes, SIGCHLD);
    const int children = signalfd(-1, &changes, SFD_NONBLOCK);
    while (leader->program || relay->master >= 0 || relay->orders[1] >= 0) {
        struct pollfd watched[] = {{has_room(relay) ? relay->master : -1, POLLIN, 0},
                                   {relay->orders[1], POLLIN, 0},
                                   {children, POLLIN, 0},
                                   {relay->master >= 0 ? relay->real : -1, 0, 0}};
        struct signalfd_siginfo unused;
        poll(watched, COUNT_OF(watched), -1);
        if (watched[0].revents)
            take_output(relay);
        if (read(children, &unused, sizeof unused) > 0)
            follow_children(leader);
        if (watched[1].revents)
            obey(leader);
        if (watched[3].revents && relay->master >= 0)
            hang_up(relay);
    }
}
