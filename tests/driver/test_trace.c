/* bwscope trace and its injection library, on the stand-in CUPTI. */
#include "engine/os/clock.h"
#include "engine/trace/loader_workers.h"
#include "tests/driver/fixture.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A GPU that is nearly full is not measured first, which saves each run most of its time. */
#define TRACE "STANDIN_FREE_MIB=100 LD_LIBRARY_PATH=$BWSCOPE_STANDINS \"$BWSCOPE\" trace "
#define TO_JSON TRACE "--format json --output - -- "
#define TRACED "\"$BWSCOPE_STANDINS/traced\""

static json_t *site_named(json_t *report, const char *list, const char *name)
{
    size_t index = 0;
    json_t *site = NULL;
    json_array_foreach (json_at(json_at(report, "trace"), list), index, site)
        if (strcmp(json_string_value(json_at(site, "site")), name) == 0)
            return site;
    fail_msg("there is no site %s in %s", name, json_dumps(json_at(report, "trace"), 0));
    return NULL;
}

static json_int_t whole(json_t *object, const char *path)
{
    assert_true(json_is_integer(json_at(object, path)));
    return json_integer_value(json_at(object, path));
}

static void counts_bytes_and_times_are_exact(void **state)
{
    json_t *report = run_json(TO_JSON TRACED);
    json_t *upload = site_named(report, "sites", "upload");
    assert_string_equal(json_string_value(json_at(upload, "memory")), "pageable");
    assert_int_equal(whole(upload, "gpu"), 0);
    assert_int_equal(whole(upload, "copies"), 100);
    assert_int_equal(whole(upload, "bytes"), 100000000);
    assert_near(whole(upload, "blocked_ns"), 100e6, 0.1);
    assert_near(whole(upload, "waited_ns"), 300e6, 0.1);
    assert_near(whole(upload, "idle_ns"), 100e6, 1.5);
    assert_near(whole(report, "trace.loop.step_ns"), 13e6, 0.1);
    json_t *download = site_named(report, "sites", "download");
    assert_string_equal(json_string_value(json_at(download, "direction")), "d2h");
    assert_near(whole(download, "gain_at_most_ns"), 200e6, 1);
    assert_near(whole(download, "waited_ns"), 500e6, 2);
    assert_int_equal(whole(site_named(report, "pinning", "pin"), "blocked_ns"), 200 * NS_PER_MS);
    assert_int_equal(json_array_size(json_at(report, "trace.sites")), 2);
    assert_int_equal(json_array_size(json_at(report, "trace.troubles")), 0);
}

static void copies_count_without_records_and_in_graphs_but_not_while_captured(void **state)
{
    json_t *report = run_json(TO_JSON TRACED " graph");
    assert_int_equal(whole(site_named(report, "sites", "upload"), "copies"), 100);
    assert_int_equal(whole(site_named(report, "sites", "replay"), "bytes"), 20 * 3000);
    assert_int_equal(whole(site_named(report, "sites", "flood"), "copies"), 500);
    assert_string_equal(json_string_value(json_at(site_named(report, "sites", "flood"), "memory")),
                        "pinned");
}

static void copies_that_name_no_direction_count_between_windows(void **state)
{
    json_t *report = run_json(TO_JSON TRACED " default");
    assert_int_equal(whole(site_named(report, "sites", "copy_by_default"), "bytes"), 100 * 700);
    assert_int_equal(whole(report, "trace.dropped"), 0);
}

static void a_copy_holds_up_work_that_must_also_wait_for_another_program(void **state)
{
    json_t *report = run_json(TO_JSON TRACED " share");
    assert_near(whole(site_named(report, "sites", "share_gpu"), "idle_ns"), 200e6, 2);
    report = run_json(TO_JSON TRACED " share late");
    /* With nothing queued behind them, the copies cost only their calls' 2 microseconds. */
    assert_int_equal(whole(site_named(report, "sites", "share_gpu"), "idle_ns"), 100 * 2000);
}

static void a_buffer_that_cupti_keeps_hides_no_later_idle_time(void **state)
{
    steer("CUPTI=stuck");
    assert_near(whole(site_named(run_json(TO_JSON TRACED " resume"), "sites", "resume"), "idle_ns"),
                200e6, 2);
}

