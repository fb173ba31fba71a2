/* Each completion script first finds the command: the first word that names a command and is not an
 * option's value. It then offers only what that command takes. */
#include "cli/manual/manual.h"
#include "cli/options.h"
#include "engine/base/embedded.h"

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

static struct words command_names(uint64_t set, const char *between)
{
    struct words words = {""};
    for (int i = COMMAND_MEASURE; i < COMMAND_COUNT; i++)
        if (bit_has(set, i))
            text_join(words.text, sizeof words.text, between, commands[i].name);
    return words;
}

/* The options whose value may be the next word. */
static struct words spaced_options(const char *between)
{
    struct words words = {""};
    FOR_EACH_OPTION (spec)
        if (spec->value && !spec->optional_value)
            text_join(words.text, sizeof words.text, between, label("--%s", spec->name).text);
    return words;
}

static struct words load_names(void)
{
    struct words words = {""};
    for (int kind = LOAD_NONE + 1; kind < LOAD_COUNT; kind++)
        text_join(words.text, sizeof words.text, " ", NAME_OF(load_kinds, kind));
    return words;
}

/* For bash and zsh: sets $command from the `typed` words. bash splits "--a=b" into three words, so
 * a word after "=" is skipped as a value. */
static void print_command_search(const char *typed)
{
    printf("    local command= word before=\n"
           "    for word in %s; do\n"
           "        case $before in \\=|%s) ;; *)\n"
           "            case $word in %s) command=$word; break ;; esac\n"
           "        esac\n"
           "        before=$word\n"
           "    done\n",
           typed, spaced_options("|").text, command_names(UINT64_MAX, "|").text);
}

void print_bash(void)
{
    puts("_bwscope() {");
    print_command_search("\"${COMP_WORDS[@]:1:COMP_CWORD-1}\"");
    puts("    local now=${COMP_WORDS[COMP_CWORD]} words=\n"
         "    before=${COMP_WORDS[COMP_CWORD-1]}\n"
         "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD-2]}=\n"
         "    [[ $now == = ]] && now= before=$before=\n"
         "    case $before in");
    FOR_EACH_OPTION (spec)
        if (spec->value)
            printf("    --%s=%s) words='%s' ;;\n", spec->name,
                   spec->optional_value ? "" : label("|--%s", spec->name).text,
                   values_of(spec).text);
    puts("    *) if [[ $now == -* ]]; then");
    FOR_EACH_OPTION (spec)
        if (spec->help)
            printf("           case $command in ''|%s) words+=' --%s' ;; esac\n",
                   command_names(spec->commands, "|").text, spec->name);
    printf("       elif [[ ! $command ]]; then words='%s'\n"
           "       elif [[ $command == load ]]; then words='%s'\n"
           "       fi ;;\n"
           "    esac\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$now\")\n}\n"
           "complete -o default -F _bwscope bwscope\n",
           command_names(UINT64_MAX, " ").text, load_names().text);
}

void print_zsh(void)
{
    static const char *const escapes[] = {"'\\''", "\\[", "\\]", "\\:"};
    puts("#compdef bwscope");
    print_command_search("${words[2,CURRENT-1]}");
    puts("local -a offers");
    FOR_EACH_OPTION (spec) {
        if (!spec->help)
            continue;
        const struct words values = values_of(spec);
        printf("case $command in ''|%s) offers+=('--%s%s[", command_names(spec->commands, "|").text,
               spec->name,
               spec->optional_value ? "=-"
               : spec->value        ? "="
                                    : "");
        print_escaped(spec->help, "'[]:", escapes);
        putchar(']');
        if (spec->value)
            printf("%s:%s:", spec->optional_value ? ":" : "", spec->value);
        if (values.text[0])
            printf("(%s)", values.text);
        else if (spec->value)
            fputs(strcmp(spec->value, "FILE") == 0 ? "_files" : " ", stdout);
        puts("') ;; esac");
    }
    printf("[[ $command == load ]] && offers+=('2:kind:(%s)') || offers+=('*:file:_files')\n"
           "_arguments $offers '1:command:(%s)'\n",
           load_names().text, command_names(UINT64_MAX, " ").text);
}

void print_fish(void)
{
    static const char *const escapes[] = {"\\'"};
    printf("function __bwscope_command_in\n"
           "    set -l before ''\n"
           "    for word in (commandline -opc)[2..]\n"
           "        if contains -- $word %s; and not contains -- $before %s\n"
           "            contains -- $word $argv; return\n"
           "        end\n"
           "        set before $word\n"
           "    end\n"
           "    contains none $argv\n"
           "end\n"
           "complete -c bwscope -n '__bwscope_command_in load' -f -a '%s'\n",
           command_names(UINT64_MAX, " ").text, spaced_options(" ").text, load_names().text);
    for (int i = COMMAND_MEASURE; i < COMMAND_COUNT; i++) {
        printf("complete -c bwscope -n '__bwscope_command_in none' -f -a %s -d '",
               commands[i].name);
        print_escaped(commands[i].help, "'", escapes);
        puts("'");
    }
    FOR_EACH_OPTION (spec) {
        if (!spec->help)
            continue;
        const struct words values = values_of(spec);
        const char *needs = !spec->value || spec->optional_value ? ""
                            : values.text[0]                     ? " -x"
                                                                 : " -r";
        printf("complete -c bwscope -n '__bwscope_command_in none %s' -l %s%s -a '%s' -d '",
               command_names(spec->commands, " ").text, spec->name, needs, values.text);
        print_escaped(spec->help, "'", escapes);
        puts("'");
    }
}
