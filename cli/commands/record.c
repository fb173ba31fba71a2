/* bwscope record: the Live view, into a file. */
#include "cli/headless.h"

#include <stdlib.h>

int command_record(const struct options *options)
{
    struct feed *feed = allocate(1, sizeof *feed);
    const int status = headless_finish(feed, headless_run(options, EXPERIMENT_LIVE, feed));
    free(feed);
    return status;
}
