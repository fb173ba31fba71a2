/* Long runs, readers that fall behind, and real threads. */
#include "tests/support/rig.h"

#include <malloc.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming) */
size_t __sanitizer_get_current_allocated_bytes(void);
#define HEAP_BYTES() __sanitizer_get_current_allocated_bytes()
#else
#define HEAP_BYTES() (mallinfo2().uordblks + mallinfo2().hblkhd)
#endif

static void a_stalled_reader_loses_samples_but_no_marker(void **state)
{
    struct rig *rig = rig_create("[process]\nfrom = 60s\nuntil = 70s\nname = python", NULL);
    rig_run(rig, 1);
    rig->engine->ops->wait(rig->engine, 90 * NS_PER_S);
    rig_run(rig, 1);
    assert_in_range(rig->model.dropped, 4000, 8000);
    assert_string_equal(model_marker(&rig->model, 1)->label, "python");
    assert_string_equal(model_marker(&rig->model, 0)->label, "python left");
    const struct live_rate *rate = &rig->model.gpus[0]->rates[DIRECTION_H2D];
    assert_true(rate->last_ns > 91 * NS_PER_S);
    assert_near(history_read(rig->model.gpus[0]->histories[SERIES_H2D], 0, rig->model.now_ns).low,
                SIM_H2D_GB_PER_S, 3);
    rig_destroy(rig);
}

static void a_day_takes_the_memory_of_two_hours(void **state)
{
    struct engine_config config = {.settings = settings_default()};
    config.settings.pace = PACE_GENTLE;
    struct rig *rig = rig_create("gen3", &config);
    size_t early_bytes = 0;
    for (int minute = 0; minute < (UNDER_THREAD_SANITIZER ? 3 : 24) * 60; minute++) {
        rig->settings.memory = minute % 2 ? MEMORY_PINNED : MEMORY_REGISTERED;
        rig->settings.size_bytes = 64 * MIB << (unsigned)(minute % 3);
        rig_apply(rig);
        rig->engine->ops->wait(rig->engine, 60 * NS_PER_S);
        rig_run(rig, 1e-9);
        if (minute == 2 * 60 - 1)
            early_bytes = HEAP_BYTES();
    }
    assert_true(HEAP_BYTES() <= early_bytes + 16 * KIB);
    assert_int_equal(rig->model.dropped, 0);
    const struct history *history = rig->model.gpus[0]->histories[DIRECTION_H2D];
    const int64_t hour_ago_ns = rig->model.now_ns - HISTORY_SPAN_NS;
    assert_near(history_read(history, hour_ago_ns, hour_ago_ns + 30 * NS_PER_S).mean,
                SIM_H2D_GB_PER_S / 2, 2);
    rig_destroy(rig);
}

static void a_paced_engine_answers_from_its_own_thread(void **state)
{
    struct rig *rig =
        rig_create("gen4", &(struct engine_config){.settings = settings_default(), .paced = true});
    for (int memory = MEMORY_PAGEABLE; memory >= MEMORY_PINNED; memory--) {
        rig->settings.memory = (enum memory_kind)memory;
        rig_apply(rig);
        while (rig->model.request != rig->requests ||
               rig->model.gpus[0]->rates[DIRECTION_H2D].samples < 3)
            rig_run(rig, 0.01);
        assert_near(rig->model.gpus[0]->rates[DIRECTION_H2D].gb_per_s,
                    memory == MEMORY_PINNED ? SIM_H2D_GB_PER_S : 14 * 0.55, 2);
    }
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_reader_loses_samples_but_no_marker),
        cmocka_unit_test(a_day_takes_the_memory_of_two_hours),
        cmocka_unit_test(a_paced_engine_answers_from_its_own_thread),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
