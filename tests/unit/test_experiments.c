/* Sizes, Latency, Overlap, Host and Peers on machines with known answers. */
#include "engine/model/curve.h"
#include "engine/model/explain.h"
#include "engine/model/topology.h"
#include "tests/support/rig.h"

#define H100_H2D_GB_PER_S (63.015 * 0.86)

static double h2d(const struct rig *rig, int gpu, int32_t node, bool together)
{
    struct copy_spec spec = link_spec(&rig->settings, DIRECTION_H2D, node);
    spec.together = together;
    return rig_result(rig, gpu, spec)->gb_per_s;
}

static double peer(const struct rig *rig, int from, int to, bool both_ways)
{
    return rig_result(rig, from, peer_spec(&rig->settings, to, both_ways))->gb_per_s;
}

static void sizes_finds_the_fixed_cost_and_the_knees(void **state)
{
    struct settings settings = settings_default();
    settings.directions = BIT(DIRECTION_H2D);
    struct rig *rig = rig_finished("gen4", EXPERIMENT_SIZES, &settings);
    const struct curve curve =
        curve_read(&rig->model, 0, MEMORY_PINNED, rig->model.settings.engine, DIRECTION_H2D);
    assert_int_equal(curve.measured, 19);
    assert_near(curve.peak_gb_per_s, SIM_H2D_GB_PER_S, 1);
    assert_near(curve.fixed_ns, 2200, 2);
    assert_near(curve.size_50_bytes, 2200 * SIM_H2D_GB_PER_S, 5);
    assert_near(curve.size_90_bytes, 9 * 2200 * SIM_H2D_GB_PER_S, 10);
    rig_destroy(rig);

    settings.waited = true;
    rig = rig_finished("gen4", EXPERIMENT_SIZES, &settings);
    assert_in_range(
        curve_read(&rig->model, 0, MEMORY_PINNED, rig->model.settings.engine, DIRECTION_H2D)
            .fixed_ns,
        7000, 12000);
    rig_destroy(rig);
}

static void sizes_has_a_rough_curve_within_a_second(void **state)
{
    struct engine_config config = {.settings = settings_default()};
    config.settings.experiment = EXPERIMENT_SIZES;
    struct rig *rig = rig_create("gen4", &config);
    rig_run(rig, 1);
    assert_int_equal(
        curve_read(&rig->model, 0, MEMORY_PINNED, rig->model.settings.engine, DIRECTION_H2D)
            .measured,
        19);
    rig_destroy(rig);
}

static void latency_shows_a_tail_only_where_there_is_one(void **state)
{
    struct settings settings = settings_default();
    settings.directions = BIT(DIRECTION_H2D);
    settings.size_bytes = 16 * MIB;
    const double usual_ns = 0x1p24 / SIM_H2D_GB_PER_S;
    for (int stalls = 0; stalls <= 1; stalls++) {
        struct rig *rig = rig_finished(stalls ? "jitter" : "gen4", EXPERIMENT_LATENCY, &settings);
        const struct latency *latency = &rig->model.gpus[0]->latency[DIRECTION_H2D];
        uint64_t binned = 0;
        for (int i = 0; i < LATENCY_BINS; i++)
            binned += latency->bins[i];
        assert_int_equal(binned, latency->copies);
        assert_near(latency->p50_ns, usual_ns, 4);
        assert_near(latency->p999_ns, usual_ns + stalls * 15e6, 5);
        assert_near(latency->worst_ns, usual_ns + stalls * 15e6, 5);
        rig_destroy(rig);
    }
}

static void overlap_is_as_expected_whichever_part_is_longer(void **state)
{
    struct settings settings = settings_default();
    for (settings.kernel_percent = 50; settings.kernel_percent <= 200;
         settings.kernel_percent *= 4) {
        struct rig *rig = rig_finished("gen4", EXPERIMENT_OVERLAP, &settings);
        const struct overlap *runs = rig->model.gpus[0]->overlap;
        const double copy_ns = 0x1p26 / SIM_D2H_GB_PER_S;
        const double kernel_ns = copy_ns * settings.kernel_percent / 100;
        for (int row = OVERLAP_SEQUENCE, streams = 1; row <= OVERLAP_8; row++, streams *= 2) {
            const double ideal_ns = fmax(copy_ns, kernel_ns) + fmin(copy_ns, kernel_ns) / streams;
            assert_int_equal(runs[row].streams, streams);
            assert_near(runs[row].expected_ns, ideal_ns, 3);
            assert_near(runs[row].elapsed_ns, ideal_ns, 3);
        }
        rig_destroy(rig);
    }
}

