/* How trace cuts a program into phases and steps. */
#include "engine/compare/compare.h"
#include "engine/formats/trace_json.h"
#include "tests/doctor/traced_steps.h"

static void evaluate(struct traced *traced, bool mended)
{
    traced_copy(traced, 30, WIRE_H2D, WIRE_PAGEABLE, BATCH_BYTES, 1);
    traced_kernel(traced, 2 * MS);
}

static void each_phase_is_judged_for_itself(void **state)
{
    struct traced *traced = traced_create();
    load_model(traced, 10);
    for (int epoch = 0; epoch < 3; epoch++) {
        run_steps(traced, train_pinned, false, 200);
        run_steps(traced, evaluate, false, 40);
    }
    assert_string_equal(traced_end(traced, 0), "pageable-copies at a.py:30");
    assert_near(traced->diagnosis.findings[0].gain_percent, 82, 2);
    assert_contains(traced->diagnosis.verdict, "Copies do not hold back the loop at a.py:1.");
    assert_int_equal(traced->summary->loop->phase.steps, 600);
    assert_near(traced->summary->loop->step->elapsed_ns, 30 * MS, 1);
    json_t *trace = trace_json(traced->model.trace);
    json_t *comparison = traces_compare((const json_t *[]){trace, trace}, 5);
    assert_string_equal(json_string_value(json_at(trace, "sites.0.site")), "a.py:30");
    assert_true(json_is_null(json_at(trace, "sites.0.step_idle_ns")));
    char *text = json_dumps(comparison, 0);
    assert_contains(text, "a.py:1");
    assert_lacks(text, "a.py:30");
    free(text);
    json_decref(comparison);
    json_decref(trace);
    traced_destroy(traced);
}

static void a_slow_start_is_a_finding_without_a_gain(void **state)
{
    for (int tensors = 70; tensors <= 120; tensors += 50) {
        struct traced *traced = traced_create();
        load_model(traced, tensors);
        run_steps(traced, train_pinned, false, 20);
        assert_string_equal(traced_end(traced, 0), "slow-start at a.py:20");
        assert_true(isnan(traced->diagnosis.findings[0].gain_percent));
        traced_destroy(traced);
    }
}

static void other_processes_dilute_nothing(void **state)
{
    struct traced *traced = traced_create();
    for (int rank = 0; rank < 3; rank++) {
        run_steps(traced, pageable, false, 100);
        traced_next_process(traced);
    }
    for (int poll = 0; poll < 200; poll++) {
        traced_cpu(traced, 40, 100 * MS);
        traced_copy(traced, 41, WIRE_D2H, WIRE_PAGEABLE, 4, 1);
        traced_flush(traced);
    }
    assert_string_equal(traced_end(traced, 0), "pageable-copies at a.py:1");
    assert_near(traced->diagnosis.findings[0].gain_percent, 36, 2);
    assert_near(traced->summary->loop->phase.step_ns, 50 * MS, 1);
    assert_near(traced->summary->sites[0].idle_ns, 2000 * MS, 2);
    traced_destroy(traced);
}

static void steps_are_counted_when_they_come_in_bursts_or_speed_up(void **state)
{
    struct traced *traced = traced_create();
    for (int step = 0; step < 800; step++) {
        traced_cpu(traced, 99, step % 8 ? 0 : 300 * MS);
        compute(traced, 10 * MS);
        traced_flush(traced);
    }
    traced_end(traced, 0);
    assert_near(traced->summary->loop->phase.step_ns, 47.5 * MS, 3);
    traced_destroy(traced);
    traced = traced_create();
    for (int step = 0; step < 6000; step++) {
        traced_cpu(traced, 2, step < 12 ? 300 * MS : 9 * MS);
        compute(traced, MS);
        traced_flush(traced);
    }
    traced_end(traced, 0);
    assert_near(traced->summary->loop->phase.step_ns, 10.5 * MS, 5);
    traced_destroy(traced);
}

/* A warm-up has too few steps for a loop, but each of its layers copies in the backward pass. */
static void the_layers_of_a_few_steps_are_no_loop(void **state)
{
    struct traced *traced = traced_create();
    for (int step = 0; step < 3; step++) {
        traced_cpu(traced, 1, 40 * MS);
        for (int layer = 0; layer < 20; layer++) {
            traced_cpu(traced, 2, 3 * MS);
            traced_kernel(traced, 2 * MS);
            traced_copy(traced, 3, WIRE_D2D, WIRE_NOT_HOST, MIB, 1);
        }
    }
    traced_end(traced, 0);
    assert_null(traced->summary->loop);
    traced_destroy(traced);
    traced = traced_create();
    for (int step = 0; step < 100; step++) {
        traced_cpu(traced, 2, 3 * MS);
        traced_copy(traced, 3, WIRE_D2D, WIRE_NOT_HOST, MIB, 1);
    }
    traced_end(traced, 0);
    assert_near(traced->summary->loop->phase.step_ns, 3 * MS, 1);
    traced_destroy(traced);
}

