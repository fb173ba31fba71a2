/* What keys and clicks do to the Live view. */
#include "tests/screen/explorer.h"
#include "tui/app/tour.h"
#include "tui/widgets/graph.h"

static double shown(const struct explorer *explorer, int gpu, enum direction direction)
{
    return graph_value(&explorer->app, gpu, series_of(direction));
}

static struct explorer *running(const char *scenario)
{
    struct explorer *explorer = explorer_create(scenario);
    explorer_run(explorer, 4);
    return explorer;
}

static void m_steps_h2d_and_leaves_a_marker(void **state)
{
    struct explorer *explorer = running("workstation");
    const double pinned = shown(explorer, 0, DIRECTION_H2D);
    const double within = shown(explorer, 0, DIRECTION_D2D);
    explorer_keys(explorer, "m", 3);
    assert_true(shown(explorer, 0, DIRECTION_H2D) < pinned / 2);
    assert_near(shown(explorer, 0, DIRECTION_D2D), within, 3);
    assert_contains(explorer_text(explorer), "mem pageable");
    assert_contains(explorer->text, "▲ pageable");
    explorer_destroy(explorer);
}

static void a_graph_of_small_copies_is_labelled_cached(void **state)
{
    struct explorer *explorer = running("gen4");
    explorer_keys(explorer, "E", 1);
    assert_int_equal(explorer->app.settings.engine, ENGINE_GRAPH);
    assert_lacks(explorer_text(explorer), "cached");
    explorer_keys(explorer, "s 6 4 K Enter", 1);
    assert_contains(explorer_text(explorer), "cached");
    explorer_destroy(explorer);
}

static void a_program_that_only_copies_is_not_said_to_take_the_gpu(void **state)
{
    struct explorer *explorer = running("other-load");
    while (explorer->app.settings.pace != PACE_GENTLE)
        explorer_keys(explorer, "p", 4);
    explorer->width = 120;
    assert_contains(explorer_text(explorer), " 0% of the GPU");
    assert_lacks(explorer->text, "others take");
    explorer_destroy(explorer);
}

static void markers_close_together_keep_their_names(void **state)
{
    struct explorer *explorer = running("workstation");
    explorer_keys(explorer, "m", 0.5);
    explorer_keys(explorer, "l", 4);
    assert_contains(explorer_text(explorer), "▲ pageable, compute");
    explorer_destroy(explorer);
}

static void a_crowd_of_markers_keeps_its_newest_name(void **state)
{
    struct explorer *explorer = running("workstation");
    for (int i = 0; i < 5; i++)
        explorer_keys(explorer, "l", 0.15);
    explorer_run(explorer, 2.8);
    assert_contains(explorer_text(explorer), "▲ h2d, d2h, host");
    explorer_keys(explorer, "m", 4);
    assert_contains(explorer_text(explorer), "▲ … d2h, host");
    explorer_destroy(explorer);
}

static void throttling_does_not_hide_the_name_of_its_cause(void **state)
{
    struct explorer *explorer = explorer_create("[gpu]\nthrottle-at = 3.2s\n"
                                                "[process]\nload = compute\nfrom = 3s\n");
    explorer_run(explorer, 8);
    assert_contains(explorer_text(explorer), "▲ python");
    assert_contains(explorer->text, "throttled");
    explorer_destroy(explorer);
}

static void keys_skip_what_cannot_work(void **state)
{
    struct explorer *explorer = running("[machine]\nbatch = no\n");
    const struct settings *settings = &explorer->app.settings;
    explorer_keys(explorer, "m e", 0.2);
    assert_contains(explorer_text(explorer), "Only dma can copy pageable memory.");
    explorer_keys(explorer, "M e m", 0.2);
    assert_int_equal(settings->memory, MEMORY_WRITE_COMBINED);
    explorer_keys(explorer, "e", 0.2);
    assert_int_equal(settings->engine, ENGINE_GRAPH);
    for (int i = 0; i < 200; i++) {
        struct fault fault;
        explorer_keys(explorer, label("%c", "mdeMmeD"[i * i % 13 % 7]).text, 0);
        assert_true(settings_check(settings, &fault));
    }
    explorer_destroy(explorer);
}

