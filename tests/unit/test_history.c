#include "engine/base/random.h"
#include "tests/support/run.h"

static void what_was_not_measured_is_unknown(void **state)
{
    struct history *history = history_create();
    history_add(history, 0, NS_PER_S, 10);
    history_add(history, 3 * NS_PER_S, 4 * NS_PER_S, 30);
    assert_true(isnan(history_read(NULL, 0, NS_PER_S).mean));
    assert_true(isnan(history_read(history, NS_PER_S, 3 * NS_PER_S).mean));
    assert_true(isnan(history_read(history, 4 * NS_PER_S, 5 * NS_PER_S).low));
    assert_near(history_read(history, -NS_PER_S, 5 * NS_PER_S).mean, 20, 0.001);
    history_add(history, 3 * HISTORY_SPAN_NS, 3 * HISTORY_SPAN_NS + 1, 7);
    assert_near(history_read(history, 0, 4 * HISTORY_SPAN_NS).mean, 7, 0.001);
    free(history);
}

static void a_short_dip_shows_at_every_zoom_for_an_hour(void **state)
{
    const int64_t end_ns = 2 * HISTORY_SPAN_NS;
    for (uint64_t seed = 1; seed <= 8; seed++) {
        uint64_t random = seed;
        const int64_t reach_ns = seed % 2 ? HISTORY_SPAN_NS : 200 * NS_PER_S;
        const int64_t dip_ns = end_ns - (int64_t)(random_next(&random) % (uint64_t)reach_ns);
        struct history *history = history_create();
        history_add(history, 0, NS_PER_S, 1);
        for (int64_t now_ns = NS_PER_S; now_ns < end_ns;) {
            const int64_t next_ns = now_ns + (int64_t)(1 + 2e8 * random_unit(&random));
            history_add(history, now_ns, next_ns, now_ns <= dip_ns && dip_ns < next_ns ? 5 : 25);
            now_ns = next_ns;
        }
        for (int64_t span_ns = HISTORY_FINE_NS; span_ns < 2 * end_ns; span_ns *= 3)
            assert_near(history_read(history, dip_ns - span_ns, dip_ns + span_ns).low, 5, 0);
        assert_near(history_read(history, 0, end_ns).mean, 25, 0.1);
        assert_near(history_read(history, 0, dip_ns - 2 * NS_PER_S).low, 25, 0);
        assert_true(isnan(history_read(history, 0, HISTORY_SPAN_NS / 2).mean));
        free(history);
    }
}

static void a_mean_is_weighted_by_time(void **state)
{
    for (uint64_t seed = 1; seed <= 50; seed++) {
        uint64_t random = seed;
        struct history *history = history_create();
        double bytes = 0;
        int64_t now_ns = 0;
        for (int i = 0; i < 500; i++) {
            const int64_t held_ns = (int64_t)(1 + 1e9 * pow(random_unit(&random), 4));
            const double gb_per_s = 100 * random_unit(&random);
            history_add(history, now_ns, now_ns + held_ns, gb_per_s);
            bytes += gb_per_s * (double)held_ns;
            now_ns += held_ns;
        }
        assert_near(history_read(history, 0, now_ns).mean, bytes / (double)now_ns, 0.001);
        free(history);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_was_not_measured_is_unknown),
        cmocka_unit_test(a_short_dip_shows_at_every_zoom_for_an_hour),
        cmocka_unit_test(a_mean_is_weighted_by_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
