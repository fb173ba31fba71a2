#include "tui/keys/menus.h"

#include "engine/base/embedded.h"
#include "engine/device/sim/scenario.h"
#include "tui/keys/handlers.h"

#include <string.h>

static const struct {
    uint64_t size_bytes;
    const char *help;
} sizes[] = {
    {4 * KIB, "a page; nearly all overhead"},
    {64 * KIB, "a small tensor; batching pays here"},
    {MIB, "a small image"},
    {8 * MIB, "a 1080p frame"},
    {32 * MIB, "a 4K frame"},
    {64 * MIB, "large enough to fill any link"},
    {256 * MIB, "a large training batch"},
    {GIB, "a part of a model"},
};

static const uint64_t direction_sets[] = {DIRECTIONS_ALL, BIT(DIRECTION_H2D), BIT(DIRECTION_D2H),
                                          BIT(DIRECTION_D2D), BIT(DIRECTION_BOTH)};

#define COUNTER(name, expression)                  \
    static int count_##name(const struct app *app) \
    {                                              \
        (void)app;                                 \
        return (int)(expression);                  \
    }
COUNTER(memories, MEMORY_COUNT)
COUNTER(sizes, COUNT_OF(sizes))
COUNTER(directions, COUNT_OF(direction_sets))
COUNTER(engines, ENGINE_COUNT)
COUNTER(loads, LOAD_COUNT)
COUNTER(paces, PACE_COUNT)
COUNTER(nodes, bit_count(app->feed.model.machine.nodes) > 1
                   ? list_nodes(app, (int32_t[NODE_CHOICE_MAX]){0})
                   : 0)
COUNTER(turns, bit_count(app->feed.model.gpu_set) > 1 ? 2 : 0)
COUNTER(scenarios, app->scenario ? embedded_scenarios.count : 0)
COUNTER(themes, theme_names((struct label[THEME_MAX]){{""}}))

static void describe_term(const struct vocabulary *names, int index, int now, struct choice *choice)
{
    choice->name = label("%s", NAME_OF(*names, index));
    choice->current = index == now;
    choice->help = sentence("%s", HELP_OF(*names, index));
}

static void describe_memory(const struct app *app, int index, struct choice *choice)
{
    describe_term(&memory_kinds, index, (int)app->settings.memory, choice);
    choice->settings.memory = (enum memory_kind)index;
    choice->call = memory_traits[index].call;
}

static void describe_size(const struct app *app, int index, struct choice *choice)
{
    choice->name = format_size(sizes[index].size_bytes);
    choice->current = sizes[index].size_bytes == app->settings.size_bytes;
    choice->settings.size_bytes = sizes[index].size_bytes;
    choice->help = sentence("%s", sizes[index].help);
}

static void describe_direction(const struct app *app, int index, struct choice *choice)
{
    const uint64_t set = direction_sets[index];
    choice->name = directions_name(set);
    choice->current = set == app->settings.directions;
    choice->settings.directions = set;
    choice->help =
        sentence("%s", set == DIRECTIONS_ALL        ? "to, from and within the GPU, in turn"
                       : set == BIT(DIRECTION_BOTH) ? "to and from the GPU at once, on two streams"
                                                    : HELP_OF(directions, bit_next(set, 0)));
}

static void describe_engine(const struct app *app, int index, struct choice *choice)
{
    describe_term(&copy_engines, index, (int)app->settings.engine, choice);
    choice->settings.engine = (enum copy_engine)index;
    choice->call = engine_traits[index].call;
}

static void describe_load(const struct app *app, int index, struct choice *choice)
{
    describe_term(&load_kinds, index, (int)app->settings.load, choice);
    choice->settings.load = (enum load_kind)index;
    choice->settings.load_gpu = app->settings.gpu;
}

static void describe_pace(const struct app *app, int index, struct choice *choice)
{
    describe_term(&paces, index, (int)app->settings.pace, choice);
    choice->settings.pace = (enum pace)index;
}