static void pageable_memory_loses_the_overlap(void **state)
{
    struct settings settings = settings_default();
    settings.memory = MEMORY_PAGEABLE;
    struct rig *rig = rig_finished("gen4", EXPERIMENT_OVERLAP, &settings);
    const struct overlap *runs = rig->model.gpus[0]->overlap;
    assert_near(runs[OVERLAP_8].elapsed_ns, runs[OVERLAP_SEQUENCE].elapsed_ns, 3);
    assert_true(overlap_excess_percent(&runs[OVERLAP_8]) > 50);
    rig_destroy(rig);
}

static void two_sockets_each_feed_their_own_gpus(void **state)
{
    struct rig *rig = rig_finished("two-sockets", EXPERIMENT_HOST, NULL);
    for (int gpu = 0; gpu < 4; gpu++) {
        assert_near(model_host_gb_per_s(&rig->model, gpu / 2), 250, 2);
        assert_near(h2d(rig, gpu, gpu / 2, false), H100_H2D_GB_PER_S, 1);
        assert_near(h2d(rig, gpu, 1 - gpu / 2, false), 0.98 * H100_H2D_GB_PER_S, 1);
    }
    bool feeds = false;
    char sentence[160];
    assert_true(explain_host(&rig->model, UNIT_GB, &feeds, sentence, sizeof sentence) && feeds);
    rig_destroy(rig);
}

static void far_memory_is_slower(void **state)
{
    struct settings settings = settings_default();
    settings.node = NODE_FAR;
    struct rig *rig = rig_finished("far-numa", EXPERIMENT_LIVE, &settings);
    const struct result *far = rig_result(rig, 0, copy_spec_from(&settings, DIRECTION_H2D));
    assert_int_equal(far->landed_node, 1);
    assert_near(far->gb_per_s, 0.55 * SIM_H2D_GB_PER_S, 1);
    rig_destroy(rig);
}

static void four_gpus_share_each_uplink(void **state)
{
    static struct tree_line lines[TREE_MAX_LINES];
    struct rig *rig = rig_finished("shared-uplink", EXPERIMENT_PEERS, NULL);
    for (int gpu = 0; gpu < 8; gpu++) {
        assert_near(h2d(rig, gpu, NODE_NEAR, false), H100_H2D_GB_PER_S, 1);
        assert_near(h2d(rig, gpu, NODE_NEAR, true), H100_H2D_GB_PER_S / 4, 2);
    }
    int marked = 0;
    for (size_t i = topology_tree(&rig->model, lines); i-- > 0;)
        marked += lines[i].narrowest;
    assert_int_equal(marked, 2);
    rig_destroy(rig);
}

static void split_lanes_are_halved_alone_and_together(void **state)
{
    struct rig *rig = rig_finished("split-lanes", EXPERIMENT_PEERS, NULL);
    for (int gpu = 0; gpu < 2; gpu++) {
        assert_near(h2d(rig, gpu, NODE_NEAR, false), SIM_H2D_GB_PER_S / 2, 1);
        assert_near(h2d(rig, gpu, NODE_NEAR, true), SIM_H2D_GB_PER_S / 2, 1);
        assert_near(peer(rig, gpu, 1 - gpu, false), SIM_H2D_GB_PER_S / 2, 1);
        assert_int_equal(rig->model.gpus[gpu]->info.peers, BIT(1 - gpu));
        assert_contains(gpu_attachment_name(rig->model.gpus[gpu]).text, "x8 of x16");
    }
    rig_destroy(rig);
}

static void without_peer_access_copies_go_through_the_host(void **state)
{
    struct rig *rig = rig_finished("no-p2p", EXPERIMENT_PEERS, NULL);
    for (int gpu = 0; gpu < 2; gpu++) {
        assert_int_equal(rig->model.gpus[gpu]->info.peers, 0);
        assert_near(peer(rig, gpu, 1 - gpu, false), SIM_H2D_GB_PER_S / 2, 1);
        assert_near(peer(rig, gpu, 1 - gpu, true), 0.85 * SIM_H2D_GB_PER_S / 2, 2);
    }
    rig_destroy(rig);
}

