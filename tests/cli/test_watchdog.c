/* A load that is stuck in the driver can still be stopped. */
#include "cli/stop.h"
#include "cli/watchdog.h"
#include "tests/support/run.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void be_stuck(bool tethered)
{
    int ends[2];
    if (pipe(ends) != 0 || dup2(ends[0], STDIN_FILENO) < 0)
        abort();
    stop_catch_signals();
    struct watchdog watchdog;
    watchdog_init(&watchdog, tethered);
    if (tethered)
        close(ends[1]);
    else
        kill(getpid(), SIGTERM);
    for (;;)
        pause();
}

static void a_signal_or_the_parent_leaving_ends_it(void **state)
{
    for (int tethered = 0; tethered <= 1; tethered++) {
        int status = -1;
        fflush(stdout);
        const pid_t child = fork();
        if (child == 0)
            be_stuck(tethered);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_signal_or_the_parent_leaving_ends_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
