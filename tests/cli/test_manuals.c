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

static const char *bash_offers(const char *words)
{
    return assert_run(
               0, "",
               "bash -c '. \"$0\"; COMP_WORDS=(bwscope %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
               "_bwscope; printf \"%%s\\n\" \"${COMPREPLY[@]}\"' " BUILT "bwscope.bash",
               words)
        .out;
}

/* `offers` gives what a shell would complete to, for the start of an option after `typed`. */
static void expect_options_by_command(const char *(*offers)(const char *typed))
{
    expect_every_name(offers(""), "--");
    /* This host is a kind of load, and the command is still to come. */
    expect_every_name(offers("--load host"), "--");
    for (int command = COMMAND_MEASURE; command < COMMAND_COUNT; command++) {
        const char *text = offers(label("--load host %s", commands[command].name).text);
        FOR_EACH_OPTION (spec) {
            char line[64];
            snprintf(line, sizeof line, "--%s\n", spec->name);
            check_contains(text, line, spec->help && bit_has(spec->commands, command), __FILE__,
                           __LINE__);
        }
    }
}

static const char *bash_options(const char *typed)
{
    return bash_offers(label("%s --", typed).text);
}

static void bash_completes(void **state)
{
    expect_options_by_command(bash_options);
    expect_every_command(bash_offers("\"\""));
    assert_string_equal(bash_offers("--memory p"), "pinned\npageable\n");
    assert_string_equal(bash_offers("--demo = two"), "two-sockets\n");
    assert_string_equal(bash_offers("--load = host si"), "sizes\n");
    assert_string_equal(bash_offers("measure si"), "\n");
    assert_string_equal(bash_offers("load --gpu 0 v"), "vram\n");
}

/* The first word of each specification that _arguments is given. */
static const char *zsh_options(const char *typed)
{
    const struct outcome offers =
        assert_run(0, "",
                   "zsh -fc '_arguments() { print -rl -- ${@%%%%[=[]*} }; words=(bwscope %s --); "
                   "CURRENT=$#words; () { . $1 } $0' " BUILT "_bwscope",
                   typed);
    assert_string_equal(offers.err, "");
    return offers.out;
}

static void zsh_reads_its_completions(void **state)
{
    require_program("zsh");
    expect_options_by_command(zsh_options);
    expect_every_command(zsh_options(""));
    assert_contains(zsh_options("load"), "vram");
}

static const char *fish_offers(const char *line)
{
    const struct outcome offers =
        assert_run(0, "",
                   "HOME=$PWD XDG_CONFIG_HOME=$PWD fish --no-config -c 'source $argv[1]; "
                   "complete -C \"bwscope %s\"' " BUILT "bwscope.fish | cut -f1",
                   line);
    assert_string_equal(offers.err, "");
    return offers.out;
}

static const char *fish_options(const char *typed)
{
    return fish_offers(label("%s --", typed).text);
}

static void fish_completes(void **state)
{
    require_program("fish");
    expect_options_by_command(fish_options);
    expect_every_command(fish_offers(""));
    assert_contains(fish_offers("--memory "), "pageable");
    assert_string_equal(fish_offers("load --gpu 0 v"), "vram\n");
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
