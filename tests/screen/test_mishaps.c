/* The real binary when it is stopped, killed or left unread, and when its driver lets it down. */
#include "engine/formats/recording_reader.h"
#include "tests/screen/terminal.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static struct terminal *demo(void)
{
    struct terminal *terminal = terminal_start("exec \"$BWSCOPE\" --demo");
    terminal_await(terminal, "GB/s");
    assert_true(terminal->alternate && terminal->mouse && !terminal->cursor);
    return terminal;
}

static struct terminal *on_standins(const char *steering, const char *options)
{
    return terminal_start(
        "exec env LD_LIBRARY_PATH=\"$BWSCOPE_STANDINS\" %s \"$BWSCOPE\" --size 64K %s", steering,
        options);
}

static void ctrl_c_and_signals_leave_the_terminal_as_found(void **state)
{
    static const int numbers[] = {0,       SIGTERM, SIGINT,  SIGHUP,  SIGSEGV, SIGABRT,
                                  SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGPWR};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct terminal *terminal = demo();
        if (numbers[i])
            kill(terminal->job, numbers[i]);
        else
            terminal_type(terminal, "\003");
        const bool handled = i < 4;
        assert_int_equal(terminal_await_job(terminal, true) == 0, handled);
        terminal_assert_as_found(terminal);
        terminal_destroy(terminal);
    }
}

static void ctrl_z_gives_the_terminal_back_until_fg(void **state)
{
    struct terminal *terminal = demo();
    terminal_type(terminal, "\032");
    assert_true(WIFSTOPPED(terminal_await_job(terminal, true)));
    terminal_assert_as_found(terminal);
    terminal_resize(terminal, 160, 40);
    kill(-terminal->job, SIGCONT);
    terminal_await(terminal, "╯╰");
    assert_true(terminal->alternate && terminal->mouse && !terminal->cursor);
    terminal_quit(terminal);
}

static void a_hang_up_ends_it(void **state)
{
    struct terminal *terminal = demo();
    close(terminal->master);
    terminal->master = -1;
    assert_int_equal(terminal_await_job(terminal, false), 0);
    terminal_destroy(terminal);
}

static void measuring_and_keys_go_on_while_the_terminal_is_not_reading(void **state)
{
    struct terminal *terminal = terminal_start("exec \"$BWSCOPE\" --demo --record unread.jsonl");
    terminal_await(terminal, "GB/s");
    tcflow(terminal->slave, TCOOFF);
    terminal_type(terminal, "m");
    assert_int_equal(
        run_shell("timeout 30 sh -c 'until grep -q pageable unread.jsonl; do sleep 0.1; done'")
            .status,
        0);
    tcflow(terminal->slave, TCOON);
    assert_lacks(terminal_await(terminal, " pageable  s"), "dropped");
    tcflow(terminal->slave, TCOOFF);
    terminal_type(terminal, "q");
    assert_int_equal(terminal_await_job(terminal, false), 0);
    terminal_destroy(terminal);
}

/* The stuck thread never gets to join its helper, which ThreadSanitizer would call a leak. */
/* The stuck thread never gets to join its helper, which ThreadSanitizer would call a leak. */
static void the_first_frame_does_not_wait_for_cuda(void **state)
{
    struct terminal *terminal =
        on_standins("STANDIN_FAIL=cuInit STANDIN_ERROR=-1 TSAN_OPTIONS=report_thread_leaks=0", "");
    assert_lacks(terminal_await(terminal, "Starting CUDA"), "SIMULATED");
    terminal_type(terminal, "m");
    terminal_await(terminal, " pageable  s");
    terminal_quit(terminal);
}

/* The stand-in keeps real time, so a busy machine can pass for another program. Auto pace would
 * then turn gentle, where nothing is said to be in progress. */
static void q_works_while_a_gpu_hangs(void **state)
{
    struct terminal *terminal =
        on_standins("STANDIN_FAIL=any STANDIN_ERROR=-1 STANDIN_AFTER=2000", "--pace full");
    terminal_await(terminal, "in progress");
    terminal_quit(terminal);
}

static void ctrl_r_tries_a_failed_gpu_again(void **state)
{
    struct terminal *terminal =
        on_standins("STANDIN_FAIL=cuDevicePrimaryCtxRetain STANDIN_ERROR=2 STANDIN_TIMES=1", "");
    terminal_await(terminal, "Ctrl-R try again");
    terminal_type(terminal, "\022");
    terminal_await(terminal, "GB/s");
    terminal_quit(terminal);
}

static void ctrl_r_after_a_lost_gpu_starts_afresh_with_the_same_settings(void **state)
{
    struct terminal *terminal = on_standins("STANDIN_FAIL=cuMemAlloc STANDIN_ERROR=719", "");
    terminal_await(terminal, "Ctrl-R try again");
    terminal_type(terminal, "m?");
    terminal_await(terminal, "how to read");
    terminal_type(terminal, "\022");
    assert_contains(terminal_await(terminal, "Stand-in 0"), " pageable  s");
    terminal_quit(terminal);
}

