/* Tables, CSV, JSON and Prometheus. */
#include "tests/support/rig.h"

static const struct {
    const char *command, *in_table, *rows, *column;
    size_t row_count;
    double first;
} cases[] = {
    {"measure", "  0  H2D   pinned  64 MiB  25.", "results", "gb_per_s", 3, SIM_H2D_GB_PER_S},
    {"sizes", "fixed cost     2.20 ", "results", "gb_per_s", 114, 1024 / 2240.6},
    {"latency", " 2.67 ms ", "latency", "p50_ns", 3, 0x1p26 / SIM_H2D_GB_PER_S},
    {"overlap", "8 streams     2.8", "overlap", "elapsed_ns", 6, 0x1p26 / SIM_D2H_GB_PER_S},
    {"host", "Host memory can feed the link", "host", "gb_per_s", 8, 80},
    {"peers", "GPU 0  RTX 4090  PCIe Gen4 x16", "results", "gb_per_s", 2, SIM_H2D_GB_PER_S},
};

static double first_in_column(const char *csv, const char *column)
{
    const char *cell = strchr(csv, '\n') + 1;
    const char *heading = strstr(csv, label(",%s,", column).text);
    assert_non_null(heading);
    for (; csv <= heading; csv++)
        if (*csv == ',')
            cell = strchr(cell, ',') + 1;
    return strtod(cell, NULL);
}

static void every_command_gives_its_figures_in_each_format(void **state)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct label command = label("$BWSCOPE %s --demo=gen4", cases[i].command);
        assert_contains(assert_run(0, cases[i].in_table, "%s", command.text).out, "SIMULATED");

        json_t *report = run_json("%s --format json --units MB", command.text);
        json_t *rows = json_at(report, cases[i].rows);
        const double figure = json_number_value(json_at(json_at(rows, "0"), cases[i].column));
        assert_int_equal(json_integer_value(json_at(report, "format")), 1);
        assert_true(json_is_true(json_at(report, "simulated")));
        assert_int_equal(json_integer_value(json_at(report, "gpus.0.link.width")), 16);
        assert_int_equal(json_array_size(rows), cases[i].row_count);
        assert_near(figure, cases[i].first, 2);

        const char *csv = assert_run(0, ",simulated", "%s --format csv", command.text).out;
        const int lines = count_of_text(csv, "\n");
        assert_int_equal(count_of_text(csv, ",true"), lines - 1);
        assert_int_equal(count_of_text(csv, ",") % lines, 0);
        assert_near(first_in_column(csv, cases[i].column), figure, 0.001);
    }
}

static void a_result_has_the_promised_fields(void **state)
{
    static const char *const fields[] = {"gpu",      "direction", "memory", "engine", "size_bytes",
                                         "gb_per_s", "p5",        "p95",    "samples"};
    json_t *result = json_at(run_json("$BWSCOPE measure --demo --format json"), "results.0");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        assert_true(json_is_number(json_at(result, fields[i])) ||
                    json_is_string(json_at(result, fields[i])));
    assert_near(json_number_value(json_at(result, "ceiling_gb_per_s")), 31.5077, 0.001);
    assert_true(json_is_null(json_at(run_json("$BWSCOPE measure --demo=integrated --format json"),
                                     "results.0.ceiling_gb_per_s")));
}

static void tables_follow_the_units(void **state)
{
    assert_run(0, "% of 252\n", "$BWSCOPE measure --demo=gen4 --units Gb");
    assert_run(0, "% of 29.3\n", "$BWSCOPE measure --demo=gen4 --units gib");
}

static void write_odd_name(void)
{
    scratch_write("odd.ini", "[gpu]\nname = =1+1,\"x\\\033]0;title\a\033[2J\xc2\x9b\n"
                             "[process]\nname = @SUM(A1)\033[31m\nload = h2d\n");
}

static void prometheus_has_base_units_and_escaped_labels(void **state)
{
    write_odd_name();
    const char *text = assert_run(0, "\nbwscope_simulated 1\n",
                                  "$BWSCOPE measure --demo=odd.ini --format prometheus")
                           .out;
    assert_contains(text, "name=\"=1+1,\\\"x\\\\?]0;title??[2J?\"");
    const char *rate =
        strstr(text, "\nbwscope_transfer_bytes_per_second{gpu=\"0\",direction=\"h2d\"");
    assert_non_null(rate);
    assert_near(strtod(strchr(rate, '}') + 1, NULL), 1e9 * SIM_H2D_GB_PER_S / 2, 10);
}

static void promtool_has_no_complaint(void **state)
{
    static const char *const commands[] = {"measure --demo --memory all --direction both",
                                           "measure --demo=odd.ini", "measure --demo=corrupt",
                                           "doctor --demo=two-sockets"};
    require_program("promtool");
    write_odd_name();
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_run(0, "bwscope_gpu_up", "$BWSCOPE %s --format prometheus | tee metrics",
                   commands[i]);
        assert_run(0, "", "promtool check metrics <metrics");
        assert_string_equal(
            run_shell("sed 's/ [^ ]*$//' metrics | grep -v '^#' | sort | uniq -d").out, "");
    }
}

