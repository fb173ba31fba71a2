#include "tests/screen/explorer.h"

#include "cli/command_line.h"

#include <unistd.h>

#define STEP_NS (50 * NS_PER_MS)

static struct explorer *start(struct explorer *explorer, const struct tui_config *config)
{
    assert_int_equal(chdir(scratch_folder()), 0);
    explorer->width = 80;
    explorer->height = 24;
    if (!app_init(&explorer->app, config, false))
        fail_msg("%s", explorer->app.outcome.fault.cause);
    explorer->app.hooks = &command_hooks;
    app_update(&explorer->app, 0);
    return explorer;
}

struct explorer *explorer_create_with(const struct tui_config *config)
{
    return start(allocate(1, sizeof(struct explorer)), config);
}

struct explorer *explorer_create(const char *scenario)
{
    struct explorer *explorer = allocate(1, sizeof *explorer);
    if (scenario[0] == '[')
        scratch_write("machine.ini", scenario);
    text_copy(explorer->scenario, sizeof explorer->scenario,
              scenario[0] == '[' ? "machine.ini" : scenario);
    struct tui_config config = {.engine.settings = settings_default(),
                                .scenario = explorer->scenario};
    config.engine.settings.pace = PACE_AUTO;
    return start(explorer, &config);
}

void explorer_destroy(struct explorer *explorer)
{
    app_finish(&explorer->app);
    canvas_finish(&explorer->canvas);
    free(explorer->text);
    free(explorer);
}

void explorer_run(struct explorer *explorer, double seconds)
{
    for (int64_t left_ns = llround(seconds * 1e9); left_ns > 0; left_ns -= STEP_NS)
        app_update(&explorer->app, MIN(left_ns, STEP_NS));
}

void explorer_keys(struct explorer *explorer, const char *keys, double seconds)
{
    while (*keys) {
        const int length = (int)strcspn(keys, " ");
        app_press(&explorer->app, label("%.*s", length, keys).text);
        keys += length + (keys[length] == ' ');
    }
    explorer_run(explorer, seconds);
}

void explorer_draw(struct explorer *explorer)
{
    app_draw(&explorer->app, &explorer->canvas, explorer->width, explorer->height);
    if (explorer->canvas.mistakes) {
        canvas_print(&explorer->canvas, CHARSET_UNICODE, stderr);
        fail_msg("%d cells overlap or are off the edge at %dx%d", explorer->canvas.mistakes,
                 explorer->width, explorer->height);
    }
}

const char *explorer_text(struct explorer *explorer)
{
    explorer_draw(explorer);
    free(explorer->text);
    size_t size_bytes = 0;
    FILE *file = open_memstream(&explorer->text, &size_bytes);
    canvas_print(&explorer->canvas, CHARSET_UNICODE, file);
    fclose(file);
    return explorer->text;
}

void explorer_click(struct explorer *explorer, const char *text, int right, int down)
{
    const char *at = explorer_text(explorer);
    assert_contains(at, text);
    int x = 0;
    int y = 0;
    for (const char *end = strstr(at, text); at < end; text_next(&at)) {
        const bool ends_row = *at == '\n';
        x = ends_row ? 0 : x + 1;
        y += ends_row;
    }
    app_click(&explorer->app, &explorer->canvas, x + right, y + down);
}
