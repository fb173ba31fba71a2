/* Every sentence about a shift is true, and goes when it no longer is. */
#include "engine/model/explain.h"
#include "engine/model/log.h"
#include "tests/support/rig.h"

#include <math.h>
#include <stdlib.h>

#define DESKTOP "[process]\nname = kwin\npid = 7\ngraphics = yes\n"
#define BROWSER "[process]\nname = firefox\npid = 8\ngraphics = yes\n"
#define DRAWS "load = desktop\nframe-time = 4.5ms\nfrom = 5s\nuntil = 12s\n"

static const char *news(const struct rig *rig)
{
    static struct sentence sentence;
    explain_latest(&rig->model, sentence.text, sizeof sentence.text);
    return sentence.text;
}

#define scenario_with(format, part) (snprintf(scenario, sizeof scenario, format, part), scenario)
static char scenario[256];

static void a_resident_program_is_named_within_two_seconds(void **state)
{
    struct rig *rig = rig_create("compositor", NULL);
    rig_run(rig, 5.9);
    assert_string_equal(news(rig), "");
    rig_run(rig, 2.1);
    assert_contains(news(rig), "when kwin_wayland (1840) became busy; H2D and D2H held.");
    const struct shift *shift = model_shift(&rig->model, 0);
    assert_near(shift_percent(shift), -24.6, 12);
    assert_near(shift->change.time_ns, 6e9, 3);
    assert_near(others_use_percent(&rig->model.gpus[0]->others, 1840), 24.6, 15);
    assert_true(others_use_percent(&rig->model.gpus[0]->others, 2291) == 0);
    rig_run(rig, 14);
    assert_contains(news(rig), "when kwin_wayland (1840) went idle");
    assert_int_equal(rig->model.shift_count, 2);
    rig_destroy(rig);
}

static void a_name_that_nvml_does_not_give_is_a_guess_or_absent(void **state)
{
    static const char *const cases[][2] = {
        {"[machine]\nprocess-use = no\n" DESKTOP DESKTOP DRAWS,
         "another program became busy, probably kwin (7);"},
        {"[machine]\nprocess-use = no\n" BROWSER DESKTOP DESKTOP DRAWS,
         "when another program became busy;"},
        {"[machine]\nwsl = yes\n" DESKTOP DRAWS, "when another program became busy;"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = rig_create(cases[i][0], NULL);
        rig_run(rig, 8);
        assert_contains(news(rig), cases[i][1]);
        rig_destroy(rig);
    }
}

static void a_window_that_opened_just_before_is_not_blamed(void **state)
{
    struct rig *rig = rig_create(DESKTOP BROWSER "from = 3s\n" DESKTOP DRAWS, NULL);
    rig_run(rig, 9);
    assert_contains(news(rig), "when kwin (7) became busy");
    rig_destroy(rig);
}

static void busy_host_cores_are_a_cause(void **state)
{
    struct rig *rig = rig_create(DESKTOP "[process]\nload = host\nfrom = 5s\n", NULL);
    rig_run(rig, 8);
    assert_contains(news(rig),
                    "H2D fell 30% and D2H fell 30% when the host's CPUs went from 2% to 9");
    rig_destroy(rig);
}

static void a_rise_under_a_new_load_is_due_to_the_old_one(void **state)
{
    struct rig *rig = rig_create("gen5", NULL);
    static const enum load_kind order[] = {LOAD_NONE, LOAD_COMPUTE, LOAD_VRAM, LOAD_H2D};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        rig->settings.load = order[i];
        rig_apply(rig);
        rig_run(rig, 3);
        if (order[i] == LOAD_VRAM)
            assert_lacks(news(rig), "compute");
    }
    assert_contains(news(rig), "% when the h2d load started; D2D rose 1");
    assert_contains(news(rig), "when the vram load ended");
    assert_contains(news(rig), "%, D2H 92%, D2D 96% of the rates with no load.");
    rig_destroy(rig);
}

