#include "tui/command_line.h"

#include "tui/views/view.h"

#include <string.h>

static void add(struct command_line *line, const char *prefix, const char *value)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.,:/";
    snprintf(line->words[line->count++], COMMAND_WORD_BYTES, "%s%s", prefix, value);
    const bool quoted = value[strspn(value, plain)] != '\0';
    text_append(line->text, sizeof line->text, "%s%s%s", line->text[0] ? " " : "", prefix,
                quoted ? "'" : "");
    while (*value) {
        const int length = (int)strcspn(value, "'");
        text_append(line->text, sizeof line->text, "%.*s%s", length, value,
                    value[length] ? "'\\''" : "");
        value += length + (value[length] != '\0');
    }
    text_append(line->text, sizeof line->text, "%s", quoted ? "'" : "");
}

static struct label size_word(uint64_t size_bytes)
{
    const struct label spaced = format_size(size_bytes);
    const int digits = (int)strcspn(spaced.text, " ");
    return label("%.*s%s", digits, spaced.text, spaced.text + digits + 1);
}

struct command_line command_line_for(const struct app *app, bool headless)
{
    const struct settings *now = &app->settings;
    const struct settings usual = settings_default();
    const enum experiment view = now->experiment;
    const char *keys = headless ? views[view].settings_keys : "m+delpnax]";
    /* Each option goes with the key that changes it; x stands for all that belongs to Sizes. */
    const struct {
        char key;
        bool differs;
        const char *option;
        struct label value;
    } parts[] = {
        {'m', now->memory != usual.memory,
         "--memory=", label("%s", NAME_OF(memory_kinds, now->memory))},
        {'+', now->size_bytes != usual.size_bytes, "--size=", size_word(now->size_bytes)},
        {'d', now->directions != usual.directions,
         "--direction=", directions_name(now->directions)},
        {'e', now->engine != usual.engine,
         "--engine=", label("%s", NAME_OF(copy_engines, now->engine))},
        {'l', now->load != usual.load, "--load=", label("%s", NAME_OF(load_kinds, now->load))},
        {'p', now->pace != usual.pace, "--pace=", label("%s", NAME_OF(paces, now->pace))},
        {'m', now->node != usual.node, "--numa=", node_name(now->node)},
        {'a', now->together, "--together", {""}},
        {'x', now->from_bytes != usual.from_bytes, "--from=", size_word(now->from_bytes)},
        {'x', now->to_bytes != usual.to_bytes, "--to=", size_word(now->to_bytes)},
        {'x', now->waited, "--wait", {""}},
        {'x', now->hot, "--hot", {""}},
        {']', now->kernel_percent != usual.kernel_percent,
         "--kernel=", label("%d", now->kernel_percent)},
        {'l', app->unit != UNIT_GB, "--units=", label("%s", NAME_OF(rate_units, app->unit))},
    };
    struct command_line line = {.count = 0};
    add(&line, "bwscope", "");
    if (headless)
        add(&line, view == EXPERIMENT_LIVE ? "measure" : NAME_OF(experiments, view), "");
    if (app->scenario)
        add(&line, "--demo=", app->scenario);
    if (app->engine_config.gpus)
        add(&line, "--gpu=", app->engine_config.gpus);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].differs && strchr(keys, parts[i].key))
            add(&line, parts[i].option, parts[i].value.text);
    if (!headless && strcmp(app->theme.name.text, "default") != 0)
        add(&line, "--theme=", app->theme.name.text);
    return line;
}
