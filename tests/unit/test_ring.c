#include "engine/base/random.h"
#include "engine/base/ring.h"
#include "tests/support/run.h"

#include <pthread.h>
#include <sched.h>

/* Wider than a word, so that a torn item shows. */
struct item {
    uint64_t number, inverse;
};

static void offers_leave_the_last_eighth_to_pushes(void **state)
{
    struct ring *ring = ring_create(64, sizeof(int));
    int value = 0;
    assert_null(ring_peek(ring));
    for (int i = 0; i < 100; i++)
        ring_offer(ring, &i);
    assert_int_equal(ring_room(ring), 8);
    assert_int_equal(ring_dropped(ring), 44);
    for (int i = 56; i < 64; i++)
        assert_true(ring_push(ring, &i));
    assert_false(ring_push(ring, &value));
    assert_int_equal(ring_dropped(ring), 44);
    for (int i = 0; i < 64; i++) {
        assert_true(ring_pop(ring, &value));
        assert_int_equal(value, i);
    }
    assert_false(ring_pop(ring, &value));
    ring_destroy(ring);
}

static void behaves_as_a_queue_in_any_order_of_calls(void **state)
{
    for (uint64_t seed = 1; seed <= 24; seed++) {
        const size_t capacity = (size_t)8 << (seed % 6);
        struct ring *ring = ring_create(capacity, sizeof(uint64_t));
        uint64_t random = seed;
        uint64_t written = 0;
        uint64_t read = 0;
        uint64_t dropped = 0;
        for (int i = 0; i < 5000; i++) {
            const size_t room = capacity - (written - read);
            const bool filling = i / 1000 % 2 == 0;
            uint64_t value = 0;
            if (random_unit(&random) < (filling ? 0.2 : 0.8)) {
                assert_int_equal(ring_pop(ring, &value), read < written);
                assert_int_equal(value, read < written ? read++ : 0);
            } else if (random_unit(&random) < 0.5) {
                assert_int_equal(ring_push(ring, &written), room > 0);
                written += room > 0;
            } else {
                ring_offer(ring, &written);
                *(room > capacity / 8 ? &written : &dropped) += 1;
            }
            assert_int_equal(ring_room(ring), capacity - (written - read));
            assert_int_equal(ring_dropped(ring), dropped);
        }
        ring_destroy(ring);
    }
}

enum { ITEMS = 200000, KEPT_EVERY = 4 };

static void *produce(void *ring)
{
    for (uint64_t i = 1; i <= ITEMS; i++) {
        const struct item item = {i, ~i};
        if (i % KEPT_EVERY != 0)
            ring_offer(ring, &item);
        while (i % KEPT_EVERY == 0 && !ring_push(ring, &item))
            sched_yield();
    }
    return NULL;
}

static void two_threads_lose_only_what_is_counted(void **state)
{
    struct ring *ring = ring_create(1024, sizeof(struct item));
    pthread_t producer;
    assert_int_equal(pthread_create(&producer, NULL, produce, ring), 0);
    uint64_t taken = 0;
    uint64_t kept = 0;
    uint64_t wrong = 0;
    for (struct item item = {0}; item.number < ITEMS;) {
        const struct item *oldest = ring_peek(ring);
        if (!oldest) {
            sched_yield();
            continue;
        }
        const uint64_t peeked = oldest->number;
        wrong += peeked <= item.number;
        wrong += !ring_pop(ring, &item) || item.number != peeked || item.inverse != ~peeked;
        kept += item.number % KEPT_EVERY == 0;
        taken++;
    }
    pthread_join(producer, NULL);
    assert_int_equal(wrong, 0);
    assert_int_equal(kept, ITEMS / KEPT_EVERY);
    assert_int_equal(taken + ring_dropped(ring), ITEMS);
    ring_destroy(ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offers_leave_the_last_eighth_to_pushes),
        cmocka_unit_test(behaves_as_a_queue_in_any_order_of_calls),
        cmocka_unit_test(two_threads_lose_only_what_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
