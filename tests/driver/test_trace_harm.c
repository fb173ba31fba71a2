/* Tracing leaves a program's files, secrets, graphs and profiler alone. */
#include "tests/driver/fixture.h"

#include <unistd.h>

#define TRACE "STANDIN_FREE_MIB=100 LD_LIBRARY_PATH=$BWSCOPE_STANDINS \"$BWSCOPE\" trace "
#define TRACED "\"$BWSCOPE_STANDINS/traced\""

static void graphs_replay(void **state)
{
    assert_run(0, "ended with status 0", TRACE "--output - " TRACED " graph");
}

static void cupti_13_0_is_kept_from_leaking(void **state)
{
    assert_run(0, "400 builds, 200 leaks", "STANDIN_CUPTI=13.0 " TRACED " build");
    assert_run(0, "400 builds, 0 leaks", "STANDIN_CUPTI=13.0 " TRACE TRACED " build");
    assert_run(0, "400 builds, 0 leaks", "STANDIN_CUPTI=13.0 " TRACE TRACED " build cancelled");
    assert_run(0, "401 builds, 0 leaks", "STANDIN_CUPTI=13.0 " TRACE TRACED " build constructor");
    /* The thread sanitizer allows no new thread in the child of a process with threads. */
#ifndef __SANITIZE_THREAD__
    assert_run(0, "100 builds, 0 leaks", "STANDIN_CUPTI=13.0 " TRACE TRACED " build-and-fork");
#endif
}

static void a_driver_that_cannot_cancel_a_call_is_left_to_make_it(void **state)
{
    static const char *const ignored[] = {"arguments", "result"};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        assert_run(0, "400 builds, 200 leaks",
                   "STANDIN_CUPTI=13.0 STANDIN_IGNORES=%s " TRACE TRACED " build", ignored[i]);
}

static void a_program_hears_of_its_own_errors_and_of_no_cancelled_call(void **state)
{
    assert_run(0, "100 errors, 100 builds, 50 leaks", "STANDIN_CUPTI=13.0 " TRACED " log");
    assert_run(0, "100 errors, 100 builds, 0 leaks", "STANDIN_CUPTI=13.0 " TRACE TRACED " log");
    assert_run(0, "400 builds, 200 leaks",
               "STANDIN_CUPTI=13.0 CUDA_LOG_FILE=stderr " TRACE TRACED " build");
}

static void a_green_context_is_lent_to_the_deputy(void **state)
{
    assert_run(0, "0 uploads, 2 builds, 0 leaks", "STANDIN_CUPTI=13.0 " TRACE TRACED " green");
}

static void an_upload_stays_on_its_threads_own_stream(void **state)
{
    assert_run(0, "1 uploads, 2 builds, 0 leaks", "STANDIN_CUPTI=13.0 " TRACE TRACED " upload");
    assert_run(0, "1 uploads, 2 builds, 1 leaks",
               "STANDIN_CUPTI=13.0 STANDIN_IGNORES=result " TRACE TRACED " upload");
}

static void a_deputy_makes_no_step_longer_in_the_report(void **state)
{
    json_int_t steps_ns[2] = {0};
    for (int has_deputy = 0; has_deputy < 2; has_deputy++) {
        json_t *report = run_json("STANDIN_CUPTI=%s " TRACE "--format json --output report " TRACED
                                  " update >log && cat report",
                                  has_deputy ? "13.0" : "13.4");
        steps_ns[has_deputy] = json_integer_value(json_at(report, "trace.loop.step_ns"));
    }
    assert_in_range(steps_ns[0], 1090000, 1120000);
    assert_in_range(steps_ns[1], steps_ns[0] - 5000, steps_ns[0] + 5000);
    assert_run(0, "leave out what tracing was seen to add",
               "STANDIN_CUPTI=13.0 " TRACE TRACED " update 2>&1 | tr '\\n' ' '");
}

