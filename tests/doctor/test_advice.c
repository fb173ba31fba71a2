/* What doctor and the explorer say to the owners of real workstations. */
#include "tests/doctor/findings.h"

#define DOCTOR "\"$BWSCOPE\" doctor "

static struct outcome examine(const char *scenario, const char *options)
{
    scratch_write("machine.ini", scenario);
    return run_shell(DOCTOR "--demo=machine.ini %s | tr -s ' \n' ' '", options);
}

static void nobody_is_told_to_do_what_they_cannot(void **state)
{
    static const char *const owners[][2] = {
        {"[gpu]\nname = RTX 4080 Laptop GPU\n", "ask the maker"},
        {"[machine]\nvirtual = yes\n[gpu]\n", "whoever runs the host"},
    };
    static const char *const faults[] = {"link = gen1x16", "efficiency-percent = 30",
                                         "replays-per-second = 50", "d2h-rate = 5 GB/s"};
    for (size_t owner = 0; owner < COUNT_OF(owners); owner++) {
        for (size_t fault = 0; fault < COUNT_OF(faults); fault++) {
            char scenario[128];
            snprintf(scenario, sizeof scenario, "%s%s", owners[owner][0], faults[fault]);
            const char *said = examine(scenario, "").out;
            assert_contains(said, owners[owner][1]);
            assert_lacks(said, "reseat");
            assert_lacks(said, "BIOS");
        }
    }
    assert_run(0, "Plug in", DOCTOR "--demo=battery");
    scratch_write("cool.ini", "[machine]\nbattery = yes\n[gpu]\npstate = 8\nlink = gen1x8\n");
    assert_run(0, "[power-saving]", DOCTOR "--demo=cool.ini");
    scratch_write(
        "x1.ini",
        "[machine]\ngpus = 2\n[gpu]\ncard = gen5x16\n[gpu 1]\nslot = gen3x1\nuplink = gen4x8\n");
    assert_run(0, "SIMULATED. Held back by its slot (GPU 1).", DOCTOR "--demo=x1.ini");
    assert_null(strstr(run_shell(DOCTOR "--demo=x1.ini").out, "shared-uplink"));
}

static void a_dock_under_wsl2_is_no_problem(void **state)
{
    const char *said =
        examine(
            "[machine]\nwsl = yes\n[gpu]\nslot = gen4x4\nuplink = gen1x1\ntunnel-rate = 3.3 GB/s\n",
            "")
            .out;
    assert_contains(said, "Inconclusive. A Thunderbolt or USB4 tunnel may limit copies");
    assert_lacks(said, "below-link");
}

static void no_laptop_is_wired_with_two_lanes_of_eight(void **state)
{
    assert_contains(
        examine("[gpu]\nname = RTX 4070 Laptop GPU\nslot = gen4x8\nlink = gen4x2\n", "").out,
        "Problem. The link is narrower than it should be");
    assert_contains(
        examine("[gpu]\nname = RTX 4070 Laptop GPU\nslot = gen4x8\nlink = gen4x4\n", "").out,
        "Healthy");
}

static void one_low_direction_points_at_the_host(void **state)
{
    const char *said = examine("[gpu]\nh2d-rate = 17 GB/s\n", "").out;
    assert_contains(said, "Only H2D is low");
    assert_contains(said, "NUMA");
    assert_lacks(said, "That fits");
    assert_lacks(said, "slot");
}

static void gen5_is_normal_at_the_rate_that_real_hosts_give_it(void **state)
{
    assert_contains(
        examine("[gpu]\ncard = gen5x16\nefficiency-percent = 80\nh2d-rate = 40 GB/s\n", "").out,
        "Healthy. Pinned copies are normal for Gen5 x16");
    assert_contains(
        examine("[gpu]\ncard = gen5x16\nefficiency-percent = 80\nh2d-rate = 36 GB/s\n", "").out,
        "Only H2D is low");
}

static void the_iommu_and_link_errors_are_evidence(void **state)
{
    const char *said = examine("[machine]\niommu = DMA-FQ\n[gpu]\nefficiency-percent = "
                               "30\nlink-errors-per-second = 10\n",
                               "")
                           .out;
    assert_contains(said, "IOMMU translates the GPU's addresses (DMA-FQ)");
    assert_contains(said, "errors since boot (AER)");
    assert_lacks(examine("[gpu]\nefficiency-percent = 30\n", "").out, "AER");
    assert_contains(assert_run(1, "", DOCTOR "--demo=peer-slow").out, "iommu=pt");
}

