/* What is marked on the time axis, and what the status line makes of it. */
#include "engine/base/random.h"
#include "engine/model/explain.h"
#include "tests/support/rig.h"

static const char *news(const struct rig *rig)
{
    static char sentence[200];
    return explain_latest(&rig->model, sentence, sizeof sentence) ? sentence : "";
}

static void expect_marker(const struct rig *rig, enum marker_kind kind, const char *name,
                          int64_t time_s)
{
    const struct marker *marker = model_marker(&rig->model, 0);
    assert_int_equal(marker->kind, kind);
    assert_string_equal(marker->label, name);
    assert_in_range(marker->time_ns, time_s * NS_PER_S, (time_s + 2) * NS_PER_S);
}

static void a_job_is_named_as_it_comes_and_goes(void **state)
{
    struct rig *rig = rig_create("training", NULL);
    rig_run(rig, 9.9);
    assert_string_equal(news(rig), "");
    rig_run(rig, 3);
    expect_marker(rig, MARKER_ARRIVAL, "python", 10);
    assert_string_equal(news(rig), "D2D fell 54% when python (4312) started; H2D and D2H held.");
    rig_run(rig, 15);
    expect_marker(rig, MARKER_DEPARTURE, "python left", 25);
    assert_contains(news(rig), "D2D rose 1");
    assert_contains(news(rig), "when python (4312) ended");
    assert_int_equal(rig->model.marker_count, 3);
    rig_destroy(rig);
}

static void a_retrained_link_lowers_the_ceiling(void **state)
{
    struct rig *rig = rig_create("retrain", NULL);
    rig_run(rig, 14);
    expect_marker(rig, MARKER_LINK, "Gen4 x4", 10);
    assert_string_equal(
        news(rig), "H2D fell 75% and D2H fell 75% when the link retrained to Gen4 x4; D2D held.");
    assert_near(gpu_ceiling_gb_per_s(rig->model.gpus[0], DIRECTION_H2D), 7.877, 0.1);
    assert_string_equal(gpu_attachment_name(rig->model.gpus[0]).text, "PCIe Gen4 x4 of x16");
    rig_destroy(rig);
}

static void throttling_explains_a_fall(void **state)
{
    struct rig *rig = rig_create("[gpu]\nthrottle-at = 3s", NULL);
    rig_run(rig, 7);
    expect_marker(rig, MARKER_THROTTLE, "throttled", 3);
    assert_contains(news(rig), "D2D fell 50% when throttling began");
    rig_destroy(rig);
}

static void steady_replays_are_one_marker(void **state)
{
    struct rig *rig = rig_create("replays", NULL);
    rig_run(rig, 15);
    expect_marker(rig, MARKER_REPLAYS, "replays", 0);
    assert_int_equal(rig->model.marker_count, 2);
    assert_near(rig->model.gpus[0]->condition.replays, 400 * 15, 5);
    rig_destroy(rig);
}

static void a_change_of_setting_is_marked_and_named(void **state)
{
    struct rig *rig = rig_create("gen4", NULL);
    rig_run(rig, 3);
    rig->settings.memory = MEMORY_PAGEABLE;
    rig_apply(rig);
    rig_run(rig, 3);
    expect_marker(rig, MARKER_SETTING, "pageable", 3);
    assert_string_equal(news(rig), "H2D fell 69% and D2H fell 63% when the settings changed from "
                                   "pinned to pageable; D2D held.");
    rig->settings.load = LOAD_COMPUTE;
    rig_apply(rig);
    rig_run(rig, 3);
    expect_marker(rig, MARKER_LOAD, "load: compute", 6);
    assert_contains(news(rig), "when the compute load started");
    rig_destroy(rig);
}

static void a_compositor_and_a_resting_link_are_no_events(void **state)
{
    struct rig *rig = rig_create("link-idle", NULL);
    for (int i = 0; i < 6; i++) {
        rig->settings.paused = i % 2;
        rig_apply(rig);
        rig_run(rig, 3);
        const struct gpu_model *gpu = rig->model.gpus[0];
        assert_int_equal(gpu->telemetry.link.gen, i % 2 ? 1 : 4);
        assert_near(gpu_ceiling_gb_per_s(gpu, DIRECTION_H2D), 31.5, 0.1);
        assert_false(gpu->condition.busy);
        assert_int_equal(rig->model.marker_count, 1);
        assert_string_equal(news(rig), "");
    }
    rig_destroy(rig);
}

