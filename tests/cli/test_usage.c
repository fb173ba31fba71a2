/* Help, wrong usage and exit statuses. */
#include "tests/support/rig.h"

static void help_and_version_go_to_standard_output(void **state)
{
    const struct outcome help = assert_run(0, "bwscope measure --memory", "$BWSCOPE --help");
    assert_string_equal(help.err, "");
    for (const char *line = help.out; *line; line += strcspn(line, "\n") + 1)
        assert_in_range(strcspn(line, "\n"), 0, 80);
    assert_lacks(assert_run(0, "--tolerance", "$BWSCOPE compare -h").out, "--memory");
    assert_run(0, "bwscope " BWSCOPE_VERSION "\n", "$BWSCOPE --version");
    assert_run(0, "two-sockets", "$BWSCOPE --demo=list");
}

static void wrong_usage_is_named_with_what_is_allowed(void **state)
{
    static const char *const cases[][3] = {
        {"--sise 4", "'--sise'", " size "},
        {"mesure", "'mesure'", "measure"},
        {"--size 0", "--size: '0'", "64M"},
        {"--size=-1", "--size: '-1'", "64M"},
        {"--size lots", "'lots'", "64M"},
        {"--size", "--size", "needs a value"},
        {"--memory pined", "'pined'", "write-combined"},
        {"--memory=", "--memory", "write-combined"},
        {"--direction up", "'up'", "h2d"},
        {"--direction h2d,both", "--direction", "both"},
        {"--engine warp", "'warp'", "batch"},
        {"--load heavy", "'heavy'", "desktop"},
        {"--pace slow", "'slow'", "gentle"},
        {"--numa left", "'left'", "near"},
        {"--units furlongs", "'furlongs'", "GiB"},
        {"--graph pie", "'pie'", "braille"},
        {"--duration 0", "--duration: '0'", "500ms"},
        {"--gpu first", "'first'", "PCI address"},
        {"--gpu=", "--gpu", "PCI address"},
        {"measure --demo --gpu 2", "'2'", "GPUs 0 to 1"},
        {"measure --demo --numa 3", "--numa", "no node 3"},
        {"measure --demo=nowhere", "'nowhere'", "--demo=list"},
        {"measure --demo --memory pageable --engine kernel", "kernel", "pinned"},
        {"sizes --demo --from 2M --to 1M", "--from", "--to"},
        {"sizes --format prometheus", "prometheus", "table, csv or json"},
        {"measure --theme light", "measure", "--theme"},
        {"measure extra", "usage", "measure"},
        {"load --demo none", "'none'", "compute"},
        {"replay", "FILE", "--sample"},
        {"replay missing.jsonl", "missing.jsonl", "No such file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct outcome outcome = assert_run(2, cases[i][1], "$BWSCOPE %s", cases[i][0]);
        assert_contains(outcome.err, cases[i][2]);
        assert_string_equal(outcome.out, "");
    }
}

static void options_stand_anywhere_and_ignore_case(void **state)
{
    json_t *report = run_json("$BWSCOPE --size=1.5m --demo MEASURE --memory Pageable "
                              "--direction D2H --gpu 0000:02:00.0 --format JSON");
    assert_int_equal(json_array_size(json_at(report, "results")), 1);
    assert_int_equal(json_integer_value(json_at(report, "results.0.gpu")), 1);
    assert_int_equal(json_integer_value(json_at(report, "results.0.size_bytes")), 1536 * KIB);
    assert_string_equal(json_string_value(json_at(report, "results.0.memory")), "pageable");
    assert_string_equal(json_string_value(json_at(report, "results.0.direction")), "d2h");
    assert_run(0, "\nGPU 1: ", "$BWSCOPE measure --demo --gpu GPU-51000001");
}

static void what_cannot_be_measured_exits_3(void **state)
{
    scratch_write("none.ini", "[machine]\ngpus = 0\n");
    assert_run(3, "no GPU", "$BWSCOPE measure --demo=none.ini");
    assert_run(0, "triad", "$BWSCOPE host --demo=none.ini");
    assert_run(3, "1 TiB does not fit", "$BWSCOPE measure --demo --size 1T");
    assert_run(3, "wrong data", "$BWSCOPE measure --demo=corrupt");
    assert_run(3, "--force", "$BWSCOPE measure --demo=nearly-full");
    assert_run(0, "H2D", "$BWSCOPE measure --demo=nearly-full --force");
    assert_run(3, "could not write the results", "$BWSCOPE measure --demo >/dev/full");
}

static void one_gpu_failing_leaves_the_results_of_the_other(void **state)
{
    static const char *const commands[] = {"measure", "sizes", "latency",
                                           "overlap", "host",  "peers"};
    scratch_write("hang.ini", "[machine]\ngpus = 2\n[gpu 0]\nfail = hang\nfail-call = 9\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_contains(assert_run(3, "GPU 0: a call to the driver has not returned",
                                   "$BWSCOPE %s --demo=hang.ini --format csv", commands[i])
                            .out,
                        strcmp(commands[i], "host") == 0 ? ",1,true\n" : "\n1,d2h,pinned");
}

static void other_load_is_warned_of(void **state)
{
    assert_contains(assert_run(0, "H2D", "$BWSCOPE measure --demo=other-load").err, "dataloader");
    assert_string_equal(assert_run(0, "H2D", "$BWSCOPE measure --demo").err, "");
    assert_contains(assert_run(0, "", "$BWSCOPE load vram --demo --duration 1").err, "SIMULATED");
}

static void a_reader_that_leaves_early_is_no_news(void **state)
{
    assert_string_equal(run_shell("$BWSCOPE peers --demo=shared-uplink --format csv | true").err,
                        "");
}

static void what_could_be_misread_is_refused_or_told(void **state)
{
    assert_run(2, "--demo=link-narrow, with no space", "$BWSCOPE doctor --demo link-narrow");
    assert_run(2, "--demo=mine.ini, with no space", "$BWSCOPE measure --demo mine.ini");
    assert_run(2, "'Mb' is not one of", "$BWSCOPE measure --demo --units Mb");
    assert_run(2, "'Gib/s' is not one of", "$BWSCOPE measure --demo --units Gib/s");
    assert_contains(assert_run(0, "H2D", "$BWSCOPE latency --demo=gen4 --direction both").err,
                    "took turns");
    assert_lacks(assert_run(0, "table, csv or json", "$BWSCOPE sizes --help").out, "markdown");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_and_version_go_to_standard_output),
        cmocka_unit_test(wrong_usage_is_named_with_what_is_allowed),
        cmocka_unit_test(options_stand_anywhere_and_ignore_case),
        cmocka_unit_test(what_cannot_be_measured_exits_3),
        cmocka_unit_test(one_gpu_failing_leaves_the_results_of_the_other),
        cmocka_unit_test(other_load_is_warned_of),
        cmocka_unit_test(a_reader_that_leaves_early_is_no_news),
        cmocka_unit_test(what_could_be_misread_is_refused_or_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
