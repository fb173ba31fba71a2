/* The whole program, with its threads, on a driver that works. */
#include "tests/driver/fixture.h"

/* Each result has a rate, and the value at `key`. */
static void check_results(json_t *report, size_t count, const char *key, const char *value)
{
    assert_true(json_is_false(json_at(report, "simulated")));
    assert_int_equal(json_array_size(json_at(report, "results")), count);
    size_t index = 0;
    json_t *result = NULL;
    json_array_foreach (json_at(report, "results"), index, result) {
        assert_true(json_number_value(json_at(result, "gb_per_s")) > 0);
        assert_contains(json_string_value(json_at(result, key)), value);
    }
}

static json_t *measure(const char *options)
{
    return run_json("\"$BWSCOPE\" measure --format json --size 1M %s", options);
}

static void every_memory_kind_is_measured(void **state)
{
    for (int memory = 0; memory < MEMORY_COUNT; memory++) {
        const char *name = NAME_OF(memory_kinds, memory);
        check_results(measure(label("--direction h2d,d2h --memory %s", name).text), 2, "memory",
                      name);
    }
}

static void every_engine_is_measured(void **state)
{
    struct probed *probed = probed_create();
    const int engines = probed->inventory.machine.has_batch ? ENGINE_COUNT : ENGINE_BATCH;
    probed_destroy(probed);
    for (int engine = 0; engine < engines; engine++) {
        const char *name = NAME_OF(copy_engines, engine);
        check_results(measure(label("--size 4099 --engine %s", name).text), 3, "engine", name);
    }
}

static void gpus_take_turns_or_go_together(void **state)
{
    steer("GPUS=2");
    check_results(measure("--direction d2d"), 2, "direction", "d2d");
    check_results(measure("--direction d2d --together"), 2, "direction", "d2d");
}

static void both_ways_at_once(void **state)
{
    check_results(measure("--direction both"), 3, "memory", "pinned");
}

static void peers_are_measured_with_and_without_access(void **state)
{
    for (int max = 0; max <= 1; max++) {
        steer("GPUS=2 PEERS=%d", max);
        json_t *report = run_json("\"$BWSCOPE\" peers --format json --size 1M");
        assert_true(json_array_size(json_at(report, "results")) >= 2);
        assert_true(json_number_value(json_at(report, "results.0.gb_per_s")) > 0);
    }
}

static void the_other_experiments_keep_the_drivers_rules(void **state)
{
    json_t *report = run_json("\"$BWSCOPE\" latency --format json --size 4K --duration 200ms");
    assert_int_equal(json_array_size(json_at(report, "latency")), 3);
    assert_true(json_integer_value(json_at(report, "latency.2.copies")) >= 3);
    report = run_json("\"$BWSCOPE\" overlap --format json --size 1M");
    assert_int_equal(json_array_size(json_at(report, "overlap.5.streams")), 8);
    assert_true(json_integer_value(json_at(report, "overlap.5.elapsed_ns")) > 0);
}

static void an_unchosen_gpu_is_left_alone(void **state)
{
    const struct label folder = fixture_folder();
    steer("GPUS=4 VISIBLE=203 FOLDER=%s", folder.text);
    json_t *report = measure("--direction d2d --gpu GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadae03");
    check_results(report, 1, "direction", "d2d");
    assert_int_equal(json_integer_value(json_at(report, "results.0.gpu")), 2);
    assert_string_equal(run_shell("ls %s | cut -d. -f1", folder.text).out, "3\n");
}

static void without_nvml_the_link_is_unknown_and_copies_go_on(void **state)
{
    steer("NVML=off VERSION=11040");
    json_t *report = measure("--direction h2d");
    check_results(report, 1, "direction", "h2d");
    assert_true(json_is_null(json_at(report, "results.0.ceiling_gb_per_s")));
    steer("GPUS=1");
    assert_near(
        json_number_value(json_at(measure("--direction h2d"), "results.0.ceiling_gb_per_s")), 31.5,
        1);
}