static void a_size_that_does_not_fit_is_refused_and_the_last_goes_on(void **state)
{
    struct explorer *explorer = running("workstation");
    explorer_keys(explorer, "s 1 . 5 x Backspace M Enter", 1);
    assert_contains(explorer_text(explorer), "size 1536 KiB");
    explorer_keys(explorer, "s 2 0 0 G Enter", 2);
    assert_contains(explorer_text(explorer), "200 GiB");
    assert_contains(explorer->text, "size 1536 KiB");
    assert_true(shown(explorer, 0, DIRECTION_H2D) > 20);
    explorer_keys(explorer, "s q Enter", 0.1);
    assert_contains(explorer_text(explorer), "'q'");
    assert_int_equal(explorer->app.pending_action, PENDING_NONE);
    explorer_keys(explorer, "+ + -", 0.1);
    assert_contains(explorer_text(explorer), "size 2 MiB");
    explorer_destroy(explorer);
}

static void a_copy_that_takes_seconds_is_in_progress_and_never_zero(void **state)
{
    struct explorer *explorer = explorer_create("[gpu]\nslot = gen1x1\n");
    explorer_keys(explorer, "d s 1 G Enter", 0);
    bool told = false;
    for (int i = 0; i < 60; i++) {
        explorer_run(explorer, 0.5);
        told = told || strstr(explorer_text(explorer), "in progress");
        assert_false(shown(explorer, 0, DIRECTION_H2D) < 0.1);
    }
    assert_true(told && shown(explorer, 0, DIRECTION_H2D) > 0.1);
    explorer_destroy(explorer);
}

static void a_baseline_lasts_across_a_change_of_setting(void **state)
{
    struct explorer *explorer = running("workstation");
    explorer_keys(explorer, "b m", 3);
    assert_contains(explorer_text(explorer), "0.31x baseline: pinned (25.");
    explorer_keys(explorer, "b", 0);
    assert_lacks(explorer_text(explorer), "baseline: ");
    explorer_destroy(explorer);
}

static void the_cursor_reads_out_the_past(void **state)
{
    struct explorer *explorer = running("workstation");
    const double pinned = shown(explorer, 0, DIRECTION_H2D);
    explorer_keys(explorer, "m", 2);
    explorer_keys(explorer, "Left Left", 0);
    assert_contains(explorer_text(explorer), ": pageable, 64 MiB");
    while (explorer->app.cursor_ns >= 3 * NS_PER_S)
        explorer_keys(explorer, "Left", 0);
    assert_contains(explorer_text(explorer), "At 0:02.");
    assert_contains(explorer->text, "HISTORY");
    assert_contains(explorer->text, " pinned  s");
    assert_contains(explorer->text, ": pinned, 64 MiB");
    assert_near(shown(explorer, 0, DIRECTION_H2D), pinned, 3);
    explorer_keys(explorer, "Escape Left Right Right", 0);
    assert_int_equal(explorer->app.cursor_ns, -1);
    explorer_destroy(explorer);
}

static void a_dip_shows_at_the_widest_zoom(void **state)
{
    struct explorer *explorer = running("[machine]\ngpus = 1\n");
    const double usual = shown(explorer, 0, DIRECTION_D2D);
    explorer_keys(explorer, "l", 1);
    explorer_keys(explorer, "L", 10);
    explorer_keys(explorer, "Z Z Left", 0);
    assert_contains(explorer_text(explorer), "-20 min");
    assert_true(shown(explorer, 0, DIRECTION_D2D) < 0.6 * usual);
    explorer_destroy(explorer);
}

static void space_pauses_the_copies(void **state)
{
    struct explorer *explorer = running("workstation");
    const struct live_rate *rate = &explorer->app.feed.model.gpus[0]->rates[DIRECTION_H2D];
    explorer_keys(explorer, "Space", 1);
    const uint64_t samples = rate->samples;
    explorer_run(explorer, 3);
    assert_int_equal(rate->samples, samples);
    assert_contains(explorer_text(explorer), "PAUSED");
    explorer_keys(explorer, "Space", 3);
    assert_lacks(explorer_text(explorer), "PAUSED");
    assert_lacks(explorer->text, "fell");
    assert_int_not_equal(rate->samples, samples);
    explorer_destroy(explorer);
}

