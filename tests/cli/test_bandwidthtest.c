/* The drop-in for NVIDIA's bandwidthTest. */
#include "tests/support/rig.h"

#define DROP_IN "$BWSCOPE bandwidthTest --demo=no-p2p "
#define WITHOUT_RATES " | sed -E 's/[0-9]+\\.[0-9]+/N/g; $d'"
#define OPENING                                              \
    "[CUDA Bandwidth Test] - Starting...\nRunning on...\n\n" \
    " Device 0: NVIDIA GeForce RTX 4090 (SIMULATED)\n"
#define HEADING(way, memory)                                          \
    " " way " Bandwidth, 1 Device(s)\n " memory " Memory Transfers\n" \
    "   Transfer Size (Bytes)\tBandwidth(GB/s)\n"

static double rate_of(const char *flags)
{
    const char *text = assert_run(0, "Bandwidth = ", DROP_IN "--csv %s", flags).out;
    return strtod(strstr(text, "Bandwidth = ") + strlen("Bandwidth = "), NULL);
}

static void the_plain_layout_is_the_originals(void **state)
{
    /* clang-format off */
    assert_string_equal(run_shell(DROP_IN WITHOUT_RATES).out,
        OPENING " Quick Mode\n\n"
        HEADING("Host to Device", "PINNED") "   32000000\t\t\tN\n\n"
        HEADING("Device to Host", "PINNED") "   32000000\t\t\tN\n\n"
        HEADING("Device to Device", "PINNED") "   32000000\t\t\tN\n\n"
        "Result = PASS\n\n");
    assert_string_equal(
        run_shell(DROP_IN "--dtoh --memory=pageable --mode=range --start=9000 --end=10999 "
                          "--increment=1000" WITHOUT_RATES).out,
        OPENING " Range Mode\n\n"
        HEADING("Device to Host", "PAGEABLE") "   9000\t\t\t\tN\n   10000\t\t\tN\n\n"
        "Result = PASS\n\n");
    /* clang-format on */
}

static void the_csv_layout_is_the_originals(void **state)
{
    assert_string_equal(
        run_shell(DROP_IN "--csv --dtod --htod" WITHOUT_RATES).out,
        OPENING " Quick Mode\n\n"
                "bandwidthTest-H2D-Pinned, Bandwidth = N GB/s, Time = N s, Size = 32000000 bytes, "
                "NumDevsUsed = 1\n"
                "bandwidthTest-D2D, Bandwidth = N GB/s, Time = N s, Size = 32000000 bytes, "
                "NumDevsUsed = 1\nResult = PASS\n\n");
    assert_run(0, "D2H-Pinned-WriteCombined,", DROP_IN "--csv --wc");
    assert_run(0, "H2D-Paged,", DROP_IN "-CSV MEMORY=pageable --unknown");
}

static void the_rates_are_counted_as_it_counted_them(void **state)
{
    assert_near(rate_of("--htod"), SIM_H2D_GB_PER_S, 1);
    assert_near(rate_of("--dtoh --device=1"), SIM_D2H_GB_PER_S, 1);
    assert_near(rate_of("--htod --cputiming"), SIM_H2D_GB_PER_S, 1);
    assert_near(rate_of("--htod --device=all"), 2 * SIM_H2D_GB_PER_S, 1);
    assert_near(rate_of("--dtod --mode=range --start=1G --end=1G --increment=1"),
                2 * SIM_D2D_GB_PER_S, 1);
}

static void shmoo_has_81_sizes(void **state)
{
    const char *text = assert_run(0, " Shmoo Mode\n", DROP_IN "--mode=shmoo --htod").out;
    assert_int_equal(count_of_text(text, "\t\t\t"), 81);
    assert_int_equal(strspn(strstr(text, "Mode\n\n") + 6, "."), 81);
    assert_contains(text, "(GB/s)\n   1000\t");
    assert_contains(text, "\n   22000\t");
    assert_contains(text, "\n   68000000\t");
}

static void a_size_with_a_unit_means_what_it_says(void **state)
{
    const char *text = assert_run(0, "   1048576\t",
                                  DROP_IN "--htod --mode=range --start=1M --end=2M --increment=1M")
                           .out;
    assert_contains(text, "   2097152\t");
    assert_int_equal(count_of_text(text, "\t\t\t"), 2);
}

static void a_link_of_that_name_is_the_same(void **state)
{
    assert_run(
        0, "",
        "ln -s $BWSCOPE bandwidthTest && ./bandwidthTest --demo=no-p2p --csv >linked && " DROP_IN
        "--csv | cmp linked");
    assert_run(0, "--cputiming", "./bandwidthTest --help");
}

static void every_failure_exits_1(void **state)
{
    static const char *const cases[][2] = {
        {"--device=2", "no GPU '2'"},
        {"--device=x", "--device"},
        {"--memory=staged", "pinned or pageable"},
        {"--mode=fast", "quick, range or shmoo"},
        {"--mode=range --start=1 --end=2", "--increment"},
        {"--mode=range --start=2 --end=1 --increment=1", "larger"},
        {"--mode=range --start=1 --end=2 --increment=0", "--increment"},
        {"--mode=range --start=1T --end=1T --increment=1", "does not fit"},
        {"--demo=corrupt", "wrong data"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(
            assert_run(1, cases[i][1], DROP_IN "%s", cases[i][0]).out,
            "Result = FAIL\n\nNOTE: This is bwscope in bandwidthTest's place. It has no rates");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_plain_layout_is_the_originals),
        cmocka_unit_test(the_csv_layout_is_the_originals),
        cmocka_unit_test(the_rates_are_counted_as_it_counted_them),
        cmocka_unit_test(shmoo_has_81_sizes),
        cmocka_unit_test(a_size_with_a_unit_means_what_it_says),
        cmocka_unit_test(a_link_of_that_name_is_the_same),
        cmocka_unit_test(every_failure_exits_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
