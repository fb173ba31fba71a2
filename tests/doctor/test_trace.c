/* What trace finds in a program's spans, and whether the gain that it states is the real one. */
#include "tests/doctor/traced_steps.h"

static void small(struct traced *traced, bool mended)
{
    for (int i = 0; i < (mended ? 1 : 800); i++)
        traced_copy(traced, 1, WIRE_H2D, WIRE_PAGEABLE, 1024, i);
    compute(traced, 20 * MS);
}

static void blocking(struct traced *traced, bool mended)
{
    if (!mended) {
        traced_copy(traced, 1, WIRE_H2D, WIRE_PINNED, 4 * BATCH_BYTES, 1);
        traced_call(traced, 1, WIRE_WAIT_CALL, 0);
    }
    compute(traced, 20 * MS);
}

static void repinning(struct traced *traced, bool mended)
{
    if (!mended) {
        traced_call(traced, 1, WIRE_PIN_CALL, 8 * MS);
        traced_call(traced, 2, WIRE_UNPIN_CALL, 2 * MS);
    }
    compute(traced, 20 * MS);
}

static void waits(struct traced *traced, bool mended)
{
    traced_cpu(traced, 1, 15 * MS);
    traced_kernel(traced, 10 * MS);
    if (!mended)
        read_loss(traced);
}

/* Weights are uploaded one by one, and the Python between them is slow with a cold cache. */
static void offloading(struct traced *traced, bool mended)
{
    traced_copy(traced, 1, WIRE_H2D, mended ? WIRE_PINNED : WIRE_PAGEABLE, 16 * MIB, 1);
    traced_kernel(traced, 10 * NS_PER_US);
    traced_call(traced, 2, WIRE_WAIT_CALL, 0);
    traced_cpu(traced, 3, (mended ? 1050 : 1500) * NS_PER_US);
}

static void heavy(struct traced *traced, bool mended)
{
    if (!mended)
        traced_copy(traced, 1, WIRE_H2D, WIRE_PINNED, 4 * BATCH_BYTES, 1);
    compute(traced, 2 * MS);
}

