#include "tui/app/command_line.h"

#include "tui/views/view.h"

#include <string.h>

void command_line_add(struct command_line *line, const char *prefix, const char *value)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.,:/=";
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

#define IN(view) BIT(EXPERIMENT_##view)
#define COPYING (IN(LIVE) | IN(SIZES) | IN(LATENCY))

struct part {
    const char *option;
    uint64_t views; /* whose commands take it */
    struct label value;
};

enum { PART_COUNT = 14 };
struct parts {
    struct part items[PART_COUNT];
};

static struct label flag_word(bool on)
{
    return label("%s", on ? "" : "=no");
}

static struct parts parts_of(const struct settings *settings, enum rate_unit unit)
{
    return (struct parts){{
        {"--memory=", COPYING | IN(OVERLAP), label("%s", NAME_OF(memory_kinds, settings->memory))},
        {"--size=", ~IN(SIZES), size_word(settings->size_bytes)},
        {"--direction=", COPYING, directions_name(settings->directions)},
        {"--engine=", COPYING, label("%s", NAME_OF(copy_engines, settings->engine))},
        {"--load=", UINT64_MAX, label("%s", NAME_OF(load_kinds, settings->load))},
        {"--pace=", IN(LIVE), label("%s", NAME_OF(paces, settings->pace))},
        {"--numa=", COPYING | IN(OVERLAP), node_name(settings->node)},
        {"--together", IN(LIVE), flag_word(settings->together)},
        {"--from=", IN(SIZES), size_word(settings->from_bytes)},
        {"--to=", IN(SIZES), size_word(settings->to_bytes)},
        {"--wait", IN(SIZES), flag_word(settings->waited)},
        {"--hot", IN(SIZES), flag_word(settings->hot)},
        {"--kernel=", IN(OVERLAP), label("%d", settings->kernel_percent)},
        {"--units=", UINT64_MAX, label("%s", NAME_OF(rate_units, unit))},
    }};
}

struct command_line command_line_for(const struct app *app, bool headless)
{
    const enum experiment view = app->settings.experiment;
    const struct settings usual = settings_default();
    const struct parts now = parts_of(&app->settings, app->unit);
    /* An option may be left out only if that gives the same with and without the config file. */
    const struct parts built_in = parts_of(&usual, UNIT_GB);
    const struct parts configured = parts_of(&app->configured.settings, app->configured.unit);
    struct command_line line = {.count = 0};
    command_line_add(&line, "bwscope", "");
    if (headless)
        command_line_add(&line, view == EXPERIMENT_LIVE ? "measure" : NAME_OF(experiments, view),
                         "");
    if (app->scenario)
        command_line_add(&line, "--demo=", app->scenario);
    if (app->engine_config.gpus)
        command_line_add(&line, "--gpu=", app->engine_config.gpus);
    for (int i = 0; i < PART_COUNT; i++) {
        const struct part *part = &now.items[i];
        const bool differs = strcmp(part->value.text, built_in.items[i].value.text) != 0 ||
                             strcmp(part->value.text, configured.items[i].value.text) != 0;
        if (differs && (!headless || bit_has(part->views, (int)view)))
            command_line_add(&line, part->option, part->value.text);
    }
    if (app->configured.no_config)
        command_line_add(&line, "--no-config", "");
    if (app->engine_config.force)
        command_line_add(&line, "--force", "");
    if (!headless && strcmp(app->theme.name, "default") != 0)
        command_line_add(&line, "--theme=", app->theme.name);
    return line;
}
