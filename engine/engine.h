/* The measurement engine, as its one user sees it: requests go in, events come out.
 *
 * On a real machine it runs on threads of its own, and none of these calls waits for a GPU. On a
 * simulated one it runs inside engine_wait, unless it is `paced`. */
#pragma once

#include "engine/device/device.h"
#include "engine/types/source.h"

struct engine;

/* Takes over the machine. What `config` points to must outlive the engine. */
struct engine *engine_create(struct machine *machine, const struct engine_config *config);
/* False if a thread is stuck in the driver. That thread and all that it uses are then leaked, and
 * the process should end with _Exit. */
bool engine_destroy(struct engine *engine);

/* The same engine, for a feed. Destroying the source destroys the engine. */
struct source *engine_source(struct engine *engine);

/* False if too many requests are waiting; ask again later. */
bool engine_request(struct engine *engine, const struct request *request);
bool engine_poll(struct engine *engine, struct event *event);
/* Waits for up to `timeout_ns`. It returns early for an event that must not be dropped, but not for
 * a sample or a telemetry reading. An unpaced simulation runs for that much simulated time
 * instead. */
void engine_wait(struct engine *engine, int64_t timeout_ns);
