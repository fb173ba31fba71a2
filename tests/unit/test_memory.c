/* bwscope leaves to others the memory and the time that they need. */
#include "tests/support/rig.h"

static void resize(struct rig *rig, uint64_t size_bytes)
{
    rig->settings.size_bytes = size_bytes;
    rig_apply(rig);
    rig_run(rig, 5);
}

static void a_size_that_does_not_fit_leaves_the_last_good_one(void **state)
{
    static const char *const cases[][2] = {{"[gpu]\nmemory = 8G", "of GPU memory"},
                                           {"[machine]\nmemory = 8G", "of host memory"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = rig_create(cases[i][0], NULL);
        resize(rig, 32 * MIB);
        resize(rig, 7 * GIB);
        const struct gpu_model *gpu = rig->model.gpus[0];
        assert_int_equal(gpu->notice.kind, FAULT_NO_ROOM);
        assert_contains(gpu->notice.cause, "7 GiB does not fit");
        assert_contains(gpu->notice.cause, cases[i][1]);
        assert_true(gpu->notice_ns > 0);
        assert_int_equal(rig->model.settings.size_bytes, 32 * MIB);
        assert_true(gpu->rates[DIRECTION_H2D].samples > 100);
        assert_near(gpu->rates[DIRECTION_H2D].gb_per_s, SIM_H2D_GB_PER_S, 1);
        rig_destroy(rig);
    }
}

static void large_buffers_are_given_back(void **state)
{
    struct rig *rig = rig_create("gen4", NULL);
    resize(rig, 4 * GIB);
    const struct gpu_model *gpu = rig->model.gpus[0];
    assert_int_equal(gpu->buffers.host_bytes, 4 * GIB);
    assert_near(gpu->telemetry.free_bytes, 16 * GIB, 0);
    resize(rig, 16 * MIB);
    assert_int_equal(gpu->buffers.host_bytes, 64 * MIB);
    assert_near(gpu->telemetry.free_bytes, 24 * GIB - 288 * MIB, 0);
    rig_destroy(rig);
}

static void a_nearly_full_gpu_is_left_alone_until_forced(void **state)
{
    struct rig *rig = rig_create("nearly-full", NULL);
    rig_run(rig, 2);
    const struct gpu_model *gpu = rig->model.gpus[0];
    assert_int_equal(gpu->status.fault.kind, FAULT_NEARLY_FULL);
    assert_near(gpu->telemetry.free_bytes, 512 * MIB, 0);
    assert_true(rig->engine->ops->request(
        rig->engine, &(struct request){.settings = rig->settings, .retry = 1, .force = true}));
    rig_run(rig, 2);
    assert_int_equal(gpu->status.state, GPU_READY);
    assert_near(gpu->rates[DIRECTION_H2D].gb_per_s, SIM_H2D_GB_PER_S, 1);
    rig_destroy(rig);
}

static void watching_holds_no_memory_and_shows_the_traffic(void **state)
{
    static const enum pace order[] = {PACE_WATCH, PACE_FULL, PACE_WATCH};
    struct rig *rig = rig_create("other-load", NULL);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        rig->settings.pace = order[i];
        rig_apply(rig);
        rig_run(rig, 3);
        const struct gpu_model *gpu = rig->model.gpus[0];
        const bool watching = order[i] == PACE_WATCH;
        assert_int_equal(gpu->telemetry.free_bytes == 24 * GIB, watching);
        assert_int_equal(gpu->buffers.host_bytes == 0, watching);
        assert_near(gpu->rates[DIRECTION_H2D].gb_per_s, SIM_H2D_GB_PER_S * (watching ? 1.07 : 0.5),
                    3);
    }
    rig_destroy(rig);
}

static void eight_gpus_share_half_of_the_hosts_memory(void **state)
{
    struct settings settings = settings_default();
    settings.size_bytes = 8 * GIB;
    struct rig *rig = rig_finished("[machine]\ngpus = 8\nmemory = 64G\n[gpu]\nmemory = 80G",
                                   EXPERIMENT_LIVE, &settings);
    for (int gpu = 0; gpu < 8; gpu++) {
        assert_int_equal(rig->model.gpus[gpu]->buffers.host_bytes, gpu < 4 ? 8 * GIB : 0);
        assert_int_equal(rig->model.gpus[gpu]->notice.kind, gpu < 4 ? FAULT_NONE : FAULT_NO_ROOM);
    }
    rig_destroy(rig);
}

static const struct machine_ops *real_machine;
static const struct device_ops *real_device;

/* Unpinning takes a second for each GiB, as it can in a virtual machine. */
static void release_slowly(struct device *device, struct buffer *buffer)
{
    if (buffer && buffer->spec.place == PLACE_HOST)
        real_machine->set_clock(device->machine, device_now(device) + buffer->ready_bytes);
    real_device->release(device, buffer);
}

static struct device *open_slow_to_release(struct machine *machine, int gpu, struct fault *fault)
{
    static struct device_ops ops;
    struct device *device = real_machine->open(machine, gpu, fault);
    real_device = device->ops;
    ops = *real_device;
    ops.release = release_slowly;
    device->ops = &ops;
    return device;
}

static void freeing_large_buffers_is_no_hang(void **state)
{
    for (int closes = 0; closes <= 1; closes++) {
        struct rig *rig = rig_create("[gpu]\nmemory = 80G", NULL);
        real_machine = rig->machine->ops;
        struct machine_ops ops = *real_machine;
        ops.open = open_slow_to_release;
        rig->machine->ops = &ops;
        resize(rig, 16 * GIB);
        rig_run(rig, 10);
        rig->settings.paused = true;
        resize(rig, 16 * GIB);
        rig->settings.paused = false;
        rig->settings.pace = closes ? PACE_WATCH : PACE_FULL;
        resize(rig, MIB);
        rig_run(rig, 20);
        assert_int_equal(rig->model.gpus[0]->status.state, GPU_READY);
        assert_int_equal(rig->model.gpus[0]->buffers.host_bytes, closes ? 0 : 64 * MIB);
        rig_destroy(rig);
    }
}

static void a_trace_measures_an_idle_gpu_and_gives_it_back(void **state)
{
    struct rig *rig = rig_finished("[machine]\ngpus = 2\n[process]\ngpu = 1\nload = compute",
                                   EXPERIMENT_TRACE, NULL);
    assert_true(rig->model.now_ns < NS_PER_S);
    assert_near(trace_own_gb_per_s(&rig->model, 0, DIRECTION_H2D), SIM_H2D_GB_PER_S, 3);
    assert_true(isnan(trace_own_gb_per_s(&rig->model, 1, DIRECTION_H2D)));
    assert_int_equal(rig->model.gpus[0]->buffers.gpu_bytes, 0);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_size_that_does_not_fit_leaves_the_last_good_one),
        cmocka_unit_test(large_buffers_are_given_back),
        cmocka_unit_test(a_nearly_full_gpu_is_left_alone_until_forced),
        cmocka_unit_test(watching_holds_no_memory_and_shows_the_traffic),
        cmocka_unit_test(eight_gpus_share_half_of_the_hosts_memory),
        cmocka_unit_test(freeing_large_buffers_is_no_hang),
        cmocka_unit_test(a_trace_measures_an_idle_gpu_and_gives_it_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