static void a_leak_is_told_only_where_it_cannot_be_avoided(void **state)
{
    assert_lacks(run_shell("CUDA_LOG_FILE=stderr " TRACE TRACED " million").err, "leaked");
    assert_lacks(run_shell("STANDIN_CUPTI=13.0 " TRACE TRACED " million").err, "leaked");
    json_t *report =
        run_json("STANDIN_CUPTI=13.0 CUDA_LOG_FILE=stderr " TRACE
                 "--format json --output report " TRACED " million >log && cat report");
    assert_string_equal(json_string_value(json_at(report, "trace.troubles.0")), "cupti-leaks");
}

static void a_programs_own_profiler_gets_its_calls(void **state)
{
    static const char *const ways[] = {TRACED " profile", TRACED " profile by-name",
                                       "env LD_BIND_NOW=1 " TRACED " profile"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const struct outcome outcome = assert_run(
            0, "the profiler saw 1 calls", TRACE "--format json --output report %s", ways[i]);
        assert_contains(outcome.err, "bwscope stepped aside");
        json_t *report = run_json("cat report");
        assert_string_equal(json_string_value(json_at(report, "trace.troubles.0")),
                            "stepped-aside");
        assert_int_equal(json_integer_value(json_at(report, "trace.sites.0.copies")), 100);
    }
}

static void only_names_of_files_that_exist_are_kept(void **state)
{
    static const char *const cases[][2] = {
        {"sh -c 'HF_TOKEN=secret true train.py'", "sh"},
        {"env HF_TOKEN=secret.py true train.py", "env train.py"},
        {"true --key secret/x.py ./train.py", "true train.py"},
    };
    scratch_write("train.py", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *report =
            run_json(TRACE "--format json --output - --record r --overwrite -- %s", cases[i][0]);
        assert_string_equal(json_string_value(json_at(report, "trace.command")), cases[i][1]);
        assert_lacks(run_shell("cat r").out, "secret");
    }
    assert_run(127, "cannot run", TRACE "--record r --overwrite -- HF_TOKEN=secret true");
    assert_lacks(run_shell("cat r").out, "secret");
}

static void a_log_that_it_was_started_with_is_added_to(void **state)
{
    static const char *const outputs[] = {"--output /dev/stdout", "--output job.log",
                                          "--output /dev/fd/7", "--record /dev/stdout --overwrite"};
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        const char *log =
            assert_run(0, "earlier\n",
                       "echo earlier >job.log; " TRACE "%s -- echo hi >>job.log 7>&1; cat job.log",
                       outputs[i])
                .out;
        assert_contains(log, "hi\n");
        assert_contains(log, "status");
    }
}

static void a_file_that_is_written_to_meanwhile_is_added_to(void **state)
{
    static const char *const outputs[][2] = {{"--output", "status"}, {"--timeline", "traceEvents"}};
    scratch_write("job", "echo result >>log\n");
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        assert_run(0, "log was written to", "echo earlier >log; " TRACE "%s log sh job 2>&1",
                   outputs[i][0]);
        assert_contains(assert_run(0, "earlier\nresult\n", "cat log").out, outputs[i][1]);
    }
}

static void the_programs_own_files_are_refused(void **state)
{
    static const char *const cases[] = {
        "--output train.py -- sh train.py",
        "--output link -- sh ./train.py",
        "--output train.py -- sh -c 'sh train.py;'",
        "--output train.py -- touch ran --reference=train.py",
        "--output train.py -- train.py",
        "--output train.py -- python3 -m train",
        "--output train.py -- sh <train.py",
        "--output ran -- touch ./ran",
        "--record train.py --overwrite -- sh train.py",
    };
    scratch_write("train.py", "touch ran\n");
    assert_run(0, "", "ln -s train.py link");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_run(2, "nother name", "PATH=$PATH:$PWD " TRACE "%s", cases[i]);
        assert_run(0, "touch ran\n", "test ! -e ran && cat train.py");
    }
    assert_run(2, "the same file", TRACE "--output both --record ./both true");
}

