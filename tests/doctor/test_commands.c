/* bwscope doctor and bwscope compare, as a script sees them. */
#include "tests/doctor/findings.h"

#define PASTES "\"$BWSCOPE_SOURCE\"/tests/doctor/pastes/"
#define DOCTOR "\"$BWSCOPE\" doctor "
#define COMPARE "\"$BWSCOPE\" compare "

static void exit_codes_and_verdicts(void **state)
{
    static const struct {
        const char *command;
        int status;
        const char *out, *err;
    } cases[] = {
        {DOCTOR "--demo=gen4 --expect-gpus 1 --link gen4x16 --min-rate 20GB/s", 0, "Healthy", ""},
        {DOCTOR "--demo=gen4 --expect-gpus 2", 1, "expectation", ""},
        {DOCTOR "--demo=link-narrow", 1, "link-narrow", ""},
        {DOCTOR "--demo=corrupt", 1, "corrupt", ""},
        {DOCTOR "--demo=other-load", 0, "dataloader (4312)", ""},
        {"printf '[machine]\\ngpus=2\\n[gpu 1]\\nfail=lost' > lost.ini; " DOCTOR "--demo=lost.ini",
         3, "GPU 1 could not be measured", ""},
        {DOCTOR "--demo=lost.ini --expect-gpus 2", 1, "expectation", ""},
        {DOCTOR "--rate 18Gb/s --link gen3x4", 0, "18Gb/s is 2.25 GB/s", ""},
        {DOCTOR "--rate 18Gb/s --link gen3x16", 1, "below-link", ""},
        {DOCTOR "--rate 18Gb/s " PASTES "quick.txt", 2, "", "--rate"},
        {DOCTOR "- --link gen3x16 < " PASTES "quoted.txt", 1, "below-link", ""},
        {DOCTOR PASTES "bare-table.txt", 0, "bare-table.txt:24:", ""},
        {"echo hello | " DOCTOR "-", 2, "", "bandwidthTest, nvbandwidth"},
        {"tail -n 2 " PASTES "bare-table.txt | " DOCTOR "-", 2, "",
         "standard input:1: unattributed"},
        {DOCTOR "missing.txt", 2, "", "missing.txt"},
        {DOCTOR ".", 2, "", "directory"},
        {"yes | " DOCTOR "-", 2, "", "16 MiB"},
        {"\"$BWSCOPE\" bandwidthTest --demo=gen4 | " DOCTOR "- --link gen4x16", 0, "SIMULATED", ""},
        {COMPARE PASTES "nvbandwidth.txt " PASTES "nvbandwidth.json", 0, "nowhere slower", ""},
        {COMPARE PASTES "csv.txt " PASTES "quick.txt", 1, "-53.6%", ""},
        {COMPARE PASTES "csv.txt " PASTES "quick.txt --tolerance 60%", 0, "within tolerance", ""},
        {COMPARE PASTES "range.txt " PASTES "pageable.txt", 2, "", "no result in common"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct outcome outcome = run_shell("%s", cases[i].command);
        if (outcome.status != cases[i].status)
            fail_msg("%s: exit %d: %s", cases[i].command, outcome.status, outcome.err);
        assert_contains(outcome.out, cases[i].out);
        assert_contains(outcome.err, cases[i].err);
    }
}

static void a_report_is_judged_as_its_machine_was(void **state)
{
    static const char *const scenarios[] = {
        "workstation", "link-narrow",  "upstream-limit", "shared-uplink", "far-numa",
        "host-memory", "other-load",   "throttled",      "replays",       "jitter",
        "corrupt",     "confidential", "wsl2",           "grace-hopper"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        const struct outcome outcome = run_shell(
            DOCTOR
            "--demo=%s --format json > live.json; " DOCTOR "live.json --format json > read.json; "
            "for file in live read; do grep -o '\"id\": *\"[a-z2-]*\"' $file.json > $file; done; "
            "test -s live && diff live read",
            scenarios[i]);
        if (outcome.status != 0)
            fail_msg("%s: %s%s", scenarios[i], outcome.out, outcome.err);
    }
}

static void a_recording_is_read_from_a_file_or_a_pipe(void **state)
{
    assert_int_equal(
        run_shell("\"$BWSCOPE\" record run.jsonl --demo=link-slow --duration 3s").status, 0);
    static const char *const ways[] = {DOCTOR "run.jsonl", "cat run.jsonl | " DOCTOR "-",
                                       "sed 's/$/\r/' run.jsonl | iconv -t UTF-16 | " DOCTOR "-",
                                       "head -c -5 run.jsonl | " DOCTOR "-"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const struct outcome outcome = run_shell("%s", ways[i]);
        assert_int_equal(outcome.status, 1);
        assert_contains(outcome.out, "link-slow");
    }
}

static void json_lists_all_that_was_read(void **state)
{
    json_t *report = run_json(DOCTOR PASTES "nvbandwidth.txt --format json --units Gb");
    assert_int_equal(json_array_size(json_at(report, "results")), 5);
    assert_near(json_number_value(json_at(report, "results.0.gb_per_s")), 24.61, 0.01);
    assert_true(json_is_null(json_at(report, "results.0.size_bytes")));
    assert_string_equal(json_string_value(json_at(report, "findings.0.id")), "healthy");
    assert_int_equal(json_integer_value(json_at(report, "unread.0.line")), 50);

    report = run_json(DOCTOR PASTES "quick.txt " PASTES "csv.txt --format json | " DOCTOR
                                    "- --format json");
    assert_int_equal(json_array_size(json_at(report, "sources")), 2);
    assert_int_equal(json_array_size(json_at(report, "results")), 6);
}

static void every_format_says_simulated(void **state)
{
    static const char *const formats[] = {"table", "csv", "json", "markdown", "prometheus"};
    static const char *const timestamps[] = {"SIMULATED", ",true\n", "\"simulated\": true",
                                             "SIMULATED", "bwscope_simulated 1"};
    run_shell(DOCTOR "--demo=gen4 --format json > gen4.json");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        assert_contains(run_shell(DOCTOR "--demo=gen4 --format %s", formats[i]).out, timestamps[i]);
        assert_contains(run_shell(DOCTOR "gen4.json --format %s", formats[i]).out, timestamps[i]);
        if (i < 3)
            assert_contains(
                run_shell(COMPARE PASTES "quick.txt gen4.json --format %s", formats[i]).out,
                timestamps[i]);
    }
}

