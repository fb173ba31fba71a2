#include "cli/options.h"

#include "engine/base/embedded.h"
#include "engine/formats/ini_file.h"
#include "engine/formats/text_file.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char see_help[] = "See 'bwscope --help'.";

struct settings command_settings(enum command_id command)
{
    struct settings settings = settings_default();
    if (command == COMMAND_EXPLORE)
        settings.pace = PACE_AUTO;
    return settings;
}

void options_init(struct options *options)
{
    memset(options, 0, sizeof *options);
    options->engine.settings = options->configured.settings = settings_default();
    options->engine.load_command = load_child_command;
    options->tolerance_percent = 5;
}

static const struct option_spec *find_option(const char *name)
{
    for (size_t i = 0; i < option_count; i++)
        if (text_same(name, option_specs[i].name))
            return &option_specs[i];
    return NULL;
}

static bool apply(struct options *options, const struct option_spec *spec, const char *value,
                  struct fault *fault)
{
    if (spec->value)
        return spec->parse(options, value, fault);
    bool *flag = (bool *)((char *)options + spec->flag_offset);
    *flag = true;
    return !value || text_to_bool(value, flag) ||
           fault_input(fault, "'%.40s' is not yes or no", value);
}

static bool take_config_entry(void *context, const struct ini_entry *entry, struct fault *fault)
{
    struct options *options = context;
    if (!entry->key[0])
        return strcmp(entry->section, "bwscope") == 0 ||
               fault_input(fault, "there is no section [%s]; keys need none", entry->section);
    const char *key = entry->key + strspn(entry->key, "-");
    const struct option_spec *spec = find_option(key);
    if (!spec)
        return fault_set(fault, FAULT_INPUT, see_help, "'%s' is not the name of an option", key);
    if (spec->command_line_only || strcmp(spec->name, "load") == 0)
        return fault_input(fault, "'%s' can be given only on the command line", key);
    /* One config file serves every command. An option that this command does not take is still
     * checked, by parsing it into a scratch struct. */
    struct options unused;
    options_init(&unused);
    return apply(bit_has(spec->commands, (int)options->command) ? options : &unused, spec,
                 entry->value, fault) ||
           fault_locate(fault, key, 0);
}

static bool takes_memory_list(const struct options *options)
{
    return options->command == COMMAND_MEASURE || options->command == COMMAND_SIZES;
}

bool options_read_config(struct options *options, const char *text, const char *name,
                         struct fault *fault)
{
    if (!ini_read(text, name, take_config_entry, options, fault))
        return false;
    if (!bit_has(commands[options->command].formats, (int)options->format))
        options->format = FORMAT_TABLE;
    if (!takes_memory_list(options))
        options->engine.memories &= BIT(options->engine.settings.memory);
    if (options->command != COMMAND_MEASURE)
        options->engine.engines = 0;
    /* Two configured values are ignored: a duration would make the explorer quit by itself, and the
     * watch pace would leave `measure` making no copies. */
    if (options->command == COMMAND_EXPLORE)
        options->engine.duration_ns = 0;
    if (options->command == COMMAND_MEASURE && options->engine.settings.pace == PACE_WATCH)
        options->engine.settings.pace = PACE_FULL;
    options->configured = (struct defaults){options->engine.settings, options->unit};
    return true;
}

static bool read_config_file(struct options *options, struct fault *fault)
{
    char path[OPTION_TEXT_BYTES];
    if (!config_path(path, sizeof path, "config.ini") || !path_exists(path))
        return true;
    char *text = text_file_read(path, fault);
    const bool read = text && options_read_config(options, text, path, fault);
    free(text);
    return read;
}

static bool take_word(struct options *options, const char *word, bool *has_command,
                      struct fault *fault)
{
    if (*has_command && options->argument_count == ARGUMENT_MAX)
        return fault_input(fault, "there are more than %d files", ARGUMENT_MAX);
    if (*has_command) {
        options->arguments[options->argument_count++] = word;
        return true;
    }
    *has_command = true;
    char names[200] = "";
    for (int i = 1; i < COMMAND_COUNT; i++) {
        options->command = (enum command_id)i;
        if (text_same(word, commands[i].name))
            return true;
        text_join(names, sizeof names, ", ", commands[i].name);
    }
    return fault_set(fault, FAULT_INPUT,
                     options->demo ? "A scenario is written --demo=NAME." : see_help,
                     "'%s' is not a command; the commands are %s", text_path_end(word).text, names);
}

