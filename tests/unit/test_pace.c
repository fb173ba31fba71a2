/* Auto pace gives way to those who need it, and gentle pace reads what full pace does. */
#include "engine/model/culprit.h"
#include "engine/model/ranking.h"
#include "tests/support/rig.h"

#define GAME "[process]\nname = game\npid = 9\nload = game\ngraphics = yes\n"
#define JOB "[process]\nname = python\npid = 10\nload = compute\n"
#define DESKTOP "[process]\nname = kwin\npid = 7\ngraphics = yes\nload = desktop\n"

static struct rig *rig_at(enum pace pace, uint64_t size_bytes, const char *scenario)
{
    struct engine_config config = {.settings = settings_default()};
    config.settings.pace = pace;
    config.settings.size_bytes = size_bytes;
    return rig_create(scenario, &config);
}

static struct rig *auto_rig(const char *scenario)
{
    return rig_at(PACE_AUTO, 64 * MIB, scenario);
}

static int pace_changes(const struct rig *rig)
{
    int count = 0;
    for (size_t age = 0; model_marker(&rig->model, age); age++)
        count += model_marker(&rig->model, age)->kind == MARKER_PACE;
    return count;
}

static void it_gives_way_only_to_a_program_that_needs_the_gpu(void **state)
{
    static const struct {
        const char *scenario;
        enum pace_reason reason;
    } cases[] = {
        {"gen4", REASON_FREE},
        {"idle-desktop", REASON_FREE},
        {"[gpu]\nstall = 100ms", REASON_FREE},
        {"[process]\nname = notebook", REASON_FREE},
        {DESKTOP "frame-time = 4.5ms", REASON_FREE},
        {DESKTOP "frame-time = 1.9ms\nframe-rate = 144", REASON_FREE},
        {DESKTOP "frame-time = 4ms\n[process]\nname = notebook", REASON_FREE},
        {DESKTOP "frame-time = 2.6ms\nframe-rate = 144", REASON_TAKES_GPU},
        {GAME, REASON_TAKES_GPU},
        {GAME "from = 2s", REASON_TAKES_GPU},
        {"[machine]\nwsl = yes\n" GAME, REASON_TAKES_GPU},
        {"[machine]\nwsl = yes\n", REASON_FREE},
        {"[machine]\nwsl = yes\n" GAME "frame-time = 3.5ms\nfrom = 2s", REASON_MAY_COMPUTE},
        {"[machine]\nwindows = yes\n" GAME "frame-time = 3.5ms\nfrom = 2s", REASON_MAY_COMPUTE},
        {"[machine]\nwindows = yes\n[process]\nname = dwm.exe\ngraphics = yes\nload = desktop\n"
         "frame-time = 3.5ms",
         REASON_FREE},
        {JOB, REASON_COMPUTES},
        {DESKTOP JOB "from = 2s", REASON_COMPUTES},
        {"[process]\nload = desktop\nframe-time = 1.5ms", REASON_COMPUTES},
        {"[gpu]\ntraffic-counter = gpm\n[process]\nload = h2d", REASON_TAKES_LINK},
    };
    static const uint64_t sizes[] = {64 * MIB, 256 * KIB, 2 * GIB};
    for (size_t i = 0; i < COUNT_OF(cases) * COUNT_OF(sizes); i++) {
        const enum pace_reason reason = cases[i % COUNT_OF(cases)].reason;
        struct rig *rig =
            rig_at(PACE_AUTO, sizes[i / COUNT_OF(cases)], cases[i % COUNT_OF(cases)].scenario);
        rig_run(rig, UNDER_THREAD_SANITIZER ? 8 : 30);
        if (rig->model.gpus[0]->pace.reason != reason ||
            pace_changes(rig) != (reason != REASON_FREE))
            fail_msg("case %zu has reason %d after %d changes", i, rig->model.gpus[0]->pace.reason,
                     pace_changes(rig));
        rig_destroy(rig);
    }
}

static void another_views_copies_are_no_programs_traffic(void **state)
{
    for (int view = EXPERIMENT_SIZES; view <= EXPERIMENT_RANKING; view++) {
        struct rig *rig = auto_rig("[gpu]\ntraffic-counter = gpm\n" DESKTOP "frame-time = 3ms");
        for (int visit = 0; visit < (UNDER_THREAD_SANITIZER ? 1 : 4); visit++) {
            rig->settings.experiment = (enum experiment)view;
            rig_apply(rig);
            rig_run(rig, 0.9 + 0.7 * visit);
            rig->settings.experiment = EXPERIMENT_LIVE;
            rig_apply(rig);
            for (int look = 0; look < 15; look++) {
                rig_run(rig, 0.1);
                if (rig->model.gpus[0]->pace.reason != REASON_FREE)
                    fail_msg("it gave way after view %d, for reason %d", view,
                             rig->model.gpus[0]->pace.reason);
            }
        }
        rig_destroy(rig);
    }
}

