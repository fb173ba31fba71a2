/* The keys that change what is measured. */
#include "tui/keys/handlers.h"
#include "tui/views/view.h"

const uint64_t direction_sets[DIRECTION_SET_COUNT] = {DIRECTIONS_ALL, BIT(DIRECTION_H2D),
                                                      BIT(DIRECTION_D2H), BIT(DIRECTION_D2D),
                                                      BIT(DIRECTION_BOTH)};

bool settings_can_work(const struct app *app, const struct settings *settings, struct fault *fault)
{
    const struct model *model = &app->feed.model;
    if (engine_traits[settings->engine].batches && model->ready && !model->machine.has_batch)
        return fault_input(fault, "the batch copy call is not available");
    return settings_check(settings, fault);
}

static bool can_work(const struct app *app, const struct settings *settings)
{
    struct fault unused;
    return settings_can_work(app, settings, &unused);
}

void change_memory(struct app *app, int delta)
{
    struct settings tried = app->settings;
    do
        tried.memory = (enum memory_kind)cycle((int)tried.memory, delta, MEMORY_COUNT);
    while (!can_work(app, &tried) && tried.memory != app->settings.memory);
    app->settings = tried;
}

void change_engine(struct app *app, int delta)
{
    struct settings tried = app->settings;
    do
        tried.engine = (enum copy_engine)cycle((int)tried.engine, delta, ENGINE_COUNT);
    while (!can_work(app, &tried) && tried.engine != app->settings.engine);
    if (tried.engine == app->settings.engine)
        app_say(app, ROLE_WARNING, "Only dma can copy %s memory.",
                NAME_OF(memory_kinds, tried.memory));
    app->settings = tried;
}

void change_direction(struct app *app, int delta)
{
    struct settings tried = app->settings;
    int at = 0;
    for (int i = 0; i < DIRECTION_SET_COUNT; i++)
        at = direction_sets[i] == tried.directions ? i : at;
    for (size_t tries = 0; tries < DIRECTION_SET_COUNT; tries++) {
        at = cycle(at, delta, DIRECTION_SET_COUNT);
        tried.directions = direction_sets[at];
        if (can_work(app, &tried))
            break;
    }
    app->settings = tried;
}

/* Moves the size to the next power of two, up or down. */
void change_size(struct app *app, int delta)
{
    const uint64_t size = app->settings.size_bytes;
    const uint64_t below = BIT(63 - __builtin_clzll(size));
    const uint64_t next = delta > 0 ? 2 * below : below < size ? below : below / 2;
    app->settings.size_bytes = CLAMP(next, 1, SIZE_MAX_BYTES);
}

void change_size_typed(struct app *app, const char *text)
{
    struct fault fault;
    if (!parse_size(text, &app->settings.size_bytes, &fault))
        app_say_fault(app, &fault);
}

void change_load(struct app *app, int delta)
{
    app->settings.load = (enum load_kind)cycle((int)app->settings.load, delta, LOAD_COUNT);
    app->settings.load_gpu = app->settings.gpu;
}

void change_pace(struct app *app, int delta)
{
    app->settings.pace = (enum pace)cycle((int)app->settings.pace, delta, PACE_COUNT);
    app_say(app, ROLE_TEXT, "%s", text_sentence(HELP_OF(paces, app->settings.pace)).text);
}

int list_nodes(const struct app *app, int32_t nodes[static NODE_CHOICE_MAX])
{
    int count = 0;
    nodes[count++] = NODE_NEAR;
    nodes[count++] = NODE_FAR;
    FOR_EACH_BIT (node, machine_choosable_nodes(&app->feed.model.machine))
        nodes[count++] = node;
    nodes[count++] = NODE_OFF;
    return count;
}

void change_node(struct app *app, int delta)
{
    int32_t choices[NODE_CHOICE_MAX];
    const int count = list_nodes(app, choices);
    int at = 0;
    for (int i = 0; i < count; i++)
        at = choices[i] == app->settings.node ? i : at;
    app->settings.node = choices[cycle(at, delta, count)];
}

void change_together(struct app *app, int delta)
{
    (void)delta;
    app->settings.together = !app->settings.together;
}

void change_mode(struct app *app, int delta)
{
    if (view_of(app)->change_mode) {
        view_of(app)->change_mode(app, delta);
        return;
    }
    app->fits_data = !app->fits_data;
    app_say(app, ROLE_TEXT, "Live graphs are scaled to %s.",
            app->fits_data ? "the data" : "the ceiling");
}

void change_kernel(struct app *app, int delta)
{
    static const int32_t percents[] = {10, 25, 50, 80, 100, 150, 200, 400, 1000};
    const int32_t now = app->settings.kernel_percent;
    for (size_t i = 0; app->settings.experiment == EXPERIMENT_OVERLAP && i < COUNT_OF(percents);
         i++) {
        const int32_t percent = percents[delta > 0 ? COUNT_OF(percents) - 1 - i : i];
        if ((percent - now) * delta > 0)
            app->settings.kernel_percent = percent;
    }
}

void change_retry(struct app *app, int delta)
{
    (void)delta;
    const struct model *model = &app->feed.model;
    app->request.retry = UINT64_MAX;
    FOR_EACH_BIT (gpu, model->gpu_set) {
        const enum fault_kind kind = model->gpus[gpu]->status.fault.kind;
        /* A process cannot recover from a lost or hung GPU, so it has to restart. */
        if (kind == FAULT_LOST || kind == FAULT_HUNG)
            app->pending_action = PENDING_RESTART;
    }
}

void change_confirm(struct app *app, int delta)
{
    (void)delta;
    const struct settings *settings = &app->settings;
    const struct gpu_model *gpu = app->feed.model.gpus[settings->gpu];
    if (gpu && gpu->status.fault.kind == FAULT_NEARLY_FULL) {
        app->request.retry |= BIT(settings->gpu);
        app->request.force = true;
    } else if (view_of(app)->confirm) {
        view_of(app)->confirm(app);
    }
}
