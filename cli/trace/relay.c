#include "cli/trace/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TERMINAL_FLAGS = O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK, INHERITED_MAX = 64 };

static const struct signal_key {
    int number, key;
} signal_keys[] = {{SIGINT, VINTR}, {SIGQUIT, VQUIT}, {SIGTSTP, VSUSP}};

bool relay_is_in_foreground(const struct relay *relay)
{
    /* A terminal that does not control this process has no foreground job. */
    const pid_t foreground = tcgetpgrp(relay->real);
    return relay->real >= 0 && (foreground <= 0 || foreground == getpgrp());
}

static bool is_pipe(int fd)
{
    struct stat info;
    return fstat(fd, &info) == 0 && (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode));
}

static bool is_screen_in_the_way(const struct relay *relay)
{
    struct sigaction interrupt;
    int typed_ahead = 0;
    /* The other commands of a pipeline write to the terminal too. */
    const bool in_pipeline = is_pipe(STDIN_FILENO) || is_pipe(STDERR_FILENO);
    /* This is how a script, which has no job control, starts a command in the background. */
    const bool set_aside = !isatty(STDIN_FILENO) && sigaction(SIGINT, NULL, &interrupt) == 0 &&
                           interrupt.sa_handler == SIG_IGN;
    ioctl(relay->real, FIONREAD, &typed_ahead);
    return in_pipeline || set_aside || typed_ahead > 0 || !relay_is_in_foreground(relay);
}

/* A descriptor that was opened as /dev/tty has a device of its own, and is known by its session. */
static uint64_t descriptors_of(int terminal)
{
    uint64_t set = 0;
    struct stat wanted;
    struct stat info;
    for (int fd = 0; fd < INHERITED_MAX && fstat(terminal, &wanted) == 0; fd++)
        if (isatty(fd) && !(fcntl(fd, F_GETFD) & FD_CLOEXEC) && fstat(fd, &info) == 0 &&
            (info.st_rdev == wanted.st_rdev ||
             (tcgetsid(fd) > 0 && tcgetsid(fd) == tcgetsid(terminal))))
            set |= BIT(fd);
    return set;
}

