/* Running an experiment without a screen. */
#pragma once

#include "cli/options.h"
#include "engine/feed.h"

/* Runs the experiment to its end on zeroed `feed`, with progress and faults on standard error.
 * Returns EXIT_DONE; EXIT_USAGE; or EXIT_UNMEASURED if anything could not be measured, in which
 * case the model still holds the rest. Follow it with headless_finish, whatever it returns. */
int headless_run(const struct options *options, enum experiment experiment, struct feed *feed);
/* Warns that nothing could be measured, and returns the exit status for that. */
int headless_found_nothing(const struct model *model);
/* Returns the exit status. With a thread stuck in the driver, it ends the process itself. */
int headless_finish(struct feed *feed, int status);

/* The whole of a command that runs one experiment and prints it. `rows` names the report's array
 * that CSV output shows. */
int headless_command(const struct options *options, enum experiment experiment, const char *rows,
                     table_printer *print_table);
