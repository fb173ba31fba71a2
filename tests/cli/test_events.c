/* bwscope events, and what all readers do with settings from a later version. */
#include "tests/support/run.h"

#define BWSCOPE "\"$BWSCOPE\" "
#define TRAINING BWSCOPE "record - --demo=training --duration 15 2>/dev/null"

/* Release 1.0 recorded this on an H100, beside an OpenGL program that changed its work at these
 * times. The rates are the means of each kind of work. */
static void each_change_of_a_real_programs_work_is_a_shift_and_nothing_else_is(void **state)
{
    static const double idle[] = {44, 44, 1409};
    static const double streaming[] = {28, 31, 1060};
    static const double compositor[] = {46, 49, 1011};
    static const double game[] = {47, 50, 245};
    static const struct {
        double from_s;
        const double *gb_per_s;
    } work[] = {{0, idle},           {5.68, streaming},  {11.23, compositor}, {15.73, streaming},
                {19.84, compositor}, {24.15, streaming}, {28.89, game},       {34.63, streaming},
                {39.39, game},       {43.6, idle}};
    json_t *rows = json_at(
        run_json("gzip -dc \"$BWSCOPE_SOURCE/tests/cli/recorded/opengl.jsonl.gz\" | " BWSCOPE
                 "events - --format json"),
        "events");
    size_t due = 0;
    for (size_t i = 1; i < COUNT_OF(work); i++) {
        FOR_EACH_BIT (direction, DIRECTIONS_ALL) {
            const double ratio = work[i].gb_per_s[direction] / work[i - 1].gb_per_s[direction];
            int told = 0;
            size_t index = 0;
            json_t *row = NULL;
            json_array_foreach (rows, index, row) {
                if (fabs(json_number_value(json_at(row, "t_ns")) / 1e9 - work[i].from_s) > 0.4 ||
                    strcmp(json_string_value(json_at(row, "direction")),
                           NAME_OF(directions, direction)) != 0)
                    continue;
                assert_near(json_number_value(json_at(row, "after_gb_per_s")) /
                                json_number_value(json_at(row, "before_gb_per_s")),
                            ratio, 16);
                assert_string_equal(json_string_value(json_at(row, "cause")), "process");
                assert_string_equal(json_string_value(json_at(row, "process")), "glload");
                assert_contains(json_string_value(json_at(row, "text")), "probably");
                told++;
            }
            assert_int_equal(told, fabs(ratio - 1) > 0.2);
            due += (size_t)told;
        }
    }
    assert_int_equal(json_array_size(rows), due + 1);
}

static void every_format_lists_markers_and_shifts(void **state)
{
    const char *table = assert_run(0, "SIMULATED", TRAINING " | " BWSCOPE "events -").out;
    assert_contains(table, "0:10    0  D2D fell 54% when python (4312) started\n");
    assert_contains(table, "0:10    0  python (4312) started\n");
    const char *csv =
        assert_run(
            0,
            "t_ns,gpu,kind,text,direction,before_gb_per_s,after_gb_per_s,cause,process,simulated\n",
            TRAINING " | " BWSCOPE "events - --format csv")
            .out;
    assert_contains(csv, ",,marker,measuring began,,,,,,true\n");
    assert_contains(csv, ",process,python,true\n");
}

static void what_came_before_a_damaged_line_is_still_listed(void **state)
{
    const struct outcome outcome = assert_run(
        2, "damaged", "(" TRAINING "; echo '{oops') | " BWSCOPE "events - --format json");
    json_t *report = json_loads(outcome.out, 0, NULL);
    assert_int_equal(json_array_size(json_at(report, "events")), 3);
    json_decref(report);
    assert_string_equal(
        assert_run(2, "not a bwscope recording", "echo hello | " BWSCOPE "events -").out, "");
}

static void a_failure_and_a_changed_link_are_told(void **state)
{
    assert_run(0, "measuring stopped: ",
               BWSCOPE "record - --demo=lost --duration 60 | " BWSCOPE "events -");
    const struct outcome outcome =
        assert_run(0, "the link changed", BWSCOPE "measure --demo=retrain --duration 15");
    assert_lacks(outcome.out, "of 7.88");
    assert_contains(outcome.err, "the link changed to Gen4 x4 during the run");
    assert_run(0, "Gen4 x4 of x16", BWSCOPE "measure --demo=retrain --pace gentle --duration 10m");
}

