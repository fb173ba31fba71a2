#include "tests/support/rig.h"

#include "engine/device/sim/sim.h"

struct rig *rig_create(const char *scenario, const struct engine_config *config)
{
    struct scenario read;
    struct fault fault = {FAULT_NONE};
    if (!(scenario[0] == '[' ? scenario_parse(scenario, "test", &read, &fault)
                             : scenario_load(scenario, &read, &fault)))
        fail_msg("%s", fault.cause);
    const struct engine_config defaults = {.settings = settings_default()};
    struct rig *rig = allocate(1, sizeof *rig);
    rig->settings = (config ? config : &defaults)->settings;
    rig->machine = sim_machine_create(&read);
    rig->engine = engine_create(rig->machine, config ? config : &defaults);
    model_init(&rig->model, true);
    return rig;
}

void rig_destroy(struct rig *rig)
{
    assert_true(rig->engine->ops->destroy(rig->engine));
    model_finish(&rig->model);
    free(rig);
}

void rig_run(struct rig *rig, double seconds)
{
    const int64_t slice_ns = 50 * NS_PER_MS;
    for (int64_t left_ns = llround(seconds * 1e9); left_ns > 0; left_ns -= slice_ns) {
        rig->engine->ops->wait(rig->engine, MIN(left_ns, slice_ns));
        for (struct event event; rig->engine->ops->poll(rig->engine, &event);)
            model_fold(&rig->model, &event);
    }
}

void rig_apply(struct rig *rig)
{
    assert_true(rig->engine->ops->request(
        rig->engine, &(struct request){.settings = rig->settings, .number = ++rig->requests}));
}

struct rig *rig_finished(const char *scenario, enum experiment experiment,
                         const struct settings *settings)
{
    struct engine_config config = {.settings = settings ? *settings : settings_default(),
                                   .headless = true};
    config.settings.experiment = experiment;
    struct rig *rig = rig_create(scenario, &config);
    while (!rig->model.progress.done) {
        assert_true(rig->model.now_ns < 600 * NS_PER_S);
        rig_run(rig, 0.05);
    }
    return rig;
}

const struct result *rig_result(const struct rig *rig, int gpu, struct copy_spec spec)
{
    const struct result *result = model_result(&rig->model, gpu, rig->settings.experiment, &spec);
    if (!result)
        fail_msg("GPU %d has no %s result", gpu, direction_title(spec.direction));
    return result;
}
