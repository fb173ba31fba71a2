/* How much of the GPU's idle time goes to a download that JAX's own thread makes. */
#include "tests/doctor/traced_steps.h"

/* The program's thread waits at line 79 all along, while JAX's own makes the calls. */
static void download_by_jax(struct traced *traced, uint64_t bytes, int64_t staging_ns)
{
    for (int i = 0; i < 200; i++) {
        traced_kernel(traced, 90 * NS_PER_US);
        traced->gpu_ns += 10 * NS_PER_US;
    }
    traced_cpu(traced, 79, traced->gpu_ns - traced->cpu_ns + staging_ns / 2);
    traced->thread++;
    traced_copy(traced, 78, WIRE_D2H, WIRE_PINNED, bytes, 1);
    traced->thread--;
    traced_cpu(traced, 79, traced->gpu_ns - traced->cpu_ns + staging_ns / 2);
    traced_cpu(traced, 3, 5 * MS);
    traced_flush(traced);
}

static void jaxs_download_counts_while_its_line_waits(void **state)
{
    for (int is_large = 0; is_large < 2; is_large++) {
        struct traced *traced = traced_create();
        traced->framework = FRAMEWORK_JAX;
        for (int i = 0; i < 200; i++)
            download_by_jax(traced, is_large ? 50000000 : 4, is_large ? 24 * MS : 100 * NS_PER_US);
        assert_contains(traced_end(traced, 0),
                        is_large ? "pageable-copies at a.py:78" : "copies-fine");
        if (is_large)
            assert_near(traced->diagnosis.findings[0].gain_percent, 48, 3);
        traced_destroy(traced);
    }
}

/* Each step reads so many small values, and then works for a millisecond. */
static void assert_reading_gives(int values, int64_t each_ns, const char *finding)
{
    struct traced *traced = traced_create();
    traced->framework = FRAMEWORK_JAX;
    for (int i = 0; i < 2000; i++) {
        traced_kernel(traced, 2345 * NS_PER_US);
        traced_cpu(traced, 79, traced->gpu_ns - traced->cpu_ns);
        for (int value = 0; value < values; value++) {
            traced_copy(traced, 78, WIRE_D2H, WIRE_PINNED, 4, 1);
            traced_cpu(traced, 79, each_ns);
        }
        traced_cpu(traced, 3, MS);
        traced_flush(traced);
    }
    assert_string_equal(traced_end(traced, 0), finding);
    traced_destroy(traced);
}

static void jaxs_small_downloads_count_only_if_many_and_slow(void **state)
{
    assert_reading_gives(1, 600 * NS_PER_US, "copies-fine at a.py:3");
    assert_reading_gives(5, 4 * NS_PER_US, "copies-fine at a.py:3");
    assert_reading_gives(20, 200 * NS_PER_US, "small-copies at a.py:78");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jaxs_download_counts_while_its_line_waits),
        cmocka_unit_test(jaxs_small_downloads_count_only_if_many_and_slow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