static void markdown_keeps_text_as_text_and_names_nobody(void **state)
{
    const struct outcome outcome = run_shell(
        "sed 's/RTX 4090/<b>|[x](y) \033[2J/' " PASTES "quick.txt > alice.txt; " DOCTOR
        "alice.txt " PASTES "nvbandwidth.json " PASTES "nvbandwidth.txt --format markdown");
    assert_contains(outcome.out, "\\<b\\>\\|\\[x\\]");
    assert_lacks(outcome.out, "\033");
    assert_lacks(outcome.out, "alice");
    assert_lacks(outcome.out, "secret-host");
    assert_lacks(outcome.out, "pastes");
}

static void rates_from_before_a_retrain_do_not_discredit_the_link(void **state)
{
    const struct outcome outcome = run_shell(
        "\"$BWSCOPE\" measure --demo=retrain --duration 13 --format json >fell.json; " DOCTOR
        "fell.json");
    assert_contains(outcome.out, "[link-narrow]");
    assert_lacks(outcome.out, "above-link");
}

static void a_health_check_passes_only_what_it_has_tested(void **state)
{
    assert_run(0, "", "\"$BWSCOPE\" measure --demo=two-sockets --format json >four.json");
    assert_run(0, "Healthy", DOCTOR "four.json --expect-gpus 4");
    assert_contains(assert_run(1, "", DOCTOR "four.json --expect-gpus 8").out, "GPUs found: 4");
    assert_contains(assert_run(3, "", DOCTOR "--demo=other-load --min-rate 500GB/s").out,
                    "--min-rate");
    assert_lacks(assert_run(3, "left alone", DOCTOR "--demo=nearly-full --expect-gpus 1").out,
                 "expectation");
    assert_contains(assert_run(3, "", DOCTOR "--demo=integrated --link gen5x16").out,
                    "Inconclusive");
    assert_run(3, "",
               "\"$BWSCOPE\" measure --demo=asymmetric --direction d2h --format json | " DOCTOR
               "- --min-rate 20GB/s");
    assert_run(0, "needs Gen4 x16", DOCTOR "--rate 20GB/s --min-rate 10GB/s");
    assert_run(2, "does not take --gpu", DOCTOR "four.json --gpu 1");
    assert_run(2, "does not take --demo", DOCTOR "--rate 1GB/s --demo");
    assert_run(0, "needs Gen4 x16", DOCTOR "--rate 18GB/s");
}

