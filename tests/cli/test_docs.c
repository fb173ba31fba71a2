/* The manual's tables against the program's. */
#include "cli/options.h"
#include "engine/base/embedded.h"
#include "engine/formats/event_json.h"
#include "tests/support/run.h"
#include "tui/keys/actions.h"

static const char *page(const char *name)
{
    return run_shell("cat \"$BWSCOPE_SOURCE/docs/%s\"", name).out;
}

static void check_vocabulary(const char *text, const struct vocabulary *vocabulary)
{
    for (int i = 0; vocabulary && i < vocabulary->count; i++)
        assert_contains(text, label("`%s`", vocabulary->terms[i].name).text);
}

static void usage_has_every_command_option_key_and_theme(void **state)
{
    const char *text = page("usage.md");
    for (int i = 1; i < COMMAND_COUNT; i++)
        assert_contains(text, label("`bwscope %s", commands[i].name).text);
    for (size_t i = 0; i < option_count; i++) {
        if (option_specs[i].help)
            assert_contains(text, label("`--%s`", option_specs[i].name).text);
        check_vocabulary(text, option_specs[i].choices);
    }
    for (size_t i = 0; i < action_count; i++)
        assert_contains(text, label("`%s`", action_keys(&actions[i]).text).text);
    for (int i = 0; i < embedded_themes.count; i++)
        assert_contains(text, label("`%s`", embedded_themes.files[i].name).text);
}

static void scripts_has_every_event_and_field_of_a_result(void **state)
{
    json_t *result = json_at(run_json("\"$BWSCOPE\" measure --demo --format json"), "results.0");
    const char *text = page("scripts.md");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (result, key, value)
        assert_contains(text, label("`%s`", key).text);
    check_vocabulary(text, &event_types);
}

static void the_examples_of_files_are_accepted(void **state)
{
    const char *example = "sed -n '/^```ini/,/^```$/{/```/!p}' \"$BWSCOPE_SOURCE/docs";
    json_t *report = run_json(
        "mkdir bwscope && %s/usage.md\" >bwscope/config.ini && %s/scenarios.md\" >mine.ini && "
        "XDG_CONFIG_HOME=$PWD \"$BWSCOPE\" measure --demo=mine.ini --format json",
        example, example);
    assert_int_equal(json_integer_value(json_at(report, "results.0.size_bytes")), 256 * MIB);
    assert_int_equal(json_integer_value(json_at(report, "gpus.1.link.width")), 4);
}

/* Those that need no GPU, terminal or other program. Some show a fault, and so exit 1. */
static void the_examples_of_commands_run(void **state)
{
    char *lines = strdup(
        assert_run(
            0, "bwscope compare",
            "cd \"$BWSCOPE_SOURCE\" && cat README.md docs/*.md | sed -n '/^```sh/,/^```$/p' | "
            "grep -E '^bwscope .*(--demo|--rate|--sample|compare)'")
            .out);
    char *rest = lines;
    for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
        const struct outcome outcome = run_shell("bwscope() { \"$BWSCOPE\" \"$@\"; }; %s\n", line);
        const bool shows_fault = strstr(line, "simulated fault") || strstr(line, "compare");
        if (outcome.status != shows_fault)
            fail_msg("%s: exit %d: %s", line, outcome.status, outcome.err);
    }
    free(lines);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usage_has_every_command_option_key_and_theme),
        cmocka_unit_test(scripts_has_every_event_and_field_of_a_result),
        cmocka_unit_test(the_examples_of_files_are_accepted),
        cmocka_unit_test(the_examples_of_commands_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