static void other_load_gets_the_right_next_step(void **state)
{
    const char *said = examine("[gpu]\n", "--load compute").out;
    assert_contains(said, "Leave out --load");
    assert_lacks(said, "when the GPU is idle");
    said = examine("[process]\nload = compute\n", "").out;
    assert_contains(said, "bwscope trace -- PROGRAM");
    assert_contains(said, "Pin the buffers");
}

static void each_gpu_is_told_its_own_node(void **state)
{
    const char *said = examine("[machine]\ngpus = 2\nnodes = 2\n[gpu 1]\nnode = 1\n", "").out;
    assert_contains(said, "numactl -N 0 -m 0");
    assert_contains(said, "numactl -N 1 -m 1");
}

static void findings_follow_the_unit(void **state)
{
    const char *said = examine("[gpu]\nlink = gen4x4\n", "--units Gb").out;
    assert_contains(said, "Gb/s H2D");
    assert_lacks(said, "GB/s");
}

static void a_duration_is_the_whole_runs(void **state)
{
    for (int seconds = 6; seconds <= 20; seconds += 14) {
        struct engine_config config = {
            .settings = settings_default(), .headless = true, .duration_ns = seconds * NS_PER_S};
        config.settings.experiment = EXPERIMENT_DOCTOR;
        struct rig *rig = rig_create(seconds == 6 ? "gen4" : "two-sockets", &config);
        while (!rig->model.progress.done)
            rig_run(rig, 0.05);
        assert_near((double)rig->model.now_ns / 1e9, seconds, 10);
        rig_destroy(rig);
    }
}

static void only_a_gpu_that_answers_counts(void **state)
{
    assert_contains(
        assert_run(1, "",
                   DOCTOR "--demo=lost --gpu 0 --expect-gpus 2 --duration 10 --record lost.jsonl")
            .out,
        "of which 1 failed");
    assert_run(1, "", DOCTOR "lost.jsonl --expect-gpus 2");
    assert_run(0, "Healthy", DOCTOR "--demo=workstation --gpu 0 --expect-gpus 2");
    assert_run(3, "",
               "\"$BWSCOPE\" measure --demo=workstation --gpu 0 --format json | " DOCTOR
               "- --expect-gpus 2");
}

static void the_explorer_starts_at_full_pace_on_an_idle_desktop(void **state)
{
    struct engine_config config = {.settings = settings_default()};
    config.settings.pace = PACE_AUTO;
    struct rig *rig = rig_create("idle-desktop", &config);
    rig_run(rig, 0.5);
    assert_int_equal(model_pace(&rig->model, 0), PACE_FULL);
    assert_false(rig->model.gpus[0]->condition.busy);
    rig_destroy(rig);
}

static void no_rate_is_held_against_a_resting_link(void **state)
{
    for (enum pace pace = PACE_FULL; pace <= PACE_GENTLE; pace++) {
        struct engine_config config = {.settings = settings_default()};
        config.settings.pace = pace;
        struct rig *rig = rig_create("idle-desktop", &config);
        for (int look = 0; look < 100; look++) {
            rig_run(rig, 0.05);
            const struct gpu_model *gpu = rig->model.gpus[0];
            assert_false(gpu->rates[DIRECTION_H2D].gb_per_s >
                         gpu_ceiling_gb_per_s(gpu, DIRECTION_H2D));
        }
        assert_string_equal(gpu_attachment_name(rig->model.gpus[0]).text,
                            pace == PACE_FULL ? "PCIe Gen4 x16" : "PCIe Gen1 x8 at rest");
        rig_destroy(rig);
    }
}

static void a_gb10_at_rest_is_neither_full_nor_throttled(void **state)
{
    struct engine_config config = {.settings = settings_default()};
    config.settings.paused = true;
    struct rig *rig = rig_create("gb10", &config);
    rig_run(rig, 6);
    assert_int_equal(rig->model.gpus[0]->telemetry.throttles, 0);
    assert_int_equal(rig->model.gpus[0]->condition.throttled_readings, 0);
    rig_destroy(rig);
    assert_run(0, "H2D", "\"$BWSCOPE\" measure --demo=gb10 --size 1G");
}

static void the_first_five_questions_are_answered(void **state)
{
#define PASTES "\"$BWSCOPE_SOURCE\"/tests/doctor/pastes/"
    assert_contains(assert_run(1, "", DOCTOR PASTES "lopsided.txt").out, "pinned memory");
    assert_run(0, "fits Gen1 x16 or Gen2 x8", DOCTOR PASTES "two-runs.txt");
    assert_lacks(assert_run(0, "differ twofold",
                            DOCTOR
                            "--rate 1000MB/s --memory pageable --link gen2x16 | tr -s ' \n' ' '")
                     .out,
                 "below-link");
    assert_lacks(assert_run(0, "a lane or two", DOCTOR "--rate 400MiB/s").out, "No problem found");
    assert_contains(assert_run(1, "", DOCTOR "--rate 400MiB/s --link gen2x8").out,
                    "Gen1 x2 or Gen2 x1");
    assert_contains(assert_run(2, "bwscope latency", DOCTOR "--rate 5ms").err, "bwscope trace");
    assert_run(0, "bwscope latency", DOCTOR "--rate 6GB/s");
}