static void unknown_settings_are_passed_over_with_a_warning(void **state)
{
    static const char *const changes[] = {
        "s/\"pageable\"/\"later\"/",
        "s/\"pageable\", *\"engine\": *\"dma\"/\"pinned\",\"engine\":\"later\"/"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        const struct outcome outcome =
            run_shell(BWSCOPE "measure --demo --memory pinned,pageable --format json | tr -d '\\n' "
                              "| sed '%sg' | " BWSCOPE "doctor -",
                      changes[i]);
        assert_int_equal(outcome.status, 0);
        assert_contains(outcome.out, "'later' is left out");
    }
    const struct outcome outcome =
        run_shell("sed 's/\"load\":\"compute\"/\"load\":\"later\"/' "
                  "\"$BWSCOPE_SOURCE/samples/h100.jsonl\" | " BWSCOPE "events -");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "load 'later' is left out");
    assert_contains(outcome.out, "from pageable to pinned");
    assert_lacks(outcome.out, "D2D fell");
}

static void what_is_said_of_another_program_fits_the_time_that_it_worked(void **state)
{
    assert_run(0, "13% of the time: for a part of it, time slices",
               BWSCOPE "stalls --demo=training --duration 60");
    assert_run(0, "while bwscope-load was at work", BWSCOPE "latency --demo=gen4 --load desktop");
}

static void a_busy_first_reading_is_not_blamed_on_an_idle_program(void **state)
{
    scratch_write("idle.ini", "[gpu]\nrest-utilisation-percent = 90\n[process]\nname = notebook\n");
    const struct outcome measured = assert_run(0, "", BWSCOPE "measure --demo=idle.ini --record r");
    assert_contains(measured.err, "was busy just before; if notebook");
    const char *said = assert_run(0, "notebook may be using the GPU", BWSCOPE "doctor r").out;
    assert_contains(said, "may have been at work");
    assert_lacks(said, "was at work");
    scratch_write("busy.ini", "[process]\nname = job\nload = compute\n");
    assert_contains(run_shell(BWSCOPE "measure --demo=busy.ini --duration 3 --record b").err,
                    "in use by job");
    assert_lacks(assert_run(0, "job is using the GPU", BWSCOPE "doctor b; true").out,
                 "Before bwscope's");
    assert_run(0, "Before bwscope's", BWSCOPE "doctor --demo=busy.ini; true");
}

static void measure_gives_the_rate_that_held_longest_and_tells_of_the_change(void **state)
{
    scratch_write("late.ini", "[process]\nname = game\nload = game\ngraphics = yes\nfrom = 2s\n");
    scratch_write("game.ini", "[process]\nname = game\nload = game\ngraphics = yes\n");
    const char *const command = BWSCOPE "measure --demo=%s.ini --duration 10 --format json";
    const double beside =
        json_number_value(json_at(run_json(command, "game"), "results.2.gb_per_s"));
    assert_near(json_number_value(json_at(run_json(command, "late"), "results.2.gb_per_s")), beside,
                5);
    assert_contains(run_shell(command, "late").err, "at 0:02, D2D fell 71% when game");
}

static void measures_own_change_of_memory_is_no_shift(void **state)
{
    const struct outcome outcome =
        run_shell(BWSCOPE "measure --demo=gen4 --memory pinned,pageable --duration 10 --record m "
                          "&& " BWSCOPE "events m");
    assert_contains(outcome.out, "measuring began");
    assert_lacks(outcome.out, "fell");
    assert_string_equal(outcome.err, "");
}

static void doctor_says_why_gentle_copies_are_not_judged(void **state)
{
    assert_run(0, "not plain ones (gentle)",
               BWSCOPE "measure --demo=gen4 --pace gentle --format json | " BWSCOPE "doctor -");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_change_of_a_real_programs_work_is_a_shift_and_nothing_else_is),
        cmocka_unit_test(every_format_lists_markers_and_shifts),
        cmocka_unit_test(what_came_before_a_damaged_line_is_still_listed),
        cmocka_unit_test(a_failure_and_a_changed_link_are_told),
        cmocka_unit_test(unknown_settings_are_passed_over_with_a_warning),
        cmocka_unit_test(what_is_said_of_another_program_fits_the_time_that_it_worked),
        cmocka_unit_test(a_busy_first_reading_is_not_blamed_on_an_idle_program),
        cmocka_unit_test(measure_gives_the_rate_that_held_longest_and_tells_of_the_change),
        cmocka_unit_test(measures_own_change_of_memory_is_no_shift),
        cmocka_unit_test(doctor_says_why_gentle_copies_are_not_judged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
