/* What trace finds in a loop that waits for its launches, and so gets records only in windows. */
#include "tests/doctor/traced_steps.h"

#define US NS_PER_US
#define RECORD_NS (6 * US)

struct job {
    struct traced *traced;
    int64_t kernel_ns, record_ns;
    bool has_too_many_records;
    int steps, steps_with_records;
};

static struct job start_job(int64_t kernel_ns, int64_t record_ns)
{
    return (struct job){traced_create(), kernel_ns, record_ns};
}

/* Like the injection library, it keeps records to windows while they slow the loop. */
static void launch(struct job *job, int kernels)
{
    struct traced *traced = job->traced;
    const bool saves = job->has_too_many_records || analysis_records_slow_loop(traced->analysis);
    const bool on = !saves || job->steps % 41 < 4;
    if (on == traced->records_are_off)
        traced_switch_records(traced, on);
    job->steps++;
    job->steps_with_records += on;
    for (int i = 0; i < kernels; i++) {
        traced_cpu(traced, 5, 35 * US + (on ? job->record_ns : 0));
        traced_kernel(traced, job->kernel_ns);
    }
}

/* Without records or a batch, a step takes 40 ms. */
static void train(struct job *job, int steps, uint64_t batch_bytes)
{
    for (int step = 0; step < steps; step++) {
        traced_copy(job->traced, 1, WIRE_H2D, WIRE_PAGEABLE, batch_bytes, 1);
        launch(job, 1000);
        traced_copy(job->traced, 9, WIRE_D2H, WIRE_PAGEABLE, 4, 1);
        traced_flush(job->traced);
    }
}

static void evaluate(struct job *job, int steps)
{
    for (int step = 0; step < steps; step++) {
        traced_copy(job->traced, 10, WIRE_H2D, WIRE_PAGEABLE, 100000000, 2);
        launch(job, 200);
        traced_flush(job->traced);
    }
}

static void end_with_gain(struct traced *traced, const char *found, double percent, double points)
{
    assert_string_equal(traced_end(traced, 0), found);
    assert_float_equal(traced->diagnosis.findings[0].gain_percent, percent, points);
    traced_destroy(traced);
}

static double idle_share(const struct job *job)
{
    const struct traced_phase *loop = job->traced->summary->loop;
    return phase_share(loop, loop->phase.idle_ns);
}

static void the_cost_of_records_is_neither_paid_nor_stated(void **state)
{
    struct job job = start_job(34 * US, RECORD_NS);
    train(&job, 300, 1024);
    traced_end(job.traced, 0);
    assert_in_range(job.steps_with_records, 55, 95);
    assert_near(job.traced->summary->loop->phase.step_ns, 40 * MS, 1);
    assert_near(job.traced->summary->loop->phase.slowed_ns, 1000 * RECORD_NS, 5);
    assert_float_equal(idle_share(&job), 0.15, 0.01);
    traced_destroy(job.traced);
}

static void a_short_run_leaves_the_cost_of_records_out_too(void **state)
{
    struct job job = start_job(34 * US, RECORD_NS);
    train(&job, 72, 1024);
    traced_end(job.traced, 0);
    assert_in_range(job.steps - job.steps_with_records, 6, 15);
    assert_near(job.traced->summary->loop->phase.step_ns, 40 * MS, 1);
    traced_destroy(job.traced);
}

static void a_few_uneven_steps_are_not_taken_for_the_cost_of_records(void **state)
{
    struct job job = start_job(34 * US, 0);
    for (int step = 0; step < 72; step++) {
        traced_cpu(job.traced, 2, step % (step < 60 ? 3 : 5) == 0 ? 15 * MS : 0);
        train(&job, 1, 1024);
    }
    traced_end(job.traced, 0);
    assert_in_range(job.steps - job.steps_with_records, 6, 15);
    assert_int_equal(job.traced->summary->loop->phase.slowed_ns, 0);
    traced_destroy(job.traced);
}

/* After its preparation the CPU launches more slowly than the GPU works, and then a few long
 * kernels keep it waiting. It goes on launching meanwhile, so records make that wait shorter. */
static int64_t prepare_and_wait(struct job *job, int steps, bool waits)
{
    for (int step = 0; step < steps; step++) {
        traced_cpu(job->traced, 2, 15 * MS);
        launch(job, 400);
        traced_kernel(job->traced, 12 * MS);
        job->steps--;
        launch(job, 200);
        if (waits)
            traced_copy(job->traced, 9, WIRE_D2H, WIRE_PAGEABLE, 4, 1);
        traced_flush(job->traced);
    }
    return job->traced->cpu_ns;
}

