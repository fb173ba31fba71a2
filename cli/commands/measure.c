/* bwscope measure: runs the Live experiment once, and prints the rates. */
#include "cli/headless.h"
#include "cli/print/rates.h"

int command_measure(const struct options *options)
{
    return headless_command(options, EXPERIMENT_LIVE, "results", print_rates);
}
