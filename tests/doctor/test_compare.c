/* Which rows compare pairs, and when it calls B slower. */
#include "tests/doctor/findings.h"

#include "engine/compare/compare.h"
#include "engine/import/import.h"

#define CSV(tag, rate, size) \
    "bandwidthTest-" tag ", Bandwidth = " rate " GB/s, Time = 0.001 s, Size = " size " bytes\n"
#define H2D(rate) CSV("H2D-Pinned", rate, "32000000")

/* Each row's change, or the fault. */
static struct label compare_texts(const char *a, const char *b, double tolerance_percent)
{
    struct runs runs[SIDE_COUNT] = {runs_of(a), runs_of(b)};
    struct named_model *sources[SIDE_COUNT] = {runs_named_models(&runs[0]),
                                               runs_named_models(&runs[1])};
    const struct side sides[SIDE_COUNT] = {{sources[0], runs[0].count},
                                           {sources[1], runs[1].count}};
    struct comparison comparison;
    struct fault fault = {FAULT_NONE};
    struct label outcome = {""};
    if (!comparison_init(sides, tolerance_percent, &comparison, &fault))
        outcome = label("%s", fault.cause);
    for (size_t i = 0; i < comparison.row_count; i++)
        text_join(outcome.text, sizeof outcome.text, " ",
                  NAME_OF(changes, comparison.rows[i].change));
    comparison_finish(&comparison);
    for (int side = 0; side < SIDE_COUNT; side++) {
        free(sources[side]);
        runs_finish(&runs[side]);
    }
    return outcome;
}

static void slower_means_beyond_tolerance_and_noise(void **state)
{
    assert_string_equal(compare_texts(H2D("50.0"), H2D("49.0"), 0).text, "noise");
    assert_string_equal(compare_texts(H2D("50.0"), H2D("48.0"), 5).text, "tolerated");
    assert_string_equal(compare_texts(H2D("50.0"), H2D("47.0"), 5).text, "slower");
    assert_string_equal(compare_texts(H2D("50.0"), H2D("47.0"), 10).text, "tolerated");
    assert_string_equal(compare_texts(H2D("47.0"), H2D("50.0"), 5).text, "faster");
    assert_string_equal(compare_texts(H2D("50.0"), H2D("0.0"), 5).text, "slower");
    assert_string_equal(compare_texts(H2D("0.0"), H2D("0.0"), 5).text, "noise");
    assert_string_equal(compare_texts(H2D("44.0") H2D("50.0") H2D("55.0"), H2D("47.0"), 5).text,
                        "noise");
    assert_string_equal(compare_texts(H2D("25.0"), H2D("25.0") H2D("3.0"), 5).text, "slower");
    assert_string_equal(compare_texts(H2D("25.0") H2D("3.0"), H2D("3.0"), 5).text, "slower");
}

#define NVBANDWIDTH(host, devices, cells)                                                 \
    "nvbandwidth Version: v0.8\n" host "\n" devices "Running host_to_device_memcpy_ce.\n" \
    "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n" cells "\n"

static void a_paste_from_the_same_host_can_lose_a_gpu(void **state)
{
    scratch_write("two",
                  NVBANDWIDTH("n1", "Device 0: A (00000000:08:00)\nDevice 1: A (00000000:18:00)\n",
                              "0 1\n0 55.00 25.00"));
    scratch_write("one", NVBANDWIDTH("n1", "Device 0: A (00000000:18:00)\n", "0\n0 25.00"));
    scratch_write("other", NVBANDWIDTH("n2", "Device 0: A (00000000:08:00)\n", "0\n0 55.00"));
    assert_contains(assert_run(1, "", "\"$BWSCOPE\" compare two one").out,
                    "lost 1 of A's GPUs. What is left is nowhere slower");
    assert_run(0, "nowhere slower", "\"$BWSCOPE\" compare two other");
}