static void on_windows_a_program_lighter_than_the_compositor_is_seen(void **state)
{
    struct rig *rig = auto_rig("[machine]\nwindows = yes\n[process]\nname = dwm.exe\npid = 7\n"
                               "graphics = yes\nload = desktop\nframe-time = 3ms\n" GAME
                               "frame-time = 2ms\nfrom = 8s");
    rig_run(rig, 8);
    const struct gpu_model *gpu = rig->model.gpus[0];
    assert_int_equal(gpu->pace.reason, REASON_FREE);
    rig_run(rig, 2);
    assert_string_equal(pace_reason_clause(&gpu->pace).text,
                        "game (9) may be computing on the GPU");
    assert_near(others_use_percent(&gpu->others, 7), 18, 2);
    assert_near(others_use_percent(&gpu->others, 9), 12, 1);
    const struct time_span slow = {8 * NS_PER_S, 10 * NS_PER_S};
    const struct time_span usual = {2 * NS_PER_S, 6 * NS_PER_S};
    assert_int_equal(program_at_work(&rig->model, 0, slow, &usual).process.pid, 9);
    rig_destroy(rig);
}

static void on_windows_the_lightest_of_many_programs_counts(void **state)
{
    char scenario[1024] = "[machine]\nwindows = yes\n";
    for (int pid = 1; pid <= 6; pid++)
        snprintf(strchr(scenario, '\0'), 128,
                 "[process]\ngraphics = yes\nload = desktop\npid = %d\nframe-time = %dus\n", pid,
                 200 * pid);
    struct rig *rig = auto_rig(scenario);
    rig_run(rig, 3);
    assert_near(others_named_share(&rig->model.gpus[0]->others, 1, NS_PER_S, NEVER), 0.012, 2);
    rig_destroy(rig);
}

static void a_programs_start_and_end_are_each_one_shift_within_three_seconds(void **state)
{
    static const char *const scenarios[] = {
        GAME "from = 5s\nuntil = 25.3s", JOB "from = 5s\nuntil = 25.3s",
        DESKTOP "frame-time = 3ms\n" GAME "from = 5s\nuntil = 25.3s"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct rig *rig = auto_rig(scenarios[i]);
        rig_run(rig, 5.8);
        assert_int_equal(model_pace(&rig->model, 0), PACE_GENTLE);
        rig_run(rig, 2.2);
        assert_contains(model_shift(&rig->model, 0)->blame.clause.text, ") started");
        rig_run(rig, 20.3);
        assert_contains(model_shift(&rig->model, 0)->blame.clause.text, ") ended");
        rig_run(rig, 1);
        assert_int_equal(model_pace(&rig->model, 0), PACE_FULL);
        rig_run(rig, 10);
        assert_int_equal(rig->model.shift_count, 2);
        assert_int_equal(pace_changes(rig), 2);
        for (int64_t at_ns = NS_PER_S; at_ns < 38 * NS_PER_S; at_ns += 100 * NS_PER_MS)
            assert_true(series_merge(rig->model.gpus[0], SERIES_D2D, MERGE_MEAN, at_ns,
                                     at_ns + 100 * NS_PER_MS) > 0);
        rig_destroy(rig);
    }
}

static void a_program_that_keeps_pausing_is_given_more_and_more_time(void **state)
{
    char scenario[2048] = "[process]\nname = python\npid = 10\n";
    for (int spell = 0; spell < 12; spell++)
        snprintf(strchr(scenario, '\0'), 128, JOB "from = %ds\nuntil = %ds\n", 7 * spell + 1,
                 7 * spell + 3);
    struct rig *rig = auto_rig(scenario);
    rig_run(rig, 82);
    assert_in_range(pace_changes(rig), 1, 5);
    assert_int_equal(model_pace(&rig->model, 0), PACE_GENTLE);
    rig_destroy(rig);
}

static void it_never_gives_way_to_its_own_loads(void **state)
{
    struct rig *rig = auto_rig("[gpu]\ntraffic-counter = gpm");
    for (int load = 1; load <= LOAD_COUNT; load++) {
        rig->settings.load = (enum load_kind)(load % LOAD_COUNT);
        rig_apply(rig);
        rig_run(rig, 4);
    }
    assert_int_equal(pace_changes(rig), 0);
    rig_destroy(rig);
}

