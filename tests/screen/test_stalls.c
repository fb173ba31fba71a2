/* The Stalls view, and Latency's time axis. */
#include "tests/screen/explorer.h"

#define DESKTOP "[process]\nname = kwin\ngraphics = yes\nload = desktop\nframe-time = 4.1ms"

static int column_of(const char *text, const char *part)
{
    const char *at = strstr(text, part);
    assert_non_null(at);
    const char *line = at;
    while (line[-1] != '\n')
        line--;
    return text_length(line) - text_length(at);
}

static void a_periodic_load_stands_still(void **state)
{
    struct explorer *explorer = explorer_create(DESKTOP);
    explorer->width = 120;
    explorer_keys(explorer, "8", 4);
    assert_contains(explorer_text(explorer),
                    "% of the time: 3.7 ms every 16.7 ms (60 Hz), while kwin draws.");
    const int column = column_of(explorer_text(explorer), "━━━");
    for (int i = 0; i < 20; i++) {
        explorer_run(explorer, 0.7);
        assert_int_equal(column_of(explorer_text(explorer), "━━━"), column);
    }
    explorer_destroy(explorer);
}

static void keys_zoom_hold_and_read_a_stall(void **state)
{
    struct explorer *explorer = explorer_create(DESKTOP);
    explorer_keys(explorer, "8", 4);
    explorer_keys(explorer, "Space z z", 5);
    assert_contains(explorer_text(explorer), " 20 ms ─");
    assert_contains(explorer_text(explorer), "(60 Hz)");
    explorer_keys(explorer, "Right Right", 0.1);
    assert_contains(explorer_text(explorer), " ms after the last");
    explorer_keys(explorer, "Escape", 0.1);
    assert_lacks(explorer_text(explorer), "after the last");
    explorer_destroy(explorer);
}

static void an_idle_gpu_is_said_to_have_no_stalls(void **state)
{
    struct explorer *explorer = explorer_create("gen4");
    explorer_keys(explorer, "8", 2);
    assert_contains(explorer_text(explorer), "No stalls: ");
    assert_int_equal(count_of_text(explorer_text(explorer), "no stalls"), 3);
    explorer_destroy(explorer);
}

static void slow_copies_stand_on_the_time_axis_with_their_cause(void **state)
{
    struct explorer *explorer = explorer_create("host-bursts");
    explorer_keys(explorer, "m - 3", 10);
    assert_contains(explorer_text(explorer), "1.50 s apart");
    assert_contains(explorer_text(explorer), "▲ p50");
    assert_in_range(count_of_text(explorer_text(explorer), "  H  "), 5, 7);
    explorer_destroy(explorer);
}

static void a_recording_replays_the_view_and_is_small(void **state)
{
    scratch_write("busy.ini",
                  "[process]\nload = compute\n[process]\nupload-rate = 10 GB/s\nframe-rate = 500");
    const char *frame = assert_run(0, "time slices of 2.2 ms every 4.",
                                   "\"$BWSCOPE\" stalls --demo=busy.ini --duration 20 --record "
                                   "s.jsonl >/dev/null && \"$BWSCOPE\" replay s.jsonl")
                            .out;
    assert_contains(frame, "8 Stalls");
    assert_in_range(strtol(run_shell("wc -c <s.jsonl").out, NULL, 10) / 20, 5000, 25000);
}

static void doctor_finds_a_compositor_that_utilisation_misses(void **state)
{
    scratch_write("desktop.ini", DESKTOP);
    assert_run(0, "kwin takes 24% of the GPU's time",
               "\"$BWSCOPE\" doctor --demo=desktop.ini --format json | \"$BWSCOPE\" doctor -");
    assert_run(0, "while the host is busy",
               "\"$BWSCOPE\" doctor --demo=host-bursts --memory pageable --size 32M --direction "
               "d2h --format json | \"$BWSCOPE\" doctor -");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_periodic_load_stands_still),
        cmocka_unit_test(keys_zoom_hold_and_read_a_stall),
        cmocka_unit_test(an_idle_gpu_is_said_to_have_no_stalls),
        cmocka_unit_test(slow_copies_stand_on_the_time_axis_with_their_cause),
        cmocka_unit_test(a_recording_replays_the_view_and_is_small),
        cmocka_unit_test(doctor_finds_a_compositor_that_utilisation_misses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