static void a_load_that_was_only_stepped_through_gets_no_blame(void **state)
{
    static const struct {
        enum load_kind from, to;
        enum direction direction;
        const char *clause;
    } walks[] = {
        {LOAD_NONE, LOAD_H2D, DIRECTION_H2D, " when the h2d load started"},
        {LOAD_NONE, LOAD_D2H, DIRECTION_D2H, " when the d2h load started"},
        {LOAD_D2H, LOAD_GAME, DIRECTION_D2D, " when the game load started"},
        {LOAD_H2D, LOAD_GAME, DIRECTION_H2D, " when the h2d load ended"},
        {LOAD_D2H, LOAD_DESKTOP, DIRECTION_D2H, " when the d2h load ended"},
    };
    static const double gaps_s[] = {0.05, 0.15, 0.25, 0.4};
    static const char *const machines[] = {"gen5", "workstation"};
    for (size_t i = 0; i < COUNT_OF(walks) * COUNT_OF(gaps_s) * COUNT_OF(machines); i++) {
        const size_t walk = i % COUNT_OF(walks);
        const size_t gap = i / COUNT_OF(walks) % COUNT_OF(gaps_s);
        struct rig *rig = rig_create(machines[i / COUNT_OF(walks) / COUNT_OF(gaps_s)], NULL);
        for (enum load_kind load = walks[walk].from; load <= walks[walk].to; load++) {
            rig->settings.load = load;
            rig_apply(rig);
            rig_run(rig, load == walks[walk].from || load == walks[walk].to ? 4 : gaps_s[gap]);
        }
        const struct shift *shift = shift_in_force(&rig->model, 0, walks[walk].direction);
        assert_non_null(shift);
        assert_string_equal(shift->blame.clause.text, walks[walk].clause);
        rig_destroy(rig);
    }
}

/* Shifts are found seconds late at gentle pace, and when many GPUs take turns. */
static void a_load_is_blamed_where_samples_are_few(void **state)
{
    static const struct {
        const char *machine;
        enum pace pace;
    } cases[] = {{"gen5", PACE_GENTLE}, {"[machine]\ngpus = 8", PACE_FULL}};
    static const char *const clauses[] = {NULL, " when the h2d load started",
                                          " when the h2d load ended"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = rig_create(cases[i].machine, NULL);
        rig->settings.pace = cases[i].pace;
        for (size_t spell = 0; spell < COUNT_OF(clauses); spell++) {
            rig->settings.load = spell == 1 ? LOAD_H2D : LOAD_NONE;
            rig_apply(rig);
            rig_run(rig, 20);
            if (!clauses[spell])
                continue;
            const struct shift *shift = shift_in_force(&rig->model, 0, DIRECTION_H2D);
            assert_non_null(shift);
            assert_string_equal(shift->blame.clause.text, clauses[spell]);
        }
        rig_destroy(rig);
    }
}

struct spell {
    enum load_kind load;
    double gb_per_s;
    int ms;
};

/* Returns what is said after these rates, which an H100 gave while its loads were stepped through.
 * The shift must not be dated before the load that it is blamed on. */
static const char *news_after(enum direction direction, const struct spell *spells, size_t count)
{
    struct rig *rig = rig_create("gen5", NULL);
    rig_run(rig, 0.01);
    struct model *model = &rig->model;
    int64_t time_ns = NS_PER_S;
    for (const struct spell *spell = spells; spell < spells + count; spell++) {
        struct event event = {EVENT_SETTINGS, -1, time_ns, .change.settings = model->settings};
        event.change.settings.load = spell->load;
        model_fold(model, &event);
        const struct sample sample = {direction, (uint64_t)(spell->gb_per_s * 1e7), 10 * NS_PER_MS,
                                      NAN};
        for (int ms = 0; ms < spell->ms; ms += 20) {
            time_ns += 20 * NS_PER_MS;
            model_fold(model, &(struct event){EVENT_SAMPLE, 0, time_ns, .sample = sample});
        }
    }
    const struct shift *shift = model_shift(model, 0);
    assert_non_null(shift);
    assert_true(shift->change.time_ns >= shift->blame.marker_ns);
    const char *said = news(rig);
    rig_destroy(rig);
    return said;
}

/* The rise is from the first rate to the last, though the rate stays down until the host load ends.
 */
static void a_rise_is_due_to_the_load_that_held_the_old_level(void **state)
{
    static const struct spell spells[] = {{LOAD_H2D, 38, 5220}, {LOAD_D2H, 54, 300},
                                          {LOAD_D2H, 26, 300},  {LOAD_HOST, 53, 100},
                                          {LOAD_HOST, 43, 520}, {LOAD_DESKTOP, 54, 3000}};
    assert_contains(news_after(DIRECTION_D2H, spells, COUNT_OF(spells)),
                    "D2H rose 42% when the h2d load ended");
}

