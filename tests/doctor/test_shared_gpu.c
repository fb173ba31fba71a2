/* What trace says of a program whose GPU also works for others. */
#include "engine/doctor/trace_judging.h"
#include "tests/doctor/traced_steps.h"

static struct {
    enum wire_kind launch;
    int64_t turns_ns;
} sharing;

static void launch(struct traced *traced)
{
    if (sharing.launch == WIRE_GRAPH_CALL)
        traced_call(traced, 0, WIRE_GRAPH_CALL, 300 * NS_PER_US);
    else
        traced_add(traced, 0,
                   (struct wire_span){traced->cpu_ns, traced->cpu_ns, .kind = WIRE_LAUNCH});
    traced_kernel(traced, 15 * MS);
}

/* JAX stages a batch on a thread of its own, and waits for the result without a call of CUDA. */
static void jax_step(struct traced *traced, bool mended)
{
    const int64_t staging_ns = mended ? 0 : 16 * MS;
    traced_cpu(traced, 2, staging_ns);
    struct wire_span copy = {.start_ns = traced->cpu_ns,
                             .end_ns = traced->cpu_ns + 3 * MS,
                             .bytes = 150000000,
                             .correlation = ++traced->calls,
                             .kind = WIRE_COPY,
                             .direction = WIRE_H2D,
                             .memory = WIRE_PINNED};
    traced_add(traced, 1, copy);
    traced->gpu_ns = (int64_t)copy.end_ns + sharing.turns_ns;
    copy.kind = WIRE_COPY_CALL;
    copy.end_ns = traced->cpu_ns += 25 * NS_PER_US;
    copy.cpu_ns = staging_ns;
    traced_add(traced, 1, copy);
    launch(traced);
    traced_cpu(traced, 3, traced->gpu_ns - traced->cpu_ns);
    read_loss(traced);
}

static struct traced *create_jax(void)
{
    struct traced *traced = traced_create();
    traced->framework = FRAMEWORK_JAX;
    return traced;
}

static void staging_is_found_however_long_the_others_turns_are(void **state)
{
    static const enum wire_kind launches[] = {WIRE_GRAPH_CALL, WIRE_LAUNCH};
    FOR_EACH (const enum wire_kind, kind, launches, 2) {
        for (int turns = 0; turns <= 4; turns++) {
            sharing.launch = *kind;
            sharing.turns_ns = turns * (2400 * NS_PER_US);
            struct traced *slow = create_jax();
            struct traced *mended = create_jax();
            const double before_ns = (double)run_steps(slow, jax_step, false, 150);
            const double after_ns = (double)run_steps(mended, jax_step, true, 150);
            assert_string_equal(traced_end(slow, 0), "pageable-copies at a.py:1");
            assert_near(slow->diagnosis.findings[0].gain_percent, 100 * (1 - after_ns / before_ns),
                        3);
            /* The line that waits for the result is not what the GPU waited for. */
            assert_true(phase_cause_share(slow->summary->loop, IDLE_CPU) < 0.03);
            traced_destroy(slow);
            traced_destroy(mended);
        }
    }
}

static void prefetching_step(struct traced *traced, bool mended)
{
    traced_copy(traced, 1, WIRE_H2D, WIRE_PINNED, 2 * BATCH_BYTES, 1);
    traced_cpu(traced, 2, 9 * MS);
    launch(traced);
    read_loss(traced);
}

/* The graph's work ends before its launch returns, so nothing is queued during the copy. */
static void brief_graph_step(struct traced *traced, bool mended)
{
    traced_copy(traced, 1, WIRE_H2D, WIRE_PINNED, 2 * BATCH_BYTES, 1);
    traced_add(traced, 0,
               (struct wire_span){traced->cpu_ns + 100 * NS_PER_US,
                                  traced->cpu_ns + 200 * NS_PER_US, .kind = WIRE_KERNEL});
    traced_call(traced, 3, WIRE_GRAPH_CALL, 300 * NS_PER_US);
    traced_cpu(traced, 2, 9 * MS);
}

