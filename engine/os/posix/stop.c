#include "engine/os/stop.h"

#include "engine/os/clock.h"
#include "engine/os/files.h"
#include "engine/os/thread.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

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

static void await_signal(void *argument)
{
    (void)argument;
    const sigset_t signals = stop_signals();
    int number = SIGTERM;
    sigwait(&signals, &number);
    asked = true;
    for (int looks = 0; looks < STALLED_LOOKS; sleep_ns(LOOK_EVERY_MS * NS_PER_MS))
        looks += !file_await_room(STANDARD_OUTPUT, 0) || !file_await_room(STANDARD_ERROR, 0);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    raise(number);
}

void stop_catch_signals(void)
{
    static struct thread *catcher;
    const sigset_t signals = stop_signals();
    if (catcher || !(catcher = thread_start(await_signal, NULL)))
        return;
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

bool stop_was_asked(void)
{
    return asked;
}