static void the_mouse_reaches_tabs_settings_gpus_and_graphs(void **state)
{
    struct explorer *explorer = running("workstation");
    struct app *app = &explorer->app;
    explorer_click(explorer, "GPU 1", 0, 0);
    assert_int_equal(app->settings.gpu, 1);
    explorer_click(explorer, "pinned", 0, 0);
    explorer_click(explorer, "pageable", 0, 0);
    assert_int_equal(app->settings.memory, MEMORY_PAGEABLE);
    explorer_click(explorer, " now ", -8, -3);
    assert_in_range(app->cursor_ns, 2 * NS_PER_S, 3 * NS_PER_S);
    const int64_t dot_ns = app_dot_ns(app);
    app_wheel(app, -1);
    assert_true(app_dot_ns(app) > dot_ns);
    explorer_click(explorer, "Doctor", 0, 0);
    explorer_run(explorer, 20);
    explorer_draw(explorer);
    app_wheel(app, -1);
    assert_int_equal(app->scroll, MIN(app->max_scroll, 3));
    explorer_click(explorer, "help", 0, 0);
    explorer_click(explorer, "Keys", 0, 0);
    assert_int_equal(app->overlay, OVERLAY_NONE);
    assert_int_equal(app->settings.experiment, EXPERIMENT_DOCTOR);
    explorer_destroy(explorer);
}

static void a_failed_gpu_says_why_while_the_other_goes_on(void **state)
{
    struct explorer *explorer = running("lost");
    explorer_keys(explorer, "Tab", 4);
    const struct status *status = &explorer->app.feed.model.gpus[1]->status;
    assert_int_equal(status->state, GPU_FAILED);
    assert_near(shown(explorer, 0, DIRECTION_H2D), 25.2, 3);
    for (int view = 4; view >= 1; view--) {
        explorer_keys(explorer, label("%d", view).text, 0.5);
        assert_contains(explorer_text(explorer), label("%.20s", status->fault.cause + 1).text);
        assert_contains(explorer->text, "Ctrl-R try again");
    }
    explorer_keys(explorer, "Ctrl-R", 0);
    assert_int_equal(explorer->app.pending_action, PENDING_RESTART);
    explorer_destroy(explorer);
}

static void a_nearly_full_gpu_is_left_alone_until_told(void **state)
{
    struct explorer *explorer = running("nearly-full");
    assert_contains(explorer_text(explorer), "Enter use it anyway");
    explorer_keys(explorer, "Ctrl-R", 1);
    assert_true(isnan(shown(explorer, 0, DIRECTION_H2D)));
    explorer_keys(explorer, "Enter", 2);
    assert_true(shown(explorer, 0, DIRECTION_H2D) > 20);
    explorer_destroy(explorer);
}

static void the_tour_ends_in_under_three_minutes_and_each_stop_shows_its_point(void **state)
{
    static const char *const points[] = {"copies pageable memory first",
                                         "3.3x pageable (",
                                         "0.23x 64 MiB (",
                                         "3.1x dma (",
                                         "normal for Gen4 x16",
                                         "55% when the compute load started",
                                         "(60 Hz)",
                                         "Fastest at 64 MiB",
                                         "is mostly overhead",
                                         "copies took far longer",
                                         "8 streams save",
                                         "The overlap is lost",
                                         "Host memory can feed",
                                         "share their way to the host",
                                         "✗ the link is narrower",
                                         "reseat the card"};
    assert_int_equal(COUNT_OF(points), tour_length() - 1);
    struct explorer *explorer = explorer_create("tour");
    const struct tour *tour = &explorer->app.tour;
    for (int stop = 0; stop < tour_length() - 1; stop++) {
        const char *last_word = strrchr(tour_caption(tour), ' ') + 1;
        const char *text = "";
        while (tour->stop == stop) {
            text = explorer_text(explorer);
            explorer_run(explorer, 1);
            assert_true(explorer->app.clock_ns < 180 * NS_PER_S);
        }
        assert_contains(text, points[stop]);
        assert_contains(text, last_word);
    }
    explorer_run(explorer, 60);
    assert_contains(explorer_text(explorer), "That is the tour.");
    explorer_destroy(explorer);
}

