/* Ranking the ways to copy, and making large buffers without keeping the user waiting. */
#include "engine/model/ranking.h"
#include "tests/support/rig.h"

#define MEASURE "\"$BWSCOPE\" measure --demo=gen4 "

static struct rig *explore(const char *scenario, enum experiment experiment)
{
    struct engine_config config = {.settings = settings_default()};
    config.settings.experiment = experiment;
    return rig_create(scenario, &config);
}

static struct ranking ranked(const struct rig *rig, enum direction direction)
{
    struct ranking ranking;
    ranking_read(&ranking, &rig->model, 0, EXPERIMENT_RANKING,
                 copy_spec_from(&rig->model.settings, direction));
    return ranking;
}

static void the_first_table_is_whole_within_three_simulated_seconds(void **state)
{
    struct rig *rig = explore("gen4", EXPERIMENT_RANKING);
    rig_run(rig, 3);
    assert_int_equal(ranked(rig, DIRECTION_D2D).count, ENGINE_COUNT);
    rig_run(rig, 6);
    const struct ranking down = ranked(rig, DIRECTION_D2H);
    assert_int_equal(down.count, 4 * ENGINE_COUNT + 2);
    assert_string_equal(way_name(&down.rows[0].result->spec).text, "pinned");
    assert_true(down.rows[0].tied && down.rows[15].rank == 1 && !down.rows[16].tied);
    assert_near(down.rows[0].ratio, SIM_D2H_GB_PER_S / (14 * 0.7), 2);
    assert_string_equal(way_name(&down.rows[17].result->spec).text, "pageable");
    assert_near(down.rows[17].result->cpu_cores, 1, 2);
    assert_true(down.rows[0].result->cpu_cores < 0.01);
    rig_destroy(rig);
}

static void ways_that_cannot_work_are_left_out(void **state)
{
    struct rig *rig = explore("[machine]\nbatch = no", EXPERIMENT_RANKING);
    rig_run(rig, 3);
    assert_int_equal(ranked(rig, DIRECTION_D2D).count, ENGINE_COUNT - 1);
    assert_int_equal(rig->model.gpus[0]->notice_ns, 0);
    rig_destroy(rig);
}

static void measure_prints_the_same_with_d2d_once_for_each_engine(void **state)
{
    const char *out = assert_run(0, "cudaGraphLaunch", MEASURE "--memory all --engine all").out;
    assert_int_equal(count_of_text(out, "  D2D "), ENGINE_COUNT);
    assert_int_equal(count_of_text(out, "  H2D "), 4 * ENGINE_COUNT + 2);
    json_t *report = run_json(
        MEASURE "--memory pageable,pinned --engine graph,dma --direction h2d --format json");
    assert_int_equal(json_array_size(json_at(report, "results")), 3);
    assert_near(json_number_value(json_at(report, "results.0.ratio")),
                SIM_H2D_GB_PER_S / (14 * 0.55), 2);
    assert_int_equal(json_integer_value(json_at(report, "results.2.rank")), 3);
    assert_run(2, "only measure", "\"$BWSCOPE\" sizes --demo --engine all");
    assert_run(2, "pageable memory", MEASURE "--memory pageable --engine graph");
}

static void a_graph_beats_single_calls_on_an_idle_gpu_at_any_pace(void **state)
{
    static const char *const paces[] = {"full", "auto"};
    for (size_t i = 0; i < COUNT_OF(paces); i++)
        assert_contains(
            assert_run(0, " 1  graph",
                       "\"$BWSCOPE\" measure --demo=gen5 --direction d2d --engine all --pace %s",
                       paces[i])
                .out,
            "=2  dma");
}

static void it_says_when_there_are_no_huge_pages(void **state)
{
    scratch_write("small.ini", "[machine]\nhuge-pages = no\n");
    assert_contains(
        assert_run(0, "", "\"$BWSCOPE\" measure --demo=small.ini --memory huge-pages").err,
        "no huge pages");
    assert_string_equal(assert_run(0, "", MEASURE "--memory huge-pages").err, "");
}

static void resize(struct rig *rig, uint64_t size_bytes, double seconds)
{
    rig->settings.size_bytes = size_bytes;
    rig_apply(rig);
    rig_run(rig, seconds);
}

static void a_large_buffer_shows_its_progress_and_gives_way(void **state)
{
    struct rig *rig = explore("gen4", EXPERIMENT_LIVE);
    rig_run(rig, 1);
    const struct gpu_model *gpu = rig->model.gpus[0];
    const uint64_t free_bytes = rig->machine->ops->host_free_bytes(rig->machine);
    for (int seconds = 2; seconds <= 8; seconds += 6) {
        resize(rig, 8 * GIB, seconds);
        assert_int_equal(gpu->buffers.wanted_host_bytes, seconds == 2 ? 8 * GIB : 0);
        assert_in_range(gpu->buffers.host_bytes, seconds == 2 ? 3 * GIB : 8 * GIB,
                        seconds == 2 ? 4 * GIB : 8 * GIB);
        resize(rig, 64 * MIB, 1);
        assert_near(gpu->rates[DIRECTION_H2D].gb_per_s, SIM_H2D_GB_PER_S, 2);
        rig_run(rig, 4);
        assert_near(gpu->rates[DIRECTION_D2D].gb_per_s, SIM_D2D_GB_PER_S, 3);
        assert_int_equal(rig->machine->ops->host_free_bytes(rig->machine), free_bytes);
    }
    rig_destroy(rig);
}

static void one_large_buffer_is_freed_before_the_next_is_made(void **state)
{
    struct rig *rig = explore("[machine]\nmemory = 20G", EXPERIMENT_LIVE);
    resize(rig, 8 * GIB, 6);
    rig->settings.memory = MEMORY_REGISTERED;
    rig_apply(rig);
    for (int look = 0; look < 80; look++) {
        rig_run(rig, 0.1);
        assert_true(rig->machine->ops->host_free_bytes(rig->machine) >= 12 * GIB);
    }
    assert_near(rig->model.gpus[0]->rates[DIRECTION_H2D].gb_per_s, SIM_H2D_GB_PER_S, 2);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_table_is_whole_within_three_simulated_seconds),
        cmocka_unit_test(ways_that_cannot_work_are_left_out),
        cmocka_unit_test(measure_prints_the_same_with_d2d_once_for_each_engine),
        cmocka_unit_test(a_graph_beats_single_calls_on_an_idle_gpu_at_any_pace),
        cmocka_unit_test(it_says_when_there_are_no_huge_pages),
        cmocka_unit_test(a_large_buffer_shows_its_progress_and_gives_way),
        cmocka_unit_test(one_large_buffer_is_freed_before_the_next_is_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