/* The GPU's clock is a little behind, so the kernel seems to end before its launch. */
static void early_kernel_step(struct traced *traced, bool mended)
{
    traced_copy(traced, 1, WIRE_H2D, WIRE_PINNED, 2 * BATCH_BYTES, 1);
    const int64_t launch_ns = traced->cpu_ns + 100 * NS_PER_US;
    traced_add(traced, 0,
               (struct wire_span){launch_ns - 9000, launch_ns - 7000, .kind = WIRE_KERNEL});
    traced_add(traced, 0, (struct wire_span){launch_ns, launch_ns + 8000, .kind = WIRE_LAUNCH});
    traced_cpu(traced, 2, 9 * MS);
}

static void copying_graph_step(struct traced *traced, bool mended)
{
    traced_copy(traced, 1, WIRE_H2D, WIRE_PINNED, 2 * BATCH_BYTES, 1);
    traced_cpu(traced, 2, MS);
    traced_add(traced, 3,
               (struct wire_span){traced->cpu_ns + 1000, traced->cpu_ns + 2000, 1000,
                                  .correlation = traced->calls + 1, .graph_node = 1,
                                  .kind = WIRE_COPY, .direction = WIRE_D2H, .memory = WIRE_PINNED});
    traced_call(traced, 3, WIRE_GRAPH_CALL, 0);
    traced_cpu(traced, 2, 9 * MS);
    compute(traced, 10 * MS);
}

/* The work that follows the copy waits for the first stage, on another GPU. */
static void queue_pipeline(struct traced *traced)
{
    const int64_t first_stage_ns = traced->cpu_ns + 10 * MS;
    traced_add(traced, 0,
               (struct wire_span){traced->cpu_ns, first_stage_ns, .context = 1, .kind = WIRE_KERNEL,
                                  .device = 1});
    traced_cpu(traced, 2, MS);
    traced_copy(traced, 1, WIRE_H2D, WIRE_PINNED, 2 * BATCH_BYTES, 1);
    traced->gpu_ns = first_stage_ns;
    launch(traced);
}

static void pipeline_step(struct traced *traced, bool mended)
{
    queue_pipeline(traced);
    traced_cpu(traced, 2, traced->gpu_ns - traced->cpu_ns);
}

static void awaited_pipeline_step(struct traced *traced, bool mended)
{
    queue_pipeline(traced);
    traced_call(traced, 2, WIRE_WAIT_CALL, 0);
}

static void a_copy_with_no_work_queued_behind_it_holds_nothing_up(void **state)
{
    static step_maker *const steps[] = {prefetching_step,  brief_graph_step,
                                        early_kernel_step, copying_graph_step,
                                        pipeline_step,     awaited_pipeline_step};
    sharing.launch = WIRE_LAUNCH;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct traced *traced = traced_create();
        run_steps(traced, steps[i], false, 400);
        traced_end(traced, 0);
        const struct share *unused = NULL;
        assert_in_range(1000 * copies_share(traced->summary->loop, &unused), 0, 10);
        traced_destroy(traced);
    }
}

static void idling_step(struct traced *traced, bool mended)
{
    traced_cpu(traced, 2, 10 * MS);
    compute(traced, 100 * NS_PER_US);
}

/* Blender is there before the program, which is pid 8. One of them is named in each reading. */
static struct traced *trace_beside_blender(int blenders_readings, step_maker *step,
                                           const char *found)
{
    struct traced *traced = traced_create();
    struct event list = {EVENT_PROCESSES, 0,
                         .processes = {.known = true, .count = 1, .items = {{7, "blender"}}}};
    traced->model.trace->program.began_ns = 0;
    model_fold(&traced->model, &list);
    model_fold(&traced->model,
               &(struct event){EVENT_PROGRAM, -1, 1, .program = {"job", 1, 0, -1, 1}});
    list.processes.items[list.processes.count++] = (struct process){8, "python3"};
    model_fold(&traced->model, &list);
    model_fold(&traced->model,
               &(struct event){EVENT_PROGRAM, -1, 2, .program = {"job", 1, 0, -1, 1}});
    list.type = EVENT_USE;
    for (int i = 0; i < 20; i++) {
        list.processes.items[0].use_percent = i < blenders_readings ? 100 : 0;
        list.processes.items[1].use_percent = i < blenders_readings ? 0 : 100;
        model_fold(&traced->model, &list);
    }
    run_steps(traced, step, false, 400);
    assert_contains(traced_end(traced, 0), found);
    return traced;
}

