/* What the screen tells a newcomer unasked, and the picker and picture that go with it. */
#include "tests/screen/explorer.h"
#include "tui/keys/handlers.h"

static struct explorer *wide(const char *scenario, double seconds)
{
    struct explorer *explorer = explorer_create(scenario);
    explorer->width = 120;
    explorer->height = 40;
    explorer_run(explorer, seconds);
    return explorer;
}

static void live_gives_each_faulty_link_its_verdict_and_the_next_key(void **state)
{
    static const char *const cases[][2] = {{"link-narrow", "✗ the link is narrower"},
                                           {"link-slow", "✗ the link"},
                                           {"below-link", "✗ "},
                                           {"asymmetric", "✗ "}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct explorer *explorer = wide(cases[i][0], 5);
        assert_contains(explorer_text(explorer), cases[i][1]);
        assert_contains(explorer->text, "7 Doctor says what to do");
        explorer_destroy(explorer);
    }
}

static void live_never_blames_a_healthy_machine_whatever_the_setting(void **state)
{
    static const char *const scenarios[] = {"gen1", "gen5",      "workstation",  "laptop-wsl2",
                                            "gb10", "usb4-dock", "idle-desktop", "compositor"};
    static const char *const keys[] = {"",        "m",  "M s 4 K Enter", "s 6 4 M Enter l l l",
                                       "L L L D", "d a"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct explorer *explorer = wide(scenarios[i], 0);
        for (size_t k = 0; k < COUNT_OF(keys); k++) {
            explorer_keys(explorer, keys[k], 0);
            for (int step = 0; step < 8; step++) {
                explorer_run(explorer, 0.5);
                assert_lacks(explorer_text(explorer), "✗");
            }
        }
        explorer_destroy(explorer);
    }
}

static void a_verdict_is_true_of_the_direction_that_it_stands_beside(void **state)
{
    struct explorer *explorer = wide("[gpu]\nh2d-rate = 19.5 GB/s\nd2h-rate = 15 GB/s\n", 5);
    assert_contains(explorer_text(explorer), "19.5 GB/s  ● copies are a little slow");
    assert_int_equal(count_of_text(explorer->text, "✗ copies are far slower"), 1);
    explorer_destroy(explorer);
}

static void the_link_is_not_blamed_just_after_another_program_has_left_it(void **state)
{
    static const char *const scenarios[] = {
        "[process]\nload = h2d\nfrom = 2s\nuntil = 6s\n",
        "[process]\nload = d2h\nfrom = 2s\nuntil = 6s\n",
        ("[process]\npid = 9\ngraphics = yes\n[process]\npid = 9\ngraphics = yes\nload = h2d\nfrom "
         "= 2s\nuntil = 6s\n")};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct explorer *explorer = wide(scenarios[i], 0);
        for (int step = 0; step < 100; step++) {
            explorer_run(explorer, 0.1);
            assert_lacks(explorer_text(explorer), "✗");
        }
        explorer_destroy(explorer);
    }
}

static void the_picker_applies_nothing_until_enter(void **state)
{
    struct explorer *explorer = wide("gen4", 3);
    const struct settings *measured = &explorer->app.feed.model.settings;
    explorer_keys(explorer, ": Down Down Down", 1);
    assert_contains(explorer_text(explorer), "cudaHostRegister");
    assert_contains(explorer->text, "H2D 25.");
    assert_int_equal(measured->memory, MEMORY_PINNED);
    explorer_keys(explorer, "Enter", 1);
    assert_int_equal(measured->memory, MEMORY_REGISTERED);
    assert_int_equal(explorer->app.overlay, OVERLAY_NONE);
    explorer_keys(explorer, "F2 Up Escape", 1);
    assert_int_equal(measured->memory, MEMORY_REGISTERED);
    explorer_destroy(explorer);
}