static void a_wait_costs_as_much_as_it_does_between_windows(void **state)
{
    for (int steps = 75; steps <= 300; steps *= 4) {
        struct job runs[] = {start_job(US, 0), start_job(US, 0), start_job(US, 7 * US)};
        const double before_ns = (double)prepare_and_wait(&runs[0], steps, true);
        const double after_ns = (double)prepare_and_wait(&runs[1], steps, false);
        prepare_and_wait(&runs[2], steps, true);
        end_with_gain(runs[2].traced, "waits at a.py:9", 100 * (1 - after_ns / before_ns), 1.2);
        traced_destroy(runs[0].traced);
        traced_destroy(runs[1].traced);
    }
}

/* Records make each step 2 ms longer. */
static void windows_of_records_give_the_same_gain_and_exact_counts(void **state)
{
    struct traced *traced = traced_create();
    for (int step = 0; step < 1000; step++) {
        if (step % 50 == 0 || step % 50 == 5)
            traced_switch_records(traced, step % 50 == 0);
        traced->ids_are_stuck = step > 500;
        for (int i = 0; i < 500; i++) {
            traced->cpu_ns += traced->records_are_off ? 0 : 4 * NS_PER_US;
            traced_kernel(traced, NS_PER_US);
        }
        run_steps(traced, pageable, false, 1);
    }
    assert_string_equal(traced_end(traced, 0), "pageable-copies at a.py:1");
    assert_near(traced->summary->loop->phase.step_ns, 52.5 * MS, 0.5);
    assert_float_equal(traced->diagnosis.findings[0].gain_percent, 34.3, 1);
    assert_int_equal(traced->summary->sites[0].site->sums.count, 1000);
    assert_int_equal(traced->summary->sites[0].site->sums.bytes, 1000 * BATCH_BYTES);
    /* Events take about 300 bytes each, of the 20 kB that a second of a recording may. */
    assert_in_range(traced->events, 1, 50 * 50);
    traced_destroy(traced);
}

static void a_d2d_call_with_a_pinned_address_counts_as_what_it_is(void **state)
{
    enum { PINNED = 0x10000000, DEVICE = 0x70000000 };
    static const struct {
        uint64_t source, destination;
        enum direction direction;
        enum host_memory memory;
    } cases[] = {{PINNED + 4096, DEVICE, DIRECTION_H2D, HOST_MEMORY_PINNED},
                 {DEVICE, PINNED, DIRECTION_D2H, HOST_MEMORY_PINNED},
                 {DEVICE, DEVICE + MIB, DIRECTION_D2D, HOST_MEMORY_NONE}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct traced *traced = traced_create();
        traced_kernel(traced, MS);
        traced_add(traced, 2,
                   (struct wire_span){traced->cpu_ns, traced->cpu_ns, 2 * MIB, PINNED,
                                      .correlation = 1, .kind = WIRE_PIN_CALL});
        traced_switch_records(traced, false);
        traced_add(traced, 1,
                   (struct wire_span){traced->cpu_ns, traced->cpu_ns + US, MIB, cases[i].source,
                                      cases[i].destination, .correlation = 2,
                                      .kind = WIRE_COPY_CALL, .direction = WIRE_D2D});
        traced_end(traced, 0);
        struct site copying = {0};
        for (size_t k = 0; k < traced->summary->site_count; k++)
            if (traced->summary->sites[k].site->key.kind == CALL_COPY)
                copying = *traced->summary->sites[k].site;
        assert_int_equal(copying.key.direction, cases[i].direction);
        assert_int_equal(copying.key.memory, cases[i].memory);
        assert_int_equal(copying.sums.bytes, MIB);
        traced_destroy(traced);
    }
}

/* A deputy takes 10 of the 12 ms before the launch. */
static void update_graph(struct traced *traced)
{
    traced_cpu(traced, 5, 12 * MS);
    traced_add(traced, 5,
               (struct wire_span){traced->cpu_ns, traced->cpu_ns, .correlation = ++traced->calls,
                                  .deputy_ns = 10 * MS, .kind = WIRE_GRAPH_CALL});
}

static void replay_after_a_copy(struct traced *traced, bool mended)
{
    pageable(traced, mended);
    update_graph(traced);
    traced_kernel(traced, 8 * MS);
    traced_call(traced, 7, WIRE_WAIT_CALL, 0);
}

static void replay_back_to_back(struct traced *traced, bool mended)
{
    update_graph(traced);
    traced_call(traced, 7, WIRE_WAIT_CALL, 0);
    traced_kernel(traced, 30 * MS);
}

static void replay_when_data_comes(struct traced *traced, bool mended)
{
    traced_cpu(traced, 90, 30 * MS - traced->cpu_ns % (30 * MS));
    update_graph(traced);
    traced_kernel(traced, 8 * MS);
    traced_call(traced, 7, WIRE_WAIT_CALL, 0);
}