static void records_are_never_switched_while_a_thread_launches(void **state)
{
    steer("CUPTI=busy");
    assert_int_equal(whole(run_json(TO_JSON TRACED " launch"), "trace.exit_status"), 0);
}

static void records_stop_before_the_buffers_run_out(void **state)
{
    assert_run(0, "refused for 0 records", TRACE "--output /dev/null " TRACED " ahead");
    assert_run(0, "refused for 0 records",
               TRACE "--format json --output slow " TRACED " slow-flush");
    assert_int_equal(whole(run_json("cat slow"), "trace.dropped"), 0);
}

static void children_add_up_and_go_by_the_gpus_uuid(void **state)
{
    steer("GPUS=2");
    json_t *report =
        run_json(TO_JSON "sh -c 'export STANDIN_VISIBLE=1; %s & %s fork; wait'", TRACED, TRACED);
    assert_int_equal(whole(report, "trace.processes"), 2);
    assert_int_equal(whole(site_named(report, "sites", "upload"), "copies"), 200);
    assert_int_equal(whole(site_named(report, "sites", "upload"), "gpu"), 1);
}

static void every_copy_of_a_flood_is_counted_or_said_to_be_dropped(void **state)
{
    json_t *report = run_json(TO_JSON TRACED " threads 2000");
    assert_int_equal(whole(site_named(report, "sites", "flood"), "copies"), 8000);
    report = run_json(TO_JSON TRACED " threads 100000");
    json_int_t copies = 0;
    size_t index = 0;
    json_t *site = NULL;
    json_array_foreach (json_at(report, "trace.sites"), index, site)
        copies += whole(site, "copies");
    assert_in_range(400200, copies, copies + whole(report, "trace.dropped"));
}

#define PYTHON "LANG=C.UTF-8 PYTHONPATH=site-packages " TO_JSON "${BWSCOPE_PYTHON:-python3} "

static void write_library(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(__clang__)
    /* A library that may have been built with a sanitizer cannot be loaded into Python. */
    skip();
#endif
    scratch_write(
        "site-packages/library.py",
        "from ctypes import *\nimport os\n"
        "cupti = CDLL(os.environ['BWSCOPE_STANDINS'] + '/libcupti.so.13')\n"
        "cupti.cupti_standin_start()\n"
        "def copy(size):\n    cupti.cupti_standin_copy(1, 1, *map(c_uint64, (size, 1, 1000)))\n"
        "def fit():\n    copy(1)\n    cupti.cupti_standin_copy(1, 1, *map(c_uint64, (2, 1, 9)))\n");
}

static void a_python_site_is_the_users_own_line(void **state)
{
    write_library();
    scratch_write(
        "tränen.py",
        "import library, threading\ndef step():\n    for _ in range(50):\n        library.copy(1)\n"
        "    library.copy(2)\nstep()\nthreading.Thread(target=library.copy, args=[3]).start()\n"
        "for i in 0, 1:\n    exec(compile(i * '\\n' + 'library.copy(7)', 'cell', 'exec'))\n");
    json_t *report = run_json(PYTHON "tränen.py");
    assert_int_equal(whole(site_named(report, "sites", "tränen.py:4"), "bytes"), 50);
    assert_int_equal(whole(site_named(report, "sites", "tränen.py:5"), "bytes"), 2);
    assert_int_equal(whole(site_named(report, "sites", "library.py:6"), "bytes"), 3);
    assert_int_equal(whole(site_named(report, "sites", "cell:2"), "bytes"), 7);
    json_t *stack = json_at(site_named(report, "sites", "tränen.py:4"), "stack");
    assert_string_equal(json_string_value(json_at(stack, "0")), "library.py:6 in copy");
    assert_string_equal(json_string_value(json_at(stack, "1")), "tränen.py:4 in step");
}

