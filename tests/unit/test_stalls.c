/* Stalls' sweeps and their patterns, and Latency's slow copies. */
#include "engine/base/random.h"
#include "engine/model/period.h"
#include "tests/support/rig.h"

static struct rig *swept(const char *scenario)
{
    return rig_finished(scenario, EXPERIMENT_STALLS, NULL);
}

static void frames_are_read_at_any_rate_with_the_time_that_they_take(void **state)
{
    static const int rates[] = {24, 30, 60, 90, 144, 165};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        char scenario[200];
        snprintf(scenario, sizeof scenario,
                 "[process]\nname = kwin\ngraphics = yes\nload = desktop\nframe-time = "
                 "1.1ms\nframe-rate = %d",
                 rates[i]);
        struct rig *rig = swept(scenario);
        const struct stalls *stalls = rig->model.gpus[0]->stalls;
        assert_int_equal(stalls[DIRECTION_D2D].pattern, PATTERN_FRAMES);
        assert_near(stalls[DIRECTION_D2D].period_ns, 1e9 / rates[i], 1);
        assert_near(stalls[DIRECTION_D2D].stalled_percent, 0.11 * rates[i], 10);
        assert_string_equal(stalls[DIRECTION_D2D].process, "kwin");
        assert_int_equal(stalls[DIRECTION_H2D].count + stalls[DIRECTION_D2H].count, 0);
        rig_destroy(rig);
    }
}

static void a_game_on_a_fast_display_gives_frames_and_not_time_slices(void **state)
{
    static const int rates[] = {120, 144, 165};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        for (int percent = 35; percent <= 75; percent += 10) {
            char scenario[200];
            snprintf(
                scenario, sizeof scenario,
                "[process]\ngraphics = yes\nload = desktop\nframe-time = %dus\nframe-rate = %d",
                percent * 10000 / rates[i], rates[i]);
            struct rig *rig = swept(scenario);
            const struct stalls *stalls = &rig->model.gpus[0]->stalls[DIRECTION_D2D];
            assert_int_equal(stalls->pattern, PATTERN_FRAMES);
            assert_near(stalls->period_ns, 1e9 / rates[i], 1);
            rig_destroy(rig);
        }
    }
}

