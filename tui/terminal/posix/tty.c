#include "tui/terminal/posix/tty.h"

#include "engine/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define RESTORE_TIMEOUT_NS (250 * NS_PER_MS)

/* A signal handler takes no context argument, so what it needs has to be global. */
static struct {
    const struct tty *tty;
    char restore_sequence[320];
    bool caught[NSIG];
    struct sigaction before[NSIG];
} rescue;

static void restore_signal_handlers(void)
{
    for (int number = 1; number < NSIG; number++)
        if (rescue.caught[number])
            sigaction(number, &rescue.before[number], NULL);
}

static void on_fatal_signal(int number)
{
    if (tty_is_ours(rescue.tty)) {
        const ssize_t written =
            write(rescue.tty->out, rescue.restore_sequence, strlen(rescue.restore_sequence));
        (void)written;
        tcsetattr(rescue.tty->in, TCSANOW, &rescue.tty->cooked);
    }
    restore_signal_handlers();
    raise(number);
}

/* Installs a handler that restores the terminal, for each signal that would end the process.
 * Signals that are ignored or already handled are left alone, except for crashes such as
 * SIGSEGV. */
static void catch_fatal_signals(void)
{
    const uint64_t harmless = BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH) |
                              BIT(SIGTSTP) | BIT(SIGTTIN) | BIT(SIGTTOU);
    const uint64_t crashes = BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGABRT) | BIT(SIGFPE) | BIT(SIGILL);
    const struct sigaction action = {.sa_handler = on_fatal_signal};
    for (int number = 1; number < NSIG; number++)
        rescue.caught[number] =
            !bit_has(harmless, number) && sigaction(number, NULL, &rescue.before[number]) == 0 &&
            (rescue.before[number].sa_handler == SIG_DFL || bit_has(crashes, number)) &&
            sigaction(number, &action, NULL) == 0;
}

bool tty_is_ours(const struct tty *tty)
{
    /* A terminal that does not control this process has no foreground job. */
    const pid_t foreground = tcgetpgrp(tty->in);
    return foreground <= 0 || foreground == getpgrp();
}

bool tty_open(struct tty *tty, struct fault *fault)
{
    /* The terminal is opened again, because setting O_NONBLOCK on the inherited descriptor would
     * affect the shell too. */
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK;
    const char *name = ttyname(STDOUT_FILENO);
    *tty = (struct tty){.in = -1, .out = name ? open(name, flags) : -1};
    if (tty->out < 0)
        tty->out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    tty->in =
        isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open("/dev/tty", flags);
    if (tty->in < 0)
        tty->in = fcntl(tty->out, F_DUPFD_CLOEXEC, 0);
    const int memory = memfd_create("screen", MFD_CLOEXEC);
    tty->queue = memory >= 0 ? fdopen(memory, "w") : NULL;
    if (tty->queue && tcgetattr(tty->in, &tty->cooked) == 0)
        return true;
    fault_set(fault, FAULT_INPUT, "Use 'bwscope measure', which needs none.",
              "could not use the terminal: %s", strerror(errno));
    tty_close(tty);
    return false;
}

void tty_close(struct tty *tty)
{
    if (tty->queue)
        fclose(tty->queue);
    if (tty->in >= 0)
        close(tty->in);
    if (tty->out >= 0)
        close(tty->out);
}

void tty_make_raw(struct tty *tty, const char *restore_sequence)
{
    if (!tty->raw) {
        tcgetattr(tty->in, &tty->cooked);
        rescue.tty = tty;
        snprintf(rescue.restore_sequence, sizeof rescue.restore_sequence, "%s", restore_sequence);
        catch_fatal_signals();
    }
    struct termios raw = tty->cooked;
    cfmakeraw(&raw);
    tcsetattr(tty->in, TCSANOW, &raw);
    tty->raw = true;
}

bool tty_send(struct tty *tty)
{
    fflush(tty->queue);
    const int memory = fileno(tty->queue);
    char bytes[16384];
    for (ssize_t count; (count = pread(memory, bytes, sizeof bytes, tty->sent_bytes)) > 0;) {
        const ssize_t written = write(tty->out, bytes, (size_t)count);
        if (written < 0 && (errno == EAGAIN || errno == EINTR))
            return false;
        tty->sent_bytes += written < 0 ? count : written;
    }
    if (tty->sent_bytes > 0 && ftruncate(memory, 0) == 0) {
        rewind(tty->queue);
        lseek(memory, 0, SEEK_SET);
        tty->sent_bytes = 0;
    }
    return true;
}

void tty_restore(struct tty *tty)
{
    const int64_t deadline_ns = monotonic_ns() + RESTORE_TIMEOUT_NS;
    while (!tty_send(tty) && monotonic_ns() < deadline_ns)
        poll(&(struct pollfd){tty->out, POLLOUT, 0}, 1, 20);
    if (!tty->raw)
        return;
    /* After a SIGSTOP the shell has taken the terminal back, and set the modes that it wants. */
    if (tty_is_ours(tty))
        tcsetattr(tty->in, TCSANOW, &tty->cooked);
    restore_signal_handlers();
    tty->raw = false;
}
