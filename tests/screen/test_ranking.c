/* The Ranking view. */
#include "tests/screen/explorer.h"

static void it_leads_with_the_fastest_and_folds_ties_to_fit(void **state)
{
    struct explorer *explorer = explorer_create("gen4");
    explorer_keys(explorer, "9", 8);
    const char *text = explorer_text(explorer);
    assert_contains(text, "D2H by pinned");
    assert_contains(text, "=1");
    assert_contains(text, "18  pageable");
    assert_contains(text, "D2D  within GPU");
    explorer->width = 200;
    explorer->height = 50;
    assert_int_equal(count_of_text(explorer_text(explorer), "cudaGraphLaunch"), 9);
    explorer_destroy(explorer);
}

static void the_longest_name_has_room_for_its_folded_ties(void **state)
{
    struct explorer *explorer = explorer_create("gen4");
    explorer->width = 100;
    explorer->height = 30;
    explorer_keys(explorer, "9 s 6 4 K Enter", 8);
    assert_contains(explorer_text(explorer), "write-combined, batch +2");
    explorer_destroy(explorer);
}

static void enter_takes_the_chosen_way_to_live(void **state)
{
    struct explorer *explorer = explorer_create("gen4");
    explorer_keys(explorer, "d d 9", 8);
    explorer_keys(explorer, "Down Down Down Down Up c", 0);
    assert_contains(explorer_text(explorer),
                    "measure --demo=gen4 --memory=all --direction=d2h --engine=all");
    explorer_keys(explorer, "Escape Enter", 1);
    const struct settings *settings = &explorer->app.feed.model.settings;
    assert_int_equal(settings->experiment, EXPERIMENT_LIVE);
    assert_int_equal(settings->memory, MEMORY_HUGE_PAGES);
    assert_int_equal(settings->engine, ENGINE_DMA);
    explorer_destroy(explorer);
}

static void live_shows_how_far_a_large_buffer_is(void **state)
{
    struct explorer *explorer = explorer_create("gen4");
    explorer_keys(explorer, "s 8 G Enter", 2);
    assert_contains(explorer_text(explorer), "GiB of 8");
    explorer_destroy(explorer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_leads_with_the_fastest_and_folds_ties_to_fit),
        cmocka_unit_test(the_longest_name_has_room_for_its_folded_ties),
        cmocka_unit_test(enter_takes_the_chosen_way_to_live),
        cmocka_unit_test(live_shows_how_far_a_large_buffer_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
