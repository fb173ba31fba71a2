#include "cli/help.h"

#include "cli/print/output.h"
#include "engine/base/embedded.h"
#include "engine/device/sim/scenario.h"

enum { HELP_WIDTH = 80, HELP_COLUMN = 28 };

const struct example examples[] = {
    {"bwscope", "explore; ? shows the keys"},
    {"bwscope --demo=tour", "a tour, which needs no GPU"},
    {"bwscope measure --memory pinned,pageable", "what pinning is worth"},
    {"bwscope doctor", "is this machine normal?"},
    {"bwscope doctor --link gen4x16 paste.txt", "is somebody else's?"},
    {"ssh HOST bwscope record - | bwscope replay -", "watch a remote GPU"},
};
const size_t example_count = COUNT_OF(examples);

struct label option_usage(const struct option_spec *spec)
{
    if (!spec->value)
        return label("--%s", spec->name);
    return label(spec->optional_value ? "--%s[=%s]" : "--%s %s", spec->name, spec->value);
}

struct label command_usage(const struct command *command)
{
    struct label usage =
        label("bwscope %s %s", command->name ? command->name : "", command->arguments);
    return label("%s", text_trim(usage.text));
}

static void print_entry(const char *term, const char *help)
{
    printf("  %-*s", HELP_COLUMN - 2, term);
    print_wrapped(help, HELP_COLUMN, HELP_WIDTH);
}

static struct label choices_for(const struct option_spec *spec, enum command_id command)
{
    const bool some_formats = spec->choices == &formats && commands[command].formats;
    return vocabulary_list_some(spec->choices,
                                some_formats ? commands[command].formats : UINT64_MAX);
}

void print_help(enum command_id command)
{
    const bool all = command == COMMAND_EXPLORE;
    if (all)
        puts("bwscope: a live GPU bandwidth explorer\n");
    puts("Usage:");
    for (int i = 0; i < COMMAND_COUNT; i++)
        if (all || i == (int)command)
            print_entry(command_usage(&commands[i]).text, commands[i].help);
    for (int kind = LOAD_NONE + 1; command == COMMAND_LOAD && kind < LOAD_COUNT; kind++)
        print_entry(label("  %s", NAME_OF(load_kinds, kind)).text, HELP_OF(load_kinds, kind));
    puts("\nOptions, before or after the command (the first value listed is the default):");
    const char *heading = NULL;
    for (size_t i = 0; i < option_count; i++) {
        const struct option_spec *spec = &option_specs[i];
        char help[256];
        heading = spec->heading ? spec->heading : heading;
        if (!spec->help || !(all || bit_has(spec->commands, (int)command)))
            continue;
        if (heading && all)
            printf("\n %s:\n", heading);
        heading = NULL;
        text_format(help, sizeof help, "%s%s%s", spec->help, spec->choices ? ": " : "",
                    spec->choices ? choices_for(spec, command).text : "");
        print_entry(option_usage(spec).text, help);
    }
    if (!all)
        return;
    puts("\nExamples:");
    for (size_t i = 0; i < example_count; i++)
        printf("  %-46s %s\n", examples[i].command, examples[i].help);
    puts("\nExit status: 0 done; 1 doctor found a problem, or compare found B slower;\n"
         "2 wrong usage or unreadable input; 3 could not measure.");
}

void print_scenarios(void)
{
    struct scenario scenario;
    struct fault fault;
    for (int i = 0; i < embedded_scenarios.count; i++)
        if (scenario_load(embedded_scenarios.files[i].name, &scenario, &fault))
            printf("%-22s %s\n", embedded_scenarios.files[i].name, scenario.description);
}