static void sites_are_kept_apart_by_folder_file_and_library_line(void **state)
{
    write_library();
    for (int name = 'a'; name <= 'h'; name++) {
        char text[64];
        snprintf(text, sizeof text, "import library\nlibrary.copy(%d)\n", name);
        scratch_write(label("%c/utils.py", name).text, text);
    }
    scratch_write("torchinductor_me/cabc.py", "import library\nlibrary.copy(5)\n");
    scratch_write(
        "main.py",
        "import runpy, library\nfor name in 'abcdefgh': runpy.run_path(name + '/utils.py')\n"
        "runpy.run_path('./torchinductor_me/cabc.py')\nlibrary.fit()\n");
    json_t *report = run_json(PYTHON "main.py");
    for (int name = 'a'; name <= 'h'; name++)
        assert_int_equal(
            whole(site_named(report, "sites", label("%c/utils.py:2", name).text), "bytes"), name);
    assert_int_equal(whole(site_named(report, "sites", "main.py:3"), "bytes"), 5);
    assert_int_equal(json_array_size(json_at(report, "trace.sites")), 8 + 1 + 2);
}

static void an_installed_program_has_its_own_packages_lines(void **state)
{
    write_library();
    scratch_write("site-packages/tool/__init__.py",
                  "import library\ndef main():\n    library.copy(6)\n");
    scratch_write("bin/tool", "import tool\ntool.main()\n");
    assert_int_equal(
        whole(site_named(run_json(PYTHON "bin/tool"), "sites", "__init__.py:3"), "bytes"), 6);
    assert_int_equal(whole(site_named(run_json(PYTHON "-c 'import tool; tool.main()'"), "sites",
                                      "__init__.py:3"),
                           "bytes"),
                     6);
}

/* In each of ten steps, the program's fourth line hands the arrays `a` over and its fifth those of
 * `b`. `uploads` says what JAX then stages, in order, and each takes 2 ms. */
static void assert_handed_bytes(const char *a, const char *b, const char *uploads,
                                json_int_t a_bytes, json_int_t b_bytes)
{
    char text[768];
    snprintf(text, sizeof text,
             "import library, ctypes, os\n"
             "jax = ctypes.CDLL(os.path.abspath('site-packages/jax_plugins/libplugin.so'))\n"
             "def step(i, a, b):\n"
             "    for array in a: jax.plugin_hand_over(array)\n"
             "    for array in b: jax.plugin_hand_over(array)\n"
             "    for array in %s:\n"
             "        library.cupti.cupti_standin_idle(ctypes.c_uint64(2000000))\n"
             "        jax.plugin_upload(bytes(bytearray(array)), len(array))\n"
             "def noise(size, count=1): return [os.urandom(size) for _ in range(count)]\n"
             "for i in range(10): step(i, %s, %s)\n",
             uploads, a, b);
    scratch_write("job.py", text);
    json_t *report = run_json(PYTHON "job.py");
    assert_int_equal(whole(site_named(report, "sites", "job.py:4"), "bytes"), a_bytes);
    assert_int_equal(whole(site_named(report, "sites", "job.py:5"), "bytes"), b_bytes);
}

static void install_plugin(void)
{
    write_library();
    assert_run(0, "",
               "mkdir -p site-packages/jax_plugins && "
               "cp $BWSCOPE_STANDINS/libplugin.so site-packages/jax_plugins");
}

static void each_of_jaxs_uploads_has_the_line_that_handed_it_over(void **state)
{
    install_plugin();
    assert_handed_bytes("noise(100)", "noise(300000)", "a + b", 1000, 3000000);
    assert_handed_bytes("noise(300000)", "noise(100)", "b + a", 3000000, 1000);
    /* Long queues, one of which overtakes a batch. */
    assert_handed_bytes("noise(70, 200)", "noise(90, 200)", "a + b", 140000, 180000);
    assert_handed_bytes("noise(300000)", "noise(90, 100)", "b[::-1] + a", 3000000, 90000);
    /* A strided view is known by its first byte, and two that share it go by their order. */
    assert_handed_bytes("noise(300000)", "noise(100)", "b + [a[0][::2]]", 1500000, 1000);
    assert_handed_bytes("[b'a' + os.urandom(299999)]", "[b'b' + os.urandom(99)]",
                        "[x[::2] for x in b + a]", 1500000, 500);
    assert_handed_bytes("[b'a' + os.urandom(299999)]", "[b'a' + os.urandom(99)]",
                        "[x[::2] for x in (a + b if i else b + a)]", 9 * 150000 + 50,
                        9 * 50 + 150000);
    /* A scalar that overtakes them has neither line. */
    assert_handed_bytes("noise(300000)", "noise(100)", "noise(4) + a + b", 3000000, 1000);
    assert_handed_bytes("[bytes(300000)]", "[bytes(100)]", "[bytes(4)] + a + b", 3000000, 1000);
    /* A small one looks like the start of the large one. */
    assert_handed_bytes("[b'1' * 300000]", "[b'1' * 100]", "b + a", 3000000, 1000);
    assert_handed_bytes("[b'1' * 100]", "[b'1' * 300000]", "a + b", 1000, 3000000);
}

