/* What only a real GPU can show. Without one, every test is skipped. */
#include "engine/device/machine.h"
#include "tests/support/run.h"

static struct {
    struct inventory inventory;
    struct device *device;
} bench;

enum { GUARD_BYTES = 64, PATTERN = 1, POISON = 2 };
#define BUFFER_BYTES (32 * MIB)

static void copy_and_wait(struct device *device, const struct copy *copy)
{
    const struct device_ops *ops = device->ops;
    if (copy->engine != ENGINE_GRAPH) {
        ops->copy(device, 0, copy);
        ops->drain(device, 0);
        return;
    }
    struct graph *graph = ops->record(device, copy, 1);
    assert_non_null(graph);
    ops->replay(device, 0, graph);
    ops->drain(device, 0);
    ops->release_graph(device, graph);
}

/* Goes there and back, so that the two offsets can differ and the pattern still lines up. */
static void check_round_trip(struct device *device, struct buffer *home, struct buffer *away,
                             struct copy copy)
{
    const struct device_ops *ops = device->ops;
    const uint64_t start = copy.from_offset;
    const uint64_t reach = (copy.pieces - 1) * copy.stride + copy.size_bytes;
    const struct span around = {away, 0, copy.to_offset + reach + GUARD_BYTES};
    ops->fill(device, (struct span){home, start, reach}, PATTERN);
    ops->fill(device, around, POISON);
    copy.from = home;
    copy.to = away;
    copy_and_wait(device, &copy);
    assert_true(ops->verify(device, (struct span){away, 0, copy.to_offset}, POISON));
    assert_true(
        ops->verify(device, (struct span){away, copy.to_offset + reach, GUARD_BYTES}, POISON));

    ops->fill(device, (struct span){home, 0, start + reach + GUARD_BYTES}, POISON);
    const struct copy back = {home,        away,        start,      copy.to_offset, copy.size_bytes,
                              copy.engine, copy.pieces, copy.stride};
    copy_and_wait(device, &back);
    assert_string_equal(device->fault.cause, "");
    for (uint32_t piece = 0; piece < copy.pieces; piece++)
        assert_true(ops->verify(
            device, (struct span){home, start + piece * copy.stride, copy.size_bytes}, PATTERN));
    assert_true(ops->verify(device, (struct span){home, 0, start}, POISON));
    assert_true(ops->verify(device, (struct span){home, start + reach, GUARD_BYTES}, POISON));
}

static void check_sizes(struct device *device, struct buffer_spec home_spec,
                        enum copy_engine engine)
{
    static const uint64_t sizes[] = {1, 15, 16, 17, 255, 4097, MIB + 3, 29 * MIB + 5};
    static const uint64_t offsets[][2] = {{64, 64}, {67, 67}, {65, 72}};
    struct buffer *home = device->ops->allocate(device, home_spec);
    struct buffer *away = device->ops->allocate(
        device, (struct buffer_spec){.place = PLACE_GPU, .size_bytes = BUFFER_BYTES});
    assert_string_equal(device->fault.cause, "");
    /* The CPU reads write-combined memory very slowly. */
    const size_t count = COUNT_OF(sizes) - (home_spec.memory == MEMORY_WRITE_COMBINED ? 2 : 0);
    for (size_t size = 0; size < count; size++)
        for (size_t i = 0; i < COUNT_OF(offsets); i++)
            check_round_trip(
                device, home, away,
                (struct copy){NULL, NULL, offsets[i][0], offsets[i][1], sizes[size], engine,
                              engine == ENGINE_BATCH && sizes[size] < MIB ? 40 : 1, 8192});
    device->ops->release(device, home);
    device->ops->release(device, away);
}

static void check_engine(struct device *device, enum copy_engine engine)
{
    for (int memory = 0; memory < MEMORY_COUNT; memory++)
        if (engine == ENGINE_DMA || memory_traits[memory].locked)
            check_sizes(device,
                        (struct buffer_spec){PLACE_HOST, memory, NODE_UNKNOWN, -1, BUFFER_BYTES},
                        engine);
    check_sizes(device, (struct buffer_spec){.place = PLACE_GPU, .size_bytes = BUFFER_BYTES},
                engine);
}

