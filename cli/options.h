/* The command line and the config file. One table of commands and one of options serve parsing,
 * help, the manual page and the shells' completions. */
#pragma once

#include "engine/doctor/doctor.h"
#include "engine/engine.h"
#include "tui/tui.h"

enum exit_status { EXIT_DONE, EXIT_PROBLEM, EXIT_USAGE, EXIT_UNMEASURED };

static inline enum exit_status exit_status_of(const struct fault *fault)
{
    return fault->kind == FAULT_NONE    ? EXIT_DONE
           : fault->kind == FAULT_INPUT ? EXIT_USAGE
                                        : EXIT_UNMEASURED;
}

enum format {
    FORMAT_TABLE,
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_MARKDOWN,
    FORMAT_PROMETHEUS,
    FORMAT_COUNT
};
extern const struct vocabulary formats;

/* Whether the format can say why there is no GPU, so that output is printed even without one. */
static inline bool format_tells_faults(enum format format)
{
    return format == FORMAT_JSON || format == FORMAT_PROMETHEUS;
}

enum command_id {
    COMMAND_EXPLORE,
    COMMAND_MEASURE,
    COMMAND_SIZES,
    COMMAND_LATENCY,
    COMMAND_STALLS,
    COMMAND_OVERLAP,
    COMMAND_HOST,
    COMMAND_PEERS,
    COMMAND_DOCTOR,
    COMMAND_COMPARE,
    COMMAND_TRACE,
    COMMAND_LOAD,
    COMMAND_RECORD,
    COMMAND_REPLAY,
    COMMAND_EVENTS,
    COMMAND_BANDWIDTHTEST,
    COMMAND_COUNT
};

enum { ARGUMENT_MAX = 1024, OPTION_TEXT_BYTES = 4096 };

struct options {
    enum command_id command;
    const char *arguments[ARGUMENT_MAX]; /* what follows the command and is no option */
    size_t argument_count;
    struct engine_config engine; /* its `gpus` points into this struct */
    struct defaults configured;
    enum rate_unit unit;
    enum format format;
    enum graph_style graph;
    const char *demo;     /* NULL for the real machine */
    const char *record;   /* NULL for none */
    const char *output;   /* NULL for none */
    const char *timeline; /* likewise */
    char *const *program; /* trace: its words, which end with NULL; or NULL */
    bool format_given;
    struct expectations expected;
    struct copy_hints hints; /* doctor, with files or --rate */
    double rate_gb_per_s;    /* --rate, or 0 */
    char rate_text[64];      /* as typed */
    double tolerance_percent;
    bool overwrite, sample, tethered, help, version;
    char gpus[OPTION_TEXT_BYTES];
    char theme[OPTION_TEXT_BYTES];
};

typedef void table_printer(const struct model *model, enum rate_unit unit);

struct command {
    const char *name; /* NULL for the explorer */
    const char *arguments;
    size_t min_arguments, max_arguments;
    uint64_t formats;
    const char *help;
    int (*run)(const struct options *options);
    /* For command_experiment, which passes them to headless_command. */
    enum experiment experiment;
    const char *rows;
    table_printer *print_table;
};
extern const struct command commands[COMMAND_COUNT];

struct option_spec {
    const char *name;
    const char *value; /* its placeholder; NULL for a flag */
    uint64_t commands;
    const char *help; /* NULL hides it */
    bool (*parse)(struct options *options, const char *text, struct fault *fault);
    const struct vocabulary *choices;
    const char *words;   /* other values to complete, with spaces between */
    size_t flag_offset;  /* for a flag */
    const char *heading; /* in --help, above this option and those that follow */
    bool optional_value;
    bool command_line_only;
    bool names_copies; /* it says which copies doctor should time */
    /* For a setting that the explorer can change. `show` returns the value as it would be typed,
     * which is empty for a flag that is on. `shown_place` is the option's position, from 1, in the
     * command line that the explorer shows. */
    struct label (*show)(const struct defaults *now);
    size_t shown_place;
};
extern const struct option_spec option_specs[];
extern const size_t option_count;
#define FOR_EACH_OPTION(spec)                                                                   \
    for (const struct option_spec *(spec) = option_specs; (spec) < option_specs + option_count; \
         (spec)++)

/* Reads the config file, and then the command line over it. The words are as `main` gets them. */
bool options_parse(struct options *options, int count, char **words, struct fault *fault);
/* The same for a config file's text alone. */
bool options_read_config(struct options *options, const char *text, const char *name,
                         struct fault *fault);
/* What a command measures when it is given no options. */
struct settings command_settings(enum command_id command);
void options_init(struct options *options);

int command_explore(const struct options *options);
int command_measure(const struct options *options);
int command_experiment(const struct options *options);
table_printer print_sizes, print_latency, print_stalls, print_overlap, print_host, print_peers;
int command_doctor(const struct options *options);
int command_compare(const struct options *options);
int command_trace(const struct options *options);
int command_load(const struct options *options);
load_command load_child_command;
int command_record(const struct options *options);
int command_events(const struct options *options);
int command_replay(const struct options *options);
/* bandwidthTest parses its own flags, so it takes the words that follow the program's name. */
int command_bandwidthtest(int count, char **words);