static void a_presenter_holds_steps_takes_over_and_resumes(void **state)
{
    struct explorer *explorer = running("tour");
    explorer_keys(explorer, "h", 10);
    assert_contains(explorer_text(explorer), "tour 1/");
    explorer_keys(explorer, "PgDn PgDn PgUp h m", 12);
    assert_contains(explorer_text(explorer), "tour 2/");
    assert_contains(explorer->text, "h resume");
    assert_contains(explorer->text, "mem pageable");
    explorer_keys(explorer, "h >", 1);
    assert_contains(explorer_text(explorer), "mem pinned");
    explorer_run(explorer, 5);
    assert_contains(explorer_text(explorer), "tour 3/");
    explorer_destroy(explorer);
}

static void views_of_the_whole_machine_name_a_failed_gpu(void **state)
{
    struct explorer *explorer = running("lost");
    explorer_run(explorer, 3);
    for (int view = 5; view <= 7; view++) {
        explorer_keys(explorer, label("%d", view).text, 6);
        assert_contains(explorer_text(explorer),
                        "GPU 1: the simulated GPU fell off the bus. Ctrl-R tries again.");
    }
    explorer_destroy(explorer);
}

static void overlap_says_when_other_load_blurs_it(void **state)
{
    struct explorer *explorer = running("gen4");
    explorer_keys(explorer, "4", 2);
    assert_contains(explorer_text(explorer), "8 streams save");
    explorer_keys(explorer, "l", 3);
    assert_contains(explorer_text(explorer), "Other load blurs these times");
    explorer_destroy(explorer);
}

static void live_shows_who_is_at_work_and_what_happened(void **state)
{
    struct explorer *explorer = explorer_create("compositor");
    explorer->width = 120;
    explorer->height = 40;
    explorer_run(explorer, 29);
    const char *text = explorer_text(explorer);
    assert_contains(text, "% of the GPU");
    assert_contains(text, " of 450 W");
    assert_contains(text, "2% of the CPUs");
    assert_lacks(text, "of bandwidth");
    assert_contains(text, "2291 firefox          graphics   0%  220 MiB");
    assert_true(strstr(text, "5120 supertuxkart") < strstr(text, "1840 kwin_wayland"));
    assert_contains(text, "% when kwin_wayland (1840) went idle");
    explorer_destroy(explorer);
}

static void auto_pace_says_which_pace_is_in_force_and_why(void **state)
{
    struct explorer *explorer = explorer_create(
        "[process]\nname = quake\nload = game\ngraphics = yes\nfrom = 4s\nuntil = 50s");
    explorer->width = 120;
    explorer_run(explorer, 3);
    assert_contains(explorer_text(explorer), "pace auto: full");
    explorer_run(explorer, 40);
    assert_contains(explorer_text(explorer), "pace auto: gentle");
    assert_contains(explorer->text, "Gentle pace, since quake (4312) needs the GPU.");
    explorer_run(explorer, 11);
    assert_contains(explorer_text(explorer), "Full pace, since no other program needs the GPU.");
    explorer_destroy(explorer);
}

static void a_power_cap_is_a_plain_remark_and_no_cause(void **state)
{
    struct explorer *explorer = running("battery");
    explorer->width = 120;
    assert_contains(explorer_text(explorer), "at its power cap");
    assert_lacks(explorer->text, "throttl");
    explorer_destroy(explorer);
}