static void the_picker_says_why_a_choice_cannot_work(void **state)
{
    struct explorer *explorer = wide("gen4", 1);
    explorer_keys(explorer, "m :e Down Enter", 1);
    assert_int_equal(explorer->app.settings.engine, ENGINE_DMA);
    assert_contains(explorer_text(explorer), "page-locked");
    assert_int_equal(explorer->app.overlay, OVERLAY_PICKER);
    explorer_destroy(explorer);
}

static void f_shows_one_gpu_alone_and_together_gives_the_total(void **state)
{
    struct explorer *explorer = wide("shared-uplink", 3);
    assert_contains(explorer_text(explorer), "GPU 7");
    explorer_keys(explorer, "Tab f", 0);
    assert_contains(explorer_text(explorer), "╭─ GPU 1");
    assert_lacks(explorer->text, "GPU 7");
    explorer_keys(explorer, "f a", 4);
    assert_contains(explorer_text(explorer), "8 GPUs in all   H2D 108 GB/s");
    explorer_destroy(explorer);
}

static void the_picture_is_sound_xml_that_keeps_names_as_text(void **state)
{
    struct explorer *explorer = wide("[gpu]\nname = <a>&\"x\" é\n", 2);
    explorer_keys(explorer, "v", 0);
    assert_int_equal(explorer->app.pending_action, PENDING_PICTURE);
    explorer_draw(explorer);
    save_picture(&explorer->app, &explorer->canvas);
    explorer_destroy(explorer);
    const char *words =
        assert_run(0, "SIMULATED",
                   "python3 -X utf8 -c 'import sys, xml.etree.ElementTree as tree\n"
                   "print(*(text.text for text in tree.parse(sys.argv[1]).iterfind(\"{*}text\")))' "
                   "bwscope-*.svg")
            .out;
    assert_contains(words, "<a>&\"x\" é");
}

static void doctor_ticks_its_checks_off_and_then_leads_with_the_verdict(void **state)
{
    struct explorer *explorer = wide("link-narrow", 0);
    explorer_keys(explorer, "7", 1.5);
    const int ticked = count_of_text(explorer_text(explorer), "✓");
    assert_true(ticked > 0);
    assert_lacks(explorer->text, "Problem.");
    explorer_run(explorer, 20);
    assert_contains(explorer_text(explorer), "Problem. The link is narrower");
    assert_contains(explorer->text, "the limit: ");
    explorer_destroy(explorer);
}

static void engines_that_join_copies_are_not_passed_off_as_single_copies(void **state)
{
    struct explorer *explorer = wide("gen4", 0);
    explorer_keys(explorer, "9 s 6 4 K Enter", 4);
    assert_contains(explorer_text(explorer),
                    "Fastest for many copies of 64 KiB: H2D by pinned, batch");
    explorer_keys(explorer, "3 e e", 2);
    assert_contains(explorer_text(explorer), "Each time is that of a whole call");
    assert_contains(explorer->text, " calls ");
    explorer_destroy(explorer);
}

static void a_panel_names_the_program_that_is_at_work(void **state)
{
    struct explorer *explorer = wide("compositor", 32);
    assert_contains(explorer_text(explorer), "with supertuxkart +2");
    explorer_destroy(explorer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(live_gives_each_faulty_link_its_verdict_and_the_next_key),
        cmocka_unit_test(live_never_blames_a_healthy_machine_whatever_the_setting),
        cmocka_unit_test(engines_that_join_copies_are_not_passed_off_as_single_copies),
        cmocka_unit_test(a_panel_names_the_program_that_is_at_work),
        cmocka_unit_test(a_verdict_is_true_of_the_direction_that_it_stands_beside),
        cmocka_unit_test(the_link_is_not_blamed_just_after_another_program_has_left_it),
        cmocka_unit_test(the_picker_applies_nothing_until_enter),
        cmocka_unit_test(the_picker_says_why_a_choice_cannot_work),
        cmocka_unit_test(f_shows_one_gpu_alone_and_together_gives_the_total),
        cmocka_unit_test(the_picture_is_sound_xml_that_keeps_names_as_text),
        cmocka_unit_test(doctor_ticks_its_checks_off_and_then_leads_with_the_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
