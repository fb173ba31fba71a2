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

static void the_view_fits_any_terminal(void **state)
{
    assert_run(0, "", "\"$BWSCOPE\" trace --demo --record demo.jsonl");
    const int fd = open(label("%s/demo.jsonl", scratch_folder()).text, O_RDONLY);
    struct explorer *explorer = explorer_create_with(&(struct tui_config){
        .engine.settings = settings_default(),
        .source = replay_create(recording_reader_create(fd, "demo", NULL, 0))});
    explorer_run(explorer, 8);
    assert_contains(explorer_text(explorer),
                    "Pageable copies take 37% of the loop, at train.py:41.");
    explorer_keys(explorer, "PgDn PgUp 1 3", 6);
    assert_contains(explorer_text(explorer), "7.70 GB/s while copying, of 25.1 GB/s pinned");
    for (explorer->width = 40; explorer->width < 220; explorer->width += 7)
        for (explorer->height = 12; explorer->height < 60; explorer->height += 3)
            explorer_draw(explorer);
    explorer_destroy(explorer);
    close(fd);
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

static void output_outlives_a_killed_bwscope(void **state)
{
    struct terminal *terminal =
        terminal_start("(" TRACE "sh -c 'echo before $PPID.; until test -e go; do sleep 0.05; "
                       "done; kill -KILL $PPID; sleep 0.1; echo after'); sleep 1000");
    terminal_await(terminal, "before");
    scratch_write("go", "");
    assert_contains(terminal_await(terminal, "after"), "before");
    assert_false(terminal->alternate);
    terminal_destroy(terminal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_view_fits_any_terminal),
        cmocka_unit_test(q_leaves_the_screen_with_all_output_and_the_keyboard),
        cmocka_unit_test(ctrl_c_goes_to_the_program),
        cmocka_unit_test(much_output_holds_nothing_up_and_comes_at_the_end),
        cmocka_unit_test(output_outlives_a_killed_bwscope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
