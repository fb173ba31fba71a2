/* Which line a sample of a Python thread counts for, and a copy by JAX's own thread. */
#include "engine/trace/places.h"
#include "tests/support/run.h"

#include <stdlib.h>

enum { SCRIPT = 1, LIBRARY, JAX, PLUGIN, QUEUE };
enum {
    AT_LINE_5 = 1,
    AT_LINE_6,
    AT_LINE_7,
    IN_LIBRARY,
    IN_DEVICE_PUT,
    IN_PLUGIN,
    IN_VALUE,
    IN_QUEUE
};
enum { UNSEEN = 0 };
#define BATCH_BYTES (100 * MIB)

struct rig {
    struct wire_tables tables;
    struct place_list list;
    struct places *places;
    uint64_t now_ns;
    uint32_t correlation;
    uint16_t waits_at;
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
    text_copy(rig->tables.files[JAX], WIRE_PATH_BYTES, "/env/site-packages/jax/_src/api.py");
    text_copy(rig->tables.files[PLUGIN], WIRE_PATH_BYTES, "/env/site-packages/jax_plugins/xla.so");
    rig->tables.frames[AT_LINE_7] = (struct wire_frame){30, 7, SCRIPT, .function = "<module>"};
    rig->tables.frames[IN_DEVICE_PUT] = (struct wire_frame){40, 9, JAX, .function = "device_put"};
    rig->tables.frames[IN_PLUGIN] = (struct wire_frame){50, 0, PLUGIN, WIRE_NATIVE};
    rig->tables.frames[IN_VALUE] = (struct wire_frame){60, 19, JAX, .function = "_value"};
    text_copy(rig->tables.files[QUEUE], WIRE_PATH_BYTES, "/env/lib/python3.12/queue.py");
    rig->tables.frames[IN_QUEUE] = (struct wire_frame){70, 171, QUEUE, .function = "get"};
    rig->tables.stacks[1] = (struct wire_stack){.depth = 1, .frames = {IN_PLUGIN}};
    rig->waits_at = AT_LINE_7;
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

static void sample_at(struct rig *rig, uint16_t inner, uint16_t line)
{
    rig->now_ns += NS_PER_MS;
    rig->tables.stacks[WIRE_CALL_STACKS] =
        (struct wire_stack){.depth = line ? 2 : 1, .frames = {inner, line}};
    places_origin(rig->places, &(struct wire_span){rig->now_ns, .kind = WIRE_SAMPLE, .thread = 1,
                                                   .stack = WIRE_CALL_STACKS});
}

/* Returns the copy's place. */
static int32_t upload(struct rig *rig, uint16_t handed_at, uint64_t bytes)
{
    rig->now_ns += 30 * NS_PER_MS;
    if (handed_at != UNSEEN)
        sample_at(rig, IN_DEVICE_PUT, handed_at);
    sample_at(rig, rig->waits_at, 0);
    const struct wire_span copy = {rig->now_ns, .bytes = bytes, .kind = WIRE_COPY_CALL,
                                   .direction = WIRE_H2D, .stack = 1};
    return places_origin(rig->places, &copy).place;
}

/* Makes uploads of which one in `period` is seen at line 6, and counts those that are in the end
 * put down to a line. */
static int count_at(struct rig *rig, const char *name, int period, uint64_t bytes)
{
    int32_t places[400];
    int count = 0;
    for (int i = 0; i < (int)COUNT_OF(places); i++)
        places[i] = upload(rig, period && i % period == period - 1 ? AT_LINE_6 : UNSEEN, bytes);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        count += strcmp(rig->list.items[places[i] - 1].name, name) == 0;
    return count;
}

static void a_hand_over_that_is_seldom_seen_has_all_its_copies(void **state)
{
    upload(*state, AT_LINE_6, BATCH_BYTES);
    assert_int_equal(count_at(*state, "train.py:6", 40, BATCH_BYTES), 400);
}

/* Pinned data needs no staging, so its copy begins before the thread is sampled again. */
static int32_t upload_at_once(struct rig *rig, uint16_t handed_at)
{
    rig->now_ns += 30 * NS_PER_MS;
    sample_at(rig, IN_DEVICE_PUT, handed_at);
    const struct wire_span copy = {rig->now_ns, .bytes = BATCH_BYTES, .kind = WIRE_COPY_CALL,
                                   .direction = WIRE_H2D, .stack = 1};
    return places_origin(rig->places, &copy).place;
}

static void a_pinned_hand_over_gets_back_the_copies_that_were_guessed(void **state)
{
    struct rig *rig = *state;
    int32_t guessed = upload_at_once(rig, AT_LINE_6);
    for (int i = 0; i < 40; i++)
        guessed = upload(rig, UNSEEN, BATCH_BYTES);
    assert_int_equal(upload_at_once(rig, AT_LINE_6), guessed);
    assert_string_equal(rig->list.items[guessed - 1].name, "train.py:6");
}

/* The line that hands them over waits for them too. */
static int32_t load(struct rig *rig, int count, uint64_t bytes)
{
    int32_t place = 0;
    rig->waits_at = AT_LINE_5;
    for (int i = 0; i < count; i++)
        place = upload(rig, AT_LINE_5, bytes);
    rig->waits_at = AT_LINE_7;
    return place;
}

static void a_jitted_call_has_its_copies_though_another_line_made_the_first(void **state)
{
    load(*state, 1, BATCH_BYTES);
    assert_int_equal(count_at(*state, "train.py:7", 0, BATCH_BYTES), 400);
}

static void weights_keep_their_line_and_take_no_batches(void **state)
{
    struct rig *rig = *state;
    const int32_t weights = load(rig, 50, BATCH_BYTES + MIB);
    assert_int_equal(count_at(rig, "train.py:7", 0, BATCH_BYTES), 398);
    assert_string_equal(rig->list.items[weights - 1].name, "train.py:5");
}

static void an_evaluation_leaves_a_short_training_its_copies(void **state)
{
    struct rig *rig = *state;
    for (int is_handed = 0; is_handed < 2; is_handed++) {
        const uint64_t bytes = BATCH_BYTES << is_handed;
        int32_t training = 0;
        int32_t evaluation = 0;
        rig->waits_at = AT_LINE_7;
        for (int i = 0; i < 20; i++)
            training = upload(rig, UNSEEN, bytes);
        rig->waits_at = AT_LINE_5;
        for (int i = 0; i < 10; i++)
            evaluation = upload(rig, is_handed ? AT_LINE_6 : UNSEEN, bytes);
        assert_string_equal(rig->list.items[training - 1].name, "train.py:7");
        assert_string_equal(rig->list.items[evaluation - 1].name,
                            is_handed ? "train.py:6" : "train.py:5");
    }
}

static void a_later_hand_over_leaves_a_long_loop_its_copies(void **state)
{
    struct rig *rig = *state;
    const int32_t first = upload(rig, UNSEEN, BATCH_BYTES);
    assert_int_equal(count_at(rig, "train.py:7", 0, BATCH_BYTES), 400);
    assert_int_equal(count_at(rig, "train.py:6", 10, BATCH_BYTES), 391);
    assert_string_equal(rig->list.items[first - 1].name, "train.py:7");
}

static struct origin upload_handed(struct rig *rig, uint16_t line, uint64_t bytes)
{
    const uint16_t stack = 1 + line;
    rig->tables.stacks[stack] = (struct wire_stack){.depth = 2, .frames = {IN_DEVICE_PUT, line}};
    const struct wire_span copy = {rig->now_ns, .bytes = bytes,         .hand_over = stack,
                                   .stack = 1,  .kind = WIRE_COPY_CALL, .direction = WIRE_H2D};
    return places_origin(rig->places, &copy);
}

static void a_hand_over_that_the_library_saw_outweighs_samples_and_marks_its_own_loop(void **state)
{
    struct rig *rig = *state;
    sample_at(rig, IN_DEVICE_PUT, AT_LINE_5);
    const struct origin batch = upload_handed(rig, AT_LINE_6, BATCH_BYTES);
    const struct origin labels = upload_handed(rig, AT_LINE_5, 100);
    assert_string_equal(rig->list.items[batch.place - 1].name, "train.py:6");
    assert_string_equal(rig->list.items[labels.place - 1].name, "train.py:5");
    assert_int_equal(labels.path, 0);
    assert_int_not_equal(batch.path, 0);
    assert_int_not_equal(batch.path, upload_handed(rig, AT_LINE_7, BATCH_BYTES).path);
}

/* A thread is there as the next copy begins. */
static void glimpse(struct rig *rig, enum wire_direction direction, uint16_t inner, uint16_t line)
{
    rig->tables.stacks[WIRE_CALL_STACKS] =
        (struct wire_stack){.depth = line ? 2 : 1, .frames = {inner, line}};
    places_add_glimpse(rig->places, &(struct wire_span){.correlation = rig->correlation + 1,
                                                        .thread = 1,
                                                        .stack = WIRE_CALL_STACKS,
                                                        .direction = direction});
}

/* Returns the name of the copy's place. */
static const char *copy_scalar(struct rig *rig, enum wire_direction direction)
{
    const struct wire_span copy = {rig->now_ns,
                                   .bytes = 4,
                                   .correlation = ++rig->correlation,
                                   .stack = 1,
                                   .kind = WIRE_COPY_CALL,
                                   .direction = direction};
    const int32_t place = places_origin(rig->places, &copy).place;
    return rig->list.items[place - 1].name;
}

static void a_scalar_belongs_to_the_first_thread_at_work(void **state)
{
    sample_at(*state, IN_DEVICE_PUT, AT_LINE_5);
    glimpse(*state, WIRE_H2D, IN_QUEUE, AT_LINE_5);
    glimpse(*state, WIRE_H2D, IN_LIBRARY, AT_LINE_6);
    glimpse(*state, WIRE_H2D, IN_LIBRARY, AT_LINE_7);
    assert_string_equal(copy_scalar(*state, WIRE_H2D), "train.py:6");
    /* CUPTI gives the next call the same correlation. */
    ((struct rig *)*state)->correlation--;
    glimpse(*state, WIRE_H2D, IN_LIBRARY, AT_LINE_7);
    assert_string_equal(copy_scalar(*state, WIRE_H2D), "train.py:7");
}

static void a_download_belongs_to_the_thread_that_waits_for_a_value(void **state)
{
    sample_at(*state, IN_VALUE, AT_LINE_5);
    glimpse(*state, WIRE_D2H, IN_LIBRARY, AT_LINE_6);
    glimpse(*state, WIRE_D2H, IN_VALUE, AT_LINE_7);
    assert_string_equal(copy_scalar(*state, WIRE_D2H), "train.py:7");
    glimpse(*state, WIRE_D2H, IN_LIBRARY, AT_LINE_6);
    assert_string_equal(copy_scalar(*state, WIRE_D2H), "train.py:5");
}

static void a_torn_glimpse_or_sample_gives_no_copy_its_line(void **state)
{
    sample_at(*state, IN_VALUE, AT_LINE_5);
    sample_at(*state, IN_VALUE, 0);
    glimpse(*state, WIRE_D2H, IN_VALUE, 0);
    assert_string_equal(copy_scalar(*state, WIRE_D2H), "train.py:5");
}

static void a_download_knows_the_samples_that_wait_for_it(void **state)
{
    struct rig *rig = *state;
    glimpse(rig, WIRE_D2H, IN_VALUE, AT_LINE_7);
    const struct origin waiting = places_origin(
        rig->places,
        &(struct wire_span){.kind = WIRE_SAMPLE, .thread = 1, .stack = WIRE_CALL_STACKS});
    const struct wire_span copy = {
        .bytes = MIB, .correlation = 1, .stack = 1, .kind = WIRE_COPY_CALL, .direction = WIRE_D2H};
    assert_true(waiting.awaits_download);
    assert_int_equal(places_origin(rig->places, &copy).awaited_at, waiting.place);
}

static void a_download_at_a_guessed_line_does_not_confirm_the_guess(void **state)
{
    struct rig *rig = *state;
    const int32_t guessed = upload(rig, UNSEEN, BATCH_BYTES);
    glimpse(rig, WIRE_D2H, IN_VALUE, AT_LINE_7);
    assert_string_equal(copy_scalar(rig, WIRE_D2H), "train.py:7");
    upload_at_once(rig, AT_LINE_6);
    assert_string_equal(rig->list.items[guessed - 1].name, "train.py:6");
    glimpse(rig, WIRE_D2H, IN_VALUE, AT_LINE_7);
    assert_string_equal(copy_scalar(rig, WIRE_D2H), "train.py:7");
}

static void a_wrong_guess_does_not_rename_the_line_of_a_hand_over(void **state)
{
    struct rig *rig = *state;
    upload(rig, UNSEEN, BATCH_BYTES);
    const struct origin labels = upload_handed(rig, AT_LINE_7, 100);
    assert_true(count_at(rig, "train.py:6", 1, BATCH_BYTES) > 390);
    assert_string_equal(rig->list.items[labels.place - 1].name, "train.py:7");
}

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_torn_sample_counts_for_its_threads_last_line),
        RIG_TEST(a_torn_first_sample_is_soon_forgotten),
        RIG_TEST(a_hand_over_that_is_seldom_seen_has_all_its_copies),
        RIG_TEST(a_pinned_hand_over_gets_back_the_copies_that_were_guessed),
        RIG_TEST(a_jitted_call_has_its_copies_though_another_line_made_the_first),
        RIG_TEST(weights_keep_their_line_and_take_no_batches),
        RIG_TEST(an_evaluation_leaves_a_short_training_its_copies),
        RIG_TEST(a_later_hand_over_leaves_a_long_loop_its_copies),
        RIG_TEST(a_hand_over_that_the_library_saw_outweighs_samples_and_marks_its_own_loop),
        RIG_TEST(a_scalar_belongs_to_the_first_thread_at_work),
        RIG_TEST(a_download_belongs_to_the_thread_that_waits_for_a_value),
        RIG_TEST(a_torn_glimpse_or_sample_gives_no_copy_its_line),
        RIG_TEST(a_download_knows_the_samples_that_wait_for_it),
        RIG_TEST(a_download_at_a_guessed_line_does_not_confirm_the_guess),
        RIG_TEST(a_wrong_guess_does_not_rename_the_line_of_a_hand_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