static bool open_terminals(struct relay *relay)
{
    /* It is opened again, because O_NONBLOCK on the inherited descriptor would reach the shell. */
    const char *name = ttyname(STDOUT_FILENO);
    relay->real = name ? open(name, TERMINAL_FLAGS) : -1;
    if (relay->real < 0)
        relay->real = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (tcgetattr(relay->real, &relay->found) != 0 || is_screen_in_the_way(relay))
        return false;
    relay->stand_in = descriptors_of(relay->real);
    relay->master = posix_openpt(TERMINAL_FLAGS);
    name = relay->master >= 0 && unlockpt(relay->master) == 0 ? ptsname(relay->master) : NULL;
    relay->slave = name ? open(name, TERMINAL_FLAGS) : -1;
    return tcsetattr(relay->slave, TCSANOW, &relay->found) == 0;
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void close_terminals(struct relay *relay)
{
    close_once(&relay->real);
    close_once(&relay->master);
    close_once(&relay->slave);
}

static void release_all(struct relay *relay)
{
    close_terminals(relay);
    close_once(&relay->orders[0]);
    close_once(&relay->orders[1]);
    if (relay->kept != MAP_FAILED)
        munmap(relay->kept, sizeof *relay->kept);
    free(relay);
}

struct relay *relay_create(void)
{
    struct relay *relay = allocate(1, sizeof *relay);
    *relay = (struct relay){.real = -1, .master = -1, .slave = -1, .orders = {-1, -1}};
    relay->kept =
        mmap(NULL, sizeof *relay->kept, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (relay->kept != MAP_FAILED && open_terminals(relay) &&
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, relay->orders) == 0) {
        relay_follow_size(relay);
        return relay;
    }
    release_all(relay);
    return NULL;
}

void relay_print(const struct relay *relay, const char *bytes, size_t count)
{
    while (count > 0) {
        const ssize_t written = write(relay->real, bytes, count);
        if (written < 0 && errno != EAGAIN)
            return;
        if (written < 0)
            poll(&(struct pollfd){relay->real, POLLOUT, 0}, 1, -1);
        bytes += MAX(written, 0);
        count -= (size_t)MAX(written, 0);
    }
}

void relay_print_kept(const struct relay *relay)
{
    relay_print(relay, relay->kept->bytes, relay->kept->size_bytes);
    relay->kept->size_bytes = 0;
}

static void give_order(struct relay *relay, enum relay_order order)
{
    /* Only a leader that was killed gives no answer. */
    if (send(relay->orders[0], &order, sizeof order, MSG_NOSIGNAL) <= 0 ||
        recv(relay->orders[0], &order, sizeof order, 0) <= 0)
        relay_print_kept(relay);
    relay->keeping = order == ORDER_KEEP;
}

/* A shell sets its own modes whenever the job stops, so they are looked at each time. */
static void make_raw(struct relay *relay)
{
    struct termios modes;
    relay->raw = relay_is_in_foreground(relay) && tcgetattr(relay->real, &modes) == 0;
    if (relay->raw && (modes.c_oflag & OPOST || modes.c_lflag & (ICANON | ISIG | ECHO))) {
        cfmakeraw(&modes);
        tcsetattr(relay->real, TCSANOW, &modes);
    }
}

void relay_release(struct relay *relay)
{
    struct termios modes = relay->found;
    make_raw(relay);
    give_order(relay, ORDER_PASS);
    tcgetattr(relay->slave, &modes);
    if (relay->raw)
        tcsetattr(relay->real, TCSANOW, &modes);
    relay->raw = false;
}

void relay_keep(struct relay *relay)
{
    relay_release(relay);
    give_order(relay, ORDER_KEEP);
}

void relay_destroy(struct relay *relay)
{
    if (!relay)
        return;
    close_once(&relay->orders[1]);
    relay_release(relay);
    release_all(relay);
}

void relay_follow_size(const struct relay *relay)
{
    struct winsize size;
    if (ioctl(relay->real, TIOCGWINSZ, &size) == 0)
        ioctl(relay->master, TIOCSWINSZ, &size);
}

/* Ctrl-C would have reached the whole job, such as a script that loops over bwscope, unless the
 * program has given the terminal to a job of its own. A stop is passed on once the program has
 * stopped. */
static void share_with_job(const struct relay *relay, pid_t program, const char *bytes,
                           size_t count)
{
    struct termios modes;
    if (tcgetattr(relay->slave, &modes) != 0 || !(modes.c_lflag & ISIG) ||
        tcgetpgrp(relay->master) != program)
        return;
    for (const struct signal_key *row = signal_keys; row < signal_keys + COUNT_OF(signal_keys);
         row++)
        if (row->number != SIGTSTP && modes.c_cc[row->key] != _POSIX_VDISABLE &&
            memchr(bytes, modes.c_cc[row->key], count))
            kill(0, row->number);
}

static void hand_over_typed(struct relay *relay)
{
    const ssize_t written =
        relay->typed_bytes ? write(relay->master, relay->typed, relay->typed_bytes) : 0;
    if (written <= 0)
        return;
    relay->typed_bytes -= (size_t)written;
    memmove(relay->typed, relay->typed + written, relay->typed_bytes);
}

void relay_type_signal(struct relay *relay, pid_t program, int number)
{
    for (size_t i = 0; i < COUNT_OF(signal_keys); i++) {
        const char key = (char)relay->found.c_cc[signal_keys[i].key];
        if (signal_keys[i].number == number && relay->typed_bytes < sizeof relay->typed) {
            share_with_job(relay, program, &key, 1);
            relay->typed[relay->typed_bytes++] = key;
        }
    }
    hand_over_typed(relay);
}

void relay_pass(struct relay *relay, pid_t program, int timeout_ms)
{
    make_raw(relay);
    if (relay->keeping)
        give_order(relay, ORDER_PASS);
    const bool listens = relay->raw && !relay->typed_bytes;
    struct pollfd watched[] = {{relay->real, listens ? POLLIN : 0, 0},
                               {relay->typed_bytes ? relay->master : -1, POLLOUT, 0}};
    poll(watched, COUNT_OF(watched), timeout_ms);
    relay_follow_size(relay);
    if (watched[0].revents & (POLLHUP | POLLERR)) {
        close_terminals(relay);
    } else if (watched[0].revents) {
        const ssize_t count = read(relay->real, relay->typed, sizeof relay->typed);
        relay->typed_bytes = (size_t)MAX(count, 0);
        share_with_job(relay, program, relay->typed, relay->typed_bytes);
    }
    hand_over_typed(relay);
}

bool relay_awaits_input(const struct relay *relay)
{
    struct termios modes;
    char nothing = 0;
    /* A terminal serves one reader at a time, and refuses even an empty read while it has one. */
    return (read(relay->slave, &nothing, 0) < 0 && errno == EAGAIN) ||
           (tcgetattr(relay->slave, &modes) == 0 &&
            (relay->found.c_lflag & ~modes.c_lflag & (ICANON | ECHO)));
}

bool relay_is_crowded(const struct relay *relay)
{
    return relay->kept->size_bytes >= KEPT_MAX_BYTES / 2;
}
