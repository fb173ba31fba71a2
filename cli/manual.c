/* Writes the manual page or a shell's completions, at build time: manual man|bash|zsh|fish. */
#include "cli/help.h"
#include "engine/base/embedded.h"
#include "tui/actions.h"

#include <stdio.h>
#include <string.h>

struct words {
    char text[2048];
};

static struct words values_of(const struct option_spec *spec)
{
    struct words words = {""};
    const struct embedded_folder *folder = strcmp(spec->name, "demo") == 0    ? &embedded_scenarios
                                           : strcmp(spec->name, "theme") == 0 ? &embedded_themes
                                                                              : NULL;
    text_copy(words.text, sizeof words.text, spec->words ? spec->words : "");
    for (int i = 0; spec->choices && i < spec->choices->count; i++)
        text_join(words.text, sizeof words.text, " ", spec->choices->terms[i].name);
    for (int i = 0; folder && i < folder->count; i++)
        text_join(words.text, sizeof words.text, " ", folder->files[i].name);
    return words;
}

static struct words command_names(void)
{
    struct words words = {""};
    for (int i = 1; i < COMMAND_COUNT; i++)
        text_join(words.text, sizeof words.text, " ", commands[i].name);
    return words;
}

/* Prints text with each of the `special` characters replaced by its entry in `escapes`. */
static void print_escaped(const char *text, const char *special, const char *const *escapes)
{
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*text);
    }
}

static void print_man_entry(const char *term, const char *help)
{
    static const char *const escapes[] = {"\\-", "\\e", "\\(aq", "\\(ha"};
    fputs(".TP\n\\fB", stdout);
    print_escaped(term, "-\\'^", escapes);
    fputs("\\fR\n\\&", stdout);
    print_escaped(help, "-\\'^", escapes);
    putchar('\n');
}

static void print_man(void)
{
    puts(".TH BWSCOPE 1 \"\" \"bwscope " BWSCOPE_VERSION "\"\n.SH NAME\n"
         "bwscope \\- a live GPU bandwidth explorer\n.SH SYNOPSIS\n"
         "\\fBbwscope\\fR [\\fICOMMAND\\fR] [\\fIOPTION\\fR...]\n.SH DESCRIPTION\n"
         "bwscope makes copies to, from and within NVIDIA GPUs, times them and draws them live.\n"
         "It says how fast they are, whether that is normal, and what is slowing them.\n.SH "
         "COMMANDS");
    for (int i = 0; i < COMMAND_COUNT; i++)
        print_man_entry(command_usage(&commands[i]).text, commands[i].help);
    puts(".SH OPTIONS");
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_count;
         spec++) {
        if (!spec->help)
            continue;
        print_man_entry(option_usage(spec).text, spec->help);
        for (int i = 0; spec->choices && i < spec->choices->count; i++) {
            puts(".RS");
            print_man_entry(spec->choices->terms[i].name, spec->choices->terms[i].help);
            puts(".RE");
        }
    }
    puts(".SH KEYS\nA capital letter cycles backwards.");
    for (size_t i = 0; i < action_count; i++)
        print_man_entry(action_keys(&actions[i]).text, actions[i].help);
    puts(".SH FILES");
    print_man_entry("$XDG_CONFIG_HOME/bwscope/config.ini",
                    "defaults, with the options' names as keys");
    print_man_entry("$XDG_CONFIG_HOME/bwscope/themes/", "your own themes, as NAME.theme");
    puts(".SH EXIT STATUS");
    print_man_entry("0", "done");
    print_man_entry("1", "doctor found a problem, or compare found B slower");
    print_man_entry("2", "wrong usage or unreadable input");
    print_man_entry("3", "could not measure");
    puts(".SH EXAMPLES");
    for (size_t i = 0; i < example_count; i++)
        print_man_entry(examples[i].command, examples[i].help);
}

static void print_bash(void)
{
    puts("_bwscope() {\n"
         "    local now=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} words=\n"
         "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD-2]}=\n"
         "    [[ $now == = ]] && now= before=$before=\n"
         "    case $before in");
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_count; spec++)
        if (spec->value)
            printf("    --%s=%s) words='%s' ;;\n", spec->name,
                   spec->optional_value ? "" : label("|--%s", spec->name).text,
                   values_of(spec).text);
    printf("    load) words='");
    for (int kind = LOAD_NONE + 1; kind < LOAD_COUNT; kind++)
        printf("%s ", NAME_OF(load_kinds, kind));
    printf("' ;;\n    *) if [[ $now == -* ]]; then words='");
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_count; spec++)
        if (spec->help)
            printf("--%s ", spec->name);
    printf("'\n       elif [[ ! ${COMP_WORDS[*]:1:COMP_CWORD-1} =~ doctor|compare|record|replay "
           "]]; then\n"
           "           words='%s'\n       fi ;;\n    esac\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$now\")\n}\n"
           "complete -o default -F _bwscope bwscope\n",
           command_names().text);
}

static void print_zsh(void)
{
    static const char *const escapes[] = {"'\\''", "\\[", "\\]", "\\:"};
    puts("#compdef bwscope\n_arguments \\");
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_count;
         spec++) {
        if (!spec->help)
            continue;
        const struct words values = values_of(spec);
        printf("  '--%s%s[", spec->name, spec->optional_value ? "=-" : spec->value ? "=" : "");
        print_escaped(spec->help, "'[]:", escapes);
        putchar(']');
        if (spec->value)
            printf("%s:%s:", spec->optional_value ? ":" : "", spec->value);
        if (values.text[0])
            printf("(%s)", values.text);
        else if (spec->value)
            fputs(strcmp(spec->value, "FILE") == 0 ? "_files" : " ", stdout);
        puts("' \\");
    }
    printf("  '1:command:(%s)' \\\n  '*:file:_files'\n", command_names().text);
}

static void print_fish(void)
{
    static const char *const escapes[] = {"\\'"};
    for (int i = 1; i < COMMAND_COUNT; i++) {
        printf("complete -c bwscope -n __fish_use_subcommand -f -a %s -d '", commands[i].name);
        print_escaped(commands[i].help, "'", escapes);
        puts("'");
    }
    for (const struct option_spec *spec = option_specs; spec < option_specs + option_count;
         spec++) {
        if (!spec->help)
            continue;
        const struct words values = values_of(spec);
        const char *needs = !spec->value || spec->optional_value ? ""
                            : values.text[0]                     ? " -x"
                                                                 : " -r";
        printf("complete -c bwscope -l %s%s -a '%s' -d '", spec->name, needs, values.text);
        print_escaped(spec->help, "'", escapes);
        puts("'");
    }
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } kinds[] = {
        {"man", print_man}, {"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; count == 2 && i < COUNT_OF(kinds); i++) {
        if (strcmp(words[1], kinds[i].name) == 0) {
            kinds[i].print();
            return EXIT_DONE;
        }
    }
    fputs("usage: manual man|bash|zsh|fish\n", stderr);
    return EXIT_USAGE;
}
