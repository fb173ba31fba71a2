/* Copies through the seam, on a driver that works. */
#include "engine/device/cuda/driver.h"
#include "tests/driver/fixture.h"

#include <cuda.h>

/* More than one piece of a pattern, and enough for staging to share out. */
#define ROOM_BYTES (5 * MIB)

static void check_route(struct device *device, struct buffer *to, struct buffer *from,
                        enum copy_engine engine)
{
    const struct span spans[] = {{from, 0, 1}, {from, 3, 4099}, {from, 64, ROOM_BYTES - 64}};
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        assert_true(copy_arrives(device, to, spans[i], engine));
}

static void every_memory_kind_and_engine_moves_the_bytes(void **state)
{
    struct probed *probed = probed_create();
    struct device *device = probed_open(probed, 0);
    const int engines = probed->inventory.machine.has_batch ? ENGINE_COUNT : ENGINE_BATCH;
    struct buffer *gpu = must_allocate(device, on_gpu(0, ROOM_BYTES));
    for (int memory = 0; memory <= MEMORY_COUNT; memory++) {
        const bool within = memory == MEMORY_COUNT;
        struct buffer *other =
            must_allocate(device, within ? gpu->spec : on_host(memory, ROOM_BYTES));
        for (int engine = 0; engine < (within || memory_traits[memory].locked ? engines : 1);
             engine++) {
            check_route(device, gpu, other, engine);
            check_route(device, other, gpu, engine);
        }
        device->ops->release(device, other);
    }
    device->ops->release(device, gpu);
    device->ops->close(device);
    probed_destroy(probed);
}

static void marks_time_the_work_between_them(void **state)
{
    struct probed *probed = probed_create();
    struct device *device = probed_open(probed, 0);
    device->ops->timestamp(device, 0, 0);
    device->ops->compute(device, 0, 1000);
    device->ops->timestamp(device, 0, WAKING_TIMESTAMP_COUNT - 1);
    assert_false(device->ops->reached(device, WAKING_TIMESTAMP_COUNT - 1));
    assert_false(device_failed(device));
    device->ops->await(device, WAKING_TIMESTAMP_COUNT - 1);
    assert_true(device->ops->reached(device, 0));
    /* The stand-in sleeps for 150 microseconds, and a sleep never ends early. */
    assert_true(device->ops->between_ns(device, 0, WAKING_TIMESTAMP_COUNT - 1) >= 149 * NS_PER_US);
    device->ops->close(device);
    probed_destroy(probed);
}

/* Copies 4 KiB from GPU 0 to `spec`, and returns the fault. Afterwards DMA must still work. */
static struct fault try_engine(struct buffer_spec spec, enum copy_engine engine)
{
    struct probed *probed = probed_create();
    struct device *device = probed_open(probed, 0);
    struct buffer *to = must_allocate(device, spec);
    const struct span from = {must_allocate(device, on_gpu(0, 4 * KIB)), 0, 4 * KIB};
    const bool arrived = copy_arrives(device, to, from, engine);
    const struct fault fault = device->fault;
    assert_int_equal(arrived, fault.kind == FAULT_NONE);
    device->fault.kind = FAULT_NONE;
    assert_true(copy_arrives(device, to, from, ENGINE_DMA));
    device->ops->release(device, to);
    device->ops->release(device, from.buffer);
    device->ops->close(device);
    probed_destroy(probed);
    return fault;
}

static void driver_470_has_all_but_the_batch_call(void **state)
{
    steer("VERSION=11040");
    const struct fault fault = try_engine(on_host(MEMORY_PINNED, 4 * KIB), ENGINE_BATCH);
    assert_int_equal(fault.kind, FAULT_UNSUPPORTED);
    assert_contains(fault.next_step, "driver 570");
    steer("MISSING=cuMemcpyBatchAsync");
    assert_int_equal(try_engine(on_gpu(0, 4 * KIB), ENGINE_BATCH).kind, FAULT_UNSUPPORTED);
}