static void describe_node(const struct app *app, int index, struct choice *choice)
{
    int32_t nodes[NODE_CHOICE_MAX] = {0};
    list_nodes(app, nodes);
    const int32_t node = choice->settings.node = nodes[index];
    choice->name = node_name(node);
    choice->current = node == app->settings.node;
    choice->help = sentence("%s", node == NODE_NEAR  ? "each GPU's own node"
                                  : node == NODE_FAR ? "another node than each GPU's own"
                                  : node == NODE_OFF ? "wherever the system puts them"
                                                     : "this node, for every GPU");
}

static void describe_turns(const struct app *app, int index, struct choice *choice)
{
    choice->settings.together = index;
    choice->name = label(index ? "together" : "in turn");
    choice->current = app->settings.together == choice->settings.together;
    choice->help = sentence(index ? "all at once, which shows what they share"
                                  : "each has the host to itself");
}

static void describe_scenario(const struct app *app, int index, struct choice *choice)
{
    struct scenario scenario;
    struct fault unused;
    choice->name = label("%s", embedded_scenarios.files[index].name);
    choice->current = text_same(choice->name.text, app->scenario);
    if (scenario_load(choice->name.text, &scenario, &unused))
        choice->help = sentence("%s", scenario.description);
}

/* A built-in theme's first line is a comment that describes it. */
static void describe_theme(const struct app *app, int index, struct choice *choice)
{
    struct label names[THEME_MAX];
    const int count = theme_names(names);
    const char *text =
        index < embedded_themes.count ? embedded_themes.files[index].data : "# One of yours.";
    choice->name = names[MIN(index, count - 1)];
    choice->current = strcmp(choice->name.text, app->theme.name) == 0;
    choice->help = sentence("%.*s", (int)strcspn(text + 2, "\n"), text + 2);
}

static void take_theme(struct app *app, int index)
{
    struct choice choice;
    describe_theme(app, index, &choice);
    use_theme(app, choice.name.text);
}

const struct menu menus[] = {
    {"memory", 'm', "The kind of host memory that is copied to and from.", count_memories,
     describe_memory},
    {"size", 's', "The bytes in each copy. s takes any size, and + and - double and halve it.",
     count_sizes, describe_size},
    {"direction", 'd', "Which way the bytes go.", count_directions, describe_direction},
    {"engine", 'e', "What makes the copies.", count_engines, describe_engine},
    {"load", 'l', "A second process that competes for the selected GPU.", count_loads,
     describe_load},
    {"pace", 'p', "How much of the GPU's time measuring may take.", count_paces, describe_pace},
    {"numa", 'n', "The NUMA node that holds the host's buffers.", count_nodes, describe_node},
    {"GPUs", 'a', "How several GPUs are measured.", count_turns, describe_turns},
    {"scenario", 'o', "The machine that is simulated.", count_scenarios, describe_scenario,
     use_scenario},
    {"theme", 't', "The colours. btop's theme files work too.", count_themes, describe_theme,
     take_theme},
};
const int menu_count = (int)COUNT_OF(menus);

int menu_index(char key)
{
    for (int i = 0; i < menu_count; i++)
        if (menus[i].key == key)
            return i;
    return -1;
}

int menu_length(const struct app *app, const struct menu *menu)
{
    return menu->take == take_theme || feed_takes_requests(&app->feed) ? menu->count(app) : 0;
}

static bool settings_can_work(const struct app *app, const struct settings *settings,
                              struct fault *fault)
{
    const struct model *model = &app->feed.model;
    if (engine_traits[settings->engine].batches && model->ready && !model->machine.has_batch)
        return fault_input(fault, "the batch copy call is not available");
    return machine_has_memory(&model->machine, settings->memory, fault) &&
           settings_check(settings, fault);
}

struct choice menu_choice(const struct app *app, const struct menu *menu, int index)
{
    struct choice choice = {.settings = app->settings};
    struct fault fault;
    menu->describe(app, index, &choice);
    choice.impossible = !menu->take && !settings_can_work(app, &choice.settings, &fault);
    if (choice.impossible)
        choice.help = sentence("%s", fault.cause);
    return choice;
}

int menu_current(const struct app *app, const struct menu *menu)
{
    for (int i = 0, count = menu_length(app, menu); i < count; i++)
        if (menu_choice(app, menu, i).current)
            return i;
    return 0;
}
