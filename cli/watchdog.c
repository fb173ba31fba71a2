#include "cli/watchdog.h"

#include "cli/options.h"
#include "cli/print/output.h"
#include "cli/stop.h"
#include "engine/base/thread.h"

#include <poll.h>
#include <unistd.h>

/* Looks are counted rather than timed, so that a suspension is not taken for a hang. */
#define LOOK_EVERY_NS (100 * NS_PER_MS)
enum { HUNG_LOOKS = 200, STOPPING_LOOKS = 10 };

bool watchdog_stop_was_asked(struct watchdog *watchdog)
{
    if (watchdog->tethered ? poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, 0) > 0
                           : stop_was_asked())
        watchdog->stop_asked = true;
    return watchdog->stop_asked;
}

static void *watch(void *argument)
{
    struct watchdog *watchdog = argument;
    for (; !watchdog->finished; wakeup_wait(&watchdog->wakeup, LOOK_EVERY_NS)) {
        const int looks = watchdog->resting ? 0 : ++watchdog->silent_looks;
        if (looks > STOPPING_LOOKS && watchdog_stop_was_asked(watchdog))
            _exit(EXIT_DONE);
        if (looks > HUNG_LOOKS) {
            print_fault(&fault_hung);
            _exit(EXIT_UNMEASURED);
        }
    }
    return NULL;
}

void watchdog_init(struct watchdog *watchdog, bool tethered)
{
    *watchdog = (struct watchdog){.tethered = tethered};
    wakeup_init(&watchdog->wakeup);
    watchdog->has_thread = thread_start(&watchdog->thread, watch, watchdog);
}

void watchdog_finish(struct watchdog *watchdog)
{
    watchdog->finished = true;
    wakeup_signal(&watchdog->wakeup);
    if (watchdog->has_thread)
        pthread_join(watchdog->thread, NULL);
    wakeup_finish(&watchdog->wakeup);
}

void watchdog_feed(struct watchdog *watchdog, bool resting)
{
    watchdog->silent_looks = 0;
    watchdog->resting = resting;
}
