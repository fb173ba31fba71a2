/* Which line a sample of a Python thread counts for. */
#include "engine/trace/places.h"
#include "tests/support/run.h"

#include <stdlib.h>

enum { SCRIPT = 1, LIBRARY };
enum { AT_LINE_5 = 1, AT_LINE_6, IN_LIBRARY };

struct rig {
    struct wire_tables tables;
    struct place_list list;
    struct places *places;
};

static void ignore(void *context, const struct event *event)
{
}

static int set_up(void **state)
{
    struct rig *rig = *state = allocate(1, sizeof *rig);
    text_copy(rig->tables.files[SCRIPT], WIRE_PATH_BYTES, "/job/train.py");
    text_copy(rig->tables.files[LIBRARY], WIRE_PATH_BYTES, "/env/site-packages/torch/linear.py");
    rig->tables.frames[AT_LINE_5] = (struct wire_frame){10, 5, SCRIPT, .function = "<module>"};
    rig->tables.frames[AT_LINE_6] = (struct wire_frame){20, 6, SCRIPT, .function = "<module>"};
    rig->tables.frames[IN_LIBRARY] = (struct wire_frame){30, 134, LIBRARY, .function = "forward"};
    rig->list.sink = ignore;
    rig->places = places_create(&rig->list, &rig->tables, true, "/job");
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    places_destroy(rig->places);
    free(rig->list.items);
    free(rig);
    return 0;
}

/* The thread is in the library, which `caller` has called unless that is 0. */
static const char *sample(struct rig *rig, uint32_t thread, uint16_t caller)
{
    const struct wire_span span = {
        .kind = WIRE_SAMPLE, .thread = thread, .stack = WIRE_CALL_STACKS};
    rig->tables.stacks[span.stack] =
        (struct wire_stack){.depth = caller ? 2 : 1, .frames = {IN_LIBRARY, caller}};
    const int32_t place = places_origin(rig->places, &span).place;
    return rig->list.items[place - 1].name;
}

static void a_torn_sample_counts_for_its_threads_last_line(void **state)
{
    assert_string_equal(sample(*state, 1, AT_LINE_5), "train.py:5");
    assert_string_equal(sample(*state, 2, 0), "linear.py:134");
    for (int i = 0; i < 20; i++) {
        assert_string_equal(sample(*state, 1, AT_LINE_6), "train.py:6");
        assert_string_equal(sample(*state, 1, 0), "train.py:6");
        assert_string_equal(sample(*state, 1, 0), "train.py:6");
    }
}

static void a_torn_first_sample_is_soon_forgotten(void **state)
{
    sample(*state, 1, 0);
    for (int i = 0; i < 6; i++)
        sample(*state, 1, AT_LINE_5);
    assert_string_equal(sample(*state, 1, AT_LINE_5), "train.py:5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_torn_sample_counts_for_its_threads_last_line, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_torn_first_sample_is_soon_forgotten, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