static void each_flaw_is_found_with_the_gain_that_its_fix_has(void **state)
{
    static const struct {
        step_maker *step;
        const char *found;
    } cases[] = {
        {pageable, "pageable-copies at a.py:1"}, {staged, "pageable-copies at a.py:1"},
        {small, "small-copies at a.py:1"},       {blocking, "blocking-copies at a.py:1"},
        {repinning, "repinning at a.py:1"},      {waits, "waits at a.py:9"},
        {heavy, "heavy-copies at a.py:1"},       {offloading, "pageable-copies at a.py:1"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        struct traced *mended = traced_create();
        struct traced *traced = traced_create();
        load_model(traced, 30);
        /* Half of the time CUPTI gives all calls one id. */
        traced->ids_are_stuck = i % 2;
        const double before_ns = run_steps(traced, cases[i / 2].step, false, 120);
        const double after_ns = run_steps(mended, cases[i / 2].step, true, 120);
        assert_string_equal(traced_end(traced, 0), cases[i / 2].found);
        assert_near(traced->summary->loop->phase.step_ns, before_ns, 1);
        assert_float_equal(traced->diagnosis.findings[0].gain_percent,
                           100 * (1 - after_ns / before_ns), 2);
        traced_destroy(traced);
        traced_destroy(mended);
    }
}

static uint64_t chunk_bytes;

/* The work between the copies needs no cache, and takes as long after a pinned one. */
static void chunks(struct traced *traced, bool mended)
{
    traced_copy(traced, 1, WIRE_H2D, mended ? WIRE_PINNED : WIRE_PAGEABLE, chunk_bytes, 1);
    traced_kernel(traced, 10 * NS_PER_US);
    traced_call(traced, 2, WIRE_WAIT_CALL, 0);
    traced_cpu(traced, 3, MS);
}

static void a_gain_is_close_even_if_the_cpu_needs_no_cache(void **state)
{
    for (chunk_bytes = 2 * MIB; chunk_bytes <= 32 * MIB; chunk_bytes *= 2) {
        struct traced *mended = traced_create();
        struct traced *traced = traced_create();
        const double before_ns = run_steps(traced, chunks, false, 2000);
        const double after_ns = run_steps(mended, chunks, true, 2000);
        assert_string_equal(traced_end(traced, 0), "pageable-copies at a.py:1");
        assert_float_equal(traced->diagnosis.findings[0].gain_percent,
                           100 * (1 - after_ns / before_ns), 10);
        traced_destroy(traced);
        traced_destroy(mended);
    }
}

/* Each launch takes 4 µs longer with its record. The GPU falls behind with the last 600 kernels, or
 * if those are short it keeps up. */
static int64_t run_launches(struct traced *traced, int64_t record_ns, int64_t kernel_ns, bool reads)
{
    for (int step = 0; step < 100; step++) {
        traced_cpu(traced, 1, 10 * MS);
        for (int i = 0; i < 600; i++) {
            traced->cpu_ns += 20 * NS_PER_US + record_ns;
            traced_kernel(traced, kernel_ns);
        }
        if (reads)
            read_loss(traced);
        traced_flush(traced);
    }
    return traced->cpu_ns;
}

static void a_wait_is_judged_as_long_as_it_is_without_records(void **state)
{
    struct traced *runs[4];
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        runs[i] = traced_create();
    const double before_ns = run_launches(runs[0], 0, 40 * NS_PER_US, true);
    const double after_ns = run_launches(runs[1], 0, 40 * NS_PER_US, false);
    run_launches(runs[2], 4 * NS_PER_US, 40 * NS_PER_US, true);
    assert_string_equal(traced_end(runs[2], 0), "waits at a.py:9");
    assert_float_equal(runs[2]->diagnosis.findings[0].gain_percent,
                       100 * (1 - after_ns / before_ns), 2);
    run_launches(runs[3], 4 * NS_PER_US, 22 * NS_PER_US, true);
    assert_contains(traced_end(runs[3], 0), "copies-fine");
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        traced_destroy(runs[i]);
}

static void costly_call(struct traced *traced, bool mended)
{
    /* The call takes 150 µs on average, and the samples of one step in ten find it. */
    traced_cpu(traced, 1, traced->calls % 20 ? 0 : 3 * MS / 2);
    traced_copy(traced, 1, WIRE_H2D, WIRE_PINNED, MIB, 1);
    compute(traced, 30 * MS);
}

static void a_calls_own_overhead_is_no_staging(void **state)
{
    struct traced *traced = traced_create();
    run_steps(traced, costly_call, false, 200);
    traced_end(traced, 0);
    const struct traced_phase *loop = traced->summary->loop;
    assert_true(loop->shares[0].idle_ns[IDLE_STAGING] > loop->shares[0].idle_ns[IDLE_CALL]);
    assert_false(share_is_staged(traced->model.trace, loop, &loop->shares[0]));
    traced_destroy(traced);
}

static void memory_that_is_pinned_before_any_record_has_its_gpu(void **state)
{
    struct traced *traced = traced_create();
    traced->gpus[0] = -1;
    traced_call(traced, 5, WIRE_PIN_CALL, 60 * MS);
    for (int flush = 0; flush < 4; flush++) {
        traced_cpu(traced, 6, 40 * MS);
        traced_flush(traced);
    }
    traced->gpus[0] = 0;
    run_steps(traced, pageable, false, 20);
    traced_end(traced, 0);
    assert_int_equal(traced->model.trace->site_count, 3);
    for (size_t i = 0; i < traced->model.trace->site_count; i++)
        assert_int_equal(traced->model.trace->sites[i].gpu, 0);
    traced_destroy(traced);
}

static void advice_is_in_the_words_of_the_sites_own_framework(void **state)
{
    static const char *const words[FRAMEWORK_COUNT] = {
        "a pinned buffer", "pin_memory", "pinned_host", "cupyx.", "numba.", "cudaMallocHost"};
    for (int framework = 0; framework < FRAMEWORK_COUNT; framework++) {
        struct traced *traced = traced_create();
        traced->framework = framework;
        run_steps(traced, pageable, false, 20);
        traced_end(traced, 0);
        for (int other = 0; other < FRAMEWORK_COUNT; other++)
            check_contains(traced->diagnosis.findings[0].advice, words[other], other == framework,
                           __FILE__, __LINE__);
        assert_lacks(traced->diagnosis.findings[0].advice, "DataLoader");
        traced_destroy(traced);
    }
}

static void loaded(struct traced *traced, bool is_slow)
{
    traced_cpu(traced, 99, is_slow ? 30 * MS : MS);
    traced_copy(traced, 1, WIRE_H2D, WIRE_PAGEABLE, BATCH_BYTES / 2, 1);
    compute(traced, 25 * MS);
}

static void a_loader_that_sets_the_pace_leaves_nothing_to_gain(void **state)
{
    struct traced *traced = traced_create();
    run_steps(traced, loaded, true, 50);
    assert_string_equal(traced_end(traced, 0), "copies-fine at a.py:99");
    assert_contains(traced->diagnosis.findings[0].advice, "more workers");
    traced_destroy(traced);
    for (int percent = 10; percent <= 90; percent += 40) {
        traced = traced_create();
        for (int i = 0; i < 10; i++) {
            run_steps(traced, loaded, false, 5);
            analysis_add_workers(traced->analysis, traced->cpu_ns,
                                 (percent == 50 ? 80 : percent) / 100.0);
        }
        assert_contains(traced_end(traced, 0), percent == 90 ? "copies-fine" : "pageable-copies");
        assert_contains(traced->diagnosis.findings[0].advice, "DataLoader");
        if (percent != 90)
            assert_near(traced->diagnosis.findings[0].gain_percent, percent == 10 ? 25 : 20, 5);
        traced_destroy(traced);
    }
}

static void assert_gain_is_withheld(struct traced *traced, const char *reason, const char *advice)
{
    assert_string_equal(traced_end(traced, 0), "pageable-copies at a.py:1");
    const struct finding *finding = traced->diagnosis.findings;
    assert_int_equal(finding->severity, SEVERITY_PROBLEM);
    assert_true(isnan(finding->gain_percent));
    assert_contains(finding->expected, reason);
    assert_contains(finding->advice, advice);
    assert_string_equal(traced->diagnosis.verdict, "Pageable copies at a.py:1 hold up the loop.");
    traced_destroy(traced);
}

static void rare_pauses_for_data_hide_no_finding_but_leave_its_gain_open(void **state)
{
    for (int every = 10; every <= 50; every += 40) {
        struct traced *traced = traced_create();
        for (int step = 1; step <= 600; step++) {
            traced_cpu(traced, 90, step % every ? 0 : 180 * MS);
            run_steps(traced, pageable, false, 1);
        }
        assert_string_equal(traced_end(traced, 0),
                            every == 10 ? "copies-fine at a.py:90" : "pageable-copies at a.py:1");
        if (every == 50)
            assert_contains(traced->diagnosis.findings[0].expected, "now and then pauses for data");
        assert_true(isnan(traced->diagnosis.findings[0].gain_percent));
        traced_destroy(traced);
    }
}

static void a_verdict_without_a_gain_does_not_overstate_its_finding(void **state)
{
    struct traced *traced = traced_create();
    for (int step = 1; step <= 600; step++) {
        traced_cpu(traced, 90, step % 50 ? 0 : 180 * MS);
        run_steps(traced, small, false, 1);
    }
    assert_string_equal(traced_end(traced, 0), "small-copies at a.py:1");
    assert_string_equal(traced->diagnosis.verdict, "Many small copies hold the GPU up, at a.py:1.");
    traced_destroy(traced);
}

static void no_gain_is_stated_where_pinning_a_batch_may_set_the_pace(void **state)
{
    for (int has_workers = 0; has_workers <= 1; has_workers++) {
        struct traced *traced = traced_create();
        for (int step = 0; step < 100; step++) {
            traced_cpu(traced, has_workers ? 99 : 89, 3 * MS);
            analysis_add_workers(traced->analysis, traced->cpu_ns, 0.1);
            traced_copy(traced, 1, WIRE_H2D, WIRE_PAGEABLE, BATCH_BYTES, 1);
            compute(traced, (has_workers ? 15 : 60) * MS);
            traced_flush(traced);
        }
        if (has_workers)
            assert_gain_is_withheld(traced, "pins every batch", "DataLoader pin_memory");
        else
            assert_gain_is_withheld(traced, "has no workers", "some num_workers and pin_memory");
    }
}

static void a_loader_without_workers_is_told_to_get_some(void **state)
{
    struct traced *traced = traced_create();
    for (int step = 0; step < 100; step++) {
        traced_cpu(traced, 89, 200 * MS);
        traced_copy(traced, 1, WIRE_H2D, WIRE_PINNED, MIB, 1);
        compute(traced, 10 * MS);
        traced_flush(traced);
    }
    assert_string_equal(traced_end(traced, 0), "copies-fine at a.py:89");
    assert_contains(traced->diagnosis.verdict, "idle 95% of the time, and the DataLoader has no");
    assert_contains(traced->diagnosis.findings[0].advice, "some num_workers");
    traced_destroy(traced);
}

/* The main thread launches too slowly, while another copies all the time. */
static void a_prefetching_thread_is_not_blamed_for_a_slow_cpu(void **state)
{
    struct traced *traced = traced_create();
    for (int step = 0; step < 100; step++) {
        const int64_t at_ns = traced->cpu_ns;
        struct wire_span copy = {at_ns + MS,
                                 at_ns + 15 * MS,
                                 BATCH_BYTES,
                                 .correlation = ++traced->calls,
                                 .kind = WIRE_COPY,
                                 .direction = WIRE_H2D,
                                 .memory = WIRE_PAGEABLE};
        traced_add(traced, 5, copy);
        copy.kind = WIRE_COPY_CALL;
        copy.thread = 2;
        traced_add(traced, 5, copy);
        traced_cpu(traced, 1, 20 * MS);
        compute(traced, MS / 2);
        traced_flush(traced);
    }
    assert_string_equal(traced_end(traced, 0), "copies-fine at a.py:1");
    traced_destroy(traced);
}

static void receiving_from_idle_workers_hides_no_finding(void **state)
{
    struct traced *traced = traced_create();
    for (int step = 0; step < 100; step++) {
        traced_cpu(traced, 99, 3 * MS);
        analysis_add_workers(traced->analysis, traced->cpu_ns, 0.1);
        run_steps(traced, pageable, false, 1);
    }
    assert_string_equal(traced_end(traced, 0), "pageable-copies at a.py:1");
    traced_destroy(traced);
}

static double gain_with_freeing(int64_t freeing_ns)
{
    struct traced *traced = traced_create();
    for (int step = 0; step < 100; step++) {
        traced_cpu(traced, 99, 3 * MS);
        analysis_add_workers(traced->analysis, traced->cpu_ns, 0.1);
        traced_copy(traced, 1, WIRE_H2D, WIRE_PAGEABLE, BATCH_BYTES, 1);
        traced_cpu(traced, 1, freeing_ns);
        traced_cpu(traced, 5, 12 * MS - freeing_ns);
        compute(traced, 60 * MS);
        traced_flush(traced);
    }
    assert_string_equal(traced_end(traced, 0), "pageable-copies at a.py:1");
    const double gain_ns = traced->diagnosis.findings[0].gain_percent / 100 *
                           (double)traced->summary->loop->phase.step_ns;
    traced_destroy(traced);
    return gain_ns;
}

static void pinning_saves_a_third_of_freeing_a_workers_batch(void **state)
{
    assert_near((gain_with_freeing(12 * MS) - gain_with_freeing(0)) / MS, 4, 15);
}

static void copies_that_pinning_would_not_speed_up_are_not_fine(void **state)
{
    struct traced *traced = traced_create();
    for (size_t i = 0; i < traced->model.result_count; i++)
        traced->model.results[i].result.gb_per_s = 5.2;
    run_steps(traced, pageable, false, 100);
    assert_string_equal(traced_end(traced, 0), "heavy-copies at a.py:1");
    traced_destroy(traced);
}

static void a_graphs_copies_count_from_each_line_that_launches_it(void **state)
{
    struct traced *traced = traced_create();
    for (int launch = 0; launch < 1000; launch++) {
        if (launch == 100)
            traced_switch_records(traced, false);
        traced_call(traced, 1 + launch % 2, WIRE_GRAPH_CALL, 0);
        traced_add(traced, 0,
                   (struct wire_span){traced->cpu_ns, traced->cpu_ns + 1000, 8,
                                      .correlation = traced->calls, .graph_node = 1,
                                      .kind = WIRE_COPY, .direction = WIRE_H2D,
                                      .memory = WIRE_PINNED});
        compute(traced, MS);
        traced_flush(traced);
    }
    traced_end(traced, 0);
    uint64_t copies = 0;
    for (size_t i = 0; i < traced->model.trace->site_count; i++)
        copies += traced->model.trace->sites[i].key.in_graph
                      ? traced->model.trace->sites[i].sums.count
                      : 0;
    assert_int_equal(copies, 1000);
    traced_destroy(traced);
}

static void a_program_that_died_or_was_not_seen_is_not_called_fine(void **state)
{
    static const struct {
        int exit_status;
        uint64_t troubles;
        const char *found;
    } cases[] = {{0, 0, "copies-fine"},
                 {1, 0, ""},
                 {0, BIT(TROUBLE_CUPTI_LEAKS), "copies-fine"},
                 {0, BIT(TROUBLE_STEPPED_ASIDE), "copies-unseen"},
                 {0, BIT(TROUBLE_NO_RECORDS), "copies-unseen"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct traced *traced = traced_create();
        run_steps(traced, train_pinned, false, 100);
        traced->model.trace->program.troubles = cases[i].troubles;
        assert_string_equal(traced_end(traced, cases[i].exit_status), cases[i].found);
        traced_destroy(traced);
    }
    struct traced *traced = traced_create();
    for (int i = 0; i < 8; i++)
        traced_call(traced, 1, WIRE_PIN_CALL, 10 * MS);
    traced_kernel(traced, MS);
    for (int i = 0; i < 8; i++)
        traced_call(traced, 2, WIRE_UNPIN_CALL, 10 * MS);
    assert_string_equal(traced_end(traced, 0), "copies-unseen");
    traced_destroy(traced);
}

static void traffic_that_no_copy_explains_leaves_no_verdict(void **state)
{
    for (int computing = 1; computing <= 2; computing++) {
        struct traced *traced = traced_create();
        run_steps(traced, train_pinned, false, 100);
        traced->model.trace->program.processes = 1;
        model_fold(&traced->model,
                   &(struct event){EVENT_PROCESSES, 0,
                                   .processes = {.known = true,
                                                 .count = computing,
                                                 .items = {{.pid = 7}, {.pid = 8}}}});
        for (int i = 1; i <= 30; i++) {
            struct event reading = {EVENT_TELEMETRY, 0, i * 100 * MS,
                                    .telemetry = telemetry_unknown()};
            reading.telemetry.to_gpu_gb_per_s = reading.telemetry.from_gpu_gb_per_s = 10;
            model_fold(&traced->model, &reading);
        }
        /* Beside another program, the traffic may be that one's. */
        assert_string_equal(traced_end(traced, 0),
                            computing == 1 ? "copies-unseen" : "copies-fine");
        traced_destroy(traced);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_flaw_is_found_with_the_gain_that_its_fix_has),
        cmocka_unit_test(a_gain_is_close_even_if_the_cpu_needs_no_cache),
        cmocka_unit_test(a_wait_is_judged_as_long_as_it_is_without_records),
        cmocka_unit_test(a_calls_own_overhead_is_no_staging),
        cmocka_unit_test(memory_that_is_pinned_before_any_record_has_its_gpu),
        cmocka_unit_test(advice_is_in_the_words_of_the_sites_own_framework),
        cmocka_unit_test(a_loader_that_sets_the_pace_leaves_nothing_to_gain),
        cmocka_unit_test(rare_pauses_for_data_hide_no_finding_but_leave_its_gain_open),
        cmocka_unit_test(a_verdict_without_a_gain_does_not_overstate_its_finding),
        cmocka_unit_test(no_gain_is_stated_where_pinning_a_batch_may_set_the_pace),
        cmocka_unit_test(a_loader_without_workers_is_told_to_get_some),
        cmocka_unit_test(a_prefetching_thread_is_not_blamed_for_a_slow_cpu),
        cmocka_unit_test(receiving_from_idle_workers_hides_no_finding),
        cmocka_unit_test(pinning_saves_a_third_of_freeing_a_workers_batch),
        cmocka_unit_test(copies_that_pinning_would_not_speed_up_are_not_fine),
        cmocka_unit_test(a_graphs_copies_count_from_each_line_that_launches_it),
        cmocka_unit_test(a_program_that_died_or_was_not_seen_is_not_called_fine),
        cmocka_unit_test(traffic_that_no_copy_explains_leaves_no_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
