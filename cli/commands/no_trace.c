/* bwscope trace, in a build that leaves it out. */
#include "cli/options.h"
#include "cli/print/output.h"

int command_trace(const struct options *options)
{
    (void)options;
    print_warning("this build has no trace, which needs Linux or WSL2; doctor and replay still "
                  "read recorded traces");
    return EXIT_USAGE;
}
