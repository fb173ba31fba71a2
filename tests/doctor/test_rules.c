/* Rules on what real machines show and the simulator does not, made by editing a healthy model. */
#include "tests/doctor/findings.h"

#include "engine/doctor/doctor.h"
#include "engine/doctor/rules.h"

static void expect_findings(const struct model *model, struct expectations expected,
                            const char *problems, const char *notes)
{
    struct diagnosis diagnosis = judged(model, expected);
    assert_string_equal(finding_ids(&diagnosis, SEVERITY_PROBLEM).text, problems);
    assert_string_equal(finding_ids(&diagnosis, SEVERITY_NOTE).text, notes);
    diagnosis_finish(&diagnosis);
}

static void a_cloud_machine_raises_no_alarm(void **state)
{
    struct rig *rig = rig_finished("virtual-machine", EXPERIMENT_DOCTOR, NULL);
    struct gpu_model *gpu = rig->model.gpus[0];
    gpu->condition.throttles = BIT(THROTTLE_POWER_CAP);
    gpu->condition.throttled_readings = gpu->condition.readings;
    gpu->condition.replay_rises = gpu->condition.replays = 1;
    gpu->latency[DIRECTION_H2D].worst_ns = 20e6;
    gpu->info.hop_count = 2;
    gpu->info.hops[0].link = gpu->info.hops[1].link = (struct link){1, 1};
    expect_findings(&rig->model, (struct expectations){{5, 16}, 1, 40}, "",
                    "pageable virtual-machine");
    for (size_t i = 0; i < rig->model.host_count; i++)
        rig->model.host[i].gb_per_s = 12;
    expect_findings(&rig->model, (struct expectations){0}, "", "pageable virtual-machine");
    rig_destroy(rig);
}

static void hindered_copies_are_not_judged(void **state)
{
    const struct copy_spec hindrances[] = {
        {.load = LOAD_H2D}, {.pace = PACE_GENTLE},    {.both_ways = true},       {.hot = true},
        {.waited = true},   {.engine = ENGINE_BATCH}, {.memory = MEMORY_STAGED},
    };
    for (size_t i = 0; i < COUNT_OF(hindrances); i++) {
        struct rig *rig = rig_create("gen4", NULL);
        rig_run(rig, 0.05);
        struct result result = result_unknown(EXPERIMENT_LIVE, hindrances[i]);
        result.spec.size_bytes = 64 * MIB;
        result.gb_per_s = 1;
        rig->model.result_count = 0;
        model_fold(&rig->model, &(struct event){.type = EVENT_RESULT, .result = result});
        struct diagnosis diagnosis = judged(&rig->model, (struct expectations){0});
        assert_int_equal(diagnosis.finding_count, hindrances[i].load != LOAD_NONE);
        assert_contains(diagnosis.verdict, "Inconclusive");
        diagnosis_finish(&diagnosis);
        rig_destroy(rig);
    }
}

static void each_missed_demand_is_a_problem(void **state)
{
    struct rig *rig = rig_finished("gen4", EXPERIMENT_DOCTOR, NULL);
    expect_findings(&rig->model, (struct expectations){{4, 16}, 1, 20}, "", "pageable");
    expect_findings(&rig->model, (struct expectations){.gpus = 2}, "expectation", "pageable");
    expect_findings(&rig->model, (struct expectations){.link = {5, 16}}, "expectation", "pageable");
    expect_findings(&rig->model, (struct expectations){.min_gb_per_s = 30}, "expectation",
                    "pageable");
    rig->model.gpus[0]->condition.busy = true;
    expect_findings(&rig->model, (struct expectations){.min_gb_per_s = 30}, "", "other-load");
    rig_destroy(rig);
}

static void a_link_that_fell_is_not_taken_for_a_misreading(void **state)
{
    struct rig *rig = rig_create("retrain", NULL);
    rig_run(rig, 13);
    expect_findings(&rig->model, (struct expectations){0}, "link-narrow", "");
    rig_destroy(rig);
}

