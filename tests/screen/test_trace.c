/* The Trace view, and the traced program's terminal. */
#include "tests/screen/explorer.h"
#include "tests/screen/terminal.h"

#include "engine/formats/replay.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACE "STANDIN_FREE_MIB=100 LD_LIBRARY_PATH=$BWSCOPE_STANDINS exec \"$BWSCOPE\" trace -- "
#define ECHO_PROGRAM "\"$BWSCOPE_STANDINS/traced\" echo"

static struct explorer *replay_of(int fd)
{
    struct explorer *explorer = explorer_create_with(&(struct tui_config){
        .engine.settings = settings_default(),
        .source = replay_create(recording_reader_create(fd, "demo", NULL, 0))});
    explorer_run(explorer, 8);
    return explorer;
}

static void the_view_fits_any_terminal(void **state)
{
    assert_run(0, "", "\"$BWSCOPE\" trace --demo --record demo.jsonl");
    const int fd = open(label("%s/demo.jsonl", scratch_folder()).text, O_RDONLY);
    struct explorer *explorer = replay_of(fd);
    assert_contains(explorer_text(explorer),
                    "Pinning the data at train.py:41 would make a step 25% shorter");
    assert_contains(explorer_text(explorer), "One step, 56.1 ms");
    explorer_keys(explorer, "PgDn PgUp 1 3", 6);
    static const char *const presses[][2] = {
        {"Right Right Right Right Right Right", "the copy at train.py:41"},
        {"z z", "×4"},
        {"Down Enter", "train.py:48 in main"},
        {"Escape", "Findings"}};
    for (size_t i = 0; i < COUNT_OF(presses); i++) {
        explorer->width = 120;
        explorer->height = 36;
        explorer_keys(explorer, presses[i][0], 0);
        assert_contains(explorer_text(explorer), presses[i][1]);
        for (explorer->width = 40; explorer->width < 220; explorer->width += 11)
            for (explorer->height = 12; explorer->height < 60; explorer->height += 3)
                explorer_draw(explorer);
    }
    assert_contains(explorer_text(explorer), "7.70 GB/s while copying, of 25.1 GB/s pinned");
    explorer_destroy(explorer);
    close(fd);
}

/* The simulated job's own process is made into one that was there before it. */
static void a_shared_gpu_is_nowhere_called_idle(void **state)
{
    assert_run(0, "",
               "\"$BWSCOPE\" trace --demo --record own.jsonl && sed -e 's/\"python\"/\"blender\"/' "
               "-e '/\"event\":\"processes\"/s/\\[\\]/[{\"pid\":4312}]/' own.jsonl > shared.jsonl");
    const int fd = open(label("%s/shared.jsonl", scratch_folder()).text, O_RDONLY);
    struct explorer *explorer = replay_of(fd);
    assert_contains(explorer_text(explorer), "of it; blender (4312) uses it too");
    static const char *const presses[] = {"", "Right Right Right Right Right Right", "Enter"};
    for (size_t i = 0; i < COUNT_OF(presses); i++) {
        explorer_keys(explorer, presses[i], 0);
        assert_contains(explorer_text(explorer), "off GPU");
        assert_lacks(explorer_text(explorer), "idle");
    }
    explorer_destroy(explorer);
    close(fd);
    const char *texts = run_shell("\"$BWSCOPE\" doctor shared.jsonl; "
                                  "\"$BWSCOPE\" compare own.jsonl shared.jsonl")
                            .out;
    assert_contains(texts, "it is off a shared GPU");
    assert_contains(texts, "off a step");
    assert_lacks(texts, "idle");
    assert_contains(run_shell("\"$BWSCOPE\" doctor shared.jsonl --format json").out,
                    "\"shared_with\": \"blender (4312)\"");
}

