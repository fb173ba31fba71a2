/* Which of a loop's uploads begin its steps. */
#include "engine/base/random.h"
#include "tests/doctor/traced_steps.h"

static void launch(struct traced *traced, int64_t work_ns)
{
    traced_add(traced, 0, (struct wire_span){traced->cpu_ns, traced->cpu_ns, .kind = WIRE_LAUNCH});
    traced_kernel(traced, work_ns);
    traced_cpu(traced, 3, work_ns);
    traced_flush(traced);
}

static void assert_steps(struct traced *traced, uint64_t steps)
{
    traced_end(traced, 0);
    assert_in_range(traced->summary->loop->phase.steps, steps - 3, steps);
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
            launch(traced, task ? 100 * MS : 9 * MS);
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
        assert_steps(traced, 400);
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
    assert_steps(traced, 600);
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
        assert_steps(traced, 600);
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

static void tasks_with_slow_steps_all_count(void **state)
{
    for (uint64_t seed = 1; seed <= 30; seed++) {
        uint64_t random = seed;
        struct traced *traced = traced_create();
        for (int i = 0; i < 150; i++) {
            const int task = (int)(random_next(&random) % (2 + seed % 3));
            traced_copy(traced, 20 + task, WIRE_H2D, WIRE_PAGEABLE, (20 + task) * MIB, 1);
            launch(traced, 250 * MS + task * (200 * MS));
        }
        assert_steps(traced, 150);
    }
}

static void a_list_of_large_tensors_may_vary_in_length(void **state)
{
    for (uint64_t seed = 1; seed <= 24; seed++) {
        const bool has_image = seed > 8;
        uint64_t random = seed;
        struct traced *traced = traced_create();
        for (int i = 0; i < 300; i++) {
            for (uint64_t masks = !has_image + random_next(&random) % 4; masks > 0; masks--) {
                traced_copy(traced, 21, WIRE_H2D, seed % 2 ? WIRE_PINNED : WIRE_PAGEABLE, 60 * MIB,
                            2);
                traced_cpu(traced, 23, 3 * MS);
            }
            if (has_image)
                traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, 20 * MIB, 1);
            launch(traced, 20 * MS + (int64_t)(random_next(&random) % (30 * MS)));
        }
        assert_steps(traced, 300);
    }
}

static void batches_that_another_thread_fetches_ahead_stay_apart(void **state)
{
    uint64_t random = 1;
    struct traced *traced = traced_create();
    for (int i = 0; i < 300; i++) {
        traced->thread++;
        traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, 60 * MIB, 1);
        traced->thread--;
        if (random_next(&random) % 3)
            launch(traced, 30 * MS);
    }
    assert_steps(traced, 300);
}

static void a_large_upload_that_some_steps_leave_out_marks_none(void **state)
{
    struct traced *traced = traced_create();
    for (int i = 0; i < 300; i++) {
        traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, 4 * MIB, 1);
        if (i % 10 != 5)
            traced_copy(traced, 21, WIRE_H2D, WIRE_PAGEABLE, 70 * MIB, 2);
        launch(traced, 30 * MS);
    }
    assert_steps(traced, 300);
}

/* Its first step uploads a table too. */
static void a_loop_whose_lines_come_in_order_shows_soon(void **state)
{
    for (int every = 1; every <= 10; every += 3) {
        struct traced *traced = traced_create();
        for (int i = 0; i < 40; i++)
            for (int line = 20; line <= 20 + (i % every == 0) + (i == 0); line++) {
                traced_copy(traced, line, WIRE_H2D, WIRE_PAGEABLE, (line == 20 ? 20 : 2) * MIB, 1);
                launch(traced, line == 20 ? 100 * MS : 20 * MS);
            }
        struct trace_summary *summary = trace_summary_create(traced->model.trace);
        assert_non_null(summary->loop);
        free(summary);
        assert_steps(traced, 40);
    }
}

static void a_loop_that_waits_for_its_branches_loses_no_steps(void **state)
{
    uint64_t random = 1;
    struct traced *traced = traced_create();
    for (int i = 0; i < 150; i++) {
        traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, 20 * MIB, 1);
        launch(traced, MS);
        if (random_next(&random) % 4 == 0)
            traced_copy(traced, 21, WIRE_H2D, WIRE_PAGEABLE, MIB, 2);
        launch(traced, MS);
        for (int kernel = 0; kernel < 6000; kernel++) {
            traced_kernel(traced, 20 * NS_PER_US);
            traced_cpu(traced, 3, 40 * NS_PER_US);
        }
        if (i == 15)
            assert_true(analysis_window_ns(traced->analysis) > 500 * MS);
    }
    assert_steps(traced, 150);
}

static void batches_that_an_epoch_fetches_ahead_are_steps(void **state)
{
    struct traced *traced = traced_create();
    for (int i = 0; i < 600; i++) {
        for (int batches = i % 10 == 0 ? 3 : i % 10 < 8; batches > 0; batches--)
            traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, 20 * MIB, 1);
        launch(traced, 30 * MS);
    }
    assert_steps(traced, 600);
}

static void a_long_list_is_one_batch(void **state)
{
    uint64_t random = 1;
    struct traced *traced = traced_create();
    for (int i = 0; i < 200; i++) {
        for (uint64_t parts = 32 + random_next(&random) % 32; parts > 0; parts--) {
            traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, 4 * MIB, 1);
            traced_cpu(traced, 5, 2 * MS);
        }
        launch(traced, 30 * MS);
    }
    assert_steps(traced, 200);
}

static void frames_that_skip_the_model_are_steps(void **state)
{
    uint64_t random = 1;
    struct traced *traced = traced_create();
    for (int i = 0; i < 600; i++) {
        traced_cpu(traced, 5, 25 * MS);
        traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, 6 * MIB, 1);
        if (random_next(&random) % 3 == 0)
            launch(traced, 10 * MS);
    }
    assert_steps(traced, 600);
}

static void a_rare_kernel_does_not_end_the_steps_of_a_loop_of_uploads(void **state)
{
    uint64_t random = 1;
    struct traced *traced = traced_create();
    for (int i = 0; i < 1000; i++) {
        traced_copy(traced, 20, WIRE_H2D, WIRE_PAGEABLE, 70 * MIB, 1);
        if (random_next(&random) % 20 == 0)
            launch(traced, MS);
    }
    assert_steps(traced, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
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
        cmocka_unit_test(tasks_with_slow_steps_all_count),
        cmocka_unit_test(a_list_of_large_tensors_may_vary_in_length),
        cmocka_unit_test(batches_that_another_thread_fetches_ahead_stay_apart),
        cmocka_unit_test(a_large_upload_that_some_steps_leave_out_marks_none),
        cmocka_unit_test(a_loop_whose_lines_come_in_order_shows_soon),
        cmocka_unit_test(a_loop_that_waits_for_its_branches_loses_no_steps),
        cmocka_unit_test(batches_that_an_epoch_fetches_ahead_are_steps),
        cmocka_unit_test(a_long_list_is_one_batch),
        cmocka_unit_test(frames_that_skip_the_model_are_steps),
        cmocka_unit_test(a_rare_kernel_does_not_end_the_steps_of_a_loop_of_uploads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