static void closed_descriptors_stay_closed_and_the_report_is_whole(void **state)
{
    static const char *const closings[] = {"0<&-", "1>&-", "2>&-"};
    for (size_t i = 0; i < COUNT_OF(closings); i++) {
        assert_run(0, "",
                   "seq 10000 >report; " TRACE
                   "--format json --output report test ! -e /proc/self/fd/%zu %s",
                   i, closings[i]);
        assert_int_equal(json_integer_value(json_at(run_json("cat report"), "format")), 1);
    }
}

static void as_a_containers_first_process_it_waits_for_the_checkpoint(void **state)
{
    if (run_shell("unshare --pid --fork --mount-proc true").status != 0)
        skip();
    scratch_write("job", "trap 'sleep 0.2; echo saved; trap - TERM; kill $$' TERM; (true &)\n"
                         "kill 1; while :; do sleep 0.02; done\n");
    assert_contains(
        assert_run(128 + 15, "status 143", "unshare --pid --fork --mount-proc env " TRACE "sh job")
            .out,
        "saved");
}

static void it_needs_nowhere_to_write(void **state)
{
    if (run_shell("unshare --mount true").status != 0)
        skip();
    assert_run(
        0, "upload",
        "unshare --mount sh -c 'for d in /var/cache /var/tmp /tmp; do mount --rbind $d $d && "
        "mount -o remount,bind,ro $d; done; " TRACE "--output - " TRACED "'");
}

static void the_librarys_path_never_names_another_file(void **state)
{
    assert_run(0, "",
               TRACE "sh -c 'test -f $CUDA_INJECTION64_PATH && echo $CUDA_INJECTION64_PATH >path'");
    assert_run(0, "", "test ! -e $(cat path)");
    /* A later process with the same id has files open by every low number. */
    if (geteuid() == 0 && run_shell("unshare --mount true").status == 0)
        assert_run(0, "/proc/",
                   "unshare --mount sh -c 'mount -t tmpfs -o ro none /var/cache; " TRACE
                   "printenv CUDA_INJECTION64_PATH' | tee path");
    assert_run(0, "",
               "bash -c 'for i in $(seq 3 99); do eval \"exec $i<path\"; done; "
               "test ! -e $(sed \"s,^/proc/[0-9]*,/proc/$$,\" path)'");
}

static void a_program_of_roots_that_becomes_another_user_is_traced(void **state)
{
    if (geteuid() != 0)
        skip();
    require_program("setpriv");
    assert_run(0, "upload",
               "cp -L " TRACED " $BWSCOPE_STANDINS/lib*.so.*[0-9] . && chmod -R a+rX . && " TRACE
               "--output - env LD_LIBRARY_PATH=$PWD setpriv --reuid 65534 --regid 65534 "
               "--clear-groups ./traced");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STANDIN_TEST(graphs_replay),
        STANDIN_TEST(cupti_13_0_is_kept_from_leaking),
        STANDIN_TEST(a_driver_that_cannot_cancel_a_call_is_left_to_make_it),
        STANDIN_TEST(a_program_hears_of_its_own_errors_and_of_no_cancelled_call),
        STANDIN_TEST(a_green_context_is_lent_to_the_deputy),
        STANDIN_TEST(an_upload_stays_on_its_threads_own_stream),
        STANDIN_TEST(a_deputy_makes_no_step_longer_in_the_report),
        STANDIN_TEST(a_leak_is_told_only_where_it_cannot_be_avoided),
        STANDIN_TEST(a_programs_own_profiler_gets_its_calls),
        STANDIN_TEST(only_names_of_files_that_exist_are_kept),
        STANDIN_TEST(a_log_that_it_was_started_with_is_added_to),
        STANDIN_TEST(a_file_that_is_written_to_meanwhile_is_added_to),
        STANDIN_TEST(the_programs_own_files_are_refused),
        STANDIN_TEST(closed_descriptors_stay_closed_and_the_report_is_whole),
        STANDIN_TEST(as_a_containers_first_process_it_waits_for_the_checkpoint),
        STANDIN_TEST(it_needs_nowhere_to_write),
        STANDIN_TEST(the_librarys_path_never_names_another_file),
        STANDIN_TEST(a_program_of_roots_that_becomes_another_user_is_traced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