static void a_deputys_cost_is_left_out_of_the_step_and_the_gain(void **state)
{
    struct traced *traced = traced_create();
    run_steps(traced, replay_after_a_copy, false, 200);
    assert_string_equal(traced_end(traced, 0), "pageable-copies at a.py:1");
    assert_near(traced->summary->loop->phase.step_ns, 60 * MS, 0.5);
    assert_near(traced->summary->loop->phase.slowed_ns, 10 * MS, 2);
    assert_float_equal(traced->diagnosis.findings[0].gain_percent, 30, 1);
    traced_destroy(traced);
}

static void a_deputy_costs_nothing_where_the_gpu_or_the_data_sets_the_pace(void **state)
{
    static step_maker *const steps[] = {replay_back_to_back, replay_when_data_comes};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct traced *traced = traced_create();
        run_steps(traced, steps[i], false, 200);
        traced_end(traced, 0);
        assert_near(traced->summary->loop->phase.step_ns, 30 * MS, 0.5);
        assert_in_range(traced->summary->loop->phase.slowed_ns, 0, MS / 10);
        traced_destroy(traced);
    }
}

static void records_stay_on_where_they_cost_nothing(void **state)
{
    struct job busy = start_job(60 * US, RECORD_NS);
    struct job cheap = start_job(34 * US, 0);
    train(&busy, 200, 1024);
    train(&cheap, 200, 1024);
    assert_int_equal(busy.steps_with_records, 200);
    assert_in_range(cheap.steps_with_records, 170, 199);
    traced_destroy(busy.traced);
    traced_destroy(cheap.traced);
}

static void a_loops_first_seconds_weigh_no_more_than_others(void **state)
{
    struct job job = start_job(30 * US, RECORD_NS);
    for (int step = 0; step < 15; step++) {
        traced_cpu(job.traced, 99, 20 * MS);
        train(&job, 1, 80000000);
    }
    train(&job, 600, 80000000);
    end_with_gain(job.traced, "pageable-copies at a.py:1", 26, 2);
}

static void slow_kernels_at_the_start_are_not_taken_for_records(void **state)
{
    struct job job = start_job(44 * US, RECORD_NS);
    train(&job, 55, 1024);
    job.kernel_ns = 30 * US;
    train(&job, 600, 1024);
    traced_end(job.traced, 0);
    assert_float_equal(idle_share(&job), 0.227, 0.025);
    traced_destroy(job.traced);
}

static const char *train_with_snapshots(struct job *job)
{
    for (int i = 0; i < 30; i++) {
        train(job, i ? 20 : 110, 1024);
        traced_copy(job->traced, 10, WIRE_D2H, WIRE_PAGEABLE, 900000000, 2);
    }
    train(job, 20, 1024);
    return traced_end(job->traced, 0);
}

static void a_rare_copy_costs_as_much_between_windows(void **state)
{
    struct job job = start_job(30 * US, RECORD_NS);
    assert_string_equal(train_with_snapshots(&job), "pageable-copies at a.py:10");
    assert_float_equal(job.traced->diagnosis.findings[0].gain_percent, 14.4, 1.5);
    traced_destroy(job.traced);
}

static void copies_that_no_window_saw_are_not_called_fine(void **state)
{
    struct job job = start_job(30 * US, RECORD_NS);
    job.has_too_many_records = true;
    for (int i = 0; i < 4; i++) {
        train(&job, 20, 1024);
        traced_copy(job.traced, 10, WIRE_D2H, WIRE_PAGEABLE, 900000000, 2);
        train(&job, 21, 1024);
    }
    assert_string_equal(traced_end(job.traced, 0), "copies-unseen");
    assert_contains(job.traced->diagnosis.verdict, "at a.py:10 held their thread for 720 ms");
    traced_destroy(job.traced);
}

static void a_brief_evaluation_is_judged_when_it_comes_again(void **state)
{
    struct job job = start_job(30 * US, RECORD_NS);
    for (int epoch = 0; epoch < 3; epoch++) {
        train(&job, 100, 1024);
        evaluate(&job, 10);
    }
    assert_string_equal(traced_end(job.traced, 0), "pageable-copies at a.py:10");
    assert_contains(job.traced->diagnosis.findings[0].evidence, "They ran at 5.00 GB/s");
    traced_destroy(job.traced);
}

static void a_window_that_begins_with_a_copy_has_seen_its_call(void **state)
{
    struct traced *traced = traced_create();
    for (int step = 0; step < 30; step++) {
        if (step % 5 < 2)
            traced_switch_records(traced, step % 5 == 0);
        traced_copy(traced, 1, WIRE_H2D, WIRE_PAGEABLE, 2000000000, 1);
        traced_kernel(traced, 2000 * MS);
        traced_copy(traced, 9, WIRE_D2H, WIRE_PAGEABLE, 4, 1);
        traced_flush(traced);
    }
    end_with_gain(traced, "pageable-copies at a.py:1", 15, 1);
}