static void our_own_copies_never_count_as_quiet(void **state)
{
    struct engine_config config = {.settings = settings_default()};
    config.settings.experiment = EXPERIMENT_PEERS;
    struct rig *rig = rig_create("shared-uplink", &config);
    int64_t used_ns[8] = {0};
    int quiet = 0;
    for (int slice = 0; slice < 300; slice++) {
        rig->engine->ops->wait(rig->engine, NS_PER_S / 10);
        for (struct event event; rig->engine->ops->poll(rig->engine, &event);) {
            if (event.type == EVENT_RESULT && event.result.spec.peer >= 0)
                used_ns[event.result.spec.peer] = event.time_ns;
            if (event.type != EVENT_TELEMETRY || event.telemetry.activity != ACTIVITY_QUIET)
                continue;
            quiet++;
            assert_near(event.telemetry.utilisation_percent, 0, 0);
            assert_true(!used_ns[event.gpu] || event.time_ns - used_ns[event.gpu] > NS_PER_S);
        }
    }
    assert_true(quiet > 8);
    rig_destroy(rig);
}

static void latency_keeps_a_stall_of_over_a_second(void **state)
{
    struct engine_config config = {settings_default(), .headless = true, 60 * NS_PER_S};
    config.settings.experiment = EXPERIMENT_LATENCY;
    config.settings.size_bytes = MIB;
    struct rig *rig = rig_create("[gpu]\nstall = 1100ms", &config);
    rig_run(rig, 63);
    assert_near(rig->model.gpus[0]->latency[DIRECTION_H2D].worst_ns, 1.1e9, 0.1);
    rig_destroy(rig);
}

/* The reader is so far behind that the ring has room for only some of the last results. */
static void results_outlive_a_change_of_settings_when_the_ring_is_nearly_full(void **state)
{
    struct engine_config config = {.settings = settings_default()};
    config.settings.size_bytes = 16 * MIB;
    config.settings.together = true;
    struct rig *rig = rig_create("[machine]\ngpus = 64\nmemory = 1024G\nmemory-rate = 2000 GB/s\n"
                                 "[gpu]\nmemory-rate = 50 GB/s",
                                 &config);
    rig->engine->ops->wait(rig->engine, 5 * NS_PER_S);
    struct event event;
    for (int i = 0; i < 400 && rig->engine->ops->poll(rig->engine, &event); i++)
        model_fold(&rig->model, &event);
    rig->settings.paused = true;
    rig_apply(rig);
    uint64_t sent_last[GPU_MAX][LIVE_DIRECTION_COUNT] = {{0}};
    while (!rig->model.settings.paused) {
        rig->engine->ops->wait(rig->engine, 10 * NS_PER_MS);
        for (int i = 0; i < 10 && rig->engine->ops->poll(rig->engine, &event); i++) {
            model_fold(&rig->model, &event);
            if (event.type == EVENT_SAMPLE)
                sent_last[event.gpu][event.sample.direction] = EVENT_SAMPLE;
            if (event.type == EVENT_RESULT)
                sent_last[event.gpu][event.result.spec.direction] = EVENT_RESULT;
        }
    }
    for (int gpu = 0; gpu < GPU_MAX; gpu++)
        FOR_EACH_BIT (direction, DIRECTIONS_ALL)
            assert_int_equal(sent_last[gpu][direction], EVENT_RESULT);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_finds_the_fixed_cost_and_the_knees),
        cmocka_unit_test(sizes_has_a_rough_curve_within_a_second),
        cmocka_unit_test(latency_shows_a_tail_only_where_there_is_one),
        cmocka_unit_test(overlap_is_as_expected_whichever_part_is_longer),
        cmocka_unit_test(pageable_memory_loses_the_overlap),
        cmocka_unit_test(two_sockets_each_feed_their_own_gpus),
        cmocka_unit_test(far_memory_is_slower),
        cmocka_unit_test(four_gpus_share_each_uplink),
        cmocka_unit_test(split_lanes_are_halved_alone_and_together),
        cmocka_unit_test(without_peer_access_copies_go_through_the_host),
        cmocka_unit_test(our_own_copies_never_count_as_quiet),
        cmocka_unit_test(latency_keeps_a_stall_of_over_a_second),
        cmocka_unit_test(results_outlive_a_change_of_settings_when_the_ring_is_nearly_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
