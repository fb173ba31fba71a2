/* The CPU's copy and the pattern, at any size and alignment. */
#include "engine/host/bytes.h"
#include "engine/host/pages.h"
#include "tests/support/run.h"

/* Around each length at which the copy changes its way: a word, a line, a page, four pages. */
static const size_t sizes[] = {0,   1,    7,    8,    9,     63,    64,    65,
                               127, 4095, 4096, 4097, 16383, 16384, 16447, 40001};
enum { MARGIN = 128, ROOM = 40001 + 2 * MARGIN };

static void the_copy_moves_its_bytes_and_no_others(void **state)
{
    static _Alignas(64) unsigned char from[ROOM];
    static _Alignas(64) unsigned char to[ROOM];
    static unsigned char expected[ROOM];
    pattern_fill(from, 0, ROOM, 1);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const size_t watched = sizes[i] + 2 * (size_t)MARGIN;
        for (size_t to_at = 64; to_at < MARGIN; to_at++) {
            for (size_t from_at = 0; from_at < 64; from_at += 21) {
                memset(to, 0, watched);
                memset(expected, 0, watched);
                copy_past_cache(to + to_at, from + from_at, sizes[i]);
                memcpy(expected + to_at, from + from_at, sizes[i]);
                assert_true(memcmp(to, expected, watched) == 0);
            }
        }
    }
}

static void any_part_of_the_pattern_agrees_with_the_whole(void **state)
{
    static unsigned char whole[ROOM];
    static unsigned char part[ROOM];
    pattern_fill(whole, 0, ROOM, 5);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (size_t offset = 0; offset < 17; offset++) {
            memset(part, 0, sizeof part);
            pattern_fill(part + 3, offset, sizes[i], 5);
            assert_memory_equal(part + 3, whole + offset, sizes[i]);
            assert_int_equal(part[2] | part[3 + sizes[i]], 0);
            assert_true(pattern_matches(whole + offset, offset, sizes[i], 5));
        }
    }
}

static void one_wrong_bit_is_caught(void **state)
{
    static unsigned char bytes[ROOM];
    pattern_fill(bytes, 3, ROOM, 5);
    for (size_t i = 1; i < COUNT_OF(sizes); i++) {
        bytes[sizes[i] - 1] ^= 0x10;
        assert_false(pattern_matches(bytes, 3, sizes[i], 5));
        bytes[sizes[i] - 1] ^= 0x10;
    }
}

static void stale_and_misplaced_data_is_caught(void **state)
{
    unsigned char bytes[256];
    pattern_fill(bytes, 0, sizeof bytes, 5);
    for (size_t at = 0; at < sizeof bytes; at++)
        assert_false(pattern_matches(bytes + at, at, 1, 6));
    assert_false(pattern_matches(bytes, 8, 8, 5));
    assert_false(pattern_matches(bytes, 4 * GIB, 8, 5));
}

static void impossible_pages_are_refused(void **state)
{
    assert_null(pages_map(BIT(62)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_copy_moves_its_bytes_and_no_others),
        cmocka_unit_test(any_part_of_the_pattern_agrees_with_the_whole),
        cmocka_unit_test(one_wrong_bit_is_caught),
        cmocka_unit_test(stale_and_misplaced_data_is_caught),
        cmocka_unit_test(impossible_pages_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