static void each_pattern_has_its_sentence(void **state)
{
    static const struct {
        const char *scenario;
        enum direction direction;
        const char *says;
    } cases[] = {
        {"gen4", DIRECTION_D2D, "D2D is never stalled"},
        {"[process]\nload = compute", DIRECTION_D2D,
         "53% of the time: time slices of 2.2 ms every 4.2 ms, while python works"},
        {"[machine]\nwsl = yes\n[process]\nload = game", DIRECTION_D2D,
         "11.6 ms every 16.7 ms (60 Hz)"},
        {"[process]\nupload-rate = 2 GB/s", DIRECTION_H2D, "1.3 ms every 16.7 ms (60 Hz)"},
        {"[gpu]\nstall = 1ms", DIRECTION_H2D, "with no period found"},
        {"[process]\nload = desktop\nframe-time = 2ms\nframe-rate = 10", DIRECTION_D2D,
         "with no period found"},
        {"[process]\nload = compute\nuntil = 1.6s", DIRECTION_D2D,
         "time slices of 2.2 ms every 4."},
        {"other-load", DIRECTION_H2D,
         "time slices of 1.0 ms every 2.1 ms, probably because of dataloader"},
        {"[gpu]\nretrain-at = 1.1s\nretrain-link = gen1x4", DIRECTION_H2D, "never stalled"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = swept(cases[i].scenario);
        assert_contains(stalls_clause(&rig->model.gpus[0]->stalls[cases[i].direction]).text,
                        cases[i].says);
        rig_destroy(rig);
    }
}

static void a_tick_is_a_tenth_of_a_millisecond_on_any_link(void **state)
{
    static const char *const scenarios[] = {"[gpu]\nslot = gen1x1\nmemory-rate = 20 GB/s",
                                            "[gpu]\ncard = gen5x16\nmemory-rate = 8000 GB/s"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct rig *rig = swept(scenarios[i]);
        FOR_EACH_BIT (direction, DIRECTIONS_ALL) {
            assert_near(rig->model.gpus[0]->sweeps[direction].sweeps[0].tick_ns, 100e3, 25);
            assert_int_equal(rig->model.gpus[0]->stalls[direction].count, 0);
        }
        rig_destroy(rig);
    }
}

/* These times are an H100's. Each frame waited for the end of a time slice, so the times between
 * stalls vary by 2 ms, and in the second case they repeat only every other frame. */
static void a_real_frames_jitter_does_not_hide_its_period(void **state)
{
    static const struct {
        double period_ns;
        struct stall stalls[16];
    } cases[] = {
        {1e9 / 60,
         {{6200, 500},
          {8700, 400},
          {23800, 400},
          {41100, 500},
          {56300, 500},
          {58800, 500},
          {73900, 400},
          {91200, 400},
          {106400, 500},
          {108900, 500},
          {124000, 300},
          {141300, 400},
          {158600, 400},
          {173700, 500},
          {176300, 400},
          {191400, 400}}},
        {1e9 / 90,
         {{8600, 3700},
          {19000, 3600},
          {31400, 3600},
          {41700, 3600},
          {54100, 3700},
          {64400, 3600},
          {74700, 3600},
          {87100, 3700},
          {97400, 3600},
          {109800, 3600},
          {120000, 3600},
          {132400, 3600},
          {142700, 3700},
          {152900, 3600},
          {165400, 3600},
          {175700, 3600}}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sweep sweep = {DIRECTION_D2D, 200 * NS_PER_MS, .count = 16};
        memcpy(sweep.stalls, cases[i].stalls, sizeof cases[i].stalls);
        assert_near(period_of_sweep_ns(&sweep), cases[i].period_ns, 1);
    }
}

/* An H100's times beside a program that aims at 144 frames a second and draws about 87. */
static void missed_frames_get_no_period(void **state)
{
    static const struct stall stalls[] = {
        {5287, 3527},   {10867, 417},   {13343, 3637},  {19040, 444},   {27855, 3609},
        {33525, 414},   {40210, 3645},  {45909, 421},   {48287, 3527},  {53983, 376},
        {60628, 3525},  {66209, 417},   {68680, 3628},  {74365, 412},   {83196, 3639},
        {88895, 422},   {95471, 3529},  {101161, 431},  {103657, 3643}, {109357, 407},
        {116026, 3636}, {121618, 396},  {124170, 3629}, {129855, 422},  {138589, 3529},
        {144175, 414},  {150854, 3526}, {156535, 414},  {158999, 3630}, {164678, 417},
        {173419, 3630}, {179103, 412},  {185781, 3636}, {191472, 309},  {193834, 3630},
        {199518, 414}};
    struct sweep sweep = {DIRECTION_D2D, 205734976, .count = COUNT_OF(stalls)};
    memcpy(sweep.stalls, stalls, sizeof stalls);
    assert_true(isnan(period_of_sweep_ns(&sweep)));
}

/* Each frame waits for the end of our time slice, clears the screen, and draws a slice later. */
static void a_short_stall_across_the_circle_does_not_hide_144_hz(void **state)
{
    enum { SLICE_US = 2060, CLEAR_US = 420, DRAW_US = 1620, FRAMES = 28 };
    struct sweep sweep = {DIRECTION_D2D, 200 * NS_PER_MS};
    for (int32_t frame = 0, at_us = 0; frame < FRAMES; frame++) {
        for (at_us += SLICE_US; at_us < frame * 1000000 / 144;)
            at_us += SLICE_US;
        sweep.stalls[sweep.count++] = (struct stall){at_us, CLEAR_US};
        at_us += CLEAR_US + SLICE_US;
        sweep.stalls[sweep.count++] = (struct stall){at_us, DRAW_US};
        at_us += DRAW_US;
    }
    assert_near(period_of_sweep_ns(&sweep), 1e9 / 144, 1);
}

static void an_hour_of_random_stalls_hardly_ever_lines_up(void **state)
{
    static const double means_us[] = {100e3, 40e3, 10e3};
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(means_us); i++) {
        struct rig *rig = swept("gen4");
        struct gpu_model *gpu = rig->model.gpus[0];
        int periodic = 0;
        for (int lap = 0; lap < 6000; lap++) {
            struct sweep sweep = {DIRECTION_H2D, 200 * NS_PER_MS, MIB, 100 * NS_PER_US};
            for (int32_t at_us = 0;
                 (at_us += 500 - (int32_t)(means_us[i] * log(1 - random_unit(&random)))) < 199000;)
                sweep.stalls[sweep.count++] = (struct stall){at_us, 300};
            sweeps_add(&rig->model, 0, &sweep);
            periodic += stalls_are_regular(&gpu->sweeps[DIRECTION_H2D].recent);
        }
        assert_in_range(periodic, 0, 2);
        assert_int_equal(gpu->stalls[DIRECTION_H2D].pattern, PATTERN_RANDOM);
        rig_destroy(rig);
    }
}

static void slow_copies_are_blamed_on_what_coincides(void **state)
{
    static const struct {
        const char *scenario;
        enum cause cause;
    } cases[] = {
        {"host-bursts", CAUSE_HOST},
        {"[gpu]\nretrain-at = 7s\nretrain-link = gen1x4", CAUSE_LINK},
        {"[gpu]\nstall = 20ms", CAUSE_NONE},
        {"[gpu]\nstall = 20ms\n[process]\ngraphics = yes", CAUSE_NONE},
        {"[gpu]\nstall = 20ms\nreplays-per-second = 100", CAUSE_LINK},
    };
    struct engine_config config = {settings_default(), .headless = true,
                                   .duration_ns = 10 * NS_PER_S};
    config.settings.experiment = EXPERIMENT_LATENCY;
    config.settings.memory = MEMORY_PAGEABLE;
    config.settings.size_bytes = 32 * MIB;
    config.settings.directions = BIT(DIRECTION_D2H);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = rig_create(cases[i].scenario, &config);
        rig_run(rig, 11);
        const struct slow_summary *slow = &rig->model.gpus[0]->latency[DIRECTION_D2H].slow;
        assert_true(slow->copies > 10);
        assert_int_equal(slow->cause, cases[i].cause);
        if (cases[i].cause == CAUSE_HOST)
            assert_near(slow->every_ns, 1.5e9, 2);
        rig_destroy(rig);
    }
}

