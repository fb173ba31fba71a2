/* How trace cuts a program into phases and steps. */
#include "engine/base/random.h"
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

/* Without a hand-over, all of JAX's uploads have one stack, whichever line they are made for. */
static void upload_for(struct traced *traced, int line, uint32_t path)
{
    struct wire_span copy = {traced->cpu_ns,
                             traced->cpu_ns + MS,
                             4 * MIB,
                             .correlation = ++traced->calls,
                             .kind = WIRE_COPY,
                             .direction = WIRE_H2D,
                             .memory = WIRE_PINNED};
    traced_add(traced, line, copy);
    copy.kind = WIRE_COPY_CALL;
    analysis_add(traced->analysis, &copy, &(struct origin){line, 1, path});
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

/* Every third step uploads at another line: instead of the usual one, or soon after it. */
static void a_step_that_takes_another_branch_counts_once(void **state)
{
    for (int is_extra = 0; is_extra < 2; is_extra++) {
        struct traced *traced = traced_create();
        for (int i = 0; i < 300; i++) {
            if (is_extra || i % 3)
                upload_for(traced, 20, 1);
            traced_cpu(traced, 21, is_extra ? 5 * MS : 0);
            if (i % 3 == 0)
                upload_for(traced, 22, 3);
            traced_cpu(traced, 23, is_extra && i % 3 == 0 ? 60 * MS : 30 * MS);
            traced_flush(traced);
        }
        traced_end(traced, 0);
        assert_in_range(traced->summary->loop->phase.steps, 298, 300);
        traced_destroy(traced);
    }
}

static void steps_that_take_any_of_four_branches_all_count(void **state)
{
    static const int branches[] = {0, 1, 0, 0, 2, 3, 0, 1, 0};
    struct traced *traced = traced_create();
    for (size_t i = 0; i < 300; i++) {
        const int branch = branches[i % COUNT_OF(branches)];
        upload_for(traced, 20 + branch, 1 + 2 * branch);
        traced_cpu(traced, 30, 30 * MS);
        traced_flush(traced);
    }
    traced_end(traced, 0);
    assert_in_range(traced->summary->loop->phase.steps, 298, 300);
    traced_destroy(traced);
}

/* Each task has an image and a mask of its own sizes, and a step takes one of them at random. */
static void assert_tasks_count(uint64_t seed, int64_t longer_ns)
{
    uint64_t random = seed;
    struct traced *traced = traced_create();
    for (int i = 0; i < 300; i++) {
        const int task = (int)(random_next(&random) % (2 + seed % 3));
        const uint64_t bytes = (uint64_t)(70 + 20 * task) * MIB;
        traced_copy(traced, 20 + 2 * task, WIRE_H2D, WIRE_PAGEABLE, bytes, 1);
        if (seed % 2)
            traced_copy(traced, 21 + 2 * task, WIRE_H2D, WIRE_PAGEABLE, bytes / 3, 2);
        traced_cpu(traced, 30,
                   20 * MS + task * longer_ns + (int64_t)(random_next(&random) % (6 * MS)));
        if (i % 7 == 0)
            compute(traced, MS);
        traced_flush(traced);
    }
    traced_end(traced, 0);
    assert_near(traced->summary->loop->phase.step_ns, (double)traced->cpu_ns / 300, 3);
    traced_destroy(traced);
}

static void steps_of_several_tasks_all_count(void **state)
{
    for (uint64_t seed = 1; seed <= 320; seed++)
        assert_tasks_count(seed, 0);
}

static void tasks_may_differ_in_length(void **state)
{
    for (uint64_t seed = 1; seed <= 100; seed++)
        assert_tasks_count(seed, 20 * MS);
}

static void one_task_may_take_ten_times_as_long(void **state)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        uint64_t random = seed;
        struct traced *traced = traced_create();
        for (int i = 0; i < 300; i++) {
            const int task = (int)(random_next(&random) % 2);
            traced_copy(traced, 20 + task, WIRE_H2D, WIRE_PAGEABLE, (4 + task) * MIB, 1);
            traced_add(traced, 0,
                       (struct wire_span){traced->cpu_ns, traced->cpu_ns, .kind = WIRE_LAUNCH});
            traced_kernel(traced, task ? 100 * MS : 9 * MS);
            traced_cpu(traced, 30, task ? 100 * MS : 9 * MS);
            traced_flush(traced);
        }
        traced_end(traced, 0);
        assert_in_range(traced->summary->loop->phase.steps, 295, 300);
        traced_destroy(traced);
    }
}

static void masks_that_vary_in_number_are_no_steps(void **state)
{
    for (uint64_t seed = 1; seed <= 30; seed++) {
        const bool come_first = seed > 20;
        uint64_t random = seed;
        struct traced *traced = traced_create();
        for (int i = 0; i < 400; i++) {
            if (!come_first)
                traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, 70 * MIB, 1);
            for (uint64_t masks = seed % 2 + random_next(&random) % 4; masks > 0; masks--) {
                traced_copy(traced, 21, WIRE_H2D, WIRE_PAGEABLE, 4 * MIB, 2);
                traced_cpu(traced, 23, come_first ? 2 * MS : 0);
            }
            if (come_first)
                traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, 70 * MIB, 1);
            traced_cpu(traced, 22, 20 * MS + (int64_t)(random_next(&random) % (30 * MS)));
            traced_flush(traced);
        }
        traced_end(traced, 0);
        assert_in_range(traced->summary->loop->phase.steps, 397, 400);
        traced_destroy(traced);
    }
}

