/* Ends the process if the thread that started it is stuck in the driver. It is for work that runs
 * without an engine, which would otherwise neither end nor answer Ctrl-C. */
#pragma once

#include "engine/base/wakeup.h"

#include <pthread.h>
#include <stdatomic.h>

struct watchdog {
    bool tethered; /* standard input closing is the request to stop, and no signal is */
    bool has_thread;
    pthread_t thread;
    struct wakeup wakeup;
    atomic_int silent_looks;
    atomic_bool resting, stop_asked, finished;
};

/* Call it after stop_catch_signals, unless `tethered`. */
void watchdog_init(struct watchdog *watchdog, bool tethered);
void watchdog_finish(struct watchdog *watchdog);
/* A sign of life. With `resting`, a wait of any length may follow. */
void watchdog_feed(struct watchdog *watchdog, bool resting);
bool watchdog_stop_was_asked(struct watchdog *watchdog);
