/* What people type, what is printed back, and statistics. */
#include "engine/base/random.h"
#include "engine/base/stats.h"
#include "engine/base/units.h"
#include "tests/support/run.h"

#include <inttypes.h>

static uint64_t size_of(const char *text)
{
    struct fault fault = {FAULT_NONE};
    uint64_t size_bytes = 0;
    if (!parse_size(text, &size_bytes, &fault))
        assert_contains(fault.cause, "such as");
    return size_bytes;
}

static void sizes_are_binary_unless_they_end_in_b(void **state)
{
    assert_int_equal(size_of("1"), 1);
    assert_int_equal(size_of("64m"), 64 * MIB);
    assert_int_equal(size_of(" 64 MiB "), 64 * MIB);
    assert_int_equal(size_of("32mb"), 32000000);
    assert_int_equal(size_of("1.5G"), 1536 * MIB);
    assert_int_equal(size_of(".5k"), 512);
    static const char *const wrong[] = {"",     "0",   "-1",  "0.4",  "M",     "1e6",  "0x10",
                                        "1,5G", "nan", "4 4", "64MM", "1025T", "1..5", "1'000"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(size_of(wrong[i]), 0);
}

static void any_size_is_read_back_exactly(void **state)
{
    uint64_t random = 1;
    for (int i = 0; i < 20000; i++) {
        uint64_t size = 1 + (random_next(&random) >> (44 + random_next(&random) % 20));
        for (uint64_t steps = random_next(&random) % 4; steps > 0; steps--)
            size *= i % 2 ? 1000 : 512;
        assert_int_equal(size_of(format_size(size).text), size);
        assert_int_equal(size_of(label("%" PRIu64, size).text), size);
    }
}

static void durations_rates_and_links_are_read(void **state)
{
    struct fault fault = {FAULT_NONE};
    int64_t duration_ns = 0;
    assert_true(parse_duration("500ms", &duration_ns, &fault) && duration_ns == NS_PER_S / 2);
    assert_true(parse_duration("5M", &duration_ns, &fault) && duration_ns == 300 * NS_PER_S);
    assert_true(parse_duration("2.5", &duration_ns, &fault) && duration_ns == 2500 * NS_PER_MS);
    assert_false(parse_duration("0", &duration_ns, &fault));

    double rate = 0;
    assert_true(parse_rate("18Gb/s", &rate, &fault) && rate == 2.25);
    assert_true(parse_rate("1475 MB/s", &rate, &fault) && rate == 1.475);
    assert_true(parse_rate("1GiB/s", &rate, &fault) && rate == 0x1p30 / 1e9);
    assert_false(parse_rate("24", &rate, &fault));
    assert_false(parse_rate("24gb/s", &rate, &fault));
    assert_contains(fault.cause, "bits or bytes");

    static const char *const spellings[] = {"gen3x16", "3.0x16", "PCIe 3 x16", "Gen3 x16"};
    struct link link = {0, 0};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_true(link_parse(spellings[i], &link, &fault) && link.gen == 3 && link.width == 16);
    assert_near(link_ceiling_gb_per_s(link), 15.754, 0.01);
    assert_false(link_parse("gen9x16", &link, &fault));
    assert_false(link_parse("gen3x5", &link, &fault));
}

static void numbers_keep_three_digits(void **state)
{
    assert_string_equal(format_number(99.96).text, "100");
    assert_string_equal(format_number(25.04).text, "25.0");
    assert_string_equal(format_number(0.000457).text, "0.000457");
    assert_string_equal(format_number(NAN).text, "-");
    assert_string_equal(format_rate(25, UNIT_GBIT).text, "200 Gb/s");
    assert_string_equal(format_share(0.996).text, "over 99%");
    assert_string_equal(format_share(0.004).text, "under 1%");
    assert_string_equal(format_share(1).text, "100%");
    assert_string_equal(format_duration(999600).text, "1.00 ms");
    assert_string_equal(format_clock(3847 * NS_PER_S).text, "1:04:07");
}

static void text_from_outside_is_made_harmless(void **state)
{
    char text[12];
    text_copy(text, sizeof text, "a\033[2J\xc2\x9b\xff\n");
    assert_string_equal(text, "a?[2J???");
    text_copy(text, sizeof text, "0123456789é");
    assert_string_equal(text, "0123456789");
}

static void percentiles_lie_where_they_should(void **state)
{
    assert_true(isnan(stats_percentile(NULL, 0, 50)));
    assert_near(stats_percentile((double[]){10, 20}, 2, 25), 12.5, 0);
    for (uint64_t seed = 1; seed <= 200; seed++) {
        double values[200];
        uint64_t random = seed;
        for (size_t i = 0; i < seed; i++)
            values[i] = random_unit(&random);
        const double median = stats_median(values, seed);
        assert_near(median, (values[(seed - 1) / 2] + values[seed / 2]) / 2, 1e-9);
        assert_near(stats_percentile(values, seed, 0), values[0], 0);
        assert_near(stats_percentile(values, seed, 100), values[seed - 1], 0);
        for (size_t i = 1; i < seed; i++)
            assert_true(values[i - 1] <= values[i]);
    }
}

static void a_reservoir_weighs_all_of_a_long_run_alike(void **state)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        uint64_t random = seed;
        const uint64_t count = 1000 + random_next(&random) % 100000;
        struct decimator decimator = {0};
        for (uint64_t i = 0; i < count; i++)
            decimator_add(&decimator, 100 + 100.0 * (double)i / (double)count);
        const struct spread spread = decimator_spread(&decimator);
        assert_near(spread.p5, 105, 1);
        assert_near(spread.median, 150, 1);
        assert_near(spread.p95, 195, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_binary_unless_they_end_in_b),
        cmocka_unit_test(any_size_is_read_back_exactly),
        cmocka_unit_test(durations_rates_and_links_are_read),
        cmocka_unit_test(numbers_keep_three_digits),
        cmocka_unit_test(text_from_outside_is_made_harmless),
        cmocka_unit_test(percentiles_lie_where_they_should),
        cmocka_unit_test(a_reservoir_weighs_all_of_a_long_run_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