/* The fall begins a second before the host load, under one that takes too little to be a shift. */
static void a_fall_is_due_to_the_load_that_holds_the_new_level(void **state)
{
    static const struct spell spells[] = {
        {LOAD_NONE, 55, 5140}, {LOAD_D2H, 55, 360}, {LOAD_D2H, 48, 1060}, {LOAD_HOST, 41, 1700}};
    assert_contains(news_after(DIRECTION_H2D, spells, COUNT_OF(spells)),
                    "H2D fell 25% when the host load started");
}

/* The rate comes back while the next load starts, so no level holds under the first. */
static void a_fall_is_due_to_the_first_load_under_which_a_level_holds(void **state)
{
    static const struct spell spells[] = {{LOAD_NONE, 1399, 4800},
                                          {LOAD_COMPUTE, 1399, 180},
                                          {LOAD_COMPUTE, 640, 620},
                                          {LOAD_VRAM, 1408, 260},
                                          {LOAD_VRAM, 640, 1700}};
    assert_contains(news_after(DIRECTION_D2D, spells, COUNT_OF(spells)),
                    "D2D fell 54% when the vram load started");
}

static void a_retrain_is_found_on_any_number_of_gpus_and_through_stalls(void **state)
{
    static const char *const machines[] = {"[machine]\ngpus = 2", "[machine]\ngpus = 4",
                                           "[machine]\ngpus = 16", "[gpu]\nstall = 100ms"};
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        struct rig *rig = rig_create(
            scenario_with("%s\n[gpu 0]\nretrain-at = 15s\nretrain-link = gen4x8", machines[i]),
            NULL);
        for (int tick = 0; tick < 100; tick++) {
            rig_run(rig, 0.25);
            assert_lacks(news(rig), "2H held");
            assert_lacks(news(rig), "no cause");
        }
        assert_contains(news(rig),
                        "H2D fell 50% and D2H fell 50% when the link retrained to Gen4 x8");
        rig_destroy(rig);
    }
}

static void a_retrain_is_seen_at_every_pace(void **state)
{
    static const char *const links[] = {"gen4x4", "gen1x16"};
    for (int i = 0; i < 2 * PACE_COUNT; i++) {
        /* Without copies, a slower generation cannot be told from a link at rest. */
        if (i == PACE_COUNT + PACE_WATCH)
            continue;
        struct engine_config config = {.settings = settings_default()};
        config.settings.pace = (enum pace)(i % PACE_COUNT);
        struct rig *rig = rig_create(
            scenario_with("[gpu]\nretrain-at = 5s\nretrain-link = %s", links[i / PACE_COUNT]),
            &config);
        rig_run(rig, 40);
        assert_string_equal(link_name(gpu_link(rig->model.gpus[0])).text,
                            i < PACE_COUNT ? "Gen4 x4" : "Gen1 x16");
        rig_destroy(rig);
    }
}

static void a_sentence_goes_when_the_rate_comes_back(void **state)
{
    struct rig *rig = rig_create(DESKTOP DESKTOP DRAWS, NULL);
    rig_run(rig, 11.9);
    assert_contains(news(rig), "D2D fell");
    rig_run(rig, 0.9);
    assert_lacks(news(rig), "fell");
    rig_destroy(rig);
}

static void gentle_pace_reads_a_game_steadily_and_finds_it(void **state)
{
    struct engine_config config = {.settings = settings_default()};
    config.settings.pace = PACE_GENTLE;
    struct rig *rig = rig_create("[process]\nname = game\nload = game\nfrom = 10s", &config);
    rig_run(rig, 23);
    assert_contains(news(rig), "when game (4312) started");
    const double level = rig->model.gpus[0]->rates[DIRECTION_D2D].gb_per_s;
    for (int second = 0; second < 60; second++) {
        rig_run(rig, 1);
        assert_near(rig->model.gpus[0]->rates[DIRECTION_D2D].gb_per_s, level, 25);
    }
    assert_int_equal(rig->model.shift_count, 1);
    rig_destroy(rig);
}

