/* The measurement engine, as its one user sees it: requests go in, events come out.
 *
 * On a real machine it runs on threads of its own, and none of these calls waits for a GPU. On a
 * simulated one it runs inside engine_wait, unless it is `paced`. */
#pragma once

#include "engine/device/device.h"

struct engine_config {
    struct settings settings;
    const char *gpus;      /* a list of indices, PCI addresses or UUIDs; NULL for all */
    bool headless;         /* the experiment covers every GPU, and ends */
    int64_t duration_ns;   /* of a headless run; 0 for as long as it needs */
    uint64_t memories;     /* a headless run's set of memory kinds; 0 for its default */
    const uint64_t *sizes; /* for Sizes, in place of the settings' range */
    size_t size_count;
    bool host_clock;       /* Sizes times every copy as it does pageable ones */
    bool may_start_gentle; /* if a GPU is already busy */
    bool force;            /* use a GPU that is nearly full */
    bool paced;            /* a virtual clock keeps to real time */
};

struct request {
    struct settings settings;
    uint64_t number; /* comes back in EVENT_SETTINGS */
    uint64_t retry;  /* GPUs to try again */
    bool force;      /* even if they are nearly full */
};

struct engine;

/* Takes over the machine. What `config` points to must outlive the engine. */
struct engine *engine_create(struct machine *machine, const struct engine_config *config);
/* False if a thread was stuck in the driver. It is then left behind with all that it uses, and the
 * process should end by _exit. */
bool engine_destroy(struct engine *engine);

/* False if too many are waiting; ask again later. */
bool engine_request(struct engine *engine, const struct request *request);
bool engine_poll(struct engine *engine, struct event *event);
/* Lets time pass, or less of it if something other than a sample or a reading is waiting. */
void engine_wait(struct engine *engine, int64_t timeout_ns);