static bool unknown_option(const char *word, struct fault *fault)
{
    char names[sizeof fault->cause] = "";
    for (size_t i = 0; i < option_count; i++)
        if (option_specs[i].help)
            text_join(names, sizeof names, " ", option_specs[i].name);
    return fault_set(fault, FAULT_INPUT, see_help, "'%.40s' is not an option; they are: %s", word,
                     names);
}

static bool names_scenario(const char *word)
{
    const char *extension = strrchr(word, '.');
    return embedded_find(&embedded_scenarios, word) >= 0 || text_same(word, "list") ||
           (word[0] != '-' && extension && text_same(extension, ".ini"));
}

/* `next` is the word after the option and its value, or NULL. */
static bool take_option(struct options *options, const struct option_spec *spec, const char *next,
                        struct fault *fault)
{
    if (!optarg && spec->optional_value && next && names_scenario(next))
        return fault_input(fault, "a scenario is written --demo=%s, with no space",
                           text_path_end(next).text);
    options->engine.copies_given |= spec->names_copies;
    return apply(options, spec, optarg, fault) ||
           fault_locate(fault, label("--%s", spec->name).text, 0);
}

static void lower_option_name(char *word)
{
    if (text_after(word, "--"))
        for (char *at = word; *at == '-' || isalpha((unsigned char)*at); at++)
            *at = ascii_lower(*at);
}

/* What getopt_long returns for the first of `option_specs`. It is above every short option. */
enum { FIRST_OPTION = 256 };

static void list_long_options(struct option *table)
{
    for (int i = 0; i < (int)option_count; i++) {
        const bool needs_value = option_specs[i].value && !option_specs[i].optional_value;
        table[i] = (struct option){option_specs[i].name,
                                   needs_value ? required_argument : optional_argument, NULL,
                                   FIRST_OPTION + i};
    }
}

/* `given` receives the set of options that appear. */
static bool read_words(struct options *options, int count, char **words, uint64_t *given,
                       struct fault *fault)
{
    struct option table[64 + 1] = {{NULL}};
    list_long_options(table);
    bool has_command = false;
    bool options_ended = false;
    for (optind = opterr = 0; MAX(optind, 1) < count;) {
        char *word = words[MAX(optind, 1)];
        if (!options_ended)
            lower_option_name(word);
        const int found = options_ended ? -1 : getopt_long(count, words, "+:h", table, NULL);
        options->help |= found == 'h';
        if (found == ':')
            return fault_input(fault, "%s needs a value: %s", word,
                               option_specs[optopt - FIRST_OPTION].help);
        if (found == '?')
            return unknown_option(word, fault);
        if (found >= FIRST_OPTION &&
            !take_option(options, &option_specs[found - FIRST_OPTION], words[optind], fault))
            return false;
        *given |= found >= FIRST_OPTION ? BIT(found - FIRST_OPTION) : 0;
        options_ended |= strcmp(word, "--") == 0;
        if (found != -1 || optind == count)
            continue;
        /* From the program's name on, all words are its own. */
        if (has_command && options->command == COMMAND_TRACE) {
            options->program = words + optind;
            return true;
        }
        if (!take_word(options, words[optind++], &has_command, fault))
            return false;
    }
    return true;
}

