/* A recording of random use replays to what was on the screen. */
#include "engine/base/random.h"
#include "engine/device/machine.h"
#include "engine/engine.h"
#include "engine/feed.h"
#include "engine/formats/replay.h"
#include "engine/formats/report.h"
#include "tests/support/run.h"

#include <fcntl.h>
#include <unistd.h>

static const char *path(void)
{
    static struct label name;
    name = label("%s/recording", scratch_folder());
    return name.text;
}

static void drain(struct feed *feed)
{
    struct event event;
    while (feed_next(feed, &event))
        assert_true(event.type < EVENT_TYPE_COUNT);
}

static struct settings random_settings(uint64_t *random, uint64_t experiment_count)
{
    struct settings settings = settings_default();
    settings.experiment = (enum experiment)(random_next(random) % experiment_count);
    settings.memory = (enum memory_kind)(random_next(random) % MEMORY_COUNT);
    settings.load = (enum load_kind)(random_next(random) % LOAD_COUNT);
    settings.pace = random_next(random) % 3 ? PACE_FULL : PACE_GENTLE;
    settings.size_bytes = settings.from_bytes = 16 * MIB + random_next(random) % (64 * MIB);
    settings.together = random_next(random) % 2;
    return settings;
}

/* The settings change every `hold_s` seconds. The feed stays open, as the figures to match. */
static struct feed *record(uint64_t seed, uint64_t experiment_count, int changes, int hold_s)
{
    struct fault fault = {FAULT_NONE};
    struct feed *feed = allocate(1, sizeof *feed);
    feed->recorder = recorder_create((struct recorder_config){path(), true, true}, &fault);
    feed_init(feed,
              engine_create(machine_create(seed % 2 ? "workstation" : "far-numa", &fault),
                            &(struct engine_config){.settings = settings_default()}),
              true);
    for (int i = 0; i < changes; i++) {
        const struct request request = {.settings = random_settings(&seed, experiment_count)};
        assert_true(feed_request(feed, &request));
        for (int second = 0; second < hold_s; second++) {
            feed_wait(feed, NS_PER_S);
            drain(feed);
        }
    }
    assert_true(recorder_destroy(feed->recorder, &fault));
    return feed;
}

static struct feed *open_replay(int fd)
{
    struct feed *feed = allocate(1, sizeof *feed);
    feed_init(feed, replay_create(recording_reader_create(fd, "test", NULL, 0)), true);
    drain(feed);
    return feed;
}

static void play(struct feed *feed, int64_t elapsed_ns)
{
    feed_advance(feed, elapsed_ns);
    drain(feed);
    assert_int_equal(feed->source->fault.kind, FAULT_NONE);
}

static void release(struct feed *feed)
{
    assert_true(feed_finish(feed));
    free(feed);
}

static char *report_text(const struct model *model)
{
    json_t *report = report_create(model, EXPERIMENTS_ALL);
    char *text = json_dumps(report, JSON_REAL_PRECISION(4));
    json_decref(report);
    return text;
}

static void expect_same_figures(const struct model *a, const struct model *b)
{
    char *texts[] = {report_text(a), report_text(b)};
    assert_int_equal(a->now_ns, b->now_ns);
    assert_string_equal(texts[0], texts[1]);
    free(texts[0]);
    free(texts[1]);
    FOR_EACH_BIT (gpu, a->gpu_set) {
        for (int direction = 0; direction < LIVE_DIRECTION_COUNT; direction++) {
            const int64_t from_ns = a->now_ns - 30 * NS_PER_S;
            const struct history_point points[] = {
                history_read(a->gpus[gpu]->histories[direction], from_ns, a->now_ns),
                history_read(b->gpus[gpu]->histories[direction], from_ns, b->now_ns)};
            assert_near(fmax(points[0].mean, 0), fmax(points[1].mean, 0), 0);
            assert_near(fmax(points[0].low, 0), fmax(points[1].low, 0), 0);
        }
    }
}

static void a_replay_ends_with_the_same_figures_and_markers(void **state)
{
    for (uint64_t seed = 1; seed <= 6; seed++) {
        struct feed *live = record(seed, EXPERIMENT_COUNT, 8, 2);
        const int fd = open(path(), O_RDONLY | O_CLOEXEC);
        struct feed *replay = open_replay(fd);
        play(replay, 60 * NS_PER_S);
        assert_true(replay->source->ended);
        expect_same_figures(&live->model, &replay->model);
        assert_int_equal(live->model.marker_count, replay->model.marker_count);
        for (size_t age = 0; age < live->model.marker_count; age++)
            assert_string_equal(model_marker(&live->model, age)->label,
                                model_marker(&replay->model, age)->label);
        release(live);
        release(replay);
        close(fd);
    }
}

static void seeking_shows_what_playing_would(void **state)
{
    static const int64_t times_s[] = {125, 20, 95, 90, 110, 3};
    release(record(2, 1, 13, 10));
    const int fd = open(path(), O_RDONLY | O_CLOEXEC);
    struct feed *seeker = open_replay(fd);
    for (size_t i = 0; i < COUNT_OF(times_s); i++) {
        const int other_fd = open(path(), O_RDONLY | O_CLOEXEC);
        struct feed *player = open_replay(other_fd);
        play(player, times_s[i] * NS_PER_S);
        assert_true(feed_seek(seeker, (times_s[i] - (i ? times_s[i - 1] : 0)) * NS_PER_S));
        play(seeker, 0);
        expect_same_figures(&player->model, &seeker->model);
        release(player);
        close(other_fd);
    }
    const int64_t before_ns = seeker->model.now_ns;
    seeker->source->speed = 4;
    play(seeker, NS_PER_S);
    seeker->source->paused = true;
    play(seeker, NS_PER_S);
    assert_near(seeker->model.now_ns - before_ns, 4 * NS_PER_S, 3);
    release(seeker);
    close(fd);
}

static void an_output_that_stalls_holds_nobody_up(void **state)
{
    int ends[2];
    struct fault fault = {FAULT_NONE};
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    struct feed *feed = allocate(1, sizeof *feed);
    feed->recorder =
        recorder_create((struct recorder_config){label("/dev/fd/%d", ends[1]).text}, &fault);
    feed_init(feed,
              engine_create(machine_create("gen4", &fault),
                            &(struct engine_config){.settings = settings_default()}),
              false);
    while (recorder_dropped(feed->recorder) == 0) {
        feed_wait(feed, NS_PER_S);
        drain(feed);
    }
    assert_int_equal(feed->model.dropped, 0);
    assert_false(recorder_destroy(feed->recorder, &fault));
    assert_contains(fault.cause, "stopped taking data");
    release(feed);
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_replay_ends_with_the_same_figures_and_markers),
        cmocka_unit_test(seeking_shows_what_playing_would),
        cmocka_unit_test(an_output_that_stalls_holds_nobody_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