static void a_missing_nvml_is_no_fault(void **state)
{
    scratch_write("no-nvml/libnvidia-ml.so.1", "");
    check_results(run_json("LD_LIBRARY_PATH=no-nvml:$LD_LIBRARY_PATH \"$BWSCOPE\" measure "
                           "--format json --size 1M --direction d2d"),
                  1, "direction", "d2d");
}

static void a_wrapping_replay_counter_counts_on(void **state)
{
    steer("REPLAYS=%u", UINT32_MAX - 2);
    const struct outcome outcome = run_shell("\"$BWSCOPE\" doctor --format json");
    assert_int_equal(outcome.status, 1);
    const char *words = "counter rose by ";
    assert_contains(outcome.out, words);
    /* It rises by one at each reading. */
    assert_in_range(strtoll(strstr(outcome.out, words) + strlen(words), NULL, 10), 3, 100000);
}

static void a_workstations_quirks_are_read_as_they_are_meant(void **state)
{
    steer("GEN=2 WIDTH=8 PSTATE=5 BATTERY=1 USE=36 CAPPED=1");
    json_t *gpu = json_at(run_json("\"$BWSCOPE\" measure --format json --size 1M"), "gpus.0");
    assert_true(json_is_false(json_at(gpu, "condition.busy")));
    assert_true(json_is_true(json_at(gpu, "condition.on_battery")));
    steer("PROTECTED=1 NAME=GH200");
    gpu = json_at(measure("--direction d2d"), "gpus.0");
    assert_true(json_is_true(json_at(gpu, "confidential")));
    assert_string_equal(json_string_value(json_at(gpu, "attachment")), "c2c");
}

static void only_the_graph_engine_needs_graphs(void **state)
{
    steer("MISSING=cuGraphLaunch");
    check_results(measure("--direction d2d"), 1, "engine", "dma");
    assert_run(3, "no CUDA graphs", "\"$BWSCOPE\" measure --size 1M --engine graph");
    steer("CORRUPT=d2d");
    assert_run(3, "wrong data", "\"$BWSCOPE\" measure --size 1M --engine graph");
    steer("FAIL=cuMemcpyDtoDAsync");
    assert_run(3, "could not copy", "\"$BWSCOPE\" measure --size 1M --engine graph");
}

static void a_driver_that_holds_work_back_changes_no_rate(void **state)
{
    steer("BATCHES=50");
    json_t *report = measure("--size 128K --duration 1");
    assert_near(json_number_value(json_at(report, "results.0.gb_per_s")), 1, 1.5);
    assert_near(json_number_value(json_at(report, "results.1.gb_per_s")), 1, 1.5);
    assert_near(json_number_value(json_at(report, "results.2.gb_per_s")), 4, 1.5);
}

static void the_edge_of_a_batch_is_no_stall(void **state)
{
    steer("BATCHES=600");
    json_t *rows = json_at(run_json("\"$BWSCOPE\" stalls --format json"), "stalls");
    assert_int_equal(json_array_size(rows), 3);
    for (size_t i = 0; i < 3; i++) {
        assert_true(json_integer_value(json_at(json_array_get(rows, i), "elapsed_ns")) > 0);
        assert_true(json_number_value(json_at(json_array_get(rows, i), "stalled_percent")) == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STANDIN_TEST(every_memory_kind_is_measured),
        STANDIN_TEST(every_engine_is_measured),
        STANDIN_TEST(gpus_take_turns_or_go_together),
        STANDIN_TEST(both_ways_at_once),
        STANDIN_TEST(a_driver_that_holds_work_back_changes_no_rate),
        STANDIN_TEST(the_edge_of_a_batch_is_no_stall),
        STANDIN_TEST(peers_are_measured_with_and_without_access),
        STANDIN_TEST(the_other_experiments_keep_the_drivers_rules),
        STANDIN_TEST(an_unchosen_gpu_is_left_alone),
        STANDIN_TEST(without_nvml_the_link_is_unknown_and_copies_go_on),
        STANDIN_TEST(a_missing_nvml_is_no_fault),
        STANDIN_TEST(a_wrapping_replay_counter_counts_on),
        STANDIN_TEST(a_workstations_quirks_are_read_as_they_are_meant),
        STANDIN_TEST(only_the_graph_engine_needs_graphs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
