/* A scenario, and the first moments of the machine that it describes. */
#include "engine/device/sim/sim.h"
#include "engine/engine.h"
#include "engine/feed.h"
#include "engine/formats/text_file.h"
#include "tests/fuzz/fuzz.h"

static void run(const struct scenario *scenario)
{
    static struct feed feed;
    const struct engine_config config = {.settings = settings_default(), .gpus = "0"};
    feed_init(&feed, engine_create(sim_machine_create(scenario), &config), false);
    feed_wait(&feed, 200 * NS_PER_MS);
    for (struct event event; feed_next(&feed, &event);)
        fuzz_require(event.time_ns >= 0);
    fuzz_use_model(&feed.model);
    feed_finish(&feed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    struct fault fault = {FAULT_NONE};
    struct scenario scenario;
    char *text = text_decode((const char *)data, size_bytes, &fault);
    if (text && scenario_parse(text, "fuzz", &scenario, &fault))
        run(&scenario);
    else
        fuzz_require_reason(&fault);
    free(text);
    return 0;
}
