/* Seeded random keys, clicks and resizes. */
#include "engine/formats/replay.h"
#include "tests/screen/explorer.h"

#include <fcntl.h>
#include <unistd.h>

static int below(unsigned *seed, int count)
{
    return rand_r(seed) % count;
}

static void press_any(struct app *app, unsigned *seed)
{
    const struct action *action = &actions[below(seed, (int)action_count)];
    struct label key =
        label("%s", action->back_key && below(seed, 2) ? action->back_key : action->key);
    if (below(seed, 4) == 0)
        key = label("%c", '!' + below(seed, '~' - ' '));
    if (app->typing && below(seed, 2))
        key = label("%c", "0123456789.KMG"[below(seed, 14)]);
    /* These make a file or a machine each time, and would take nearly all of the run. */
    if (!strchr("rwoO", key.text[0]) || below(seed, 30) == 0)
        app_press(app, key.text);
}

static void storm(struct explorer *explorer, int inputs)
{
    struct app *app = &explorer->app;
    unsigned seed = (unsigned)inputs;
    for (int i = 0; i < inputs; i++) {
        const int kind = below(&seed, 100);
        if (kind < 85) {
            press_any(app, &seed);
        } else if (kind < 96) {
            const int x = below(&seed, explorer->width + 4) - 2;
            app_click(app, &explorer->canvas, x, below(&seed, explorer->height + 4) - 2);
        } else if (kind < 98) {
            app_wheel(app, kind == 96 ? 1 : -1);
        } else {
            const int scale = below(&seed, 8) ? 1 : 2;
            explorer->width = 30 + below(&seed, 120 * scale);
            explorer->height = 8 + below(&seed, 35 * scale);
            explorer_draw(explorer);
        }
        if (i % 40 == 0)
            app_update(app, below(&seed, 100) * NS_PER_MS);
        app->pending_action = PENDING_NONE;
    }
    explorer_destroy(explorer);
}

static void a_storm_on_the_simulator(void **state)
{
    storm(explorer_create("workstation"), 100000);
}

static void a_storm_on_a_replay(void **state)
{
    struct explorer *explorer = explorer_create_with(&(struct tui_config){
        .engine.settings = settings_default(), .scenario = "tour", .record = "tour.jsonl"});
    for (int stop = 0; stop < 15; stop++)
        explorer_keys(explorer, "PgDn", 0.4);
    explorer_destroy(explorer);
    const int fd = open("tour.jsonl", O_RDONLY | O_CLOEXEC);
    storm(explorer_create_with(&(struct tui_config){
              .engine.settings = settings_default(),
              .source = replay_create(recording_reader_create(fd, "tour.jsonl", NULL, 0))}),
          5000);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_storm_on_the_simulator),
        cmocka_unit_test(a_storm_on_a_replay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
