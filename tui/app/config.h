/* How the explorer is started, and how it ended. */
#pragma once

#include "engine/base/units.h"
#include "engine/types/source.h"
#include "tui/draw/glyph.h"

#define DEFAULT_SCENARIO "workstation"

/* The settings that a command uses when given no options, after the config file is applied. */
struct defaults {
    struct settings settings;
    enum rate_unit unit;
    bool no_config; /* --no-config was given */
};

struct app;
struct feed;

/* Functions that cli/ provides to the explorer, since only cli/ knows how options are spelled. */
struct command_hooks {
    /* Writes the command line for the present settings: the explorer's or, with `headless`, that of
     * the matching command without a screen. */
    void (*describe)(const struct app *app, bool headless, char *text, size_t capacity);
    /* Replaces the process by one with the present settings. It returns only on failure, with errno
     * set. `record` is a file to record to, or NULL. */
    void (*restart)(const struct app *app, const char *record);
};

/* The terminal of a traced program, while the screen has the real one. */
struct program_terminal {
    const char *output; /* all that it has printed meanwhile */
    size_t output_bytes;
    bool awaits_input;
    bool needs_terminal; /* the screen must be left */
};

/* With a `look`, the caller also keeps all signals and job control to itself. */
struct program_hooks {
    struct program_terminal (*look)(void *context); /* NULL unless a real program is traced */
    void *context;
};

struct tui_config {
    struct engine_config engine;
    const char *scenario;  /* NULL for the real machine */
    struct source *source; /* used in place of a machine; the explorer takes ownership */
    /* Also in place of a machine. The explorer shows it until its source ends, and gives it back.
     */
    struct feed *lent_feed;
    struct program_hooks program;
    const char *record; /* may be NULL */
    bool overwrite;
    const struct defaults *configured; /* may be NULL */
    enum rate_unit unit;
    const char *theme; /* a name or a path; empty for the default */
    enum graph_style graph;
    const struct command_hooks *hooks;
};

struct tui_outcome {
    struct fault fault;
    struct fault warning; /* there is no warning if its `cause` is empty */
    enum {
        TYPED_NOTHING,
        TYPED_INTERRUPT,
        TYPED_QUIT,
        TYPED_SUSPEND
    } typed;                 /* for a traced program */
    bool thread_left_behind; /* see source_ops */
};