static void the_cpu_is_not_blamed_while_another_program_has_the_gpu(void **state)
{
    struct traced *traced = trace_beside_blender(10, idling_step, "copies-fine");
    assert_contains(traced->diagnosis.verdict, "on a GPU that blender (7) uses too.");
    assert_lacks(traced->diagnosis.verdict, "idle");
    assert_contains(traced->diagnosis.findings[0].advice, "Trace it on a free GPU");
    assert_contains(traced->diagnosis.unchecked[0].text, "blender (7) used the GPU too,");
    traced_destroy(traced);
}

static void a_program_that_hardly_works_is_not_named(void **state)
{
    struct traced *traced = trace_beside_blender(1, idling_step, "copies-fine");
    assert_contains(traced->diagnosis.findings[0].advice, "The CPU gives the GPU work too");
    assert_lacks(traced->diagnosis.unchecked[0].text, "used the GPU too");
    traced_destroy(traced);
}

static void uploading_step(struct traced *traced, bool mended)
{
    traced_copy(traced, 1, WIRE_H2D, WIRE_PAGEABLE, BATCH_BYTES, 1);
    compute(traced, 10 * MS);
    read_loss(traced);
}

static void no_gain_is_stated_while_another_program_has_the_gpu(void **state)
{
    struct traced *alone = trace_beside_blender(1, uploading_step, "pageable-copies");
    struct traced *beside = trace_beside_blender(10, uploading_step, "pageable-copies");
    assert_true(alone->diagnosis.findings[0].gain_percent > 10);
    assert_true(isnan(beside->diagnosis.findings[0].gain_percent));
    assert_contains(beside->diagnosis.findings[0].expected, "Another program takes turns");
    traced_destroy(alone);
    traced_destroy(beside);
}

/* The program is pid 8 to itself. Blender starts after it, and both work all the time. */
static const struct process *rival_of_early_program(struct traced *traced, int32_t listed_pid)
{
    struct event list = {EVENT_PROCESSES, 0,
                         .processes = {.known = true,
                                       .count = 2,
                                       .items = {{listed_pid, "python3"}, {9, "blender"}}}};
    model_fold(&traced->model, &list);
    model_fold(&traced->model, &(struct event){EVENT_PHASE, 0, .phase.pid = 8});
    list.type = EVENT_USE;
    for (int i = 0; i < 20; i++) {
        list.processes.items[0].use_percent = i % 4 ? 100 : 0;
        list.processes.items[1].use_percent = i % 4 ? 0 : 100;
        model_fold(&traced->model, &list);
    }
    return trace_rival(traced->model.trace, traced->model.trace->phases[0]);
}

static void a_later_program_is_named(void **state)
{
    struct traced *traced = traced_create();
    const struct process *rival = rival_of_early_program(traced, 8);
    assert_non_null(rival);
    assert_string_equal(rival->name, "blender");
    traced_destroy(traced);
}

static void a_program_in_a_container_is_not_its_own_rival(void **state)
{
    struct traced *traced = traced_create();
    assert_null(rival_of_early_program(traced, 4008));
    traced_destroy(traced);
}

static void a_line_that_jax_does_not_show_is_called_inferred(void **state)
{
    for (int depth = 1; depth <= 2; depth++) {
        struct traced *traced = create_jax();
        sharing.turns_ns = 0;
        run_steps(traced, jax_step, false, 150);
        traced->model.trace->places[1]->depth = depth;
        traced_end(traced, 0);
        assert_int_equal(strstr(traced->diagnosis.findings[0].evidence, "the line is inferred") !=
                             NULL,
                         depth == 1);
        traced_destroy(traced);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(staging_is_found_however_long_the_others_turns_are),
        cmocka_unit_test(a_copy_with_no_work_queued_behind_it_holds_nothing_up),
        cmocka_unit_test(the_cpu_is_not_blamed_while_another_program_has_the_gpu),
        cmocka_unit_test(a_program_that_hardly_works_is_not_named),
        cmocka_unit_test(no_gain_is_stated_while_another_program_has_the_gpu),
        cmocka_unit_test(a_later_program_is_named),
        cmocka_unit_test(a_program_in_a_container_is_not_its_own_rival),
        cmocka_unit_test(a_line_that_jax_does_not_show_is_called_inferred),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
