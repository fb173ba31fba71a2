/* bwscope record: runs the Live experiment, and writes its events to a file. */
#include "cli/headless.h"

int command_record(const struct options *options)
{
    struct feed feed = {0};
    int status = headless_run(options, EXPERIMENT_LIVE, &feed);
    if (status == EXIT_DONE && !feed.model.sampled_ns && !recorder_lost_reader(feed.recorder))
        status = headless_found_nothing(&feed.model);
    return headless_finish(&feed, status);
}
