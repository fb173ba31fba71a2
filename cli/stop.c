#include "cli/stop.h"

#include <pthread.h>
#include <signal.h>

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    /* Under nohup it stays ignored. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

void stop_catch_signals(void)
{
    const sigset_t signals = stop_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

bool stop_was_asked(void)
{
    const sigset_t signals = stop_signals();
    return sigtimedwait(&signals, NULL, &(struct timespec){0, 0}) > 0;
}
