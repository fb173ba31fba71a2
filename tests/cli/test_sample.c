/* The shipped recording is frozen: it is the proof that format 1 keeps opening, to the same
 * figures. */
#include "tests/support/run.h"

static void every_result_is_read(void **state)
{
    json_t *report =
        run_json("\"$BWSCOPE\" doctor --format json \"$BWSCOPE_SOURCE/samples/h100.jsonl\"");
    assert_true(json_is_false(json_at(report, "simulated")));
    assert_string_equal(json_string_value(json_at(report, "gpus.0.name")), "NVIDIA H100 80GB HBM3");
    assert_int_equal(json_integer_value(json_at(report, "gpus.0.link.gen")), 5);
    assert_int_equal(json_array_size(json_at(report, "results")), 130);
    assert_near(json_number_value(json_at(report, "results.0.gb_per_s")), 10.5891, 0.001);
    assert_near(json_number_value(json_at(report, "results.3.gb_per_s")), 55.2415, 0.001);
    assert_string_equal(json_string_value(json_at(report, "results.8.load")), "compute");
    assert_near(json_number_value(json_at(report, "results.8.gb_per_s")), 644.684, 0.001);
}

static void it_replays_to_the_verdict_that_was_shown(void **state)
{
    const struct outcome outcome = run_shell("\"$BWSCOPE\" replay --sample");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.out, "REPLAY");
    assert_lacks(outcome.out, "SIMULATED");
    assert_contains(outcome.out, "55.2 GB/s H2D and 55.1 GB/s D2H");
}

static void its_samples_replay_to_the_live_view(void **state)
{
    const struct outcome outcome =
        run_shell("sed '/\"experiment\":\"sizes\"/,$d' \"$BWSCOPE_SOURCE/samples/h100.jsonl\" | "
                  "\"$BWSCOPE\" replay -");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.out, "55.2 GB/s  ✓ normal for Gen5 x16  88% of 63.0");
    assert_contains(outcome.out, "D2D fell 58% when the compute load started");
}

static void a_trace_of_sums_opens_whole_and_gets_no_gain(void **state)
{
    const char *frame = assert_run(0, "python3 train.py",
                                   "\"$BWSCOPE\" replay \"$BWSCOPE_SOURCE/samples/trace.jsonl\"")
                            .out;
    assert_contains(frame, "train.py:28");
    assert_contains(frame, "only sums");
    assert_lacks(frame, "SIMULATED");
    json_t *report =
        run_json("\"$BWSCOPE\" doctor --format json \"$BWSCOPE_SOURCE/samples/trace.jsonl\"");
    assert_string_equal(json_string_value(json_at(report, "trace.sites.0.site")), "train.py:28");
    assert_int_equal(json_integer_value(json_at(report, "trace.sites.0.copies")), 306);
    assert_true(json_is_null(json_at(report, "findings.0.gain_percent")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_result_is_read),
        cmocka_unit_test(it_replays_to_the_verdict_that_was_shown),
        cmocka_unit_test(its_samples_replay_to_the_live_view),
        cmocka_unit_test(a_trace_of_sums_opens_whole_and_gets_no_gain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
