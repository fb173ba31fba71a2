/* When the injection library has CUPTI make records. */
#include "injection/budget.h"
#include "tests/support/run.h"

/* The share of a minute with records on, for a program that makes so many a second. */
static double share_with_records(uint64_t records_per_s, uint64_t wished_ns)
{
    enum { TURNS = 60000, TURNS_PER_COLLECTION = 40 };
    struct budget budget = {0};
    uint64_t records = 0;
    int turns_on = 0;
    for (uint64_t turn = 1; turn <= TURNS; turn++) {
        const bool collects = turn % TURNS_PER_COLLECTION == 0;
        const bool on = budget_allows(&budget, turn * NS_PER_MS,
                                      (struct budget_news){collects ? records : 0, wished_ns});
        records = (collects ? 0 : records) + (on ? records_per_s / 1000 : 0);
        turns_on += on;
    }
    return (double)turns_on / TURNS;
}

static void few_records_are_always_on(void **state)
{
    assert_float_equal(share_with_records(30000, NS_PER_MS), 1, 0);
}

static void many_records_get_windows_that_shrink_as_they_come_faster(void **state)
{
    assert_float_equal(share_with_records(100000, NS_PER_MS), 0.035, 0.01);
    assert_float_equal(share_with_records(500000, NS_PER_MS), 0.01, 0.004);
}

static void a_window_is_as_long_as_the_steps_need(void **state)
{
    assert_float_equal(share_with_records(500000, 300 * NS_PER_MS), 1.0 / 13, 0.01);
}

static void a_window_lasts_from_when_records_are_on(void **state)
{
    struct budget budget = {BUDGET_WINDOW, .window_ns = 30 * NS_PER_MS};
    assert_true(budget_allows(&budget, 100 * NS_PER_MS, (struct budget_news){.is_opening = true}));
    assert_true(budget_allows(&budget, 129 * NS_PER_MS, (struct budget_news){0}));
    assert_false(budget_allows(&budget, 130 * NS_PER_MS, (struct budget_news){0}));
}

static void a_window_that_was_cut_short_is_over(void **state)
{
    struct budget budget = {BUDGET_WINDOW, .window_ns = 900 * NS_PER_MS};
    assert_false(budget_allows(&budget, NS_PER_MS, (struct budget_news){.went_off = true}));
}

static void a_window_is_not_judged_before_its_records_have_come(void **state)
{
    struct budget budget = {BUDGET_BETWEEN, .window_ns = 30 * NS_PER_MS};
    assert_false(
        budget_allows(&budget, 500 * NS_PER_MS, (struct budget_news){.are_awaited = true}));
    assert_true(budget_allows(&budget, 510 * NS_PER_MS, (struct budget_news){0}));
}

static void a_loop_that_records_slow_gets_windows_until_it_ends(void **state)
{
    struct budget budget = {0};
    int turns_on = 0;
    uint64_t turn = 1;
    for (; turn <= 60000 || budget.state != BUDGET_BETWEEN; turn++) {
        const uint64_t records = budget.state == BUDGET_BETWEEN ? 0 : 25;
        turns_on +=
            budget_allows(&budget, turn * NS_PER_MS,
                          (struct budget_news){records, 120 * NS_PER_MS, .slow_loop = true});
    }
    assert_float_equal(turns_on / (double)turn, 1.0 / 13, 0.01);
    assert_true(budget_allows(&budget, (turn + 100) * NS_PER_MS, (struct budget_news){0}));
    assert_int_equal(budget.state, BUDGET_ALWAYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_records_are_always_on),
        cmocka_unit_test(many_records_get_windows_that_shrink_as_they_come_faster),
        cmocka_unit_test(a_window_is_as_long_as_the_steps_need),
        cmocka_unit_test(a_window_lasts_from_when_records_are_on),
        cmocka_unit_test(a_window_that_was_cut_short_is_over),
        cmocka_unit_test(a_window_is_not_judged_before_its_records_have_come),
        cmocka_unit_test(a_loop_that_records_slow_gets_windows_until_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