static void dma_moves_any_size_and_alignment(void **state)
{
    check_engine(bench.device, ENGINE_DMA);
}

static void the_kernel_moves_any_size_and_alignment(void **state)
{
    check_engine(bench.device, ENGINE_KERNEL);
}

static void a_graph_moves_any_size_and_alignment(void **state)
{
    check_engine(bench.device, ENGINE_GRAPH);
}

static void a_batch_moves_every_piece_or_is_refused(void **state)
{
    if (bench.inventory.machine.has_batch)
        check_engine(bench.device, ENGINE_BATCH);
    else
        assert_contains(run_shell("\"$BWSCOPE\" measure --engine batch").err, "not available");
}

static void the_load_kernels_keep_to_their_pixels(void **state)
{
    struct device *device = bench.device;
    const uint64_t pixels = 1001;
    const struct buffer_spec spec = {.place = PLACE_GPU, .size_bytes = 4 * pixels + GUARD_BYTES};
    struct buffer *screen = device->ops->allocate(device, spec);
    struct buffer *frame = device->ops->allocate(device, spec);
    device->ops->fill(device, (struct span){screen, 0, spec.size_bytes}, POISON);
    device->ops->compute(device, 0, 8);
    device->ops->blend(device, 0, screen, frame, pixels);
    device->ops->drain(device, 0);
    assert_false(device->ops->verify(device, (struct span){screen, 0, 4 * pixels}, POISON));
    assert_true(
        device->ops->verify(device, (struct span){screen, 4 * pixels, GUARD_BYTES}, POISON));
    device->ops->release(device, screen);
    device->ops->release(device, frame);
}

static void measure_reports_every_memory_kind(void **state)
{
    json_t *report = run_json("\"$BWSCOPE\" measure --gpu 0 --memory all --format json");
    assert_true(json_is_false(json_at(report, "simulated")));
    assert_int_equal(json_array_size(json_at(report, "results")), 3 * MEMORY_COUNT);
    for (int i = 0; i < 3 * MEMORY_COUNT; i++)
        assert_true(json_number_value(json_at(report, label("results.%d.gb_per_s", i).text)) > 0);
}

static void a_size_that_does_not_fit_is_refused(void **state)
{
    const struct outcome outcome = run_shell("\"$BWSCOPE\" measure --gpu 0 --size 100T");
    assert_int_equal(outcome.status, 3);
    assert_contains(outcome.err, "100 TiB does not fit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dma_moves_any_size_and_alignment),
        cmocka_unit_test(the_kernel_moves_any_size_and_alignment),
        cmocka_unit_test(a_graph_moves_any_size_and_alignment),
        cmocka_unit_test(a_batch_moves_every_piece_or_is_refused),
        cmocka_unit_test(the_load_kernels_keep_to_their_pixels),
        cmocka_unit_test(measure_reports_every_memory_kind),
        cmocka_unit_test(a_size_that_does_not_fit_is_refused),
    };
    struct fault fault = {FAULT_NONE};
    struct machine *machine = cuda_machine_create();
    int failed = 0;
    /* cmocka's own way of skipping cannot give the reason. */
    if (!machine->ops->probe(machine, &bench.inventory, &fault)) {
        printf("1..%zu\n", COUNT_OF(tests));
        for (size_t i = 0; i < COUNT_OF(tests); i++)
            printf("ok %zu - %s # SKIP %s\n", i + 1, tests[i].name, fault.cause);
    } else if ((bench.device = machine->ops->open(machine, 0, &fault))) {
        failed = cmocka_run_group_tests(tests, NULL, NULL);
        bench.device->ops->close(bench.device);
    } else {
        failed = printf("Bail out! %s\n", fault.cause) > 0;
    }
    machine->ops->destroy(machine);
    return failed;
}