static void q_leaves_the_screen_with_all_output_and_the_keyboard(void **state)
{
    struct terminal *terminal = terminal_start(
        TRACE "sh -c 'test -t 1 && echo first; seq 8 >&2; %s; exit 4'", ECHO_PROGRAM);
    terminal_await(terminal, "ready");
    terminal_await(terminal, "download");
    terminal_type(terminal, "q");
    assert_contains(terminal_await(terminal, "runs on"), "first");
    terminal_type(terminal, "hello\r");
    terminal_await(terminal, "heard hello");
    terminal_type(terminal, "\004");
    terminal_await(terminal, "Not seen");
    assert_int_equal(WEXITSTATUS(terminal_await_job(terminal, true)), 4);
    terminal_assert_as_found(terminal);
    terminal_destroy(terminal);
}

static void ctrl_c_goes_to_the_program(void **state)
{
    struct terminal *terminal = terminal_start(
        TRACE "sh -c 'trap \"echo caught; exit 9\" INT; echo ready; while :; do sleep 0.05; done'");
    terminal_await(terminal, "ready");
    terminal_type(terminal, "\003");
    assert_contains(terminal_await(terminal, "ended with status 9"), "caught");
    assert_int_equal(WEXITSTATUS(terminal_await_job(terminal, true)), 9);
    terminal_destroy(terminal);
}

static void much_output_holds_nothing_up_and_comes_at_the_end(void **state)
{
    struct terminal *terminal = terminal_start(TRACE "seq 100000");
    assert_contains(terminal_await(terminal, "ended with status 0 after"), "100000");
    assert_int_equal(terminal_await_job(terminal, true), 0);
    terminal_assert_as_found(terminal);
    terminal_destroy(terminal);
}

static void await_file(const char *name)
{
    assert_run(0, "", "timeout 30 sh -c 'until test -e %s; do sleep 0.01; done'", name);
}

static void output_outlives_a_killed_bwscope(void **state)
{
    struct terminal *terminal = terminal_start(
        "sh -c 'echo $$ >pid; " TRACE "sh -c \"echo line-1; until test -e go; do sleep 0.02; done; "
        "echo line-2\"'; sleep 1000");
    terminal_await(terminal, "line-1");
    assert_run(0, "", "kill -KILL $(cat pid) && touch go");
    assert_contains(terminal_await(terminal, "line-2"), "line-1");
    terminal_assert_as_found(terminal);
    terminal_destroy(terminal);
}

static void output_outlives_a_killed_leader(void **state)
{
    struct terminal *terminal =
        terminal_start(TRACE "sh -c 'echo $PPID >leader; echo kept; exec sleep 1000'");
    terminal_await(terminal, "kept");
    assert_run(0, "", "kill -KILL $(cat leader)");
    terminal_await_job(terminal, true);
    terminal_assert_as_found(terminal);
    assert_contains(terminal->text, "kept");
    terminal_destroy(terminal);
}

static void keys_that_come_with_the_q_are_the_programs(void **state)
{
    struct terminal *terminal = terminal_start(TRACE "sh -c 'echo asks; read x; echo \"got $x.\"'");
    terminal_await(terminal, "asks");
    terminal_type(terminal, "qyes please\r");
    terminal_await(terminal, "got yes please.");
    terminal_destroy(terminal);
}

static void a_stopped_job_that_is_killed_has_shown_its_output_and_takes_the_program(void **state)
{
    struct terminal *terminal =
        terminal_start(TRACE "sh -c 'echo $$ >own; echo kept; exec sleep 1000'");
    terminal_await(terminal, "kept");
    terminal_type(terminal, "\032");
    assert_true(WIFSTOPPED(terminal_await_job(terminal, true)));
    terminal_assert_as_found(terminal);
    assert_contains(terminal->text, "kept");
    kill(-terminal->job, SIGCONT);
    terminal_await(terminal, "Output");
    kill(-terminal->job, SIGKILL);
    assert_run(0, "",
               "read pid <own; "
               "timeout 30 sh -c \"while test -e /proc/$pid; do sleep 0.01; done\"");
    terminal_destroy(terminal);
}

static void a_program_that_is_stopped_and_continued_alone_is_followed_to_its_end(void **state)
{
    struct terminal *terminal = terminal_start(
        TRACE "sh -c 'echo $$ >new; mv new alone; until test -e on; do sleep 0.01; done; exit 4'");
    await_file("alone");
    terminal_await(terminal, "Trace");
    assert_run(0, "", "kill -TSTP $(cat alone)");
    assert_true(WIFSTOPPED(terminal_await_job(terminal, true)));
    assert_run(0, "", "touch on; kill -CONT $(cat alone)");
    assert_int_equal(WEXITSTATUS(terminal_await_job(terminal, false)), 4);
    terminal_destroy(terminal);
}

