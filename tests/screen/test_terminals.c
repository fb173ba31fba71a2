/* The real binary in each kind of terminal: keys in, screens out. */
#include "tests/screen/terminal.h"

#include <sys/wait.h>
#include <unistd.h>

enum { LEFT_BUTTON = 0, WHEEL_DOWN = 65, TITLE_ROW = 4 };
enum colouring { NO_COLOURS, BASIC_COLOURS, MANY_COLOURS };

static void check_terminal(const char *environment, const char *corner, const char *fill,
                           enum colouring colouring)
{
    struct terminal *terminal = terminal_start("exec env %s \"$BWSCOPE\" --demo", environment);
    terminal_await(terminal, fill);
    terminal_await(terminal, corner);
    terminal_await(terminal, "SIMULATED");
    terminal_await(terminal, "% of 31.5");
    const VTermColor border = terminal_cell(terminal, 0, TITLE_ROW).fg;
    assert_int_equal(VTERM_COLOR_IS_DEFAULT_FG(&border), colouring == NO_COLOURS);
    if (colouring != NO_COLOURS)
        assert_int_equal(VTERM_COLOR_IS_INDEXED(&border) && border.indexed.idx < 8,
                         colouring == BASIC_COLOURS);
    /* The chosen tab stands out by its colour, or else in reverse. */
    assert_int_equal(terminal_cell(terminal, 4, 0).attrs.reverse, colouring != MANY_COLOURS);
    terminal_type(terminal, "m");
    terminal_await(terminal, "mem pageable");
    terminal_type(terminal, "\033[Z");
    terminal_await(terminal, "RTX 3080");
    terminal_type(terminal, "\033[D");
    terminal_await(terminal, "At 0:");
    terminal_type(terminal, "\033");
    terminal_await(terminal, "q quit");
    terminal_quit(terminal);
}

static void terminals_with_256_colours_get_braille(void **state)
{
    check_terminal("TERM=xterm-256color", "╭", "⣿", MANY_COLOURS);
    check_terminal("TERM=tmux-256color", "╭", "⣿", MANY_COLOURS);
    check_terminal("TERM=vte-256color", "╭", "⣿", MANY_COLOURS);
    check_terminal("TERM=xterm XTERM_VERSION=379", "╭", "⣿", MANY_COLOURS);
    check_terminal("TERM=a-name-from-the-future", "╭", "⣿", MANY_COLOURS);
}

static void plainer_terminals_get_what_they_can_show(void **state)
{
    check_terminal("TERM=screen", "╭", "⣿", BASIC_COLOURS);
    check_terminal("TERM=linux", "┌", "█", BASIC_COLOURS);
    check_terminal("TERM=vt100", "+- GPU 0", "###", NO_COLOURS);
}

static void no_color_and_the_locale_are_heeded(void **state)
{
    check_terminal("NO_COLOR=1 COLORTERM=truecolor", "╭", "⣿", NO_COLOURS);
    check_terminal("LC_ALL= LC_CTYPE= LANG=C", "+- GPU 0", "###", MANY_COLOURS);
    check_terminal("LC_ALL=xx_XX.UTF-8", "+- GPU 0", "###", MANY_COLOURS);
}

/* libvterm misreads this terminal's colours, so they are looked for among the bytes. */
static void direct_colour_is_the_themes_own(void **state)
{
    if (run_shell("infocmp xterm-direct").status != 0)
        skip();
    scratch_write("exact.theme", "theme[cpu_box]=\"1 2 3\"\n");
    struct terminal *terminal =
        terminal_start("TERM=xterm-direct exec \"$BWSCOPE\" --demo --theme exact.theme");
    char bytes[65536] = "";
    for (size_t used = 0; !strstr(bytes, "38:2::1:2:3m");) {
        const ssize_t count = read(terminal->master, bytes + used, sizeof bytes - 1 - used);
        assert_true(count > 0);
        used += (size_t)count;
    }
    terminal_destroy(terminal);
}

static void a_dumb_terminal_is_pointed_to_measure(void **state)
{
    struct terminal *terminal = terminal_start("TERM=dumb exec \"$BWSCOPE\" --demo");
    const int status = terminal_await_job(terminal, true);
    assert_int_equal(WEXITSTATUS(status), 2);
    terminal_await(terminal, "bwscope measure");
    terminal_assert_as_found(terminal);
    terminal_destroy(terminal);
}

