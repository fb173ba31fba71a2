/* The seam on a driver that fails. */
#include "tests/driver/fixture.h"

#include <cuda.h>

/* Uses every call of a device, without looking at what happens until the end. */
static void use_everything(struct device *device, bool has_batch)
{
    const struct device_ops *ops = device->ops;
    ops->free_bytes(device);
    const struct span own = {ops->allocate(device, on_gpu(0, 4 * KIB)), 0, 4 * KIB};
    for (int memory = 0; memory <= MEMORY_COUNT && !device_failed(device); memory++) {
        const bool peer = memory == MEMORY_COUNT;
        struct buffer *other =
            ops->allocate(device, peer ? on_gpu(1, 4 * KIB) : on_host(memory, 4 * KIB));
        const bool arrived =
            copy_arrives(device, other, own, ENGINE_DMA) &&
            copy_arrives(device, own.buffer, (struct span){other, 0, 4 * KIB}, ENGINE_DMA);
        assert_true(arrived || device_failed(device));
        if (peer) {
            copy_arrives(device, other, own, has_batch ? ENGINE_BATCH : ENGINE_KERNEL);
            ops->blend(device, 0, own.buffer, other, KIB);
        }
        ops->release(device, other);
    }
    ops->timestamp(device, 0, 0);
    ops->compute(device, 0, 1);
    ops->timestamp(device, 0, 1);
    ops->reached(device, 1);
    ops->await(device, 1);
    ops->between_ns(device, 0, 1);
    ops->release(device, own.buffer);
}

/* A whole life of a machine, and the fault that it ended with. */
static struct fault live_once(void)
{
    struct probed *probed = probed_create();
    struct machine *machine = probed->machine;
    struct device *device = probed->found ? machine->ops->open(machine, 0, &probed->fault) : NULL;
    if (device) {
        use_everything(device, probed->inventory.machine.has_batch);
        probed->fault = device->fault;
        device->ops->close(device);
    }
    const struct fault fault = probed->fault;
    probed_destroy(probed);
    return fault;
}

/* Fails the first call, then the second, and so on until a life has no call left to fail. */
static void fail_each_call(CUresult error, int times)
{
    int call = 0;
    int faults = 0;
    do {
        steer("GPUS=2 FAIL=any ERROR=%d AFTER=%d TIMES=%d", error, call++, times);
        const struct fault fault = live_once();
        faults += fault.kind != FAULT_NONE;
        if (fault.kind != FAULT_NONE)
            assert_contains(fault.cause, label("CUDA error %d", error).text);
    } while (fixture_counts().failures > 0);
    /* The rest describe a GPU or give something back, and there is no more to do if they fail. */
    assert_true(call > 100 && faults > call / 2);
}

static void any_call_may_run_out_of_memory(void **state)
{
    fail_each_call(CUDA_ERROR_OUT_OF_MEMORY, 1);
}

static void any_call_may_meet_an_ecc_error(void **state)
{
    fail_each_call(CUDA_ERROR_ECC_UNCORRECTABLE, 1);
}

static void the_gpu_may_be_lost_for_good_at_any_call(void **state)
{
    fail_each_call(CUDA_ERROR_UNKNOWN, INT32_MAX);
}

static void a_fault_says_whether_other_settings_may_work(void **state)
{
    static const struct {
        const char *function;
        CUresult error;
        int gpu;
        enum fault_kind kind;
        const char *cause;
    } cases[] = {
        {"cuMemAlloc", CUDA_ERROR_OUT_OF_MEMORY, 0, FAULT_NO_ROOM, "allocate GPU memory"},
        {"cuMemHostAlloc", CUDA_ERROR_OUT_OF_MEMORY, 0, FAULT_NO_ROOM, "pin host memory"},
        {"cuMemHostRegister", CUDA_ERROR_INVALID_VALUE, 0, FAULT_UNSUPPORTED, "register"},
        {"cuEventSynchronize", CUDA_ERROR_ECC_UNCORRECTABLE, 0, FAULT_LOST, "ECC"},
        {"cuLaunchKernel", CUDA_ERROR_UNKNOWN, 0, FAULT_LOST, "launch"},
        {"cuMemAlloc", CUDA_ERROR_UNKNOWN, 1, FAULT_UNSUPPORTED, "on GPU 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        steer("GPUS=2 FAIL=%s ERROR=%d ON_GPU=%d", cases[i].function, cases[i].error, cases[i].gpu);
        const struct fault fault = live_once();
        assert_int_equal(fault.kind, cases[i].kind);
        assert_contains(fault.cause, cases[i].cause);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STANDIN_TEST(any_call_may_run_out_of_memory),
        STANDIN_TEST(any_call_may_meet_an_ecc_error),
        STANDIN_TEST(the_gpu_may_be_lost_for_good_at_any_call),
        STANDIN_TEST(a_fault_says_whether_other_settings_may_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
