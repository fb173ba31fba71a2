/* What workers do to each other, with real threads on the stand-in driver. */
#include "engine/device/machine.h"
#include "engine/engine.h"
#include "engine/os/thread.h"
#include "tests/driver/fixture.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { GPUS = 4 };
/* Under a sanitizer on a busy host, preparing much larger buffers looks like a hung driver. */
#define BUFFER_BYTES (4 * MIB)
#define HOST_BYTES (3 * BUFFER_BYTES)

static struct machine_ops machine_ops;
static struct device_ops device_ops;
static const struct machine_ops *real_machine;
static _Atomic(const struct device_ops *) real_device;
static _Atomic uint64_t pinned_bytes;
static atomic_int answered;

static uint64_t host_free_bytes(struct machine *machine)
{
    return HOST_BYTES - MIN(pinned_bytes, HOST_BYTES);
}

/* No memory is taken until every worker has been granted or refused its own. */
static struct buffer *allocate_late(struct device *device, struct buffer_spec spec)
{
    if (spec.place == PLACE_HOST) {
        for (answered++; answered < GPUS;)
            usleep(1000);
        pinned_bytes += spec.size_bytes;
    }
    return real_device->allocate(device, spec);
}

static void copy_device_ops(void)
{
    device_ops = *real_device;
    device_ops.allocate = allocate_late;
}

static struct device *open_watched(struct machine *machine, int gpu, struct fault *fault)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct device *device = real_machine->open(machine, gpu, fault);
    real_device = device->ops;
    pthread_once(&once, copy_device_ops);
    device->ops = &device_ops;
    return device;
}

static void together_they_take_half_of_the_hosts_memory(void **state)
{
    steer("GPUS=%d", GPUS);
    struct machine *machine = cuda_machine_create();
    real_machine = machine->ops;
    machine_ops = *real_machine;
    machine_ops.host_free_bytes = host_free_bytes;
    machine_ops.open = open_watched;
    machine->ops = &machine_ops;
    struct engine_config config = {.settings = settings_default(), .headless = true};
    config.settings.directions = BIT(DIRECTION_H2D);
    config.settings.size_bytes = BUFFER_BYTES;
    struct source *engine = engine_create(machine, &config);

    uint64_t refused = 0;
    uint64_t measured = 0;
    for (bool done = false; !done; engine->ops->wait(engine, 10 * NS_PER_MS)) {
        for (struct event event; engine->ops->poll(engine, &event);) {
            if (event.type == EVENT_NOTICE && event.notice.kind == FAULT_NO_ROOM) {
                answered++;
                refused |= BIT(event.gpu);
            }
            measured |= event.type == EVENT_RESULT ? BIT(event.gpu) : 0;
            done = done || (event.type == EVENT_PROGRESS && event.progress.done);
        }
    }
    assert_true(engine->ops->destroy(engine));
    assert_in_range(pinned_bytes, BUFFER_BYTES, HOST_BYTES / 2);
    assert_int_equal(bit_count(measured), 1);
    assert_int_equal(bit_count(refused), GPUS - 1);
}

static void burn_cpu(void *argument)
{
    while (thread_cpu_ns(NULL) < 200 * NS_PER_MS)
        continue;
}

static void a_gpu_is_not_charged_for_other_threads(void **state)
{
    struct probed *probed = probed_create();
    struct device *device = probed_open(probed, 0);
    const int64_t before_ns = device->ops->cpu_ns(device);
    assert_true(thread_join(thread_start(burn_cpu, NULL), NEVER));
    assert_in_range(device->ops->cpu_ns(device) - before_ns, 0, 100 * NS_PER_MS);
    burn_cpu(NULL);
    assert_true(device->ops->cpu_ns(device) >= 200 * NS_PER_MS);
    device->ops->close(device);
    probed_destroy(probed);
}

static void a_gpu_is_charged_for_its_staging_threads(void **state)
{
    struct probed *probed = probed_create();
    struct device *device = probed_open(probed, 0);
    struct buffer *host = must_allocate(device, on_host(MEMORY_STAGED, 32 * MIB));
    struct buffer *gpu = must_allocate(device, on_gpu(0, 32 * MIB));
    while (device->ops->cpu_ns(device) < thread_cpu_ns(NULL) + 20 * NS_PER_MS) {
        assert_true(device_now(device) < 60 * NS_PER_S);
        device->ops->copy(device, 0, &(struct copy){gpu, host, 0, 0, 32 * MIB, ENGINE_DMA, 1, 0});
    }
    device->ops->release(device, host);
    device->ops->release(device, gpu);
    device->ops->close(device);
    probed_destroy(probed);
}

/* The sleep is the length of the stop: nothing is being waited for. */
static void latency_leaves_out_the_copy_that_spans_a_stop(void **state)
{
    json_t *report = run_json(
        "\"$BWSCOPE\" latency --direction d2d --size 8M --duration 4 --format json --record r & "
        "until grep -qs '\"latency\",\"t_ns' r; do kill -0 $! || exit; sleep 0.02; done;"
        "kill -STOP $!; sleep 2; kill -CONT $!; wait $!");
    assert_in_range(json_number_value(json_at(report, "latency.0.worst_ns")), 1, 2 * NS_PER_S - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STANDIN_TEST(together_they_take_half_of_the_hosts_memory),
        STANDIN_TEST(a_gpu_is_not_charged_for_other_threads),
        STANDIN_TEST(a_gpu_is_charged_for_its_staging_threads),
        STANDIN_TEST(latency_leaves_out_the_copy_that_spans_a_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