static void more_output_than_is_kept_ends_the_screen_and_needs_no_disk(void **state)
{
    struct terminal *terminal =
        terminal_start("ulimit -f 1024; TMPDIR=/nonexistent " TRACE
                       "sh -c 'echo first; head -c 40000000 /dev/zero; echo last; read x'");
    terminal_await(terminal, "has printed much");
    assert_contains(terminal_await(terminal, "last"), "first");
    assert_false(terminal->alternate);
    terminal_destroy(terminal);
}

static void without_a_screen_to_be_had_the_program_just_runs(void **state)
{
    static const char *const commands[] = {
        "TERM=dumb " TRACE "sh program",
        "set -m; (" TRACE "sh program) & wait",
        "(" TRACE "sh program) & wait",
        "exec 3>&1; (" TRACE "sh program) 2>&1 >&3 | cat",
    };
    scratch_write("program", "echo running; until test -e done; do sleep 0.02; done\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct terminal *terminal = terminal_start("rm -f done; %s", commands[i]);
        terminal_await(terminal, "running");
        terminal_assert_as_found(terminal);
        scratch_write("done", "");
        assert_int_equal(terminal_await_job(terminal, true), 0);
        terminal_destroy(terminal);
    }
}

static void a_question_is_pointed_out_and_its_answer_saves_nothing(void **state)
{
    struct terminal *terminal = terminal_start(
        TRACE "sh -c 'printf \"Name? \"; read name; echo \"hello $name\"; touch end'");
    terminal_await(terminal, "The program wants input. Press q");
    terminal_type(terminal, "vw");
    terminal_await(terminal, "Ctrl-S to write results");
    terminal_type(terminal, "\r");
    terminal_await(terminal, "To type to the program, press q first");
    assert_run(0, "", "! ls bwscope-*");
    terminal_type(terminal, "v\023");
    terminal_await(terminal, "Saved bwscope-");
    terminal_type(terminal, "q");
    terminal_await(terminal, "runs on");
    terminal_await(terminal, "\nName?");
    terminal_type(terminal, "wave\r");
    terminal_await(terminal, "hello wave");
    await_file("end");
    terminal_destroy(terminal);
}

static void ctrl_c_under_the_screen_ends_a_scripts_loop(void **state)
{
    struct terminal *terminal = terminal_start("exec bash -c 'for i in 1 2; do (" TRACE
                                               "sh -c \"echo round $i; exec sleep 1000\"); done'");
    terminal_await(terminal, "round 1");
    terminal_type(terminal, "\003");
    const int status = terminal_await_job(terminal, true);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGINT);
    terminal_destroy(terminal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_view_fits_any_terminal),
        cmocka_unit_test(a_shared_gpu_is_nowhere_called_idle),
        cmocka_unit_test(q_leaves_the_screen_with_all_output_and_the_keyboard),
        cmocka_unit_test(ctrl_c_goes_to_the_program),
        cmocka_unit_test(much_output_holds_nothing_up_and_comes_at_the_end),
        cmocka_unit_test(output_outlives_a_killed_bwscope),
        cmocka_unit_test(output_outlives_a_killed_leader),
        cmocka_unit_test(keys_that_come_with_the_q_are_the_programs),
        cmocka_unit_test(a_stopped_job_that_is_killed_has_shown_its_output_and_takes_the_program),
        cmocka_unit_test(a_program_that_is_stopped_and_continued_alone_is_followed_to_its_end),
        cmocka_unit_test(more_output_than_is_kept_ends_the_screen_and_needs_no_disk),
        cmocka_unit_test(without_a_screen_to_be_had_the_program_just_runs),
        cmocka_unit_test(a_question_is_pointed_out_and_its_answer_saves_nothing),
        cmocka_unit_test(ctrl_c_under_the_screen_ends_a_scripts_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
