/* The options, and how each one is read. */
#include "cli/options.h"
#include "engine/device/selection.h"

#include <stdio.h>
#include <string.h>

static bool keep_text(char *to, const char *text, struct fault *fault)
{
    return snprintf(to, OPTION_TEXT_BYTES, "%s", text) < OPTION_TEXT_BYTES ||
           fault_input(fault, "the value is too long");
}

static bool keep_name(const char **to, const char *text, struct fault *fault)
{
    *to = text;
    return text[0] || fault_input(fault, "expected a file's name");
}

static bool parse_gpu(struct options *options, const char *text, struct fault *fault)
{
    options->engine.gpus = options->gpus;
    return selection_is_well_formed(text, fault) && keep_text(options->gpus, text, fault);
}

/* Reads a list of names, or "all". Returns the first one's index, or -1. */
static int parse_list(const struct vocabulary *names, const char *text, uint64_t *set,
                      struct fault *fault)
{
    int first = -1;
    *set = 0;
    for (struct label item; text_next_item(&text, &item);) {
        const bool all = text_same(item.text, "all");
        const int choice = all ? 0 : parse_choice(names, item.text, fault);
        if (choice < 0)
            return -1;
        first = first < 0 ? choice : first;
        *set |= all ? BIT(names->count) - 1 : BIT(choice);
    }
    return first;
}

static bool parse_memory(struct options *options, const char *text, struct fault *fault)
{
    const int first = parse_list(&memory_kinds, text, &options->engine.memories, fault);
    options->engine.settings.memory = (enum memory_kind)MAX(first, 0);
    return first >= 0;
}

static bool parse_engine(struct options *options, const char *text, struct fault *fault)
{
    const int first = parse_list(&copy_engines, text, &options->engine.engines, fault);
    options->engine.settings.engine = (enum copy_engine)MAX(first, 0);
    return first >= 0;
}

#define PARSER(name, expression)                                                             \
    static bool parse_##name(struct options *options, const char *text, struct fault *fault) \
    {                                                                                        \
        return expression;                                                                   \
    }
#define CHOICE_PARSER(name, member, vocabulary)                                              \
    static bool parse_##name(struct options *options, const char *text, struct fault *fault) \
    {                                                                                        \
        const int choice = parse_choice(&(vocabulary), text, fault);                         \
        options->member = (__typeof__(options->member))MAX(choice, 0);                       \
        return choice >= 0;                                                                  \
    }

CHOICE_PARSER(load, engine.settings.load, load_kinds)
CHOICE_PARSER(pace, engine.settings.pace, paces)
CHOICE_PARSER(format_name, format, formats)
CHOICE_PARSER(graph, graph, graph_styles)
PARSER(direction, directions_parse(text, &options->engine.settings.directions, fault))
PARSER(copy_size, parse_size(text, &options->engine.settings.size_bytes, fault))
PARSER(from, parse_size(text, &options->engine.settings.from_bytes, fault))
PARSER(to, parse_size(text, &options->engine.settings.to_bytes, fault))
PARSER(numa, node_parse(text, &options->engine.settings.node, fault))
PARSER(kernel, parse_whole(text, KERNEL_PERCENT_MIN, KERNEL_PERCENT_MAX,
                           &options->engine.settings.kernel_percent, fault))
PARSER(units, parse_rate_unit(text, &options->unit, fault))
PARSER(theme, keep_text(options->theme, text, fault))
PARSER(output, keep_name(&options->output, text, fault))
PARSER(timeline, keep_name(&options->timeline, text, fault))
PARSER(time, parse_duration(text, &options->engine.duration_ns, fault))
PARSER(link, link_parse(text, &options->expected.link, fault))
PARSER(expect_gpus, parse_whole(text, 1, GPU_MAX, &options->expected.gpus, fault))
PARSER(min_rate, parse_rate(text, &options->expected.min_gb_per_s, fault))
PARSER(tolerance, parse_percent(text, &options->tolerance_percent, fault))

static bool parse_format(struct options *options, const char *text, struct fault *fault)
{
    options->format_given = true;
    return parse_format_name(options, text, fault);
}

static bool parse_typed_rate(struct options *options, const char *text, struct fault *fault)
{
    text_copy(options->rate_text, sizeof options->rate_text, text);
    int64_t duration_ns = 0;
    if (parse_rate(text, &options->rate_gb_per_s, fault))
        return true;
    if (ascii_lower(text[strlen(text) - (text[0] != '\0')]) == 's' &&
        parse_duration(text, &duration_ns, &(struct fault){FAULT_NONE}))
        text_copy(fault->next_step, sizeof fault->next_step,
                  "For a copy that sometimes takes too long, use bwscope latency --size SIZE, or "
                  "bwscope trace -- PROGRAM.");
    return false;
}

