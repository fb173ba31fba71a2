/* What bwscope says about itself, all of it made from the tables of commands, options and keys. */
#pragma once

#include "cli/options.h"

struct example {
    const char *command, *help;
};
extern const struct example examples[];
extern const size_t example_count;

/* "--size SIZE" */
struct label option_usage(const struct option_spec *spec);
/* "bwscope doctor [FILE...]" */
struct label command_usage(const struct command *command);
/* Prints one command's help or, for COMMAND_EXPLORE, every command and option. */
void print_help(enum command_id command);
void print_scenarios(void);
