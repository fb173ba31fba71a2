/* The keys that write files. Files go in the working folder, and never replace an existing file. */
#include "engine/formats/fields.h"
#include "engine/formats/report.h"
#include "engine/formats/text_file.h"
#include "tui/draw/svg.h"
#include "tui/keys/handlers.h"

#include <errno.h>
#include <string.h>
#include <time.h>

struct label fresh_file_name(const char *extension)
{
    char stamp[32] = "";
    const time_t now = time(NULL);
    const struct tm *local = localtime(&now);
    if (local)
        strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", local);
    struct label name = label("bwscope-%s.%s", stamp, extension);
    for (int copy = 2; path_exists(name.text); copy++)
        name = label("bwscope-%s-%d.%s", stamp, copy, extension);
    return name;
}

void toggle_recording(struct app *app, int delta)
{
    (void)delta;
    if (app->feed.recorder) {
        app_say(app, ROLE_TEXT, "Recording stopped.");
        app_stop_recording(app);
        return;
    }
    struct fault fault;
    const struct label name = fresh_file_name("jsonl");
    app->feed.recorder = recorder_create((struct recorder_config){.path = name.text}, &fault);
    if (app->feed.recorder)
        app_say(app, ROLE_TEXT, "Recording to %s", name.text);
    else
        app_say_fault(app, &fault);
}

static void print_results(const struct model *model, FILE *file)
{
    json_t *report = report_create(model, EXPERIMENTS_ALL);
    json_dumpf(report, file, JSON_INDENT(2) | JSON_STYLE);
    fputc('\n', file);
    json_decref(report);
}

/* Saves a picture of `canvas` in a new file or, if that is NULL, the results. */
static void save(struct app *app, const struct canvas *canvas)
{
    const struct label name = fresh_file_name(canvas ? "svg" : "json");
    struct fault fault;
    const int fd = output_open(name.text, false, &fault).fd;
    if (fd < 0) {
        app_say_fault(app, &fault);
        return;
    }
    FILE *file = file_stream(fd);
    if (canvas)
        svg_write(canvas, &app->theme, file);
    else
        print_results(&app->feed.model, file);
    const bool failed = ferror(file);
    if (fclose(file) != 0 || failed) {
        app_say(app, ROLE_BAD, "Could not write %s: %s", name.text, strerror(errno));
        path_remove(name.text);
    } else {
        app_say(app, ROLE_GOOD, "Saved %s", name.text);
    }
}

void write_results(struct app *app, int delta)
{
    (void)delta;
    save(app, NULL);
}

void ask_for_picture(struct app *app, int delta)
{
    (void)delta;
    app->pending_action = PENDING_PICTURE;
}

void save_picture(struct app *app, const struct canvas *canvas)
{
    save(app, canvas);
}