static bool check_memories(const struct options *options, struct fault *fault)
{
    const uint64_t memories = options->engine.memories;
    struct settings settings = options->engine.settings;
    if (bit_count(memories) > 1 && !takes_memory_list(options))
        return fault_input(fault, "--memory: only measure and sizes take more than one kind");
    if (bit_count(options->engine.engines) > 1 && options->command != COMMAND_MEASURE)
        return fault_input(fault, "--engine: only measure takes more than one");
    /* "all" means all that can work, and so does a list that has the engine that suits any memory.
     */
    if (bit_has(options->engine.engines, ENGINE_DMA))
        settings.engine = ENGINE_DMA;
    if (!settings_check(&settings, fault))
        return false;
    FOR_EACH_BIT (memory, memories == BIT(MEMORY_COUNT) - 1 ? 0 : memories) {
        settings.memory = (enum memory_kind)memory;
        if (!settings_check(&settings, fault))
            return false;
    }
    return true;
}

static bool was_given(uint64_t given, const char *name)
{
    return bit_has(given, (int)(find_option(name) - option_specs));
}

/* With files or --rate, doctor measures nothing. Only what was typed counts here, since a config
 * file's keys are meant for this machine. */
static bool take_judging_options(struct options *options, uint64_t given, struct fault *fault)
{
    const struct settings *settings = &options->engine.settings;
    if (options->command != COMMAND_DOCTOR ||
        (options->argument_count == 0 && options->rate_gb_per_s <= 0))
        return true;
    options->hints =
        (struct copy_hints){was_given(given, "memory"), was_given(given, "direction"),
                            settings->memory, (enum direction)bit_next(settings->directions, 0)};
    if (options->hints.has_direction &&
        (bit_count(settings->directions) > 1 || options->hints.direction == DIRECTION_BOTH))
        return fault_input(
            fault,
            "--direction: a rate that does not name its direction is one of h2d, d2h and d2d");
    if (options->rate_gb_per_s > 0 && !was_given(given, "expect-gpus"))
        options->expected.gpus = 0;
    /* An option is about measuring if `measure` takes it and `compare` does not. */
    FOR_EACH_BIT (option, given) {
        const struct option_spec *spec = &option_specs[option];
        if (bit_has(spec->commands, COMMAND_MEASURE) && !bit_has(spec->commands, COMMAND_COMPARE) &&
            strcmp(spec->name, "memory") != 0 && strcmp(spec->name, "direction") != 0)
            return fault_input(
                fault,
                "doctor measures nothing when given a file or --rate, so it does not take --%s",
                spec->name);
    }
    return true;
}

static bool check_whole(const struct options *options, uint64_t given, struct fault *fault)
{
    const struct command *command = &commands[options->command];
    const char *name = command->name ? command->name : "the explorer";
    FOR_EACH_BIT (option, given)
        if (!bit_has(option_specs[option].commands, (int)options->command))
            return fault_set(fault, FAULT_INPUT, see_help, "%s does not take --%s", name,
                             option_specs[option].name);
    if (options->argument_count < command->min_arguments ||
        options->argument_count > command->max_arguments)
        return fault_set(fault, FAULT_INPUT, see_help, "usage: bwscope %s %s[OPTION...]", name,
                         command->arguments[0] ? label("%s ", command->arguments).text : "");
    if (command->formats && !bit_has(command->formats, (int)options->format))
        return fault_input(fault, "--format: %s writes %s, but not %s", name,
                           vocabulary_list_some(&formats, command->formats).text,
                           NAME_OF(formats, options->format));
    if (options->program && was_given(given, "duration"))
        return fault_input(fault, "--duration: a traced program decides itself when it ends");
    return check_memories(options, fault);
}

bool options_parse(struct options *options, int count, char **words, struct fault *fault)
{
    /* The words are parsed twice. The first pass finds the command, which decides which keys of the
     * config file apply. The second pass overrides the config file. */
    uint64_t given = 0;
    options_init(options);
    if (!read_words(options, count, words, &given, fault))
        return false;
    if (options->help || options->version || (options->demo && text_same(options->demo, "list")))
        return true;
    const enum command_id command = options->command;
    const bool unconfigured = options->configured.no_config || options->tethered;
    options_init(options);
    options->command = command;
    options->engine.settings = options->configured.settings = command_settings(command);
    return (unconfigured || read_config_file(options, fault)) &&
           read_words(options, count, words, &given, fault) && check_whole(options, given, fault) &&
           take_judging_options(options, given, fault);
}