static void without_a_driver_it_says_why_and_runs_the_demo(void **state)
{
    struct terminal *terminal = on_standins("STANDIN_FAIL=cuDriverGetVersion STANDIN_ERROR=34", "");
    terminal_await(terminal, "SIMULATED");
    terminal_await(terminal, "stub");
    terminal_await(terminal, "demo.");
    terminal_await(terminal, "GB/s");
    terminal_quit(terminal);
}

/* The stand-in's clock runs on through a stop, so a sample across one would be as long. */
static void a_stop_leaves_a_gap_and_no_slow_sample(void **state)
{
    struct terminal *terminal = on_standins("", "--record stopped.jsonl");
    terminal_await(terminal, "GB/s");
    kill(terminal->job, SIGSTOP);
    assert_true(WIFSTOPPED(terminal_await_job(terminal, true)));
    sleep(3); /* the length of the stop: nothing is being waited for */
    kill(terminal->job, SIGCONT);
    terminal_type(terminal, "m");
    terminal_await(terminal, "mem pageable");
    scratch_write("resumed", "sed -n '/\"gap\":true/,$p' stopped.jsonl | grep -q '\"sample\"'");
    assert_run(0, "", "timeout 30 sh -c 'until sh resumed; do sleep 0.05; done'");
    terminal_quit(terminal);

    struct fault fault;
    struct event event;
    FILE *file = fopen("stopped.jsonl", "re");
    assert_non_null(file);
    struct recording_reader *reader = recording_reader_create(fileno(file), "stopped", NULL, 0);
    bool gap = false;
    int samples_after = 0;
    while (recording_read(reader, &event, &fault) == READ_EVENT) {
        gap = gap || (event.type == EVENT_TICK && event.tick.gap);
        samples_after += gap && event.type == EVENT_SAMPLE;
        assert_true(event.type != EVENT_SAMPLE || event.sample.elapsed_ns < 3 * NS_PER_S);
    }
    assert_true(samples_after > 0);
    recording_reader_destroy(reader);
    fclose(file);
}

static void a_recording_goes_on_after_starting_afresh(void **state)
{
    struct terminal *terminal =
        on_standins("STANDIN_FAIL=cuMemAlloc STANDIN_ERROR=719", "--record first.jsonl");
    terminal_await(terminal, "Ctrl-R try again");
    terminal_type(terminal, "?");
    terminal_await(terminal, "how to read");
    terminal_type(terminal, "\022");
    assert_contains(terminal_await(terminal, "Ctrl-R try again"), "REC");
    terminal_quit(terminal);
    assert_run(0, "\"lost\"", "cat first.jsonl");
    assert_run(0, "\"lost\"", "cat bwscope-*.jsonl");
}

static void kill_ends_a_job_that_is_stopped_or_in_the_background(void **state)
{
    /* The inner shell has job control, so each of these runs outside the foreground. Its kill
     * continues a job only once it has itself heard of the stop. */
    static const char *const scripts[] = {
        "\"$BWSCOPE\" --demo & until [[ $(jobs -s) ]]; do sleep 0.05; done",
        "\"$BWSCOPE\" --demo",
    };
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        struct terminal *terminal =
            terminal_start("exec bash -mc '%s; job=$(jobs -p); kill %%1; "
                           "while kill -0 $job 2>/dev/null; do sleep 0.05; done; echo ended'",
                           scripts[i]);
        if (i == 1) {
            terminal_await(terminal, "GB/s");
            terminal_type(terminal, "\032");
        }
        terminal_await(terminal, "ended");
        terminal_assert_as_found(terminal);
        terminal_destroy(terminal);
    }
}

static void a_paste_is_not_keys_and_only_a_prompt_takes_it(void **state)
{
    struct terminal *terminal = demo();
    terminal_paste(terminal, "tail -f run.log\rq");
    const char *screen = terminal_await(terminal, "Pasted text");
    assert_contains(screen, "load none");
    assert_lacks(screen, "REC");
    terminal_type(terminal, "s");
    terminal_paste(terminal, "3 MiB\r");
    terminal_await(terminal, "3 MiB_");
    terminal_type(terminal, "\r");
    terminal_await(terminal, "size 3 MiB");
    terminal_quit(terminal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ctrl_c_and_signals_leave_the_terminal_as_found),
        cmocka_unit_test(ctrl_z_gives_the_terminal_back_until_fg),
        cmocka_unit_test(a_hang_up_ends_it),
        cmocka_unit_test(measuring_and_keys_go_on_while_the_terminal_is_not_reading),
        cmocka_unit_test(the_first_frame_does_not_wait_for_cuda),
        cmocka_unit_test(q_works_while_a_gpu_hangs),
        cmocka_unit_test(ctrl_r_tries_a_failed_gpu_again),
        cmocka_unit_test(ctrl_r_after_a_lost_gpu_starts_afresh_with_the_same_settings),
        cmocka_unit_test(without_a_driver_it_says_why_and_runs_the_demo),
        cmocka_unit_test(a_stop_leaves_a_gap_and_no_slow_sample),
        cmocka_unit_test(a_recording_goes_on_after_starting_afresh),
        cmocka_unit_test(kill_ends_a_job_that_is_stopped_or_in_the_background),
        cmocka_unit_test(a_paste_is_not_keys_and_only_a_prompt_takes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