static void only_the_gpu_that_is_needed_is_gentle(void **state)
{
    struct rig *rig = auto_rig("[machine]\ngpus = 2\n" GAME "gpu = 1");
    rig_run(rig, 10);
    assert_int_equal(model_pace(&rig->model, 0), PACE_FULL);
    assert_int_equal(model_pace(&rig->model, 1), PACE_GENTLE);
    struct copy_spec spec = copy_spec_from(&rig->settings, DIRECTION_D2D);
    spec.pace = PACE_FULL;
    assert_near(rig_result(rig, 0, spec)->gb_per_s, SIM_D2D_GB_PER_S, 3);
    spec.pace = PACE_GENTLE;
    assert_near(rig_result(rig, 1, spec)->gb_per_s, 0.28 * SIM_D2D_GB_PER_S, 10);
    rig_destroy(rig);
}

static double mean_gb_per_s(const struct rig *rig, enum direction direction)
{
    const struct live_rate *rate = &rig->model.gpus[0]->rates[direction];
    return rate->total_bytes / rate->total_ns;
}

static void gentle_pace_reads_what_full_pace_does(void **state)
{
    static const char *const scenarios[] = {"gen4",
                                            GAME,
                                            JOB,
                                            DESKTOP "frame-time = 4ms",
                                            DESKTOP "frame-time = 1.5ms\nframe-rate = 144",
                                            DESKTOP "frame-time = 25ms\nframe-rate = 30",
                                            DESKTOP "frame-time = 9ms\nframe-rate = 47"};
    static const uint64_t sizes[] = {64 * MIB, GIB};
    for (size_t i = 0; i < COUNT_OF(scenarios) * COUNT_OF(sizes); i++) {
        struct rig *full = rig_at(PACE_FULL, sizes[i % 2], scenarios[i / 2]);
        struct rig *gentle = rig_at(PACE_GENTLE, sizes[i % 2], scenarios[i / 2]);
        rig_run(full, 30);
        rig_run(gentle, i / 2 == COUNT_OF(scenarios) - 1 ? 900 : 160);
        FOR_EACH_BIT (direction, DIRECTIONS_ALL)
            assert_near(mean_gb_per_s(gentle, (enum direction)direction),
                        mean_gb_per_s(full, (enum direction)direction), 7);
        assert_int_equal(gentle->model.shift_count, 0);
        rig_destroy(full);
        rig_destroy(gentle);
    }
}

static void a_gentle_result_is_the_mean_over_time(void **state)
{
    struct rig *rig = rig_at(PACE_GENTLE, 64 * MIB, GAME "from = 2s\nuntil = 12s");
    rig_run(rig, 14);
    struct copy_spec spec = copy_spec_from(&rig->settings, DIRECTION_D2D);
    assert_near(rig_result(rig, 0, spec)->gb_per_s, (4 + 10 * 0.28) / 14 * SIM_D2D_GB_PER_S, 6);
    rig_destroy(rig);
}

static void the_link_holds_back_only_beside_a_program_that_may_use_it(void **state)
{
    struct rig *rig = auto_rig(GAME);
    rig_run(rig, 60);
    assert_true(rig->model.gpus[0]->rates[DIRECTION_H2D].total_ns > 0.4 * 60e9);
    assert_true(rig->model.gpus[0]->rates[DIRECTION_D2D].total_ns < 0.05 * 60e9);
    rig_destroy(rig);
    rig = auto_rig(JOB);
    rig_run(rig, 60);
    FOR_EACH_BIT (direction, DIRECTIONS_ALL)
        assert_true(rig->model.gpus[0]->rates[direction].total_ns < 0.021 * 60e9);
    rig_destroy(rig);
}

static void a_change_of_pace_is_no_shift(void **state)
{
    struct rig *rig = rig_at(PACE_FULL, 64 * MIB, "gen4");
    rig_run(rig, 0.01);
    /* An H100 gave these beside a game, whose frames full pace takes. */
    for (int i = 0; i < 120; i++) {
        const bool gentle = i / 40 == 1;
        const struct sample sample = {DIRECTION_D2D, (gentle ? 342 : 478) * UINT64_C(10000000),
                                      10 * NS_PER_MS, NAN,
                                      .pace = gentle ? PACE_GENTLE : PACE_FULL};
        model_fold(&rig->model,
                   &(struct event){EVENT_SAMPLE, 0, (i + 4) * 250 * NS_PER_MS, .sample = sample});
    }
    assert_int_equal(rig->model.shift_count, 0);
    rig_destroy(rig);
}

static void watch_pace_is_unbiased_at_any_period(void **state)
{
    static const int periods_ms[] = {37, 100, 125, 250, 500, 1000, 1250};
    for (size_t i = 0; i < COUNT_OF(periods_ms); i++) {
        char scenario[128];
        snprintf(
            scenario, sizeof scenario,
            "[gpu]\ntraffic-counter = gpm\n[process]\nupload-rate = 2 GB/s\nburst-every = %dms",
            periods_ms[i]);
        struct rig *rig = rig_at(PACE_WATCH, 64 * MIB, scenario);
        rig_run(rig, 60);
        const struct result *result =
            rig_result(rig, 0, copy_spec_from(&rig->settings, DIRECTION_H2D));
        assert_near(result->gb_per_s, 2 * 1.07, 3);
        assert_false(result->estimated);
        rig_destroy(rig);
    }
}

