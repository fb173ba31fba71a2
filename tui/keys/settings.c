/* The keys that change what is measured. */
#include "tui/keys/handlers.h"
#include "tui/keys/menus.h"
#include "tui/views/view.h"

/* Takes the next choice that can work in the menu of this key. */
static void next_choice(struct app *app, char key, int delta)
{
    const struct menu *menu = &menus[menu_index(key)];
    const int count = menu->count(app);
    int at = menu_current(app, menu);
    struct choice choice = {.impossible = true};
    for (int tries = 0; tries < count && choice.impossible; tries++) {
        at = cycle(at, delta, count);
        choice = menu_choice(app, menu, at);
    }
    app->settings = choice.settings;
}

void change_memory(struct app *app, int delta)
{
    next_choice(app, 'm', delta);
}

void change_engine(struct app *app, int delta)
{
    const enum copy_engine before = app->settings.engine;
    next_choice(app, 'e', delta);
    if (app->settings.engine == before)
        app_say(app, ROLE_WARNING, "Only dma can copy %s memory.",
                NAME_OF(memory_kinds, app->settings.memory));
}

void change_direction(struct app *app, int delta)
{
    next_choice(app, 'd', delta);
}

/* Moves the size to the next power of two, up or down. */
void change_size(struct app *app, int delta)
{
    const uint64_t size = app->settings.size_bytes;
    const uint64_t below = BIT(63 - __builtin_clzll(size));
    const uint64_t next = delta > 0 ? 2 * below : below < size ? below : below / 2;
    app->settings.size_bytes = CLAMP(next, 1, SIZE_MAX_BYTES);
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
