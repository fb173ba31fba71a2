/* Which of the arrays that were handed over to JAX an upload belongs to. */
#include "injection/area.h"
#include "injection/hand_overs.h"
#include "tests/support/run.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 20000, STEP_NS = 1000000, LINES = 2, SPINS = 2000 };

struct wire_area *area;
static const char arrays[LINES][100] = {"the labels", "the batch"};
static atomic_uint handed, uploaded;

/* It spins at first, since the two threads must meet within nanoseconds. */
static void await(const atomic_uint *count, unsigned wanted)
{
    for (unsigned spins = 0; *count < wanted; spins++)
        if (spins > SPINS)
            sched_yield();
}

static void *hand_over(void *unused)
{
    for (unsigned step = 0; step < STEPS; step++) {
        await(&uploaded, step * LINES);
        for (unsigned line = 0; line < LINES; line++) {
            hand_overs_add((uintptr_t)arrays[line], (uint16_t)(line + 1),
                           (uint64_t)(step + STEPS) * STEP_NS);
            handed++;
            for (volatile unsigned pause = step % 64; pause > 0;)
                pause = pause - 1;
        }
    }
    return unused;
}

static void an_array_is_found_while_the_next_is_being_added(void **state)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, hand_over, NULL), 0);
    unsigned found = 0;
    for (unsigned i = 0; i < STEPS * LINES; i++, uploaded++) {
        await(&handed, i + 1);
        found += hand_overs_claim((uintptr_t)arrays[i % LINES], sizeof arrays[0],
                                  (uint64_t)(i / LINES + STEPS) * STEP_NS) == i % LINES + 1;
    }
    pthread_join(thread, NULL);
    assert_int_equal(found, STEPS * LINES);
}

/* The clock goes on from where the last test stopped. */
static uint64_t tick(void)
{
    static uint64_t now_ns = UINT64_C(4) * STEPS * STEP_NS;
    return now_ns += STEP_NS;
}

/* Other memory follows a small array. */
struct small {
    float values[4];
    char rest[64];
};

static void add(const void *array, uint16_t line)
{
    hand_overs_add((uintptr_t)array, line, tick());
}

static uint16_t claim(const void *staged, uint64_t bytes)
{
    return hand_overs_claim((uintptr_t)staged, bytes, tick());
}

static uint16_t claim_scalar(float value)
{
    return claim(&value, sizeof value);
}

static void a_scalar_does_not_take_the_line_of_an_earlier_one_like_it(void **state)
{
    static const struct small one = {{1}};
    add(&one, 10);
    assert_int_equal(claim_scalar(1), 10);
    assert_int_equal(claim_scalar(1), 0);
}

static void small_arrays_may_follow_each_other_in_one_memory(void **state)
{
    static struct small memory = {.rest = "other"};
    for (int i = 0; i < 20; i++) {
        memory.values[0] = (float)i;
        add(&memory, 11);
        memory.values[0] = (float)(i + i % 2);
        add(&memory, 12);
        memory.values[0] = -1;
        assert_int_equal(claim_scalar((float)i), 11);
        assert_int_equal(claim_scalar((float)(i + i % 2)), 12);
    }
}

/* Returns how many of the scalars, which overtake the array, were given its line. */
static int count_mistaken(const float *array, uint64_t bytes, uint16_t line)
{
    int mistaken = 0;
    for (int i = 0; i < 20; i++) {
        add(array, line);
        mistaken += i > 0 && claim_scalar(array[0]) != 0;
        assert_int_equal(claim(array, bytes), line);
    }
    return mistaken;
}

static void a_scalar_is_taken_for_the_start_of_an_array_once_at_most(void **state)
{
    static const struct small zeros = {.rest = "other"};
    static const float labels[100] = {0, 3, 1};
    static const float tokens[100] = {1, 3, 1};
    assert_in_range(count_mistaken(zeros.values, sizeof zeros.values, 13), 0, 1);
    assert_int_equal(count_mistaken(labels, sizeof labels, 14), 0);
    assert_in_range(count_mistaken(tokens, sizeof tokens, 17), 0, 1);
}

static void a_view_keeps_its_line_though_a_scalar_looks_like_its_start(void **state)
{
    static const float tokens[200] = {1.1F, 2, 3, 4};
    static const float view[100] = {1.1F, 3};
    for (int i = 0; i < 20; i++) {
        add(tokens, 18);
        add(arrays[1], 19);
        assert_true(claim_scalar(tokens[0]) == 0 || i < 2);
        assert_int_equal(claim(view, sizeof view), 18);
        assert_int_equal(claim(arrays[1], sizeof arrays[1]), 19);
    }
}

static void one_line_may_hand_over_a_batch_and_a_number(void **state)
{
    static const struct small rate = {{0.01F}};
    for (int i = 0; i < 20; i++) {
        add(arrays[1], 15);
        add(&rate, 15);
        assert_int_equal(claim(arrays[1], sizeof arrays[1]), 15);
        assert_int_equal(claim_scalar(rate.values[0]), 15);
    }
}

static void arrays_that_no_upload_claims_hide_no_later_one(void **state)
{
    static const struct small unclaimed = {{7}};
    for (uint16_t i = 0; i < 2000; i++) {
        const uint16_t line = 20 + i / 100;
        add(&unclaimed, 16);
        add(arrays[0], line);
        assert_int_equal(claim(arrays[0], sizeof arrays[0]), line);
    }
}

static int set_up(void **state)
{
    area = calloc(1, sizeof *area);
    strcpy(area->tables.files[0], "site-packages/jax_plugins/plugin.so");
    return 0;
}

static int tear_down(void **state)
{
    free(area);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_array_is_found_while_the_next_is_being_added),
        cmocka_unit_test(a_scalar_does_not_take_the_line_of_an_earlier_one_like_it),
        cmocka_unit_test(small_arrays_may_follow_each_other_in_one_memory),
        cmocka_unit_test(a_scalar_is_taken_for_the_start_of_an_array_once_at_most),
        cmocka_unit_test(a_view_keeps_its_line_though_a_scalar_looks_like_its_start),
        cmocka_unit_test(one_line_may_hand_over_a_batch_and_a_number),
        cmocka_unit_test(arrays_that_no_upload_claims_hide_no_later_one),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