static bool parse_demo(struct options *options, const char *text, struct fault *fault)
{
    options->demo = text ? text : options->command == COMMAND_TRACE ? "traced" : DEFAULT_SCENARIO;
    return options->demo[0] || fault_input(fault, "expected a scenario's name, a file, or list");
}

static bool parse_record(struct options *options, const char *text, struct fault *fault)
{
    options->record = text;
    return strcmp(text, "-") != 0 ||
           fault_input(fault, "the screen needs standard output; use 'bwscope record -'");
}

static struct label size_word(uint64_t size_bytes)
{
    const struct label spaced = format_size(size_bytes);
    const int digits = (int)strcspn(spaced.text, " ");
    return label("%.*s%s", digits, spaced.text, spaced.text + digits + 1);
}

static struct label flag_word(bool on)
{
    return label("%s", on ? "" : "no");
}

#define SHOWER(name, expression)                                \
    static struct label show_##name(const struct defaults *now) \
    {                                                           \
        return expression;                                      \
    }
SHOWER(memory, label("%s", NAME_OF(memory_kinds, now->settings.memory)))
SHOWER(size, size_word(now->settings.size_bytes))
SHOWER(direction, directions_name(now->settings.directions))
SHOWER(engine, label("%s", NAME_OF(copy_engines, now->settings.engine)))
SHOWER(load, label("%s", NAME_OF(load_kinds, now->settings.load)))
SHOWER(pace, label("%s", NAME_OF(paces, now->settings.pace)))
SHOWER(numa, node_name(now->settings.node))
SHOWER(together, flag_word(now->settings.together))
SHOWER(from, size_word(now->settings.from_bytes))
SHOWER(to, size_word(now->settings.to_bytes))
SHOWER(wait, flag_word(now->settings.waited))
SHOWER(hot, flag_word(now->settings.hot))
SHOWER(kernel, label("%d", now->settings.kernel_percent))
SHOWER(units, label("%s", NAME_OF(rate_units, now->unit)))

#define SHOWN(name, place) .show = show_##name, .shown_place = (place)
#define IN(name) BIT(COMMAND_##name)
#define LIVE (IN(EXPLORE) | IN(MEASURE) | IN(RECORD))
#define COPYING (LIVE | IN(SIZES) | IN(LATENCY))
#define PRINTING                                                                               \
    (IN(MEASURE) | IN(SIZES) | IN(LATENCY) | IN(STALLS) | IN(OVERLAP) | IN(HOST) | IN(PEERS) | \
     IN(DOCTOR))
#define MEASURING (PRINTING | IN(EXPLORE) | IN(RECORD))
#define DRAWING (IN(EXPLORE) | IN(REPLAY) | IN(TRACE))
#define EVERY (BIT(COMMAND_COUNT) - 1)
#define FLAG(member) .flag_offset = offsetof(struct options, member)