static void the_batch_call_is_declared_as_the_toolkit_does(void **state)
{
#if CUDA_VERSION >= 12080
    assert_int_equal(sizeof(struct batch_attributes), sizeof(CUmemcpyAttributes));
    assert_int_equal(offsetof(CUmemcpyAttributes, srcAccessOrder), 0);
    assert_int_equal(BATCH_READS_IN_STREAM_ORDER, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM);
#else
    skip();
#endif
}

static void kernels_that_cannot_load_leave_dma_working(void **state)
{
    const CUresult errors[] = {CUDA_ERROR_NO_BINARY_FOR_GPU, CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                               CUDA_ERROR_INVALID_IMAGE};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        steer("FAIL=cuModuleLoadData ERROR=%d", errors[i]);
        const struct fault fault = try_engine(on_gpu(0, 4 * KIB), ENGINE_KERNEL);
        assert_int_equal(fault.kind, FAULT_UNSUPPORTED);
        assert_contains(fault.next_step, "driver");
    }
}

static void a_kernel_never_goes_where_it_cannot_reach(void **state)
{
    steer("GPUS=2");
    assert_int_equal(try_engine(on_gpu(1, 4 * KIB), ENGINE_KERNEL).kind, FAULT_NONE);
    steer("GPUS=2 PEERS=0");
    assert_int_equal(try_engine(on_gpu(1, 4 * KIB), ENGINE_KERNEL).kind, FAULT_UNSUPPORTED);
    assert_int_equal(try_engine(on_host(MEMORY_PAGEABLE, 4 * KIB), ENGINE_KERNEL).kind,
                     FAULT_UNSUPPORTED);
}

static void sixteen_gpus_are_reached_within_the_limit_of_eight_peers(void **state)
{
    steer("GPUS=16");
    struct probed *probed = probed_create();
    struct device *device = probed_open(probed, 0);
    struct buffer *own = must_allocate(device, on_gpu(0, KIB));
    for (int peer = 1; peer < 16; peer++) {
        struct buffer *first = must_allocate(device, on_gpu(peer, KIB));
        struct buffer *second = must_allocate(device, on_gpu(peer, KIB));
        device->ops->release(device, first);
        assert_true(copy_arrives(device, second, (struct span){own, 0, KIB}, ENGINE_KERNEL));
        assert_true(copy_arrives(device, own, (struct span){second, 0, KIB}, ENGINE_DMA));
        device->ops->release(device, second);
    }
    device->ops->release(device, own);
    device->ops->close(device);
    probed_destroy(probed);
}

static void copies_cross_the_pieces_of_a_buffer(void **state)
{
    struct probed *probed = probed_create();
    struct device *device = probed_open(probed, 0);
    struct buffer *gpu = must_allocate(device, on_gpu(0, ROOM_BYTES));
    for (int memory = 0; memory < MEMORY_COUNT; memory++) {
        struct buffer_spec spec = on_host(memory, ROOM_BYTES);
        spec.piece_bytes = 300 * KIB;
        struct buffer *host = must_allocate(device, spec);
        while (host->ready_bytes < ROOM_BYTES)
            device->ops->extend(device, host);
        check_route(device, gpu, host, memory_traits[memory].locked ? ENGINE_KERNEL : ENGINE_DMA);
        check_route(device, host, gpu, ENGINE_DMA);
        device->ops->shrink(device, host);
        assert_int_equal(host->ready_bytes % spec.piece_bytes, 0);
        device->ops->release(device, host);
    }
    device->ops->release(device, gpu);
    device->ops->close(device);
    probed_destroy(probed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STANDIN_TEST(every_memory_kind_and_engine_moves_the_bytes),
        STANDIN_TEST(marks_time_the_work_between_them),
        STANDIN_TEST(driver_470_has_all_but_the_batch_call),
        STANDIN_TEST(the_batch_call_is_declared_as_the_toolkit_does),
        STANDIN_TEST(kernels_that_cannot_load_leave_dma_working),
        STANDIN_TEST(a_kernel_never_goes_where_it_cannot_reach),
        STANDIN_TEST(sixteen_gpus_are_reached_within_the_limit_of_eight_peers),
        STANDIN_TEST(copies_cross_the_pieces_of_a_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
