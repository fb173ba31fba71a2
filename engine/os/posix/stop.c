#include "engine/os/stop.h"

#include "engine/os/thread.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* After a stop signal, output may be stalled for 14 checks 50 ms apart before the process is
 * killed. Those 700 ms are longer than the 400 ms that a recording waits for a pipe, and still
 * under a second. */
enum { LOOK_EVERY_MS = 50, STALLED_LOOKS = 14 };

/* This is global because signals are delivered to the whole process. */
static atomic_bool asked;

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    /* SIGHUP is left alone if it is ignored, as under nohup. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

static bool is_stalled(int fd)
{
    return poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 0) == 0;
}

static void *await_signal(void *argument)
{
    const sigset_t signals = stop_signals();
    int number = SIGTERM;
    sigwait(&signals, &number);
    asked = true;
    for (int looks = 0; looks < STALLED_LOOKS; poll(NULL, 0, LOOK_EVERY_MS))
        looks += is_stalled(STDOUT_FILENO) || is_stalled(STDERR_FILENO);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    raise(number);
    return argument;
}

void stop_catch_signals(void)
{
    static bool catching;
    const sigset_t signals = stop_signals();
    pthread_t thread;
    if (catching || !thread_start(&thread, await_signal, NULL))
        return;
    catching = true;
    pthread_detach(thread);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

bool stop_was_asked(void)
{
    return asked;
}
