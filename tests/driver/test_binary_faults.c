/* The whole program on a driver that fails: status 3, a cause, and nothing left allocated. */
#include "tests/driver/fixture.h"

#include <cuda.h>

/* The limit only turns a wait without end into a failed test. */
#define MEASURE "timeout -s KILL 120 \"$BWSCOPE\" measure --size 1M"

static struct outcome check_fails(const char *options, const char *cause)
{
    const struct outcome outcome = run_shell(MEASURE " %s", options);
    assert_lacks(outcome.err, "stand-in:");
    assert_contains(outcome.err, cause);
    assert_int_equal(outcome.status, 3);
    return outcome;
}

static void no_driver(void **state)
{
    /* A broken library ends the search, so a real one further on is not found. */
    scratch_write("broken/libcuda.so.1", "");
    assert_int_equal(
        run_shell("mkdir other && ln -s \"$BWSCOPE_STANDINS/libnvidia-ml.so.1\" other/libcuda.so.1")
            .status,
        0);
    static const char *const folders[] = {"broken", "other"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        setenv("LD_LIBRARY_PATH", folders[i], 1);
        assert_contains(check_fails("", "no NVIDIA driver").err, "Install");
    }
}

static void no_gpu_that_can_be_used(void **state)
{
    steer("VERSION=10020");
    check_fails("", "too old");
    steer("MISSING=cuEventRecord");
    check_fails("", "cuEventRecord");
    steer("GPUS=0");
    check_fails("", "CUDA_VISIBLE_DEVICES");
    steer("MODE=%d", CU_COMPUTEMODE_EXCLUSIVE_PROCESS);
    check_fails("", "exclusive");
}

static void a_nearly_full_gpu_gets_no_context(void **state)
{
    const struct label folder = fixture_folder();
    steer("FREE_MIB=300 FOLDER=%s", folder.text);
    check_fails("", "free");
    assert_string_equal(run_shell("ls %s", folder.text).out, "");
}

static void engines_that_the_driver_cannot_run(void **state)
{
    steer("VERSION=12040");
    check_fails("--engine batch --size 4K --direction d2d", "batch");
    steer("FAIL=cuModuleLoadData ERROR=%d", CUDA_ERROR_NO_BINARY_FOR_GPU);
    check_fails("--engine kernel --direction d2d", "kernels");
}

#define ON_STANDINS "LD_LIBRARY_PATH=$BWSCOPE_STANDINS \"$BWSCOPE\" "

static void the_oldest_driver_runs_kernels(void **state)
{
    steer("VERSION=11040");
    assert_run(0, "D2D", ON_STANDINS "measure --engine kernel --direction d2d --size 64K");
}

static void one_copy_engine_is_given_as_the_reason_for_both_ways(void **state)
{
    for (int engines = 1; engines <= 2; engines++) {
        steer("ENGINES=%d", engines);
        check_contains(assert_run(0, "", ON_STANDINS "measure --direction both --size 64K").err,
                       "one copy engine", engines == 1, __FILE__, __LINE__);
    }
}

static void watching_goes_on_where_gpm_gives_no_figures(void **state)
{
    steer("COUNTER=gpm METRICS=fail");
    assert_run(0, "H2D", ON_STANDINS "measure --pace watch --duration 1");
}

static void each_call_fails_in_turn(void **state)
{
    static const struct {
        const char *function, *options;
        int after;
    } calls[] = {
        {"cuDevicePrimaryCtxRetain", "", 0},
        {"cuMemGetInfo", "", 0},
        {"cuMemAlloc", "", 0},
        {"cuMemHostAlloc", "", 0},
        {"cuMemHostRegister", "--memory registered", 0},
        {"cuStreamCreate", "--direction d2d", 0},
        {"cuEventCreate", "--direction d2d", 1},
        {"cuEventRecord", "--direction d2d", 2},
        {"cuEventElapsedTime", "--direction d2d", 1},
        {"cuMemcpyDtoDAsync", "--direction d2d", 3},
        {"cuMemcpyHtoDAsync", "--direction h2d --memory staged", 3},
        {"cuMemcpyDtoHAsync", "--direction d2h --memory pageable", 3},
        {"cuLaunchKernel", "--direction d2d --engine kernel", 3},
    };
    static const CUresult errors[] = {CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_UNKNOWN,
                                      CUDA_ERROR_ECC_UNCORRECTABLE};
    /* test_device_faults.c tries every error on every call; here they take turns. */
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const CUresult error = errors[i % COUNT_OF(errors)];
        steer("FAIL=%s ERROR=%d AFTER=%d", calls[i].function, error, calls[i].after);
        check_fails(calls[i].options, label("CUDA error %d", error).text);
    }
}

static void wrong_data_is_caught(void **state)
{
    for (int direction = DIRECTION_H2D; direction <= DIRECTION_D2D; direction++) {
        const char *name = NAME_OF(directions, direction);
        steer("CORRUPT=%s", name);
        check_fails(label("--direction %s", name).text, "wrong");
    }
}

static void check_only_gpu_1_is_measured(const char *cause)
{
    json_t *report = json_loads(check_fails("--direction d2d --format json", cause).out, 0, NULL);
    assert_int_equal(json_array_size(json_at(report, "results")), 1);
    assert_int_equal(json_integer_value(json_at(report, "results.0.gpu")), 1);
    json_decref(report);
}

static void a_lost_gpu_does_not_stop_the_other(void **state)
{
    steer("GPUS=2 FAIL=cuMemcpyDtoDAsync ON_GPU=0");
    check_only_gpu_1_is_measured("unknown error");
}

static void a_hung_gpu_is_left_behind(void **state)
{
    steer("GPUS=2 FAIL=cuMemcpyDtoDAsync ON_GPU=0 ERROR=-1");
    check_only_gpu_1_is_measured("GPU 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STANDIN_TEST(no_driver),
        STANDIN_TEST(no_gpu_that_can_be_used),
        STANDIN_TEST(a_nearly_full_gpu_gets_no_context),
        STANDIN_TEST(engines_that_the_driver_cannot_run),
        STANDIN_TEST(the_oldest_driver_runs_kernels),
        STANDIN_TEST(one_copy_engine_is_given_as_the_reason_for_both_ways),
        STANDIN_TEST(watching_goes_on_where_gpm_gives_no_figures),
        STANDIN_TEST(each_call_fails_in_turn),
        STANDIN_TEST(wrong_data_is_caught),
        STANDIN_TEST(a_lost_gpu_does_not_stop_the_other),
        STANDIN_TEST(a_hung_gpu_is_left_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
