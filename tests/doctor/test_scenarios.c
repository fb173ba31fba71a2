/* Doctor's whole run on simulated machines: each fault is found, and nothing else is. */
#include "engine/base/random.h"
#include "engine/doctor/doctor.h"
#include "tests/doctor/findings.h"

enum { RANDOM_MACHINES = 450 };

static const struct scenario_case {
    const char *scenario, *problems, *notes;
    bool healthy;
} cases[] = {
    {"gen1", "", "", true},
    {"gen2", "", "", true},
    {"gen3", "", "pageable", true},
    {"gen4", "", "pageable", true},
    {"gen5", "", "pageable", true},
    {"laptop", "", "link-narrow pageable link-idle", true},
    {"virtual-machine", "", "pageable virtual-machine", true},
    {"wsl2", "", "pageable virtual-machine", true},
    {"grace-hopper", "", "pageable", true},
    {"integrated", "", "pageable", true},
    {"two-sockets", "", "pageable", true},
    {"split-lanes", "", "link-narrow pageable", true},
    {"workstation", "", "link-narrow pageable link-idle no-p2p", false},
    {"link-idle", "", "pageable link-idle", true},
    {"upstream-limit", "", "upstream-limit", false},
    {"shared-uplink", "", "shared-uplink pageable", true},
    {"far-numa", "", "far-numa pageable", true},
    {"jitter", "", "jitter pageable", true},
    {"no-p2p", "", "pageable no-p2p", true},
    {"above-link", "", "above-link", false},
    {"other-load", "", "other-load", false},
    {"confidential", "", "confidential virtual-machine", false},
    {"link-narrow", "link-narrow", NULL, false},
    {"link-slow", "link-slow", NULL, false},
    {"below-link", "below-link", NULL, false},
    {"slower-than-siblings", "slower-than-siblings", NULL, false},
    {"host-memory", "host-memory", NULL, false},
    {"asymmetric", "asymmetric", NULL, false},
    {"throttled", "throttled", NULL, false},
    {"replays", "replays", NULL, false},
    {"corrupt", "corrupt", NULL, false},
    {"[gpu]\nlink = gen1x4", "link-narrow", NULL, false},
    {"[gpu]\nslot = gen4x8\nlink = gen1x8", "link-slow", NULL, false},
    {"[gpu]\nslot = gen3x16", "", "link-slow pageable", true},
    {"[gpu]\nefficiency-percent = 60", "", "below-link pageable", false},
    {"[machine]\ngpus = 4\n[gpu 2]\nlink = gen4x4", "link-narrow", NULL, false},
    {"[machine]\ngpus = 4\n[gpu 2]\nreplays-per-second = 50", "replays", NULL, false},
    {"[machine]\ngpus = 2\nmemory-rate = 12 GB/s", "host-memory", NULL, false},
    {"[machine]\ngpus = 4\nmemory-rate = 50 GB/s", "", "host-memory pageable", true},
    {"[machine]\ngpus = 2\n[process]\ngpu = 1\nload = h2d", "", "other-load pageable", false},
    {"[machine]\nvirtual = yes\nnodes = 2\n[gpu]\nnode = 1", "", "pageable virtual-machine", true},
    {"[machine]\nnodes = 2\ncan-bind = no\n[gpu]\nnode = 1", "", "far-numa pageable", false},
    {"[machine]\nnodes = 2\ncan-bind = no\nvirtual = yes\n[gpu]\nnode = 1", "",
     "far-numa pageable virtual-machine", false},
    {"[process]\nload = compute", "", "other-load pageable", true},
    {"laptop-wsl2", "", "link-narrow pageable link-idle virtual-machine", true},
    {"battery", "", "power-saving link-idle", true},
    {"windows", "", "pageable", true},
    {"idle-desktop", "", "pageable link-idle", true},
    {"usb4-dock", "", "upstream-limit", false},
    {"gb10", "", "pageable", true},
    {"peer-slow", "peer-slow", NULL, false},
    {"[machine]\nvirtual = yes\n[gpu]\nslot = gen4x8", "", "link-narrow pageable virtual-machine",
     true},
    {"[gpu]\nname = NVIDIA GeForce RTX 5060\ncard = gen5x16\nlink = gen5x8", "", "pageable", true},
    {"[gpu]\nname = NVIDIA GeForce RTX 4080 Laptop GPU\nlink = gen4x8", "", "link-narrow pageable",
     true},
    {"[gpu]\nlink = gen1x8\npstate = 8", "", "power-saving", true},
    {"[gpu]\nslot = gen4x4\nuplink = gen1x1\ntunnel-rate = 1.3 GB/s", "", "upstream-limit", false},
    {"[gpu]\nname = NVIDIA GH200 480GB\nclaims = gen4x1", "", "pageable", true},
    {"[gpu]\nh2d-rate = 17 GB/s", "", "below-link pageable", false},
    {"[gpu]\nefficiency-percent = 50\n[process]\ngraphics = yes\nload = game\nframe-time = 4ms", "",
     "other-load pageable", false},
    {"[machine]\ngpus = 2\n[gpu 1]\nslot = gen4x4", "", "link-narrow pageable", false},
    {"[process]\nname = idle-notebook", "", "pageable", true},
};

