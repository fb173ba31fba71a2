#include "cli/command_line.h"

#include "cli/options.h"
#include "engine/os/process.h"

#include <string.h>

static void add_word(struct command_line *line, const char *prefix, const char *value)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.,:/=";
    snprintf(line->words[line->count++], COMMAND_WORD_BYTES, "%s%s", prefix, value);
    const bool quoted = value[strspn(value, plain)] != '\0';
    const char quote[] = {(char)(quoted ? shell_quote : '\0'), '\0'};
    text_append(line->text, sizeof line->text, "%s%s%s", line->text[0] ? " " : "", prefix, quote);
    while (*value) {
        const int length = (int)strcspn(value, quote);
        text_append(line->text, sizeof line->text, "%.*s", length, value);
        if (value[length])
            text_append(line->text, sizeof line->text, "%s\\%s%s", quote, quote, quote);
        value += length + (value[length] != '\0');
    }
    text_append(line->text, sizeof line->text, "%s", quote);
}

static enum command_id command_for(enum experiment experiment)
{
    for (int command = 1; command < COMMAND_COUNT; command++)
        if (strcmp(commands[command].name, NAME_OF(experiments, experiment)) == 0)
            return (enum command_id)command;
    return COMMAND_MEASURE;
}

/* Adds an option, unless its value is both the built-in default and the config file's. The command
 * then works the same with and without the config file. */
static void add_setting(struct command_line *line, const struct app *app, enum command_id command,
                        const struct option_spec *spec)
{
    const struct label value = spec->show(&(struct defaults){app->settings, app->unit});
    const struct label built_in =
        spec->show(&(struct defaults){command_settings(command), UNIT_GB});
    if (strcmp(value.text, built_in.text) != 0 ||
        strcmp(value.text, spec->show(&app->configured).text) != 0)
        add_word(line, label("--%s%s", spec->name, value.text[0] ? "=" : "").text, value.text);
}

struct command_line command_line_for(const struct app *app, bool headless)
{
    const enum command_id command =
        headless ? command_for(app->settings.experiment) : COMMAND_EXPLORE;
    struct command_line line = {.count = 0};
    add_word(&line, "bwscope", "");
    if (headless)
        add_word(&line, commands[command].name, "");
    if (app->scenario)
        add_word(&line, "--demo=", app->scenario);
    if (app->engine_config.gpus)
        add_word(&line, "--gpu=", app->engine_config.gpus);
    const bool ranks = headless && app->settings.experiment == EXPERIMENT_RANKING;
    for (size_t place = 1; place <= option_count; place++)
        FOR_EACH_OPTION (spec)
            if (spec->shown_place == place && ranks &&
                (spec->choices == &memory_kinds || spec->choices == &copy_engines))
                add_word(&line, label("--%s=", spec->name).text, "all");
            else if (spec->shown_place == place && bit_has(spec->commands, (int)command))
                add_setting(&line, app, command, spec);
    if (app->configured.no_config)
        add_word(&line, "--no-config", "");
    if (app->engine_config.force)
        add_word(&line, "--force", "");
    if (!headless && strcmp(app->theme.name, "default") != 0)
        add_word(&line, "--theme=", app->theme.name);
    return line;
}

static void describe(const struct app *app, bool headless, char *text, size_t capacity)
{
    text_copy(text, capacity, command_line_for(app, headless).text);
}

static void restart(const struct app *app, const char *record)
{
    struct command_line line = command_line_for(app, false);
    if (record)
        add_word(&line, "--record=", record);
    /* These are given even if they are the usual ones, since the config file may have others. */
    add_word(&line, "--graph=", NAME_OF(graph_styles, app->graph));
    add_word(&line, "--theme=", app->theme.name);
    char *words[COMMAND_MAX_WORDS + 1] = {NULL};
    for (size_t i = 0; i < line.count; i++)
        words[i] = line.words[i];
    process_restart(words);
}

const struct command_hooks command_hooks = {describe, restart};
