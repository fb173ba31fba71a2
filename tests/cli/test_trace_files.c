/* What is done with a trace afterwards: doctor, compare and the timeline. */
#include "tests/support/run.h"

#define DEMO "\"$BWSCOPE\" trace --demo --overwrite "
#define COMPARE "\"$BWSCOPE\" compare "
#define OLD_TRACE "\"$BWSCOPE_SOURCE/samples/trace.jsonl\""

static void doctor_gives_a_recorded_traces_report_again(void **state)
{
    json_t *first = json_deep_copy(run_json(DEMO "--record t --format json --output -"));
    json_t *again = run_json("\"$BWSCOPE\" doctor --format json t; test $? = 1");
    assert_string_equal(json_string_value(json_at(again, "findings.0.site")), "train.py:41");
    assert_true(json_equal(json_at(first, "trace"), json_at(again, "trace")));
    assert_true(json_equal(json_at(first, "findings"), json_at(again, "findings")));
    json_decref(first);
    assert_run(0, "Gen4", "\"$BWSCOPE\" doctor --link gen4x16 t");
    assert_run(0, "only the machine was judged", "\"$BWSCOPE\" doctor --format markdown t");
    assert_run(0, "only the machine was judged", "\"$BWSCOPE\" doctor --format prometheus t 2>&1");
    assert_run(0, "only the machine was judged",
               DEMO "--format json --output - | \"$BWSCOPE\" doctor -");
}

static void compare_says_whether_the_step_is_shorter(void **state)
{
    assert_run(0, "",
               DEMO "--record a --format json --output a.json && "
                    "sed 's/\"step_ns\": 56/\"step_ns\": 42/' a.json >b.json");
    const char *said = assert_run(0, "B's step is 25% shorter", COMPARE "a b.json").out;
    assert_contains(said, "for H2D at train.py:41");
    assert_contains(said, "SIMULATED");
    assert_int_equal(run_shell(COMPARE "b.json a").status, 1);
    assert_string_equal(
        json_string_value(json_at(run_json(COMPARE "--format json a a.json"), "rows.0.measure")),
        "step_ns");
    assert_run(0, "step_idle_ns,train.py:41,h2d", COMPARE "--format csv a a");
    assert_true(
        json_is_true(json_at(run_json(COMPARE "--format json b.json a || true"), "slower")));
    assert_run(0, "", "sed 's/\"step_ns\": 56[0-9]*/\"step_ns\": null/' a.json >c.json");
    const struct outcome stepless = run_shell(COMPARE "c.json a");
    assert_int_equal(stepless.status, 3);
    assert_contains(stepless.out, "A has no steady step");
}

static void a_trace_of_1_1_keeps_its_loops_sites_and_its_rates(void **state)
{
    json_t *report = run_json("\"$BWSCOPE\" doctor --format json " OLD_TRACE);
    assert_true(json_is_true(json_at(report, "trace.sites.2.in_loop")));
    assert_string_equal(json_string_value(json_at(report, "trace.sites.3.site")), "train.py:23");
    assert_true(json_is_false(json_at(report, "trace.sites.3.in_loop")));
    assert_run(0, "Trace the program again", "\"$BWSCOPE\" doctor " OLD_TRACE);
    assert_run(0, "nowhere slower", COMPARE OLD_TRACE " " OLD_TRACE);
    assert_int_equal(run_shell("grep -v '\"calls\"' " OLD_TRACE " | \"$BWSCOPE\" doctor -").status,
                     3);
}

static void the_timeline_has_a_step_on_each_track(void **state)
{
    json_t *events =
        json_at(run_json(DEMO "--timeline t.json 2>/dev/null && cat t.json"), "traceEvents");
    double copying_us = 0;
    size_t index = 0;
    json_t *event = NULL;
    assert_contains(json_string_value(json_at(events, "0.args.name")), "SIMULATED");
    json_array_foreach (events, index, event)
        if (json_at(event, "cat") && strcmp(json_string_value(json_at(event, "cat")), "h2d") == 0)
            copying_us += json_number_value(json_at(event, "dur"));
    assert_near(copying_us, 154140672 / 7.7e3, 0.1);
    assert_run(2, "the same file", DEMO "--timeline same --output same");
    assert_run(2, "no/such", DEMO "--timeline no/such");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doctor_gives_a_recorded_traces_report_again),
        cmocka_unit_test(compare_says_whether_the_step_is_shorter),
        cmocka_unit_test(a_trace_of_1_1_keeps_its_loops_sites_and_its_rates),
        cmocka_unit_test(the_timeline_has_a_step_on_each_track),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