static void clicks_and_the_wheel_land_where_they_are_made(void **state)
{
    static const char *const terms[] = {"xterm-256color", "tmux-256color"};
    for (size_t i = 0; i < COUNT_OF(terms); i++) {
        struct terminal *terminal = terminal_start("TERM=%s exec \"$BWSCOPE\" --demo", terms[i]);
        terminal_await(terminal, "GPU 1");
        assert_true(terminal->mouse);
        terminal_click(terminal, LEFT_BUTTON, 3, 3);
        terminal_await(terminal, "RTX 3080");
        terminal_click(terminal, LEFT_BUTTON, 4, 1);
        terminal_await(terminal, "cudaMallocHost");
        terminal_click(terminal, WHEEL_DOWN, 40, 12);
        terminal_type(terminal, "\r");
        terminal_await(terminal, "mem pageable");
        terminal_click(terminal, WHEEL_DOWN, 40, 8);
        terminal_await(terminal, "-20 s");
        terminal_click(terminal, LEFT_BUTTON, 40, 8);
        terminal_await(terminal, "At 0:");
        terminal_click(terminal, LEFT_BUTTON, 13, 0);
        terminal_await(terminal, "mode queued");
        terminal_quit(terminal);
    }
}

static void the_frame_follows_a_resize(void **state)
{
    struct terminal *terminal = terminal_start("exec \"$BWSCOPE\" --demo");
    terminal_await(terminal, "RTX 4090");
    terminal_resize(terminal, 160, 40);
    terminal_await(terminal, "╯╰");
    terminal_resize(terminal, 30, 8);
    terminal_await(terminal, "needs more room");
    terminal_resize(terminal, 80, 24);
    terminal_await(terminal, "q quit \n");
    terminal_quit(terminal);
}

static void an_endless_escape_sequence_does_not_stop_the_keys(void **state)
{
    struct terminal *terminal = terminal_start("exec \"$BWSCOPE\" --demo");
    terminal_await(terminal, "RTX 4090");
    terminal_type(terminal, "\033[");
    for (int i = 0; i < 100; i++)
        terminal_type(terminal, "0;0;0;0;0;");
    terminal_type(terminal, "?");
    terminal_await(terminal, "how to read");
    terminal_quit(terminal);
}

static void a_piped_replay_takes_its_keys_from_the_terminal(void **state)
{
    struct terminal *terminal =
        terminal_start("\"$BWSCOPE\" record - --demo 2>/dev/null | \"$BWSCOPE\" replay -");
    terminal_await(terminal, "REPLAY");
    terminal_await(terminal, "GB/s");
    terminal_type(terminal, "u");
    terminal_await(terminal, "GiB/s");
    terminal_quit(terminal);
}

static void colorterm_gives_the_themes_own_colours(void **state)
{
    check_terminal("COLORTERM=truecolor", "╭", "⣿", MANY_COLOURS);
    check_terminal("TERM=screen COLORTERM=24bit", "╭", "⣿", MANY_COLOURS);
    scratch_write("exact.theme", "theme[cpu_box]=\"1 2 3\"\n");
    struct terminal *terminal =
        terminal_start("COLORTERM=truecolor exec \"$BWSCOPE\" --demo --theme exact.theme");
    terminal_await(terminal, "╭─ GPU 0");
    const VTermColor border = terminal_cell(terminal, 0, TITLE_ROW).fg;
    assert_true(VTERM_COLOR_IS_RGB(&border));
    assert_int_equal(border.rgb.red * 100 + border.rgb.green * 10 + border.rgb.blue, 123);
    terminal_quit(terminal);
}

static void reports_are_wrapped_to_the_terminal(void **state)
{
    struct terminal *terminal =
        terminal_start("\"$BWSCOPE\" doctor --rate 6GB/s --link gen4x16; echo ended; exec cat");
    assert_contains(terminal_await(terminal, "ended"), "                   each way.");
    terminal_destroy(terminal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terminals_with_256_colours_get_braille),
        cmocka_unit_test(plainer_terminals_get_what_they_can_show),
        cmocka_unit_test(no_color_and_the_locale_are_heeded),
        cmocka_unit_test(direct_colour_is_the_themes_own),
        cmocka_unit_test(a_dumb_terminal_is_pointed_to_measure),
        cmocka_unit_test(reports_are_wrapped_to_the_terminal),
        cmocka_unit_test(clicks_and_the_wheel_land_where_they_are_made),
        cmocka_unit_test(the_frame_follows_a_resize),
        cmocka_unit_test(an_endless_escape_sequence_does_not_stop_the_keys),
        cmocka_unit_test(a_piped_replay_takes_its_keys_from_the_terminal),
        cmocka_unit_test(colorterm_gives_the_themes_own_colours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
