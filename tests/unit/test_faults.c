/* One GPU fails at each of its calls in turn. LeakSanitizer sees to it that nothing is lost. */
#include "engine/device/sim/sim.h"
#include "engine/measure/load.h"
#include "tests/support/rig.h"

static const struct {
    const char *name;
    enum fault_kind kind;
} failures[] = {
    {"out-of-memory", FAULT_NONE}, {"lost", FAULT_LOST}, {"ecc", FAULT_LOST}, {"hang", FAULT_HUNG}};

/* Slow enough to need few calls. */
static const char *failing(const char *failure, int call)
{
    static char text[200];
    snprintf(
        text, sizeof text,
        "[machine]\ngpus = 2\n[gpu]\nmemory-rate = 60 GB/s\n[gpu 0]\nfail = %s\nfail-call = %d",
        failure, call);
    return text;
}

/* Every call while a GPU is set up and makes its first turns, and ever fewer after that. */
static int next_call(int call)
{
    return UNDER_THREAD_SANITIZER ? call * 8 : call < 40 ? call + 1 : call * 2;
}

static void expect_second_gpu_measured(const struct rig *rig)
{
    const struct gpu_model *gpu = rig->model.gpus[1];
    struct copy_spec spec = link_spec(&rig->settings, DIRECTION_H2D, NODE_NEAR);
    assert_int_equal(gpu->status.state, GPU_READY);
    if (rig->settings.experiment == EXPERIMENT_LATENCY)
        assert_near(gpu->latency[DIRECTION_H2D].p50_ns, 0x1p26 / SIM_H2D_GB_PER_S, 3);
    else if (rig->settings.experiment == EXPERIMENT_STALLS)
        assert_true(gpu->stalls[DIRECTION_H2D].elapsed_ns > 0 &&
                    gpu->stalls[DIRECTION_H2D].count == 0);
    else if (rig->settings.experiment == EXPERIMENT_OVERLAP)
        assert_near(gpu->overlap[OVERLAP_COPY].elapsed_ns, 0x1p26 / SIM_D2H_GB_PER_S, 3);
    else
        assert_near(rig_result(rig, 1, spec)->gb_per_s, SIM_H2D_GB_PER_S, 3);
}

/* False once the experiment ends before that call. */
static bool fail_at(enum experiment experiment, size_t failure, int call)
{
    struct settings settings = settings_default();
    settings.from_bytes = settings.to_bytes = settings.size_bytes;
    struct rig *rig = rig_finished(failing(failures[failure].name, call), experiment, &settings);
    const struct gpu_model *gpu = rig->model.gpus[0];
    const struct fault *fault = gpu->status.state == GPU_FAILED ? &gpu->status.fault : &gpu->notice;
    const bool failed = fault->kind != FAULT_NONE;
    assert_true(rig->model.now_ns < 40 * NS_PER_S);
    expect_second_gpu_measured(rig);
    if (failed && failures[failure].kind == FAULT_NONE)
        assert_contains(fault->cause, "out of memory");
    else if (failed)
        assert_int_equal(fault->kind, failures[failure].kind);
    rig_destroy(rig);
    return failed;
}

static void every_experiment_ends_and_measures_the_other_gpu(void **state)
{
    for (int experiment = 0; experiment < EXPERIMENT_TRACE; experiment++) {
        for (size_t failure = 0; failure < COUNT_OF(failures); failure++) {
            int call = 1;
            while (fail_at((enum experiment)experiment, failure, call))
                call = next_call(call);
            assert_true(call > 40);
        }
    }
}

static void the_live_view_goes_on_with_the_other_gpu(void **state)
{
    for (size_t failure = 1; failure < COUNT_OF(failures); failure++) {
        for (int call = 1; call < 200; call += UNDER_THREAD_SANITIZER ? 100 : 13) {
            struct rig *rig = rig_create(failing(failures[failure].name, call), NULL);
            rig_run(rig, failures[failure].kind == FAULT_HUNG ? 23 : 2);
            const struct live_rate *rate = &rig->model.gpus[1]->rates[DIRECTION_H2D];
            assert_int_equal(rig->model.gpus[0]->status.fault.kind, failures[failure].kind);
            assert_true(rig->model.now_ns - rate->last_ns < NS_PER_S / 2);
            assert_near(rate->gb_per_s, SIM_H2D_GB_PER_S, 2);
            rig_destroy(rig);
        }
    }
}

static void running_out_of_memory_once_can_be_recovered_from(void **state)
{
    for (int call = 1; call < 400; call = next_call(call)) {
        struct rig *rig = rig_create(failing("out-of-memory", call), NULL);
        rig_run(rig, 2);
        assert_true(rig->engine->ops->request(
            rig->engine, &(struct request){.settings = rig->settings, .retry = 1}));
        rig_run(rig, 2);
        const struct gpu_model *gpu = rig->model.gpus[0];
        assert_int_equal(gpu->status.state, GPU_READY);
        assert_near(gpu->rates[DIRECTION_H2D].gb_per_s, SIM_H2D_GB_PER_S, 2);
        assert_near(gpu->telemetry.free_bytes, 24 * GIB - gpu->buffers.gpu_bytes, 0);
        rig_destroy(rig);
    }
}