static void each_scenario_gives_its_finding_in_time(void **state)
{
    int wrong = 0;
    for (const struct scenario_case *it = cases; it < cases + COUNT_OF(cases); it++) {
        struct rig *rig = rig_finished(it->scenario, EXPERIMENT_DOCTOR, NULL);
        struct diagnosis diagnosis = judged(&rig->model, (struct expectations){0});
        const struct label problems = finding_ids(&diagnosis, SEVERITY_PROBLEM);
        const struct label notes = finding_ids(&diagnosis, SEVERITY_NOTE);
        const int64_t max_ns = (bit_count(rig->model.gpu_set) == 1 ? 5 : 20) * NS_PER_S;
        if (strcmp(problems.text, it->problems) != 0 ||
            (it->notes && strcmp(notes.text, it->notes) != 0) || diagnosis.healthy != it->healthy ||
            rig->model.now_ns > max_ns) {
            print_error("%s: problems '%s', notes '%s', %.1f s: %s\n", it->scenario, problems.text,
                        notes.text, (double)rig->model.now_ns / 1e9, diagnosis.verdict);
            wrong++;
        }
        diagnosis_finish(&diagnosis);
        rig_destroy(rig);
    }
    assert_int_equal(wrong, 0);
}

static void a_small_size_in_use_is_noted(void **state)
{
    struct settings settings = settings_default();
    settings.size_bytes = 4 * KIB;
    struct rig *rig = rig_finished("gen4", EXPERIMENT_DOCTOR, &settings);
    struct diagnosis diagnosis = judged(&rig->model, (struct expectations){0});
    assert_contains(finding_named(&diagnosis, "small-transfers")->evidence, "4 KiB");
    assert_true(diagnosis.healthy);
    diagnosis_finish(&diagnosis);
    rig_destroy(rig);
}

static void a_run_in_progress_raises_no_alarm(void **state)
{
    struct engine_config config = {.settings = settings_default(), .headless = true};
    config.settings.experiment = EXPERIMENT_DOCTOR;
    struct rig *rig = rig_create("workstation", &config);
    for (; !rig->model.progress.done; rig_run(rig, 0.05)) {
        struct diagnosis diagnosis = judged(&rig->model, (struct expectations){.gpus = 2});
        assert_string_equal(finding_ids(&diagnosis, SEVERITY_PROBLEM).text, "");
        diagnosis_finish(&diagnosis);
    }
    rig_destroy(rig);
}

static int pick(uint64_t *random, int min, int max)
{
    return min + (int)(random_next(random) % (uint64_t)(max - min + 1));
}