static void names_from_outside_stay_text(void **state)
{
    static const char *const commands[] = {"measure",
                                           "peers",
                                           "doctor",
                                           "doctor --format markdown",
                                           "doctor --format csv",
                                           "bandwidthTest",
                                           "--duration 200ms"};
    write_odd_name();
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *text = run_shell("$BWSCOPE %s --demo=odd.ini 2>&1", commands[i]).out;
        assert_true(strlen(text) > 100);
        assert_null(strpbrk(text, "\033\a"));
        assert_lacks(text, "\xc2\x9b");
    }
    assert_string_equal(
        json_string_value(
            json_at(run_json("$BWSCOPE measure --demo=odd.ini --format json"), "gpus.0.name")),
        "=1+1,\"x\\?]0;title??[2J?");
    assert_lacks(assert_run(2, "'--?[2J'", "$BWSCOPE '--\033[2J'").err, "\033");
}

static void no_csv_cell_becomes_a_formula(void **state)
{
    scratch_write("formula.ini", "[gpu]\nname = =1+1\n[process]\nname = =2+2\nload = h2d\n");
    const char *csv = run_shell("$BWSCOPE measure --demo=formula.ini --format json >=3.json;"
                                "$BWSCOPE doctor =3.json --format csv;"
                                "$BWSCOPE compare =3.json =3.json --format csv")
                          .out;
    assert_contains(csv, "simulated\n");
    assert_lacks(csv, ",=");
    assert_lacks(csv, "\n=");
    assert_lacks(csv, "\"=");
}

static void numbers_have_a_point_in_every_locale(void **state)
{
    static const char german[] = "LOCPATH=$PWD LC_ALL=de_DE.ISO-8859-1";
    static const char *const commands[] = {"measure --size 1.5M",     "measure --format csv",
                                           "measure --format json",   "measure --format prometheus",
                                           "record - --duration 0.5", "bandwidthTest"};
    if (run_shell("localedef -i de_DE -f ISO-8859-1 ./de_DE.ISO-8859-1").status != 0)
        skip();
    assert_run(0, ",", "%s locale decimal_point", german);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_run(0, "", "$BWSCOPE %s --demo >plain && %s $BWSCOPE %s --demo | cmp plain",
                   commands[i], german, commands[i]);
}

static void csv_has_no_exponents(void **state)
{
    assert_lacks(assert_run(0, ",267", "$BWSCOPE latency --demo=gen4 --format csv").out, "e+");
    scratch_write("slow.ini", "[gpu]\nstall = 100ms\n");
    assert_lacks(
        assert_run(0, ",0.0000", "$BWSCOPE measure --demo=slow.ini --size 1 --format csv").out,
        "e-");
}

/* In Turkish, I is not the capital of i. */
static void case_is_folded_alike_in_every_locale(void **state)
{
    static const char turkish[] = "LOCPATH=$PWD LC_ALL=tr_TR.UTF-8";
    if (run_shell("localedef -i tr_TR -f UTF-8 ./tr_TR.UTF-8").status != 0)
        skip();
    assert_run(0, "UTF-8", "%s locale charmap", turkish);
    scratch_write("bwscope/config.ini", "SIZE = 2MIB\n");
    assert_run(0, "pinned  2 MiB",
               "XDG_CONFIG_HOME=$PWD %s $BWSCOPE measure --demo=LINK-IDLE --memory PINNED "
               "--DIRECTION h2d --units GIB",
               turkish);
    assert_run(0, "Healthy",
               "%s $BWSCOPE doctor --link gen4x16 $BWSCOPE_SOURCE/tests/doctor/pastes/quick.txt",
               turkish);
}

static void peers_keeps_every_row_at_the_limit_of_gpus(void **state)
{
    scratch_write("most.ini", "[machine]\ngpus = 64\nmemory = 1024G\n");
    json_t *report = run_json("$BWSCOPE peers --demo=most.ini --format json --record most.jsonl | "
                              "tee most.json");
    const size_t rows = 64 * 4 + 64 * 63 * 2;
    assert_int_equal(json_array_size(json_at(report, "results")), rows);
    for (int i = 0; i < 2; i++) {
        report = run_json("$BWSCOPE doctor --format json most.json%s; true", i ? "l" : "");
        assert_int_equal(json_array_size(json_at(report, "results")), rows);
    }
}

static void json_that_would_fill_memory_is_refused_unparsed(void **state)
{
    static const char *const values[] = {"{},", "[],", "0,"};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_run(2, "far more lines or values",
                   "{ printf '{\"gpus\":['; yes '%s' | tr -d '\\n' | head -c 15000000; } | "
                   "$BWSCOPE doctor -",
                   values[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_gives_its_figures_in_each_format),
        cmocka_unit_test(a_result_has_the_promised_fields),
        cmocka_unit_test(tables_follow_the_units),
        cmocka_unit_test(prometheus_has_base_units_and_escaped_labels),
        cmocka_unit_test(promtool_has_no_complaint),
        cmocka_unit_test(names_from_outside_stay_text),
        cmocka_unit_test(no_csv_cell_becomes_a_formula),
        cmocka_unit_test(numbers_have_a_point_in_every_locale),
        cmocka_unit_test(csv_has_no_exponents),
        cmocka_unit_test(case_is_folded_alike_in_every_locale),
        cmocka_unit_test(peers_keeps_every_row_at_the_limit_of_gpus),
        cmocka_unit_test(json_that_would_fill_memory_is_refused_unparsed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
