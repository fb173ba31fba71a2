/* The functions behind the table of actions. `step` is 1, or -1 for the key that goes backwards. */
#pragma once

#include "tui/app.h"

static inline int cycle(int value, int step, int count)
{
    return (value + step + count) % count;
}

/* change.c: what is measured. The caller sends the settings on. */
void change_memory(struct app *app, int step);
void change_size(struct app *app, int step);
void change_size_typed(struct app *app, const char *text);
void change_direction(struct app *app, int step);
void change_engine(struct app *app, int step);
void change_load(struct app *app, int step);
void change_pace(struct app *app, int step);
void change_node(struct app *app, int step);
void change_together(struct app *app, int step);
void change_mode(struct app *app, int step);
void change_kernel(struct app *app, int step);
void change_retry(struct app *app, int step);
void change_confirm(struct app *app, int step);

/* files.c */
/* With the date and time, and not yet taken in the working folder. */
struct label fresh_file_name(const char *extension);
void toggle_recording(struct app *app, int step);
void write_results(struct app *app, int step);