static void pass_through_layers(struct traced *traced, bool reads_token)
{
    for (int layer = 1; layer <= 40; layer++) {
        traced_copy(traced, 80, WIRE_H2D, WIRE_PAGEABLE, BATCH_BYTES, layer);
        traced_kernel(traced, 5 * MS);
        traced_call(traced, 80, WIRE_WAIT_CALL, 0);
        traced_flush(traced);
    }
    if (reads_token)
        read_loss(traced);
}

static void an_offloaded_models_step_is_a_pass_through_all_its_layers(void **state)
{
    for (int reads_token = 0; reads_token <= 1; reads_token++) {
        struct traced *traced = traced_create();
        pass_through_layers(traced, false);
        pass_through_layers(traced, false);
        traced_cpu(traced, 2, 6000 * MS);
        const int64_t step_ns = run_steps(traced, pass_through_layers, reads_token, 6);
        assert_string_equal(traced_end(traced, 0), "pageable-copies at a.py:80");
        assert_near(traced->summary->loop->phase.step_ns, step_ns, 1);
        assert_float_equal(traced->diagnosis.findings[0].gain_percent, 72, 3);
        traced_destroy(traced);
    }
}

static void a_loops_warm_up_is_no_slow_start(void **state)
{
    struct traced *traced = traced_create();
    traced_copy(traced, 1, WIRE_H2D, WIRE_PAGEABLE, 60 * BATCH_BYTES, 1);
    traced_cpu(traced, 2, 500 * MS);
    run_steps(traced, pageable, false, 70);
    assert_string_equal(traced_end(traced, 0), "pageable-copies at a.py:1");
    traced_destroy(traced);
}

static void compare_tells_a_staged_copy_from_a_pinned_one(void **state)
{
    json_t *traces[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++) {
        struct traced *traced = traced_create();
        run_steps(traced, staged, side == SIDE_B, 100);
        traced_end(traced, 0);
        traces[side] = trace_json(traced->model.trace);
        traced_destroy(traced);
    }
    json_t *comparison = traces_compare((const json_t *[]){traces[SIDE_A], traces[SIDE_B]}, 5);
    assert_string_equal(json_string_value(json_at(comparison, "rows.2.a_memory")), "staged");
    assert_string_equal(json_string_value(json_at(comparison, "rows.2.b_memory")), "pinned");
    json_decref(comparison);
    json_decref(traces[SIDE_A]);
    json_decref(traces[SIDE_B]);
}

static void a_loop_is_not_named_after_a_line_of_its_start_up(void **state)
{
    struct traced *traced = traced_create();
    upload_for(traced, 5, 1);
    traced_cpu(traced, 6, 400 * MS);
    for (int i = 0; i < 200; i++) {
        upload_for(traced, 20, 1);
        compute(traced, 30 * MS);
        traced_flush(traced);
    }
    traced_end(traced, 0);
    assert_string_equal(
        phase_name(traced->model.trace, traced->summary, traced->summary->loop).text,
        "the loop at a.py:20");
    traced_destroy(traced);
}

static void loops_at_one_line_are_numbered_in_order(void **state)
{
    struct traced *traced = traced_create();
    for (int i = 0; i < 400; i++) {
        upload_for(traced, 20, i < 150 ? 1 : 3);
        traced_cpu(traced, 21, 30 * MS);
        traced_flush(traced);
    }
    traced_end(traced, 0);
    assert_string_equal(
        phase_name(traced->model.trace, traced->summary, traced->summary->loop).text,
        "loop 2 at a.py:20");
    traced_destroy(traced);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_phase_is_judged_for_itself),
        cmocka_unit_test(compare_tells_a_staged_copy_from_a_pinned_one),
        cmocka_unit_test(a_slow_start_is_a_finding_without_a_gain),
        cmocka_unit_test(other_processes_dilute_nothing),
        cmocka_unit_test(steps_are_counted_when_they_come_in_bursts_or_speed_up),
        cmocka_unit_test(the_layers_of_a_few_steps_are_no_loop),
        cmocka_unit_test(an_offloaded_models_step_is_a_pass_through_all_its_layers),
        cmocka_unit_test(a_loops_warm_up_is_no_slow_start),
        cmocka_unit_test(a_loop_is_not_named_after_a_line_of_its_start_up),
        cmocka_unit_test(loops_at_one_line_are_numbered_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