const struct option_spec option_specs[] = {
    {"gpu", "LIST", MEASURING | IN(LOAD), "all, or indices, PCI addresses or UUIDs; load takes one",
     parse_gpu, .words = "all", .heading = "What to measure"},
    {"direction", "LIST", COPYING | IN(STALLS) | IN(DOCTOR),
     "all (in turn), a list of h2d, d2h and d2d, or both (at once)", parse_direction,
     .words = "all h2d d2h d2d both", .names_copies = true, SHOWN(direction, 3)},
    {"memory", "KIND", COPYING | IN(OVERLAP) | IN(DOCTOR),
     "host memory; measure and sizes also take a list, or all", parse_memory, &memory_kinds,
     .names_copies = true, SHOWN(memory, 1)},
    {"size", "SIZE", MEASURING & ~(IN(SIZES) | IN(STALLS)),
     "of a copy (64M); K, M and G are binary, KB, MB and GB decimal", parse_copy_size,
     .names_copies = true, SHOWN(size, 2)},
    {"engine", "NAME", COPYING, "what makes the copies; measure also takes a list, or all",
     parse_engine, &copy_engines, SHOWN(engine, 4)},
    {"load", "KIND", MEASURING, "a second process that competes for the GPU", parse_load,
     &load_kinds, SHOWN(load, 5)},
    {"pace", "PACE", LIVE, "how hard to measure (auto in the explorer)", parse_pace, &paces,
     SHOWN(pace, 6)},
    {"numa", "NODE", COPYING | IN(OVERLAP), "where host buffers go: near, far, off, or a node",
     parse_numa, .words = "near far off", SHOWN(numa, 7)},
    {"together", NULL, LIVE, "all GPUs at once, not in turn", FLAG(engine.settings.together),
     SHOWN(together, 8)},
    {"from", "SIZE", IN(EXPLORE) | IN(SIZES), "sizes: the smallest (1K)", parse_from,
     SHOWN(from, 9), .heading = "Sizes and overlap"},
    {"to", "SIZE", IN(EXPLORE) | IN(SIZES), "sizes: the largest (256M)", parse_to, SHOWN(to, 10)},
    {"wait", NULL, IN(EXPLORE) | IN(SIZES), "sizes: wait for each copy instead of queueing them",
     FLAG(engine.settings.waited), SHOWN(wait, 11)},
    {"hot", NULL, IN(EXPLORE) | IN(SIZES), "sizes: reuse every buffer, so that caches can hold it",
     FLAG(engine.settings.hot), SHOWN(hot, 12)},
    {"kernel", "PERCENT", IN(EXPLORE) | IN(OVERLAP),
     "overlap: the kernel's length against the copy's (80)", parse_kernel, SHOWN(kernel, 13)},
    {"duration", "TIME", MEASURING | IN(LOAD) | IN(TRACE),
     "of the whole run: 500ms, 10s, 5m; a bare number is seconds; in trace, only with --demo",
     parse_time, .heading = "The run"},
    {"force", NULL, MEASURING | IN(LOAD), "use a GPU even if its memory is nearly full",
     FLAG(engine.force)},
    {"format", "NAME", PRINTING | IN(COMPARE) | IN(EVENTS) | IN(TRACE), "of the results",
     parse_format, &formats, .heading = "How it is shown"},
    {"units", "UNIT", PRINTING | DRAWING | IN(COMPARE), "of rates on the screen and in tables",
     parse_units, &rate_units, SHOWN(units, 14)},
    {"theme", "NAME", DRAWING, "a theme's name or file; btop's themes work too", parse_theme},
    {"graph", "STYLE", DRAWING, "how graphs are drawn", parse_graph, &graph_styles},
    {"demo", "SCENARIO", MEASURING | IN(LOAD) | IN(TRACE),
     "simulated GPUs: a name, a file, tour, or list", parse_demo, .optional_value = true,
     .command_line_only = true, .heading = "Simulation and files"},
    {"record", "FILE", IN(EXPLORE) | PRINTING | IN(TRACE), "record while measuring", parse_record,
     .command_line_only = true},
    {"output", "FILE", IN(TRACE),
     "trace: where the report goes (standard error); - is standard output", parse_output,
     .command_line_only = true},
    {"timeline", "FILE", IN(TRACE), "trace: also write its typical steps, for Perfetto",
     parse_timeline, .command_line_only = true},
    {"overwrite", NULL, MEASURING | IN(TRACE), "let a recording replace a file", FLAG(overwrite),
     .command_line_only = true},
    {"sample", NULL, IN(REPLAY), "replay: the built-in recording of a real H100", FLAG(sample),
     .command_line_only = true},
    {"link", "LINK", IN(DOCTOR), "doctor: the link there should be, such as gen4x16", parse_link,
     .heading = "Doctor and compare"},
    {"expect-gpus", "COUNT", IN(DOCTOR), "doctor: fewer working GPUs is a problem",
     parse_expect_gpus},
    {"min-rate", "RATE", IN(DOCTOR), "doctor: a lower pinned rate is a problem", parse_min_rate},
    {"rate", "RATE", IN(DOCTOR), "doctor: judge a typed rate, such as 18Gb/s", parse_typed_rate,
     .command_line_only = true},
    {"tolerance", "PERCENT", IN(COMPARE), "compare: how much slower B may be (5%)",
     parse_tolerance},
    {"no-config", NULL, EVERY, "do not read the config file", FLAG(configured.no_config),
     .command_line_only = true, .heading = "General"},
    {"help", NULL, EVERY, "show this help", FLAG(help), .command_line_only = true},
    {"version", NULL, EVERY, "show the version", FLAG(version), .command_line_only = true},
    /* For the built-in load's process: see engine/host/load_child.h. */
    {"tethered", NULL, IN(LOAD), NULL, FLAG(tethered), .command_line_only = true},
};
const size_t option_count = COUNT_OF(option_specs);
