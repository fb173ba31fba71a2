/* The config file, and scenario files, as people save them. */
#include "tests/support/run.h"

#define CONFIGURED "XDG_CONFIG_HOME=$PWD $BWSCOPE "

static void expect_result(const char *options, const char *memory, uint64_t size_bytes)
{
    json_t *report = run_json(CONFIGURED "measure --demo --format json %s", options);
    assert_string_equal(json_string_value(json_at(report, "results.0.memory")), memory);
    assert_int_equal(json_integer_value(json_at(report, "results.0.size_bytes")), size_bytes);
}

static void every_spelling_gives_the_same_settings(void **state)
{
    static const char *const texts[] = {
        "size = 2M\nmemory = pageable\n",
        "\xef\xbb\xbfsize=2M\r\nmemory=pageable\r\n",
        "[BWSCOPE] ; mine\nSIZE = 2m\n    Memory\t=\tPAGEABLE",
        "# mine\nsize = \"2 MiB\" # small\n\nmemory = 'pageable' ; slow\n",
        "--size=2M\n--memory=pageable\ntheme = light\ntolerance = 2%\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        scratch_write("bwscope/config.ini", texts[i]);
        expect_result("", "pageable", 2 * MIB);
    }
}

static void the_command_line_wins(void **state)
{
    scratch_write("bwscope/config.ini",
                  "size = 2M\nmemory = staged\nformat = csv\ntogether = on\n");
    expect_result("--size 4M", "staged", 4 * MIB);
    assert_run(0, "0,h2d,pinned,dma,2097152,near,,false,false,",
               CONFIGURED "measure --demo --memory pinned --together=no");
}

static void a_wrong_line_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"size = 2M\n\nsize = big\n", "config.ini:3: size: 'big'"},
        {"# mine\r\nsise = 2M\r\n", "config.ini:2: 'sise'"},
        {"size 2M\n", "config.ini:1: expected 'key = value'"},
        {"[other]\nsize = 2M\n", "config.ini:1: there is no section [other]"},
        {"demo = gen4\n", "config.ini:1: 'demo' can be given only on the command line"},
        {"load = compute\n", "config.ini:1: 'load' can be given only on the command line"},
        {"gpu = \"0\",\"1\"\n", "config.ini:1: gpu: '\"0\"'"},
        {"size = \"2\" M\n", "config.ini:1: size: "},
        {"[bwscope] size = 2M\n", "config.ini:1: a [section] needs a line of its own"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write("bwscope/config.ini", cases[i][0]);
        assert_run(2, cases[i][1], CONFIGURED "measure --demo");
    }
    assert_run(0, "Usage", CONFIGURED "--help");
    assert_run(0, "Result = PASS", CONFIGURED "bandwidthTest --demo");
    assert_run(0, "H2D", CONFIGURED "measure --demo --no-config");
}

static void a_wrong_scenario_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"", "it is empty"},
        {"[gpu]\ncolour = green\n", "mine.ini:2: [gpu] has no key 'colour'"},
        {"[machine]\ngpus = 65\n", "mine.ini:2: gpus: '65' is not a whole number from 0 to 64"},
        {"[gpu 1]\nnode = 0\n", "it names GPU 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write("mine.ini", cases[i][0]);
        assert_run(2, cases[i][1], "$BWSCOPE measure --demo=mine.ini");
    }
    assert_run(2, "larger than 16 MiB", "$BWSCOPE measure --demo=/dev/zero");
}

static void a_command_that_takes_one_kind_of_memory_takes_the_first(void **state)
{
    scratch_write("bwscope/config.ini", "memory = pageable, pinned\n");
    assert_run(0, "pinned", CONFIGURED "measure --demo");
    assert_lacks(assert_run(0, "pageable", CONFIGURED "latency --demo").out, "pinned");
    assert_run(0, "memory pageable", CONFIGURED "--demo");
}

static void a_default_never_defeats_a_command(void **state)
{
    scratch_write("bwscope/config.ini", "pace = watch\nduration = 100ms\n");
    assert_lacks(assert_run(0, "64 MiB", CONFIGURED "measure --demo").out, "watch");
    assert_contains(assert_run(0, "pace watch", CONFIGURED "--demo").out, " 0:0");
    assert_lacks(run_shell(CONFIGURED "--demo").out, " 0:00  SIM");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_settings),
        cmocka_unit_test(the_command_line_wins),
        cmocka_unit_test(a_wrong_line_is_named),
        cmocka_unit_test(a_wrong_scenario_is_named),
        cmocka_unit_test(a_command_that_takes_one_kind_of_memory_takes_the_first),
        cmocka_unit_test(a_default_never_defeats_a_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
