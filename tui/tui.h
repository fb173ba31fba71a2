/* The explorer, as the command line starts it. */
#pragma once

#include "engine/base/units.h"
#include "engine/feed.h"

#define DEFAULT_SCENARIO "workstation"

enum graph_style { GRAPH_AUTO, GRAPH_BRAILLE, GRAPH_BLOCK, GRAPH_ASCII, GRAPH_STYLE_COUNT };
extern const struct vocabulary graph_styles;

/* What a command gives without options, once the config file has had its say. */
struct defaults {
    struct settings settings;
    enum rate_unit unit;
    bool no_config; /* it was given none */
};

struct tui_config {
    struct engine_config engine;
    const char *scenario;            /* NULL for the real machine */
    struct recording_reader *replay; /* in place of a machine; tui_run takes it over */
    const char *record;              /* may be NULL */
    bool overwrite;
    const struct defaults *configured; /* may be NULL */
    enum rate_unit unit;
    const char *theme; /* a name or a path; empty for the default */
    enum graph_style graph;
};

struct tui_outcome {
    struct fault fault;
    struct fault warning;    /* if it has a cause */
    bool thread_left_behind; /* see engine_destroy */
};

/* Runs until the user quits. With no terminal on standard output, it prints one frame as text. */
struct tui_outcome tui_run(const struct tui_config *config);