static void wrong_data_is_caught_before_any_rate_is_given(void **state)
{
    for (int experiment = 0; experiment < EXPERIMENT_TRACE; experiment++) {
        struct rig *rig = rig_finished("corrupt", (enum experiment)experiment, NULL);
        assert_int_equal(rig->model.gpus[0]->status.fault.kind, FAULT_CORRUPT);
        assert_int_equal(rig->model.result_count, 0);
        rig_destroy(rig);
    }
}

static void data_that_goes_wrong_later_is_caught_too(void **state)
{
    for (int gpus = 1; gpus <= 2; gpus++) {
        struct rig *rig = rig_create("[machine]\ngpus = 2\n[gpu 0]\nfail = corrupt\nfail-at = 2s",
                                     &(struct engine_config){.settings = settings_default(),
                                                             .gpus = gpus == 1 ? "0" : "all"});
        rig_run(rig, 1.9);
        assert_int_equal(rig->model.gpus[0]->status.state, GPU_READY);
        rig_run(rig, 6);
        assert_contains(rig->model.gpus[0]->status.fault.cause, "wrong data");
        rig_destroy(rig);
    }
}

/* The simulator never hangs in these calls by itself. */
static struct machine_ops sound_ops;
static int64_t readings_stop_ns;

static bool probe_for_ever(struct machine *machine, struct inventory *inventory,
                           struct fault *fault)
{
    machine->ops->set_clock(machine, NEVER);
    return false;
}

static struct telemetry read_until_stuck(struct machine *machine, int gpu, bool traffic)
{
    const struct telemetry reading = sound_ops.read_telemetry(machine, gpu, traffic);
    if (machine_now(machine) >= readings_stop_ns)
        machine->ops->set_clock(machine, NEVER);
    return reading;
}

static struct rig *rig_with_ops(struct machine_ops *ops, const struct engine_config *config)
{
    struct rig *rig = rig_create("gen4", config);
    sound_ops = *ops = *rig->machine->ops;
    rig->machine->ops = ops;
    return rig;
}

static void a_driver_that_never_starts_ends_a_command(void **state)
{
    struct machine_ops ops;
    struct rig *rig = rig_with_ops(
        &ops, &(struct engine_config){.settings = settings_default(), .headless = true});
    ops.probe = probe_for_ever;
    rig_run(rig, 59);
    assert_false(rig->model.progress.done);
    rig_run(rig, 2);
    assert_true(rig->model.progress.done);
    assert_int_equal(rig->model.driver_fault.kind, FAULT_HUNG);
    rig_destroy(rig);
}

static void stuck_telemetry_becomes_unknown_and_copies_go_on(void **state)
{
    struct machine_ops ops;
    struct rig *rig = rig_with_ops(&ops, NULL);
    ops.read_telemetry = read_until_stuck;
    readings_stop_ns = 2 * NS_PER_S;
    rig_run(rig, 3);
    const struct gpu_model *gpu = rig->model.gpus[0];
    assert_near(gpu->telemetry.temperature_c, 47, 0);
    rig_run(rig, 6);
    assert_true(isnan(gpu->telemetry.temperature_c));
    assert_contains(rig->model.notice.cause, "telemetry has stopped");
    assert_true(gpu->rates[DIRECTION_H2D].last_ns > 8 * NS_PER_S);
    rig_destroy(rig);
}

static void every_load_stops_with_the_cause(void **state)
{
    static struct inventory inventory;
    static struct scenario scenario;
    FOR_EACH_BIT (kind, (BIT(LOAD_COUNT) - 1) & ~BIT(LOAD_NONE) & ~BIT(LOAD_HOST)) {
        for (int call = 1; call < 80; call++) {
            struct fault fault = {FAULT_NONE};
            const char *name = failures[call % 3].name;
            assert_true(scenario_parse(failing(name, call), "test", &scenario, &fault));
            struct machine *machine = sim_machine_create(&scenario);
            assert_true(machine->ops->probe(machine, &inventory, &fault));
            struct load load;
            bool working = load_init(&load, kind, machine, &inventory, 0, false, &fault);
            for (int step = 0; working && step < call; step++)
                working = load_step(&load, &fault) != STEP_DONE;
            assert_false(working);
            assert_contains(fault.cause, "the simulated GPU");
            load_finish(&load);
            machine->ops->destroy(machine);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_experiment_ends_and_measures_the_other_gpu),
        cmocka_unit_test(the_live_view_goes_on_with_the_other_gpu),
        cmocka_unit_test(running_out_of_memory_once_can_be_recovered_from),
        cmocka_unit_test(wrong_data_is_caught_before_any_rate_is_given),
        cmocka_unit_test(data_that_goes_wrong_later_is_caught_too),
        cmocka_unit_test(a_driver_that_never_starts_ends_a_command),
        cmocka_unit_test(stuck_telemetry_becomes_unknown_and_copies_go_on),
        cmocka_unit_test(every_load_stops_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