/* The game load on an H100: three whole time slices a frame, and a short one in which it ends. */
static void frames_that_are_cut_into_slices_are_still_frames(void **state)
{
    struct sweep sweep = {DIRECTION_D2D, 200 * NS_PER_MS};
    int32_t at_us = 1000;
    for (int frame = 0; frame < 12; frame++) {
        for (int slice = 0; slice < 4; slice++, at_us += slice < 4 ? 4550 : 2450)
            sweep.stalls[sweep.count++] = (struct stall){at_us, slice < 3 ? 2450 : 400};
        at_us += frame % 4 == 1 ? 2100 : 0;
    }
    assert_near(period_of_sweep_ns(&sweep), 16.625e6, 1);
}

static struct rig *d2d_swept(const char *scenario, int seconds)
{
    struct engine_config config = {settings_default(), .headless = true,
                                   .duration_ns = seconds * NS_PER_S};
    config.settings.experiment = EXPERIMENT_STALLS;
    config.settings.directions = BIT(DIRECTION_D2D);
    struct rig *rig = rig_create(scenario, &config);
    rig_run(rig, seconds + 1);
    return rig;
}

static void programs_that_follow_each_other_get_their_own_stalls(void **state)
{
    struct stalls rows[STALLING_PROGRAMS_MAX];
    struct rig *rig = d2d_swept(
        "[process]\nname = video\ngraphics = yes\nframe-rate = 30\nframe-time = 10ms\nuntil = 6s\n"
        "[process]\nname = late\ngraphics = yes\nframe-rate = 144\nframe-time = 0.5ms\nfrom = 8s",
        14);
    assert_int_equal(stalls_rows(rig->model.gpus[0], DIRECTION_D2D, rows), 2);
    assert_contains(stalls_clause(&rows[0]).text, "(30 Hz), while video draws");
    assert_contains(stalls_clause(&rows[1]).text, "(144 Hz), while late draws");
    rig_destroy(rig);
}

static void short_frames_are_not_called_time_slices(void **state)
{
    static const char *const scenarios[] = {
        "[process]\ngraphics = yes\nframe-rate = 240\nframe-time = 2.1ms",
        "[process]\ngraphics = yes\nframe-rate = 360\nframe-time = 1.4ms"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct rig *rig = d2d_swept(scenarios[i], 3);
        assert_contains(stalls_clause(&rig->model.gpus[0]->stalls[DIRECTION_D2D]).text,
                        "0 Hz), which may be frames or time slices");
        rig_destroy(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_read_at_any_rate_with_the_time_that_they_take),
        cmocka_unit_test(a_game_on_a_fast_display_gives_frames_and_not_time_slices),
        cmocka_unit_test(each_pattern_has_its_sentence),
        cmocka_unit_test(a_tick_is_a_tenth_of_a_millisecond_on_any_link),
        cmocka_unit_test(a_real_frames_jitter_does_not_hide_its_period),
        cmocka_unit_test(missed_frames_get_no_period),
        cmocka_unit_test(a_short_stall_across_the_circle_does_not_hide_144_hz),
        cmocka_unit_test(an_hour_of_random_stalls_hardly_ever_lines_up),
        cmocka_unit_test(slow_copies_are_blamed_on_what_coincides),
        cmocka_unit_test(programs_that_follow_each_other_get_their_own_stalls),
        cmocka_unit_test(short_frames_are_not_called_time_slices),
        cmocka_unit_test(frames_that_are_cut_into_slices_are_still_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
