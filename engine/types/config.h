/* How an engine is started, and what it can be asked while it runs. */
#pragma once

#include "engine/types/settings.h"

enum { LOAD_COMMAND_MAX_WORDS = 8 };

/* Writes the arguments that make this program run a load as a tethered child (see
 * engine/host/load_child.h), and returns how many there are. */
typedef size_t load_command(enum load_kind kind, int gpu,
                            struct label words[static LOAD_COMMAND_MAX_WORDS]);

struct engine_config {
    struct settings settings;
    const char *gpus;      /* a list of indices, PCI addresses or UUIDs; NULL for all */
    bool headless;         /* the experiment covers every GPU, and ends */
    int64_t duration_ns;   /* of a headless run; 0 for as long as it needs */
    uint64_t memories;     /* a headless run's set of memory kinds; 0 for its default */
    uint64_t engines;      /* `measure`'s set of engines; 0 for the settings' own */
    const uint64_t *sizes; /* for Sizes, in place of the settings' range */
    size_t size_count;
    bool copies_given; /* the user named a size, memory or direction, which doctor then times */
    bool host_clock;   /* Sizes times every copy by the host's clock */
    bool force;        /* use a GPU that is nearly full */
    bool paced;        /* a virtual clock keeps to real time */
    load_command *load_command; /* a real machine needs it to run a load */
};

struct request {
    struct settings settings;
    uint64_t number; /* comes back in EVENT_SETTINGS */
    uint64_t retry;  /* GPUs to try again */
    bool force;      /* retry them even if they are nearly full */
};
