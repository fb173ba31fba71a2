/* The explorer as a shell's job: its signals, and when it may have the terminal. */
#include "tui/terminal/screen.h"

#include "tui/terminal/posix/display.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

static struct display *self(struct screen *screen)
{
    return (struct display *)screen;
}

static sigset_t handled_signals(void)
{
    static const int numbers[] = {SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGCONT};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

struct screen *screen_create(bool beside_program, struct fault *fault)
{
    struct display *display = allocate(1, sizeof *display);
    if (!display_open(display, fault)) {
        free(display);
        return NULL;
    }
    display->beside_program = beside_program;
    display->signals = -1;
    return &display->screen;
}

/* Only printing is left to do, and a stalled terminal could block that for ever. */
void screen_destroy(struct screen *screen)
{
    const sigset_t signals = handled_signals();
    display_close(self(screen));
    if (self(screen)->signals >= 0) {
        for (struct signalfd_siginfo info; read(self(screen)->signals, &info, sizeof info) > 0;)
            continue;
        close(self(screen)->signals);
        pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    }
    free(screen);
}

/* `target` is 0 for the whole job. */
static void suspend(struct screen *screen, pid_t target)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    screen_leave(screen);
    signal(SIGTSTP, SIG_DFL);
    kill(target, SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
}

bool screen_suspend(struct screen *screen)
{
    suspend(screen, 0);
    return true;
}

static void take_signals(struct screen *screen)
{
    struct display *display = self(screen);
    for (struct signalfd_siginfo info; read(display->signals, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGWINCH)
            display_follow_size(display, true);
        else if (info.ssi_signo == SIGCONT)
            screen->is_taken = false;
        else if (info.ssi_signo == SIGTSTP)
            suspend(screen, getpid());
        else
            screen->has_ended = true;
    }
    /* Beside a traced program, SIGWINCH does not come here. */
    if (display->beside_program && screen->is_taken)
        display_follow_size(display, false);
}

/* In the background, the process stops itself until it is brought to the foreground. Otherwise the
 * kernel would stop it inside tcsetattr, and again after each SIGCONT, so it would never get to
 * read the SIGTERM from `kill %1`. */
void screen_take(struct screen *screen)
{
    struct display *display = self(screen);
    /* Signals are blocked only from here on, so that they can still end the process while it waits
     * to open a named pipe. */
    const sigset_t signals = handled_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    if (!display->beside_program && display->signals < 0)
        display->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    for (take_signals(screen); !screen->has_ended && !tty_is_ours(&display->tty);
         take_signals(screen)) {
        screen->has_ended = display->beside_program;
        if (screen->has_ended)
            return;
        raise(SIGTTOU);
        /* A job whose shell has gone is not stopped, and must not spin. */
        poll(&(struct pollfd){display->signals, POLLIN, 0}, 1, 100);
    }
    screen->is_taken = !screen->has_ended;
    if (screen->is_taken)
        display_enter(display);
}

bool screen_is_ready(struct screen *screen)
{
    return tty_send(&self(screen)->tty);
}

size_t screen_wait(struct screen *screen, int64_t timeout_ns, char *keys, size_t room)
{
    struct tty *tty = &self(screen)->tty;
    struct pollfd watched[] = {{tty->in, POLLIN, 0},
                               {self(screen)->signals, POLLIN, 0},
                               {tty_send(tty) ? -1 : tty->out, POLLOUT, 0}};
    poll(watched, COUNT_OF(watched), (int)((timeout_ns + NS_PER_MS - 1) / NS_PER_MS));
    take_signals(screen);
    if (!screen->is_taken || !watched[0].revents || !room)
        return 0;
    const ssize_t count =
        watched[0].revents & (POLLHUP | POLLERR | POLLNVAL) ? 0 : read(tty->in, keys, room);
    screen->has_ended |= count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    return (size_t)MAX(count, 0);
}
