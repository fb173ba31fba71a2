/* JAX uploads one array while the program's thread hands the next one over. */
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
    area = calloc(1, sizeof *area);
    strcpy(area->tables.files[0], "site-packages/jax_plugins/plugin.so");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, hand_over, NULL), 0);
    unsigned found = 0;
    for (unsigned i = 0; i < STEPS * LINES; i++, uploaded++) {
        await(&handed, i + 1);
        found += hand_overs_claim((uintptr_t)arrays[i % LINES], sizeof arrays[0],
                                  (uint64_t)(i / LINES + STEPS) * STEP_NS) == i % LINES + 1;
    }
    pthread_join(thread, NULL);
    free(area);
    assert_int_equal(found, STEPS * LINES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_array_is_found_while_the_next_is_being_added),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