/* Lesser slots, narrow hops, shared switches and slow far nodes are how machines are built. */
static void describe_healthy_machine(uint64_t seed, FILE *file)
{
    uint64_t random = seed;
    const struct link card = {pick(&random, 1, 5), 8 << pick(&random, 0, 1)};
    const int gpus = pick(&random, 0, 4) ? 1 : pick(&random, 2, 4);
    const int nodes = pick(&random, 0, 3) ? 1 : 2;
    const int kind = pick(&random, 0, 7);
    fprintf(file, "[machine]\nseed = %d\ngpus = %d\nnodes = %d\nvirtual = %d\nwsl = %d\n",
            (int)seed, gpus, nodes, kind == 0, kind == 1);
    fprintf(file, "telemetry = %d\ncores = %d\n", kind != 2, 2 << pick(&random, 0, 5));
    fprintf(file, "memory-rate = %.0f GB/s\n",
            4 + link_ceiling_gb_per_s(card) * (1 + 4 * random_unit(&random)));
    fprintf(file, "noise-percent = %.1f\n", 4 * random_unit(&random));
    fprintf(file, "far-percent = %d\n", pick(&random, 45, 100));
    fprintf(file, "[gpu]\ncard = gen%dx%d\nrest-gen = %d\n", card.gen, card.width,
            pick(&random, 0, 1));
    const int efficiency = pick(&random, 70, 86);
    for (int i = 0; i < gpus; i++) {
        fprintf(file, "[gpu %d]\nefficiency-percent = %d\n", i, efficiency + pick(&random, -2, 4));
        fprintf(file, "node = %d\n", i % nodes);
        const int gen = pick(&random, MAX(card.gen - 1, 1), 5);
        const int width = 4 << pick(&random, 0, 2);
        const int build = pick(&random, 0, 5);
        if (build < 2)
            fprintf(file, "slot = gen%dx%d\n", gen, width);
        else if (build == 2 && kind > 1)
            fprintf(file, "uplink = gen%dx%d\nswitch = 1\n", gen, width);
    }
    if (pick(&random, 0, 3) == 0)
        fprintf(file, "[process]\nname = Xorg\ngraphics = yes\nload = desktop\n");
}

/* Workstations as they really report themselves: each is a built-in scenario's kind, varied. */
static void describe_workstation(uint64_t seed, FILE *file)
{
    uint64_t random = seed;
    const int kind = pick(&random, 0, 4);
    const int gen = pick(&random, 3, 5);
    fprintf(file, "[machine]\nseed = %d\nnoise-percent = %.1f\nmemory-rate = 140 GB/s\n", (int)seed,
            4 * random_unit(&random));
    fprintf(file, "battery = %d\nwsl = %d\npage-cache = 64G\n", kind == 0, kind == 1);
    fprintf(file, "[process]\nname = Xorg\ngraphics = yes\n[gpu]\ncard = gen%dx16\n", gen);
    fprintf(file, "efficiency-percent = %d\nrest-gen = 1\nrest-width = %d\n", pick(&random, 72, 88),
            8 * pick(&random, 0, 1));
    fprintf(file, "wake-time = %dms\nrest-utilisation-percent = %d\n", pick(&random, 1, 400),
            pick(&random, 0, 45));
    if (kind <= 1)
        fprintf(file, "name = RTX 5080 Laptop GPU\n%s = gen%dx8\n", kind ? "slot" : "link",
                kind ? gen : pick(&random, 1, 2));
    if (kind == 0)
        fprintf(file, "pstate = %d\n", pick(&random, 3, 8));
    if (kind == 3)
        fprintf(file, "slot = gen%dx4\nuplink = gen1x%d\ntunnel-rate = %d MB/s\n",
                pick(&random, 3, 4), 1 << pick(&random, 0, 2), pick(&random, 2400, 3300));
    if (kind == 4)
        fprintf(file, "name = NVIDIA GB10\nattachment = integrated\nrest-capped = yes\n");
}

static void random_healthy_machines_have_no_problem(void **state)
{
    int healthy = 0;
    for (uint64_t seed = 1; seed <= RANDOM_MACHINES; seed++) {
        char scenario[1024];
        FILE *file = fmemopen(scenario, sizeof scenario, "w");
        (seed % 3 ? describe_healthy_machine : describe_workstation)(seed, file);
        fclose(file);
        struct rig *rig = rig_finished(scenario, EXPERIMENT_DOCTOR, NULL);
        struct diagnosis diagnosis = judged(&rig->model, (struct expectations){0});
        if (diagnosis.severity == SEVERITY_PROBLEM || diagnosis.incomplete)
            fail_msg("%s\n%s %s", scenario, diagnosis.verdict, diagnosis.findings->evidence);
        healthy += diagnosis.healthy || text_after(diagnosis.verdict, "Held back");
        diagnosis_finish(&diagnosis);
        rig_destroy(rig);
    }
    assert_true(healthy > RANDOM_MACHINES * 9 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_scenario_gives_its_finding_in_time),
        cmocka_unit_test(a_small_size_in_use_is_noted),
        cmocka_unit_test(a_run_in_progress_raises_no_alarm),
        cmocka_unit_test(random_healthy_machines_have_no_problem),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
