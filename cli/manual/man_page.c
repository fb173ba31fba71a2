#include "cli/help.h"
#include "cli/manual/manual.h"
#include "tui/keys/actions.h"

#include <stdio.h>

static void print_man_entry(const char *term, const char *help)
{
    static const char *const escapes[] = {"\\-", "\\e", "\\(aq", "\\(ha"};
    fputs(".TP\n\\fB", stdout);
    print_escaped(term, "-\\'^", escapes);
    fputs("\\fR\n\\&", stdout);
    print_escaped(help, "-\\'^", escapes);
    putchar('\n');
}

void print_man(void)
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
    FOR_EACH_OPTION (spec) {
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