static void the_log_gives_each_entry_once_and_in_order(void **state)
{
    struct rig *rig = rig_create("gen4", NULL);
    struct log_reader *reader = allocate(1, sizeof *reader);
    enum { LAPS = UNDER_THREAD_SANITIZER ? 10 : 100 };
    int counts[2] = {0};
    int64_t last_ns = 0;
    for (int lap = 0; lap <= LAPS; lap++) {
        rig->settings.load = lap % 2 ? LOAD_COMPUTE : LOAD_NONE;
        rig_apply(rig);
        rig_run(rig, 3);
        for (struct log_entry entry; log_next(reader, &rig->model, lap == LAPS, &entry);) {
            assert_true(entry.time_ns >= last_ns);
            last_ns = entry.time_ns;
            counts[entry.is_shift]++;
        }
    }
    assert_int_equal(counts[false], LAPS + 1);
    assert_int_equal(counts[true], LAPS);
    free(reader);
    rig_destroy(rig);
}

static void of_programs_that_start_together_only_the_one_at_work_is_named(void **state)
{
    struct rig *rig = rig_create("[process]\nname = trainer\nload = compute\nfrom = "
                                 "5s\n[process]\nname = loader\nload = h2d\nfrom = 5s",
                                 NULL);
    rig_run(rig, 9);
    assert_contains(news(rig), "when 2 programs started; D2D fell 56% when trainer (4312) started");
    rig_destroy(rig);
}

static void gentle_pace_finds_a_cause_that_its_readings_lag_behind(void **state)
{
    struct engine_config config = {.settings = settings_default()};
    config.settings.pace = PACE_GENTLE;
    struct rig *rig = rig_create("training", &config);
    rig_run(rig, 45);
    assert_contains(news(rig), "when python (4312) ended");
    rig_destroy(rig);
}

static void a_dip_just_before_live_is_left_is_kept(void **state)
{
    static const double stays_s[] = {0.1, 0.4, 0.7, 1};
    for (size_t i = 0; i < COUNT_OF(stays_s); i++) {
        struct rig *rig = rig_create("[process]\nname = job\nload = compute\nfrom = 5s", NULL);
        rig_run(rig, 5 + stays_s[i]);
        rig->settings.experiment = EXPERIMENT_STALLS;
        rig_apply(rig);
        rig_run(rig, 3);
        if (stays_s[i] > 0.5)
            assert_int_equal(rig->model.shift_count, 1);
        rig->settings.experiment = EXPERIMENT_LIVE;
        rig_apply(rig);
        rig_run(rig, 3);
        assert_int_equal(rig->model.shift_count, 1);
        assert_string_equal(model_shift(&rig->model, 0)->blame.clause.text,
                            " when job (4312) started");
        rig_destroy(rig);
    }
}

static void a_marker_explains_only_the_level_that_it_came_in(void **state)
{
    struct rig *rig =
        rig_create("[process]\nname = job\npid = 9\nload = desktop\nframe-time = 4ms\nfrom = 3s\n"
                   "[process]\nname = job\npid = 9\nload = compute\nfrom = 8s",
                   NULL);
    rig_run(rig, 11);
    assert_string_equal(model_shift(&rig->model, 1)->blame.clause.text, " when job (9) started");
    assert_string_equal(model_shift(&rig->model, 0)->blame.clause.text,
                        " when job (9) became busier");
    rig_destroy(rig);
}