static void upload_pair(struct traced *traced, int line, int64_t step_ns)
{
    traced_copy(traced, line, WIRE_H2D, WIRE_PINNED, 20 * MIB, 1);
    traced_copy(traced, line + 1, WIRE_H2D, WIRE_PINNED, 2 * MIB, 2);
    traced_kernel(traced, step_ns);
    traced_cpu(traced, 3, step_ns);
    traced_flush(traced);
}

static void validation_with_two_lines_of_its_own_is_no_branch(void **state)
{
    struct traced *traced = traced_create();
    for (int i = 1; i <= 600; i++) {
        upload_pair(traced, 20, 30 * MS);
        for (int batch = 0; i % 20 == 0 && batch < 8; batch++)
            upload_pair(traced, 30, 8 * MS);
    }
    traced_end(traced, 0);
    assert_int_equal(traced->summary->loop->phase.steps, 600);
    traced_destroy(traced);
}

static void one_task_may_take_longer_to_load(void **state)
{
    uint64_t random = 7;
    struct traced *traced = traced_create();
    for (int i = 0; i < 600; i++) {
        const int task = (int)(random_next(&random) % 2);
        traced_cpu(traced, 5, task ? 12 * MS : 0);
        upload_pair(traced, 20 + 2 * task, 18 * MS);
    }
    traced_end(traced, 0);
    assert_in_range(traced->summary->loop->phase.steps, 597, 600);
    traced_destroy(traced);
}

static void what_some_steps_add_is_no_step(void **state)
{
    static const struct extra {
        int every, copies;
        enum wire_direction direction;
        uint64_t bytes;
    } extras[] = {
        {40, 5, WIRE_H2D, 40 * MIB}, /* validation */
        {40, 5, WIRE_H2D, 20 * MIB},
        {5, 1, WIRE_H2D, MIB},       /* a generator's noise */
        {10, 1, WIRE_D2H, 20 * MIB}, /* pictures for a log */
    };
    FOR_EACH (const struct extra, extra, extras, COUNT_OF(extras)) {
        struct traced *traced = traced_create();
        for (int i = 1; i <= 600; i++) {
            traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, 20 * MIB, 1);
            traced_cpu(traced, 21, 30 * MS);
            for (int copy = 0; i % extra->every == 2 && copy < extra->copies; copy++) {
                traced_copy(traced, 30, extra->direction, WIRE_PAGEABLE, extra->bytes, 2);
                traced_cpu(traced, 31, 28 * MS);
            }
            traced_flush(traced);
        }
        traced_end(traced, 0);
        assert_in_range(traced->summary->loop->phase.steps, 597, 600);
        traced_destroy(traced);
    }
}

/* One line uploads each tensor of a batch. Without `waits`, the first waits for the last step. */
static void upload_parts(struct traced *traced, int parts, uint64_t length, bool waits)
{
    static const uint64_t widths[] = {MIB, 19 * MIB, 2 * MIB};
    for (int part = 0; part < parts; part++)
        traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, length * widths[part % 3], 1);
    traced_add(traced, 0, (struct wire_span){traced->cpu_ns, traced->cpu_ns, .kind = WIRE_LAUNCH});
    traced_kernel(traced, (int64_t)length * 5 * MS);
    if (waits)
        read_loss(traced);
    traced_flush(traced);
}

static void a_batch_of_several_large_tensors_is_one_step(void **state)
{
    for (uint64_t seed = 0; seed < 24; seed++) {
        uint64_t random = seed;
        struct traced *traced = traced_create();
        for (int i = 0; i < 300; i++) {
            if (seed >= 12 && i >= 100 && i % 25 % 20 == 0)
                traced_switch_records(traced, i % 25 == 20);
            upload_parts(traced, 2 + (int)(seed % 3),
                         seed % 4 < 2 ? 4 : 1 + random_next(&random) % 8, seed % 2);
        }
        traced_end(traced, 0);
        assert_in_range(traced->summary->loop->phase.steps, 298, 300);
        traced_destroy(traced);
    }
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
        cmocka_unit_test(a_step_that_takes_another_branch_counts_once),
        cmocka_unit_test(steps_that_take_any_of_four_branches_all_count),
        cmocka_unit_test(steps_of_several_tasks_all_count),
        cmocka_unit_test(tasks_may_differ_in_length),
        cmocka_unit_test(one_task_may_take_ten_times_as_long),
        cmocka_unit_test(masks_that_vary_in_number_are_no_steps),
        cmocka_unit_test(validation_with_two_lines_of_its_own_is_no_branch),
        cmocka_unit_test(one_task_may_take_longer_to_load),
        cmocka_unit_test(what_some_steps_add_is_no_step),
        cmocka_unit_test(a_batch_of_several_large_tensors_is_one_step),
        cmocka_unit_test(loops_at_one_line_are_numbered_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