static void five_noisy_minutes_raise_no_news(void **state)
{
    static const char *const scenarios[] = {
        "[machine]\nnoise-percent = 10\n[gpu]\nmemory-rate = 100 GB/s",
        "[machine]\nnoise-percent = 3\nseed = 2\n[gpu]\nstall = 15ms\nmemory-rate = 100 GB/s"};
    struct engine_config config = {.settings = settings_default()};
    for (size_t i = 0; i < 2 * COUNT_OF(scenarios); i++) {
        config.settings.pace = i % 2 ? PACE_GENTLE : PACE_FULL;
        struct rig *rig = rig_create(scenarios[i / 2], &config);
        for (int second = 0; second < 300; second += 10) {
            rig_run(rig, 10);
            assert_string_equal(news(rig), "");
        }
        rig_destroy(rig);
    }
}

static void a_refused_size_leaves_no_marker(void **state)
{
    struct rig *rig = rig_create("gen4", NULL);
    rig_run(rig, 2);
    rig->settings.size_bytes = 100 * GIB;
    rig_apply(rig);
    rig_run(rig, 2);
    assert_int_equal(rig->model.gpus[0]->notice.kind, FAULT_NO_ROOM);
    assert_int_equal(rig->model.marker_count, 1);
    for (uint64_t size_mib = 32; size_mib <= 64; size_mib *= 2) {
        rig->settings.size_bytes = size_mib * MIB;
        rig_apply(rig);
        rig_run(rig, 1);
    }
    assert_int_equal(rig->model.marker_count, 3);
    rig_destroy(rig);
}

static void lone_stalls_are_no_shift(void **state)
{
    struct levels levels = {0};
    struct level_change step;
    uint64_t random = 1;
    int64_t time_ns = 0;
    while (time_ns < 3600 * NS_PER_S) {
        const int64_t elapsed_ns = (random_unit(&random) < 0.02 ? 25 : 10) * NS_PER_MS;
        time_ns += elapsed_ns + 20 * NS_PER_MS;
        assert_false(levels_add(&levels, time_ns,
                                &(struct sample){DIRECTION_H2D, 256 * MIB, elapsed_ns}, false,
                                &step));
    }
}

/* These are an H100's bursts as a game came and went. Two of them fell between its frames. */
static void a_game_is_told_though_some_bursts_miss_its_frames(void **state)
{
    static const int64_t gb_per_s[] = {339, 342, 849,  352,  340,  849,  352, 339,
                                       352, 340, 1389, 1397, 1397, 1397, 1397};
    struct levels levels = {0};
    struct level_change change;
    struct sample sample = {DIRECTION_D2D, 1406 * 5 * NS_PER_MS, 5 * NS_PER_MS};
    int64_t time_ns = 0;
    for (; time_ns < 3 * NS_PER_S; time_ns += 40 * NS_PER_MS)
        assert_false(levels_add(&levels, time_ns, &sample, false, &change));
    sample.pace = PACE_GENTLE;
    for (size_t i = 0; i < COUNT_OF(gb_per_s); i++) {
        sample.bytes = gb_per_s[i] * sample.elapsed_ns;
        const bool changed =
            levels_add(&levels, time_ns += 300 * NS_PER_MS, &sample, false, &change);
        assert_int_equal(changed, i == 4 || i == 14);
        if (changed)
            assert_near(change.after_gb_per_s, i == 4 ? 347 : 1397, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_named_as_it_comes_and_goes),
        cmocka_unit_test(a_retrained_link_lowers_the_ceiling),
        cmocka_unit_test(throttling_explains_a_fall),
        cmocka_unit_test(steady_replays_are_one_marker),
        cmocka_unit_test(a_change_of_setting_is_marked_and_named),
        cmocka_unit_test(a_compositor_and_a_resting_link_are_no_events),
        cmocka_unit_test(five_noisy_minutes_raise_no_news),
        cmocka_unit_test(a_refused_size_leaves_no_marker),
        cmocka_unit_test(lone_stalls_are_no_shift),
        cmocka_unit_test(a_game_is_told_though_some_bursts_miss_its_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
