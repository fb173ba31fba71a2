/* The model's list of results. */
#include "engine/model/model.h"
#include "tests/support/run.h"

static void past_the_limit_the_newest_results_are_still_found(void **state)
{
    static struct model model;
    const struct settings settings = settings_default();
    struct result result =
        result_unknown(EXPERIMENT_SIZES, copy_spec_from(&settings, DIRECTION_H2D));
    const uint64_t count = UINT64_C(3) * RESULT_ROOM_MIN;
    model_init(&model, false);
    model_fold(&model, &(struct event){EVENT_GPU, .info = gpu_info_unknown()});
    for (uint64_t i = 0; i < 2 * count; i++) {
        result.spec.size_bytes = i / 2;
        result.samples = i;
        model_fold(&model, &(struct event){EVENT_RESULT, .result = result});
    }
    assert_true(model.results_overflowed);
    assert_in_range(model.result_count, RESULT_ROOM_MIN * 7 / 8, RESULT_ROOM_MIN);
    for (uint64_t size = 0; size < count; size++) {
        result.spec.size_bytes = size;
        const struct result *found = model_result(&model, 0, EXPERIMENT_SIZES, &result.spec);
        assert_int_equal(found ? found->samples : 0,
                         size >= count - model.result_count ? 2 * size + 1 : 0);
    }
    model_finish(&model);
}

static void directions_are_listed_in_one_order_however_they_arrive(void **state)
{
    const struct settings settings = settings_default();
    for (int order = 0; order < 6; order++) {
        static struct model model;
        model_init(&model, false);
        model_fold(&model, &(struct event){EVENT_GPU, .info = gpu_info_unknown()});
        for (int i = 0; i < 3; i++) {
            const enum direction direction = (enum direction)((order + i * (1 + order / 3)) % 3);
            const struct result result =
                result_unknown(EXPERIMENT_SIZES, copy_spec_from(&settings, direction));
            model_fold(&model, &(struct event){EVENT_RESULT, .result = result});
        }
        for (int i = 0; i < 3; i++) {
            const struct result *listed = &model.results[i].result;
            assert_int_equal(listed->spec.direction, i);
            assert_ptr_equal(model_result(&model, 0, EXPERIMENT_SIZES, &listed->spec), listed);
        }
        model_finish(&model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(past_the_limit_the_newest_results_are_still_found),
        cmocka_unit_test(directions_are_listed_in_one_order_however_they_arrive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