static void the_status_has_three_values(void **state)
{
    static const char *const cases[][2] = {
        {"gen4", "healthy"}, {"link-narrow", "problem"}, {"other-load", "inconclusive"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *report = run_json(DOCTOR "--demo=%s --format json || true", cases[i][0]);
        assert_string_equal(json_string_value(json_at(report, "status")), cases[i][1]);
    }
}

static void two_missed_demands_are_one_series(void **state)
{
    const char *text =
        assert_run(1, "", DOCTOR "--demo=gen4 --link gen5x16 --min-rate 50GB/s --format prometheus")
            .out;
    assert_int_equal(count_of_text(text, "{id=\"expectation\",severity=\"problem\",gpu=\"0\"} 1\n"),
                     1);
    assert_contains(text, "\nbwscope_doctor_problems 2\n");
}

static void a_dead_machine_is_named_and_the_rest_are_judged(void **state)
{
    scratch_write("none.ini", "[machine]\ngpus = 0\n");
    scratch_write("empty.json", "");
    assert_run(0, "", "\"$BWSCOPE\" measure --demo=gen4 --format json >good.json");
    assert_run(3, "has no GPU", "\"$BWSCOPE\" measure --demo=none.ini --format json >dead.json");
    assert_contains(
        assert_run(3, "", "\"$BWSCOPE\" measure --demo=none.ini --format prometheus").out,
        "\nbwscope_driver_up 0\n");
    const char *text = assert_run(3, "", DOCTOR "dead.json good.json").out;
    assert_contains(text, "dead.json cannot be judged");
    assert_contains(text, "[healthy]");
    assert_contains(assert_run(1, "", DOCTOR "dead.json good.json --expect-gpus 1").out,
                    "(dead.json)");
    assert_contains(assert_run(1, "", DOCTOR "--demo=none.ini --expect-gpus 1").out,
                    "GPUs found: 0");
    text = assert_run(2, "empty.json: there are no results", DOCTOR "empty.json good.json").out;
    assert_contains(text, "[healthy]");
    assert_contains(text, "Inconclusive. empty.json cannot be judged");
    assert_contains(assert_run(1, "", COMPARE "good.json dead.json").out, "lost 1 of A's GPUs");
}

static void a_gpu_that_has_failed_or_gone_makes_b_worse(void **state)
{
    static const struct {
        const char *scenario, *options;
        int status;
    } cases[] = {{"gpus = 2", "", 0},
                 {"gpus = 2", "--gpu 0", 0},
                 {"gpus = 2\n[gpu 1]\nmemory-used = 23.9G", "", 3},
                 {"gpus = 1", "", 1},
                 {"gpus = 2\n[gpu 1]\nfail = lost", "", 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_run(0, "", "printf '[machine]\n%s\n' >b.ini", cases[i].scenario);
        run_shell("\"$BWSCOPE\" measure --demo=b.ini %s --format json >b%zu.json", cases[i].options,
                  i);
        const char *text = assert_run(cases[i].status, "", COMPARE "b0.json b%zu.json", i).out;
        assert_int_equal(count_of_text(text, "lost 1 of A's GPUs"), cases[i].status == 1);
        assert_int_equal(count_of_text(text, "could not measure 1 of"), cases[i].status == 3);
    }
    assert_run(0, "\"unmeasured_gpus\":[1]", COMPARE "b0.json b2.json --format json | tr -d ' \n'");
    run_shell("\"$BWSCOPE\" measure --demo=nearly-full --format json >full.json");
    assert_contains(assert_run(3, "", COMPARE "b3.json full.json").out, "Nothing is left");
}

static void a_long_visit_sees_what_goes_wrong_during_it(void **state)
{
    assert_contains(assert_run(1, "", DOCTOR "--demo=retrain --duration 12s").out, "[link-narrow]");
    scratch_write("heat.ini", "[gpu]\nthrottle-at = 10s\n");
    assert_contains(assert_run(1, "", DOCTOR "--demo=heat.ini --duration 20s").out, "[throttled]");
    assert_run(0, "Healthy", DOCTOR "--demo=gen4 --duration 12s");
}

static void a_fall_during_b_is_not_taken_for_noise(void **state)
{
    assert_run(0, "", "\"$BWSCOPE\" measure --demo=gen4 --format json >steady.json");
    assert_run(0, "", "\"$BWSCOPE\" measure --demo=retrain --duration 30 --format json >fell.json");
    assert_contains(assert_run(1, "", COMPARE "steady.json fell.json").out, "in 2 of 3 rows");
    assert_run(0, "faster in 2", COMPARE "fell.json steady.json");
}

static void compared_rows_differ_in_their_fields(void **state)
{
    assert_run(0, "", "\"$BWSCOPE\" peers --demo=no-p2p --format json >peers.json");
    json_t *rows = json_at(run_json(COMPARE "peers.json peers.json --format json"), "rows");
    static const char *const keys[] = {"gpu", "direction", "peer", "both_ways", "together"};
    assert_int_equal(json_array_size(rows), 12);
    for (size_t a = 0; a < json_array_size(rows); a++) {
        for (size_t b = 0; b < a; b++) {
            bool same = true;
            for (size_t i = 0; i < COUNT_OF(keys); i++) {
                const json_t *value = json_at(json_array_get(rows, a), keys[i]);
                assert_non_null(value);
                same = same && json_equal(value, json_at(json_array_get(rows, b), keys[i]));
            }
            assert_false(same);
        }
    }
    assert_run(0, "", "\"$BWSCOPE\" latency --demo=gen4 --format json >few.json");
    assert_run(0, ",unjudged,", COMPARE "few.json few.json --format csv | grep p99.9");
}

static void csv_has_a_notes_gpus_and_the_status(void **state)
{
    assert_run(0, ",,0 1 2 3 4 5 6 7,",
               DOCTOR "--demo=shared-uplink --format csv | grep ^shared-up");
    assert_run(0, "", "\"$BWSCOPE\" measure --demo=gen4 --format json >well.json");
    assert_run(0, ",healthy,true", DOCTOR "well.json --format csv");
    assert_contains(assert_run(2, "", DOCTOR "well.json missing --format csv").out,
                    ",inconclusive,true");
}

static void a_report_with_nothing_to_judge_is_known_for_one(void **state)
{
    assert_run(2, "no rate and no latency",
               "\"$BWSCOPE\" overlap --demo --format json | " DOCTOR "-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exit_codes_and_verdicts),
        cmocka_unit_test(a_report_is_judged_as_its_machine_was),
        cmocka_unit_test(a_recording_is_read_from_a_file_or_a_pipe),
        cmocka_unit_test(json_lists_all_that_was_read),
        cmocka_unit_test(every_format_says_simulated),
        cmocka_unit_test(markdown_keeps_text_as_text_and_names_nobody),
        cmocka_unit_test(rates_from_before_a_retrain_do_not_discredit_the_link),
        cmocka_unit_test(a_health_check_passes_only_what_it_has_tested),
        cmocka_unit_test(the_status_has_three_values),
        cmocka_unit_test(two_missed_demands_are_one_series),
        cmocka_unit_test(a_dead_machine_is_named_and_the_rest_are_judged),
        cmocka_unit_test(a_gpu_that_has_failed_or_gone_makes_b_worse),
        cmocka_unit_test(a_long_visit_sees_what_goes_wrong_during_it),
        cmocka_unit_test(a_fall_during_b_is_not_taken_for_noise),
        cmocka_unit_test(compared_rows_differ_in_their_fields),
        cmocka_unit_test(csv_has_a_notes_gpus_and_the_status),
        cmocka_unit_test(a_report_with_nothing_to_judge_is_known_for_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
