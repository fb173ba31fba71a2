/* bwscope measure: runs the Live experiment once, and prints the rates. */
#include "cli/headless.h"
#include "cli/print/rates.h"
#include "engine/os/process.h"

/* Whether every copy goes on one stream, with no load to inherit the environment. */
static bool needs_one_stream(const struct engine_config *config)
{
    const struct settings *settings = &config->settings;
    const uint64_t memories = config->memories ? config->memories : BIT(settings->memory);
    return !bit_has(memories, MEMORY_STAGED) && !bit_has(settings->directions, DIRECTION_BOTH) &&
           settings->load == LOAD_NONE;
}

int command_measure(const struct options *options)
{
    /* A context makes eight hardware queues, which takes a fifth of this command's time. */
    if (needs_one_stream(&options->engine))
        process_default_variable("CUDA_DEVICE_MAX_CONNECTIONS", "1");
    const bool ranks =
        bit_count(options->engine.engines) > 1 && options->engine.settings.pace != PACE_WATCH;
    return headless_command(options, EXPERIMENT_LIVE, "results",
                            ranks ? print_ranking : print_rates);
}