static void a_configs_keys_are_not_blamed_on_the_user(void **state)
{
    scratch_write("config/bwscope/config.ini", "expect-gpus = 8\nmemory = pageable\n");
    assert_run(0, "as a pinned copy", "XDG_CONFIG_HOME=config " DOCTOR "--rate 18GB/s");
    assert_run(2, "--expect-gpus", DOCTOR "--rate 18GB/s --expect-gpus 8");
    assert_run(2, "one of h2d, d2h and d2d", DOCTOR "--rate 18GB/s --direction all");
}

static void compare_sees_a_gpu_lost_in_any_run(void **state)
{
    run_shell("\"$BWSCOPE\" measure --demo=gen4 --format json >good.json; cp good.json both.json;"
              "\"$BWSCOPE\" measure --demo=corrupt --format json >>both.json");
    assert_contains(assert_run(1, "", "\"$BWSCOPE\" compare good.json both.json").out, "lost 1");
    assert_run(3, "",
               "sed s/PASS/FAIL/ " PASTES "quick.txt | \"$BWSCOPE\" compare " PASTES "quick.txt -");
}

static void advice_for_windows_names_its_own_settings(void **state)
{
    static const char *const faults[] = {"far-numa", "host-memory", "peer-slow", "host-bursts",
                                         "jitter",   "link-idle",   "other-load"};
    static const char *const foreign[] = {"numactl", "/sys",  "sudo",         "lspci",
                                          "iommu=",  " top,", "bwscope trace"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const char *said =
            run_shell("(cat \"$BWSCOPE_SOURCE/scenarios/%s.ini\"; printf '[machine]\\nwindows = "
                      "yes\\n') >w.ini; " DOCTOR "--demo=w.ini --format csv",
                      faults[i])
                .out;
        assert_contains(said, strcmp(faults[i], "host-bursts") == 0 ? "pageable" : faults[i]);
        for (size_t word = 0; word < COUNT_OF(foreign); word++)
            assert_lacks(said, foreign[word]);
    }
    assert_run(0, "[spilled]",
               "\"$BWSCOPE\" measure --demo=windows --format json | sed -E 's/\"gb_per_s\": "
               "[0-9]{3}.*,/\"gb_per_s\": 12,/' | " DOCTOR "-");
    assert_run(3, "Windows has no transparent huge pages",
               "\"$BWSCOPE\" measure --demo=windows --memory huge-pages");
    assert_lacks(assert_run(0, "pinned", "\"$BWSCOPE\" measure --demo=windows --memory all").out,
                 "huge");
    assert_run(0, "when dwm.exe (1204) became bus",
               "\"$BWSCOPE\" record - --demo=windows --duration 12 | \"$BWSCOPE\" events -");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nobody_is_told_to_do_what_they_cannot),
        cmocka_unit_test(a_dock_under_wsl2_is_no_problem),
        cmocka_unit_test(advice_for_windows_names_its_own_settings),
        cmocka_unit_test(no_laptop_is_wired_with_two_lanes_of_eight),
        cmocka_unit_test(one_low_direction_points_at_the_host),
        cmocka_unit_test(gen5_is_normal_at_the_rate_that_real_hosts_give_it),
        cmocka_unit_test(the_iommu_and_link_errors_are_evidence),
        cmocka_unit_test(other_load_gets_the_right_next_step),
        cmocka_unit_test(each_gpu_is_told_its_own_node),
        cmocka_unit_test(findings_follow_the_unit),
        cmocka_unit_test(a_duration_is_the_whole_runs),
        cmocka_unit_test(only_a_gpu_that_answers_counts),
        cmocka_unit_test(the_explorer_starts_at_full_pace_on_an_idle_desktop),
        cmocka_unit_test(no_rate_is_held_against_a_resting_link),
        cmocka_unit_test(a_gb10_at_rest_is_neither_full_nor_throttled),
        cmocka_unit_test(the_first_five_questions_are_answered),
        cmocka_unit_test(a_configs_keys_are_not_blamed_on_the_user),
        cmocka_unit_test(compare_sees_a_gpu_lost_in_any_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