static void only_like_rows_are_paired(void **state)
{
    static const char *const others[][2] = {
        {CSV("H2D-Pinned", "25.0", "67108864"), "slower"},
        {CSV("H2D-Pinned", "25.0", "67108864") H2D("50.0"), "noise"},
        {"Device 3: A\n" H2D("50.0"), "noise"},
        {CSV("H2D-Pinned", "1.0", "4000"), "no result in common"},
        {CSV("H2D-Paged", "9.0", "32000000"), "no result in common"},
        {CSV("D2D", "900.0", "67108864"), "no result in common"},
        {CSV("D2H-Paged", "9.0", "32000000") CSV("D2D", "1800.0", "32000000"), "noise"},
        {"Device 0: A\n" H2D("50.0") "Device 0: B\n" H2D("9.0"), "runs on different GPUs"},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_contains(
            compare_texts(H2D("50.0") CSV("D2D", "1800.0", "32000000"), others[i][0], 5).text,
            others[i][1]);
}

/* `edit` may change B's model first. */
static struct comparison compare_machines(const char *a, const char *b,
                                          void (*edit)(struct model *))
{
    struct rig *rigs[] = {rig_finished(a, EXPERIMENT_DOCTOR, NULL),
                          rig_finished(b, EXPERIMENT_DOCTOR, NULL)};
    if (edit)
        edit(&rigs[1]->model);
    const struct named_model sources[] = {{"a", &rigs[0]->model}, {"b", &rigs[1]->model}};
    const struct side sides[SIDE_COUNT] = {{&sources[0], 1}, {&sources[1], 1}};
    struct comparison comparison;
    struct fault fault = {FAULT_NONE};
    assert_true(comparison_init(sides, 5, &comparison, &fault));
    rig_destroy(rigs[0]);
    rig_destroy(rigs[1]);
    return comparison;
}

/* Host memory has a fixed allowance of 5%, which is too little for a machine this noisy. */
static void forget_host(struct model *model)
{
    model->host_count = 0;
}

static void another_seed_is_noise(void **state)
{
    for (int seed = 2; seed < 12; seed++) {
        char other[64];
        snprintf(other, sizeof other, "[machine]\nnoise-percent = 4\nseed = %d", seed);
        struct comparison comparison =
            compare_machines("[machine]\nnoise-percent = 4", other, forget_host);
        assert_int_equal(comparison.slower_count, 0);
        assert_int_equal(comparison.difference_count, 0);
        comparison_finish(&comparison);
    }
}

static void a_lesser_link_is_slower_and_named(void **state)
{
    struct comparison comparison = compare_machines("gen4", "link-narrow", NULL);
    assert_int_equal(comparison.rows[0].change, CHANGE_SLOWER);
    assert_near(comparison.rows[0].change_percent, -75, 2);
    assert_int_equal(comparison.difference_count, 1);
    assert_string_equal(comparison.differences[0].what.text, "GPU 0 link");
    assert_string_equal(comparison.differences[0].values[SIDE_B].text, "Gen4 x4");
    comparison_finish(&comparison);
}

static void lengthen_tail(struct model *model)
{
    model->gpus[0]->latency[DIRECTION_H2D].p99_ns *= 3;
}

static void a_longer_tail_is_slower(void **state)
{
    struct comparison comparison = compare_machines("gen5", "gen5", lengthen_tail);
    assert_int_equal(comparison.slower_count, 1);
    comparison_finish(&comparison);
}

static void swap_uuids(struct model *model)
{
    const struct gpu_info first = model->gpus[0]->info;
    memcpy(model->gpus[0]->info.uuid, model->gpus[1]->info.uuid, sizeof first.uuid);
    memcpy(model->gpus[1]->info.uuid, first.uuid, sizeof first.uuid);
}

static void renumbered_gpus_are_matched_by_uuid(void **state)
{
    struct comparison comparison =
        compare_machines("[machine]\ngpus = 2\n[gpu 0]\nslot = gen4x4",
                         "[machine]\ngpus = 2\n[gpu 1]\nslot = gen4x4", swap_uuids);
    assert_int_equal(comparison.slower_count + comparison.difference_count, 0);
    comparison_finish(&comparison);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slower_means_beyond_tolerance_and_noise),
        cmocka_unit_test(a_paste_from_the_same_host_can_lose_a_gpu),
        cmocka_unit_test(only_like_rows_are_paired),
        cmocka_unit_test(another_seed_is_noise),
        cmocka_unit_test(a_lesser_link_is_slower_and_named),
        cmocka_unit_test(a_longer_tail_is_slower),
        cmocka_unit_test(renumbered_gpus_are_matched_by_uuid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