static void each_of_jaxs_scalars_and_downloads_has_the_line_that_waits(void **state)
{
    install_plugin();
    scratch_write(
        "site-packages/jax/__init__.py",
        "import library, ctypes, os\n"
        "plugin = ctypes.CDLL(os.path.abspath('site-packages/jax_plugins/libplugin.so'))\n"
        "def _value(size): plugin.plugin_download(size)\n");
    scratch_write("job.py", "import jax\n"
                            "for i in range(50):\n"
                            "    jax.plugin.plugin_upload(bytes(4), 4)\n"
                            "    jax.plugin.plugin_upload(bytes(8), 8)\n"
                            "    jax._value(4)\n"
                            "    jax._value(12)\n");
    json_t *report = run_json(PYTHON "job.py");
    assert_int_equal(whole(site_named(report, "sites", "job.py:3"), "bytes"), 200);
    assert_int_equal(whole(site_named(report, "sites", "job.py:4"), "bytes"), 400);
    assert_int_equal(whole(site_named(report, "sites", "job.py:5"), "bytes"), 200);
    assert_int_equal(whole(site_named(report, "sites", "job.py:6"), "bytes"), 600);
}

static void source_lines_are_shown_and_never_saved(void **state)
{
    write_library();
    scratch_write("job.py", "import library, os\nos.chdir('/')\nlibrary.copy(9) # secret\n");
    /* This path stays relative, as that of every script does in Python 3.8. */
    scratch_write("main.py", "import runpy\nrunpy.run_path('job.py')\n");
    assert_run(0, "# secret",
               "PYTHONPATH=site-packages " TRACE
               "--output - --record r --timeline t ${BWSCOPE_PYTHON:-python3} main.py");
    assert_lacks(run_shell("cat r t").out, "secret");
    assert_lacks(run_shell(PYTHON "job.py").out, "secret");
}

