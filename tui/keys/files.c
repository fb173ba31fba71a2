/* The keys that write files. Files go in the working folder, and never replace an existing file. */
#include "engine/formats/fields.h"
#include "engine/formats/report.h"
#include "engine/formats/text_file.h"
#include "tui/draw/svg.h"
#include "tui/keys/handlers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct label fresh_file_name(const char *extension)
{
    char stamp[32] = "";
    struct tm local;
    const time_t now = time(NULL);
    if (localtime_r(&now, &local))
        strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &local);
    struct label name = label("bwscope-%s.%s", stamp, extension);
    for (int copy = 2; access(name.text, F_OK) == 0; copy++)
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

/* Saves a text, which it frees, in a new file. NULL stands for a text that there was no room for.
 */
static void save_text(struct app *app, const char *extension, char *text, const char *ending)
{
    struct fault fault;
    const struct label name = fresh_file_name(extension);
    const int fd = output_open(name.text, false, &fault).fd;
    int error = fd < 0 || (text && dprintf(fd, "%s%s", text, ending) > 0) ? 0 : errno;
    free(text);
    if (fd < 0) {
        app_say_fault(app, &fault);
        return;
    }
    if (close(fd) != 0 && !error)
        error = errno;
    if (error) {
        unlink(name.text);
        app_say(app, ROLE_BAD, "Could not write %s: %s", name.text, strerror(error));
    } else {
        app_say(app, ROLE_GOOD, "Saved %s", name.text);
    }
}

void write_results(struct app *app, int delta)
{
    (void)delta;
    json_t *report = report_create(&app->feed.model, EXPERIMENTS_ALL);
    save_text(app, "json", json_dumps(report, JSON_INDENT(2) | JSON_STYLE), "\n");
    json_decref(report);
}

void ask_for_picture(struct app *app, int delta)
{
    (void)delta;
    app->pending_action = PENDING_PICTURE;
}

void save_picture(struct app *app, const struct canvas *canvas)
{
    char *text = NULL;
    size_t size_bytes = 0;
    FILE *memory = open_memstream(&text, &size_bytes);
    if (memory) {
        svg_write(canvas, &app->theme, memory);
        fclose(memory);
    }
    save_text(app, "svg", text, "");
}