/* D2D falls at 20 s. A program that came too early, or took too little, is not the cause. */
static void a_cause_reaches_only_so_far(void **state)
{
    static const char *const cases[][2] = {
        {"[process]\npid = 9\nfrom = 12s\n[process]\npid = 9\nload = compute\nfrom = 20s",
         "started"},
        {"[process]\npid = 9\nfrom = 8s\n[process]\npid = 9\nload = compute\nfrom = 20s",
         "became busy"},
        {"[gpu]\nthrottle-at = 20s", "throttling began"},
        {"[gpu]\nthrottle-at = 20s\n" DESKTOP DESKTOP
         "load = desktop\nframe-time = 0.6ms\nfrom = 20s",
         "throttling began"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = rig_create(cases[i][0], NULL);
        rig_run(rig, 25);
        assert_contains(news(rig), cases[i][1]);
        rig_destroy(rig);
    }
}

/* Returns what is said when H2D falls by a third as the readings change from `before` to `after`.
 */
static const char *news_of_readings(struct telemetry before, struct telemetry after)
{
    struct rig *rig = rig_create(DESKTOP BROWSER, NULL);
    rig_run(rig, 0.01);
    for (int tick = 4; tick < 48; tick++) {
        const bool fell = tick > 28;
        const int64_t time_ns = tick * 250 * NS_PER_MS;
        const struct sample sample = {DIRECTION_H2D, (fell ? 20 : 30) * UINT64_C(250000000),
                                      250 * NS_PER_MS, NAN};
        model_fold(&rig->model, &(struct event){EVENT_SAMPLE, 0, time_ns, .sample = sample});
        model_fold(&rig->model, &(struct event){EVENT_TELEMETRY, 0, time_ns,
                                                .telemetry = fell ? after : before});
    }
    const char *said = news(rig);
    rig_destroy(rig);
    return said;
}

static struct telemetry reading(double gb_per_s, double host_percent, double replays)
{
    struct telemetry now = telemetry_unknown();
    now.activity = ACTIVITY_COPYING;
    now.traffic_ns = 250 * NS_PER_MS;
    now.to_gpu_gb_per_s = gb_per_s;
    now.from_gpu_gb_per_s = 0;
    now.host_cpu_percent = host_percent;
    now.replays = replays;
    return now;
}

/* An H100's counters show 1.14 bytes for each of ours, in both directions together. */
static void a_reading_must_move_enough_to_be_a_cause(void **state)
{
    const struct telemetry quiet = reading(34.2, 5, 0);
    assert_contains(news_of_readings(quiet, reading(22.8 + 2.5, 5, 0)), "no cause in sight");
    assert_contains(news_of_readings(quiet, reading(22.8 + 3.5, 5, 0)),
                    "put more traffic on the link");
    assert_contains(news_of_readings(quiet, reading(22.8, 17, 0)), "no cause in sight");
    assert_contains(news_of_readings(quiet, reading(22.8, 23, 0)), "went from 5% to 23% busy");
    assert_contains(news_of_readings(quiet, reading(22.8, 5, 900)), "began to replay packets");
}

static void a_stop_is_in_the_log(void **state)
{
    struct rig *rig = rig_create("gen4", NULL);
    struct log_entry entry;
    rig_run(rig, 2);
    model_fold(&rig->model, &(struct event){EVENT_TICK, -1, rig->model.now_ns + 12 * NS_PER_S,
                                            .tick.gap = true});
    assert_int_equal(log_latest(&rig->model, NEVER, &entry, 1), 1);
    assert_string_equal(entry.text, "bwscope was stopped for 12.0 s");
    assert_near(entry.time_ns, 2e9, 5);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_resident_program_is_named_within_two_seconds),
        cmocka_unit_test(a_name_that_nvml_does_not_give_is_a_guess_or_absent),
        cmocka_unit_test(a_window_that_opened_just_before_is_not_blamed),
        cmocka_unit_test(busy_host_cores_are_a_cause),
        cmocka_unit_test(a_dip_just_before_live_is_left_is_kept),
        cmocka_unit_test(a_marker_explains_only_the_level_that_it_came_in),
        cmocka_unit_test(a_cause_reaches_only_so_far),
        cmocka_unit_test(a_reading_must_move_enough_to_be_a_cause),
        cmocka_unit_test(a_stop_is_in_the_log),
        cmocka_unit_test(a_rise_under_a_new_load_is_due_to_the_old_one),
        cmocka_unit_test(a_load_that_was_only_stepped_through_gets_no_blame),
        cmocka_unit_test(a_load_is_blamed_where_samples_are_few),
        cmocka_unit_test(a_rise_is_due_to_the_load_that_held_the_old_level),
        cmocka_unit_test(a_fall_is_due_to_the_load_that_holds_the_new_level),
        cmocka_unit_test(a_fall_is_due_to_the_first_load_under_which_a_level_holds),
        cmocka_unit_test(a_retrain_is_found_on_any_number_of_gpus_and_through_stalls),
        cmocka_unit_test(a_retrain_is_seen_at_every_pace),
        cmocka_unit_test(a_sentence_goes_when_the_rate_comes_back),
        cmocka_unit_test(gentle_pace_reads_a_game_steadily_and_finds_it),
        cmocka_unit_test(the_log_gives_each_entry_once_and_in_order),
        cmocka_unit_test(of_programs_that_start_together_only_the_one_at_work_is_named),
        cmocka_unit_test(gentle_pace_finds_a_cause_that_its_readings_lag_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