static void no_way_of_d2d_wins_by_missing_a_games_frames(void **state)
{
    struct rig *rig = rig_at(PACE_FULL, 64 * MIB, GAME);
    struct ranking ranking;
    rig->settings.experiment = EXPERIMENT_RANKING;
    rig_apply(rig);
    for (int look = 0; look < 80; look++) {
        rig_run(rig, 0.1);
        ranking_read(&ranking, &rig->model, 0, EXPERIMENT_RANKING,
                     copy_spec_from(&rig->settings, DIRECTION_D2D));
        for (int i = 0; i < ranking.count; i++)
            assert_int_equal(ranking.rows[i].rank, 1);
    }
    assert_int_equal(ranking.count, ENGINE_COUNT);
    rig_destroy(rig);
}

static void d2d_beside_a_game_is_the_same_in_turn_and_alone(void **state)
{
    const uint64_t sets[] = {DIRECTIONS_ALL, BIT(DIRECTION_D2D)};
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        struct settings settings = settings_default();
        settings.directions = sets[i];
        struct rig *rig = rig_finished("[process]\nload = game", EXPERIMENT_LIVE, &settings);
        assert_near(rig_result(rig, 0, copy_spec_from(&settings, DIRECTION_D2D))->gb_per_s,
                    SIM_D2D_GB_PER_S * (1 - 12 / 16.67), 15);
        rig_destroy(rig);
    }
}

static void watch_pace_gives_bytes_over_time_by_every_counter(void **state)
{
    static const char *const counters[] = {"gpm", "bytes", "windows"};
    struct engine_config config = {.settings = settings_default()};
    config.settings.pace = PACE_WATCH;
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        char scenario[128];
        snprintf(
            scenario, sizeof scenario,
            "[gpu]\ntraffic-counter = %s\n[process]\nupload-rate = 2 GB/s\nburst-every = 100ms",
            counters[i]);
        struct rig *rig = rig_create(scenario, &config);
        rig_run(rig, 240);
        const struct result *result =
            rig_result(rig, 0, copy_spec_from(&config.settings, DIRECTION_H2D));
        assert_near(result->gb_per_s, 2 * 1.07, i < 2 ? 1 : 7);
        assert_near(result->bytes, 240 * 2.14e9, i < 2 ? 1 : 7);
        assert_true(result->peak_gb_per_s > result->gb_per_s);
        assert_int_equal(result->estimated, i == 2);
        rig_destroy(rig);
    }
}

static void the_median_counts_frames_that_most_short_samples_would_miss(void **state)
{
    struct engine_config config = {settings_default(), .headless = true,
                                   .duration_ns = 3 * NS_PER_S / 2};
    config.settings.directions = BIT(DIRECTION_D2D);
    struct rig *rig =
        rig_create("[process]\nload = desktop\nframe-time = 4ms\nframe-rate = 30", &config);
    rig_run(rig, 3);
    assert_near(rig_result(rig, 0, copy_spec_from(&config.settings, DIRECTION_D2D))->gb_per_s,
                0.88 * SIM_D2D_GB_PER_S, 3);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gives_way_only_to_a_program_that_needs_the_gpu),
        cmocka_unit_test(another_views_copies_are_no_programs_traffic),
        cmocka_unit_test(on_windows_a_program_lighter_than_the_compositor_is_seen),
        cmocka_unit_test(on_windows_the_lightest_of_many_programs_counts),
        cmocka_unit_test(a_programs_start_and_end_are_each_one_shift_within_three_seconds),
        cmocka_unit_test(a_program_that_keeps_pausing_is_given_more_and_more_time),
        cmocka_unit_test(it_never_gives_way_to_its_own_loads),
        cmocka_unit_test(only_the_gpu_that_is_needed_is_gentle),
        cmocka_unit_test(gentle_pace_reads_what_full_pace_does),
        cmocka_unit_test(a_gentle_result_is_the_mean_over_time),
        cmocka_unit_test(the_link_holds_back_only_beside_a_program_that_may_use_it),
        cmocka_unit_test(a_change_of_pace_is_no_shift),
        cmocka_unit_test(no_way_of_d2d_wins_by_missing_a_games_frames),
        cmocka_unit_test(watch_pace_is_unbiased_at_any_period),
        cmocka_unit_test(d2d_beside_a_game_is_the_same_in_turn_and_alone),
        cmocka_unit_test(watch_pace_gives_bytes_over_time_by_every_counter),
        cmocka_unit_test(the_median_counts_frames_that_most_short_samples_would_miss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