/* The window ends a hundredth of the way into the copy. */
static void a_copy_that_a_window_cuts_short_costs_its_whole_time(void **state)
{
    struct job job = start_job(60 * US, 0);
    train(&job, 100, 1024);
    const int64_t cut_ns = job.traced->cpu_ns + 8 * MS;
    traced_copy(job.traced, 10, WIRE_D2H, WIRE_PAGEABLE, 4000000000, 2);
    traced_add(job.traced, 0, (struct wire_span){cut_ns, cut_ns, .kind = WIRE_RECORDS_OFF});
    traced_cpu(job.traced, 12, 300 * MS);
    assert_string_equal(traced_end(job.traced, 0), "pageable-copies at a.py:10");
    const struct site_cost *cost = job.traced->summary->sites;
    while (cost->site->key.place != 10)
        cost++;
    assert_near(cost->idle_ns, 800 * MS, 2);
    traced_destroy(job.traced);
}

static void a_lines_large_copies_are_not_judged_by_its_small_ones(void **state)
{
    struct job job = start_job(30 * US, RECORD_NS);
    for (int step = 0; step < 700; step++) {
        job.has_too_many_records = step > 60;
        traced_copy(job.traced, 2, WIRE_H2D, WIRE_PAGEABLE, step % 10 ? 20000 : 500000000, 2);
        train(&job, 1, 1024);
    }
    end_with_gain(job.traced, "pageable-copies at a.py:2", 18, 2);
}

static void missed_copies_that_could_be_no_finding_leave_the_verdict(void **state)
{
    struct job job = start_job(60 * US, RECORD_NS);
    job.has_too_many_records = true;
    traced_switch_records(job.traced, false);
    traced_copy(job.traced, 20, WIRE_H2D, WIRE_PAGEABLE, 3000000000, 5);
    for (int i = 0; i < 4; i++) {
        train(&job, 20, 1024);
        /* A second thread prefetches while the loop goes on. */
        traced_add(job.traced, 21,
                   (struct wire_span){job.traced->cpu_ns, job.traced->cpu_ns + 300 * MS,
                                      .bytes = 1500000000, .thread = 2, .kind = WIRE_COPY_CALL,
                                      .direction = WIRE_H2D});
        train(&job, 21, 1024);
    }
    assert_string_equal(traced_end(job.traced, 0), "copies-fine");
    traced_destroy(job.traced);
}

static void windows_shrink_as_a_loop_of_short_steps_is_found(void **state)
{
    struct traced *traced = traced_create();
    assert_int_equal(analysis_window_ns(traced->analysis), 100 * MS);
    for (int step = 1; step <= 8000; step++) {
        traced_kernel(traced, 390 * US);
        traced_call(traced, 1, WIRE_WAIT_CALL, 0);
        if (step % 100 == 0)
            traced_flush(traced);
        if (step == 2000)
            assert_near(analysis_window_ns(traced->analysis), 12 * MS, 1);
    }
    assert_near(analysis_window_ns(traced->analysis), 1200 * US, 1);
    traced_destroy(traced);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cost_of_records_is_neither_paid_nor_stated),
        cmocka_unit_test(a_short_run_leaves_the_cost_of_records_out_too),
        cmocka_unit_test(a_few_uneven_steps_are_not_taken_for_the_cost_of_records),
        cmocka_unit_test(a_wait_costs_as_much_as_it_does_between_windows),
        cmocka_unit_test(windows_of_records_give_the_same_gain_and_exact_counts),
        cmocka_unit_test(a_d2d_call_with_a_pinned_address_counts_as_what_it_is),
        cmocka_unit_test(a_deputys_cost_is_left_out_of_the_step_and_the_gain),
        cmocka_unit_test(a_deputy_costs_nothing_where_the_gpu_or_the_data_sets_the_pace),
        cmocka_unit_test(records_stay_on_where_they_cost_nothing),
        cmocka_unit_test(a_loops_first_seconds_weigh_no_more_than_others),
        cmocka_unit_test(slow_kernels_at_the_start_are_not_taken_for_records),
        cmocka_unit_test(a_rare_copy_costs_as_much_between_windows),
        cmocka_unit_test(copies_that_no_window_saw_are_not_called_fine),
        cmocka_unit_test(a_brief_evaluation_is_judged_when_it_comes_again),
        cmocka_unit_test(a_window_that_begins_with_a_copy_has_seen_its_call),
        cmocka_unit_test(a_copy_that_a_window_cuts_short_costs_its_whole_time),
        cmocka_unit_test(a_lines_large_copies_are_not_judged_by_its_small_ones),
        cmocka_unit_test(missed_copies_that_could_be_no_finding_leave_the_verdict),
        cmocka_unit_test(windows_shrink_as_a_loop_of_short_steps_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