static void the_odd_machine_is_named(void **state)
{
    struct rig *rigs[] = {
        rig_finished("[machine]\nmemory-rate = 100 GB/s", EXPERIMENT_DOCTOR, NULL),
        rig_finished("[machine]\nmemory-rate = 70 GB/s", EXPERIMENT_DOCTOR, NULL),
        rig_finished("[machine]\nmemory-rate = 100 GB/s\n[gpu]\nefficiency-percent = 40",
                     EXPERIMENT_DOCTOR, NULL),
    };
    const struct named_model sources[] = {
        {"good", &rigs[0]->model}, {"lost-dimm", &rigs[1]->model}, {"slow", &rigs[2]->model}};
    struct diagnosis diagnosis;
    doctor_judge(sources, COUNT_OF(sources), &(struct expectations){0}, &diagnosis);
    assert_string_equal(finding_ids(&diagnosis, SEVERITY_PROBLEM).text, "slower-than-siblings");
    assert_contains(diagnosis.verdict, "(slow)");
    assert_int_equal(finding_named(&diagnosis, "host-memory")->source, 1);
    diagnosis_finish(&diagnosis);
    for (size_t i = 0; i < COUNT_OF(rigs); i++)
        rig_destroy(rigs[i]);
}

static void a_typed_rate_is_judged_by_its_share(void **state)
{
    static const struct {
        double gb_per_s;
        struct link link;
        const char *says;
    } cases[] = {
        {10.3, {3, 16}, "Healthy"},
        {10.2, {3, 16}, "No problem found. Copies are a little slow"},
        {8.7, {3, 16}, "No problem found. Copies are a little slow"},
        {8.6, {3, 16}, "Problem. Copies are far slower"},
        {2.25, {0, 0}, "a Thunderbolt dock, or a slow Gen3 x4"},
        {400, {0, 0}, "No PCIe link is that fast"},
        {17, {3, 16}, "faster than Gen3 x16 can be"},
        {13,
         {0, 0},
         "Inconclusive. The rate is 13.0 GB/s. That fits Gen3 x16, Gen4 x8 or Gen5 x4;"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct diagnosis diagnosis;
        doctor_judge_rate(cases[i].gb_per_s, &(struct copy_hints){0},
                          &(struct expectations){cases[i].link}, &diagnosis);
        assert_contains(diagnosis.verdict, cases[i].says);
        diagnosis_finish(&diagnosis);
    }
}

static void the_manual_lists_the_rules(void **state)
{
    char *manual = source_text("docs/doctor.md");
    const char *row = strstr(manual, "\n| `healthy` |");
    assert_non_null(row);
    for (size_t i = 0; i < rule_count; i++) {
        size_t first = 0;
        while (strcmp(rules[first].id, rules[i].id) != 0)
            first++;
        if (first < i)
            continue;
        row = strchr(row + 1, '\n');
        assert_non_null(text_after(row + 1, label("| `%s` |", rules[i].id).text));
    }
    assert_non_null(text_after(strchr(row + 1, '\n'), "\n\n"));
    free(manual);
}

static void set_pageable_h2d(struct model *model, double gb_per_s)
{
    for (size_t i = 0; i < model->result_count; i++) {
        struct result *result = &model->results[i].result;
        if (result->spec.memory == MEMORY_PAGEABLE && result->spec.direction == DIRECTION_H2D)
            result->gb_per_s = result->p95 = gb_per_s;
    }
}

static void a_busy_hosts_lopsided_pageable_copies_are_no_problem(void **state)
{
    /* D2H is 9.8 GB/s. */
    struct rig *rig = rig_finished("gen4", EXPERIMENT_DOCTOR, NULL);
    set_pageable_h2d(&rig->model, 2.2);
    expect_findings(&rig->model, (struct expectations){0}, "", "asymmetric");
    set_pageable_h2d(&rig->model, 1);
    expect_findings(&rig->model, (struct expectations){0}, "asymmetric", "");
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cloud_machine_raises_no_alarm),
        cmocka_unit_test(hindered_copies_are_not_judged),
        cmocka_unit_test(each_missed_demand_is_a_problem),
        cmocka_unit_test(a_link_that_fell_is_not_taken_for_a_misreading),
        cmocka_unit_test(the_odd_machine_is_named),
        cmocka_unit_test(a_typed_rate_is_judged_by_its_share),
        cmocka_unit_test(the_manual_lists_the_rules),
        cmocka_unit_test(a_busy_hosts_lopsided_pageable_copies_are_no_problem),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
