/* The manual page and the completions, which are built beside the binary. */
#include "cli/options.h"
#include "tests/support/run.h"

#define BUILT "\"${BWSCOPE%%/*}\"/"

static void expect_every_name(const char *text, const char *before_option)
{
    for (size_t i = 0; i < option_count; i++)
        check_contains(text, label("%s%s", before_option, option_specs[i].name).text,
                       option_specs[i].help != NULL, __FILE__, __LINE__);
}

static void expect_every_command(const char *text)
{
    for (int i = COMMAND_MEASURE; i < COMMAND_COUNT; i++)
        assert_contains(text, commands[i].name);
}

static void help_has_everything(void **state)
{
    const char *text = run_shell("$BWSCOPE --help").out;
    expect_every_name(text, "  --");
    expect_every_command(text);
}

static void the_manual_has_everything_and_no_warning(void **state)
{
    require_program("groff");
    const struct outcome page =
        assert_run(0, "EXIT STATUS", "groff -man -ww -Tascii -P-cbou " BUILT "bwscope.1");
    assert_string_equal(page.err, "");
    expect_every_name(page.out, " --");
    expect_every_command(page.out);
}

static const char *bash_offers(const char *words, int at)
{
    return assert_run(0, "",
                      "bash -c '. \"$0\"; COMP_WORDS=(bwscope %s) COMP_CWORD=%d; _bwscope;"
                      "echo \"${COMPREPLY[*]}\"' " BUILT "bwscope.bash",
                      words, at)
        .out;
}

static void bash_completes(void **state)
{
    expect_every_name(bash_offers("--", 1), "--");
    expect_every_command(bash_offers("", 1));
    assert_string_equal(bash_offers("--memory p", 2), "pinned pageable\n");
    assert_string_equal(bash_offers("--demo = two", 3), "two-sockets\n");
}

static void zsh_reads_its_completions(void **state)
{
    require_program("zsh");
    const char *text =
        assert_run(0, "", "zsh -fc '_arguments() { print -rl -- $@ }; . $0' " BUILT "_bwscope").out;
    expect_every_name(text, "--");
    expect_every_command(text);
}

static void fish_completes(void **state)
{
    require_program("fish");
    const struct outcome offers = assert_run(
        0, "pageable",
        "HOME=$PWD XDG_CONFIG_HOME=$PWD fish --no-config -c 'source $argv[1]; for line in \"\" -- "
        "\"--memory \"; complete -C \"bwscope $line\"; end' " BUILT "bwscope.fish");
    assert_string_equal(offers.err, "");
    expect_every_name(offers.out, "--");
    expect_every_command(offers.out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_has_everything),
        cmocka_unit_test(the_manual_has_everything_and_no_warning),
        cmocka_unit_test(bash_completes),
        cmocka_unit_test(zsh_reads_its_completions),
        cmocka_unit_test(fish_completes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