static void each_trouble_is_told_and_the_program_runs(void **state)
{
    static const char *const cases[][3] = {
        {"STANDIN_CUPTI=taken", "", "another profiler has its CUPTI"},
        {"STANDIN_CUPTI=mute", "", "got no record from CUPTI"},
        {"CUDA_INJECTION64_PATH=/their/tool.so", "", "CUDA_INJECTION64_PATH is already set"},
        {"", "abandon", "gave no last report"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_run(7, cases[i][2], "%s " TRACE "-- sh -c '%s %s && exit 7'", cases[i][0], TRACED,
                   cases[i][1]);
    assert_run(7, "No use of CUDA was seen", "\"$BWSCOPE\" trace sh -c 'exit 7'");
}

static void its_arguments_streams_and_status_are_its_own(void **state)
{
    const struct outcome outcome =
        run_shell("echo in | " TRACE "--output report.txt sh -c 'cat; echo \"$@\" >&2; cat <&5' sh "
                  "--help -- --demo 5</proc/version");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.out, "in\nLinux");
    assert_string_equal(outcome.err, "--help -- --demo\n");
    assert_run(0, "sh ended with status 0", "cat report.txt");
    assert_run(128 + 13, "status 141", TRACE "sh -c 'kill -PIPE $$'");
    assert_run(127, "cannot run 'no-such-program'", TRACE "no-such-program");
    assert_run(126, "Permission denied", TRACE "./report.txt");
    assert_run(2, "usage", TRACE);
    assert_run(2, "decides itself", TRACE "--duration 1 true");
    assert_run(2, "no/such", TRACE "--output no/such touch ran");
    assert_run(0, "", "test ! -e ran");
    assert_run(5, "could not write the report", TRACE "--output /dev/full sh -c 'exit 5'");
}

static void it_runs_on_when_bwscope_is_killed(void **state)
{
    assert_run(0, "ran on",
               TRACE "sh -c 'kill -KILL $PPID; while grep -q \") [^Z]\" /proc/$PPID/stat; do "
                     "sleep 0.01; done; %s && echo ran on' | cat",
               TRACED);
}

static void a_recording_replays_to_the_same_sites(void **state)
{
    assert_run(0, "", TRACE "--record t.jsonl --output /dev/null " TRACED " secret");
    const char *frame = assert_run(0, "0 Trace", "\"$BWSCOPE\" replay t.jsonl").out;
    assert_contains(frame, "traced  ended with status 0");
    assert_contains(frame, "download");
    assert_lacks(run_shell("cat t.jsonl").out, "secret");
}

static void processes_that_end_together_all_count(void **state)
{
    json_t *report = run_json(TO_JSON "sh -c 'for i in $(seq 24); do %s & done; wait'", TRACED);
    assert_int_equal(whole(report, "trace.processes"), 24);
    assert_int_equal(whole(site_named(report, "sites", "upload"), "copies"), 2400);
}

static void a_signal_that_was_ignored_stays_so(void **state)
{
    assert_run(0, "lives", "trap '' PIPE; " TRACE "sh -c 'kill -PIPE $$; echo lives'");
}

/* A fork server stands between the program and its worker, which spins until the pipe is closed. */
static void a_loaders_workers_are_found_below_a_fork_server(void **state)
{
    if (access("/proc/thread-self/children", R_OK) != 0 ||
        access("/proc/self/schedstat", R_OK) != 0)
        skip();
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    const pid_t server = fork();
    if (server == 0) {
        close(ends[1]);
        if (fork() == 0) {
            prctl(PR_SET_NAME, "pt_data_worker");
            for (char byte = 0; read(ends[0], &byte, 1) != 0;) {
            }
        }
        wait(NULL);
        _exit(0);
    }
    struct loader_workers workers = {0};
    assert_true(isnan(loader_workers_look(&workers, getpid(), monotonic_ns())));
    while (!(loader_workers_look(&workers, getpid(), monotonic_ns()) > 0))
        sleep_ns(NS_PER_MS);
    assert_int_equal(workers.count, 1);
    assert_int_not_equal(workers.times[0].pid, server);
    close(ends[0]);
    close(ends[1]);
    assert_int_equal(waitpid(server, NULL, 0), server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STANDIN_TEST(counts_bytes_and_times_are_exact),
        STANDIN_TEST(copies_count_without_records_and_in_graphs_but_not_while_captured),
        STANDIN_TEST(copies_that_name_no_direction_count_between_windows),
        STANDIN_TEST(a_copy_holds_up_work_that_must_also_wait_for_another_program),
        STANDIN_TEST(a_buffer_that_cupti_keeps_hides_no_later_idle_time),
        STANDIN_TEST(records_are_never_switched_while_a_thread_launches),
        STANDIN_TEST(records_stop_before_the_buffers_run_out),
        STANDIN_TEST(children_add_up_and_go_by_the_gpus_uuid),
        STANDIN_TEST(every_copy_of_a_flood_is_counted_or_said_to_be_dropped),
        STANDIN_TEST(a_python_site_is_the_users_own_line),
        STANDIN_TEST(sites_are_kept_apart_by_folder_file_and_library_line),
        STANDIN_TEST(an_installed_program_has_its_own_packages_lines),
        STANDIN_TEST(each_of_jaxs_uploads_has_the_line_that_handed_it_over),
        STANDIN_TEST(each_of_jaxs_scalars_and_downloads_has_the_line_that_waits),
        STANDIN_TEST(source_lines_are_shown_and_never_saved),
        STANDIN_TEST(each_trouble_is_told_and_the_program_runs),
        STANDIN_TEST(its_arguments_streams_and_status_are_its_own),
        STANDIN_TEST(it_runs_on_when_bwscope_is_killed),
        STANDIN_TEST(a_recording_replays_to_the_same_sites),
        STANDIN_TEST(processes_that_end_together_all_count),
        STANDIN_TEST(a_signal_that_was_ignored_stays_so),
        cmocka_unit_test(a_loaders_workers_are_found_below_a_fork_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