static void gpus_that_change_together_are_one_event(void **state)
{
    struct explorer *explorer =
        explorer_create("[machine]\ngpus = 8\n[process]\nload = host\nfrom = 12s");
    explorer->width = 160;
    explorer->height = 60;
    explorer_run(explorer, 22);
    assert_contains(explorer_text(explorer),
                    "▼ GPU 0 and 7 more alike: H2D fell 30% and D2H fell 30%");
    assert_lacks(explorer->text, "▼ GPU 1");
    explorer_destroy(explorer);
}

static void watch_pace_shows_totals_and_no_setting_of_copies(void **state)
{
    struct explorer *explorer =
        explorer_create("[process]\nupload-rate = 2 GB/s\nburst-every = 700ms");
    explorer->width = 120;
    explorer_keys(explorer, "P", 20);
    const char *text = explorer_text(explorer);
    assert_contains(text, "estimate  mean ");
    assert_contains(text, "GiB moved");
    assert_contains(text, "peak 1.0");
    assert_contains(text, " MB/s");
    assert_lacks(text, "64 MiB");
    assert_lacks(text, "dma");
    explorer_destroy(explorer);
}

static void what_changed_in_another_view_is_named_on_the_way_back(void **state)
{
    struct explorer *explorer = running("gen4");
    explorer->width = 120;
    explorer_run(explorer, 3);
    explorer_keys(explorer, "9 s 6 4 K Enter", 3);
    explorer_keys(explorer, "1", 3);
    assert_contains(explorer_text(explorer), "when the settings changed from 64 MiB to 64 KiB");
    explorer_keys(explorer, "9 s 6 4 M Enter e", 3);
    explorer_keys(explorer, "1", 3);
    assert_contains(explorer_text(explorer), "changed from 64 KiB, dma to 64 MiB, kernel");
    assert_contains(explorer->text, "x 64 KiB, dma (");
    explorer_keys(explorer, "l", 5);
    explorer_keys(explorer, "9 L", 12);
    explorer_keys(explorer, "1", 3);
    assert_contains(explorer_text(explorer), "% when the compute load ended");
    explorer_destroy(explorer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_changed_in_another_view_is_named_on_the_way_back),
        cmocka_unit_test(m_steps_h2d_and_leaves_a_marker),
        cmocka_unit_test(a_graph_of_small_copies_is_labelled_cached),
        cmocka_unit_test(a_program_that_only_copies_is_not_said_to_take_the_gpu),
        cmocka_unit_test(markers_close_together_keep_their_names),
        cmocka_unit_test(a_crowd_of_markers_keeps_its_newest_name),
        cmocka_unit_test(throttling_does_not_hide_the_name_of_its_cause),
        cmocka_unit_test(keys_skip_what_cannot_work),
        cmocka_unit_test(a_size_that_does_not_fit_is_refused_and_the_last_goes_on),
        cmocka_unit_test(a_copy_that_takes_seconds_is_in_progress_and_never_zero),
        cmocka_unit_test(a_baseline_lasts_across_a_change_of_setting),
        cmocka_unit_test(the_cursor_reads_out_the_past),
        cmocka_unit_test(a_dip_shows_at_the_widest_zoom),
        cmocka_unit_test(space_pauses_the_copies),
        cmocka_unit_test(the_mouse_reaches_tabs_settings_gpus_and_graphs),
        cmocka_unit_test(a_failed_gpu_says_why_while_the_other_goes_on),
        cmocka_unit_test(a_nearly_full_gpu_is_left_alone_until_told),
        cmocka_unit_test(the_tour_ends_in_under_three_minutes_and_each_stop_shows_its_point),
        cmocka_unit_test(a_presenter_holds_steps_takes_over_and_resumes),
        cmocka_unit_test(views_of_the_whole_machine_name_a_failed_gpu),
        cmocka_unit_test(overlap_says_when_other_load_blurs_it),
        cmocka_unit_test(live_shows_who_is_at_work_and_what_happened),
        cmocka_unit_test(auto_pace_says_which_pace_is_in_force_and_why),
        cmocka_unit_test(a_power_cap_is_a_plain_remark_and_no_cause),
        cmocka_unit_test(gpus_that_change_together_are_one_event),
        cmocka_unit_test(watch_pace_shows_totals_and_no_setting_of_copies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
