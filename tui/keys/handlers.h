/* The functions behind the table of actions. `step` is 1, or -1 for the key that goes backwards. */
#pragma once

#include "tui/app/app.h"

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

/* look.c */
void select_gpu(struct app *app, int gpu);
void next_gpu(struct app *app, int step);
void choose_view(struct app *app, int view);
void toggle_pause(struct app *app, int step);
void start_typing(struct app *app, int step);
void toggle_baseline(struct app *app, int step);
void next_zoom(struct app *app, int step);
void move_cursor(struct app *app, int step);
void scroll_by(struct app *app, int step);
void next_unit(struct app *app, int step);
void next_graph(struct app *app, int step);
void next_theme(struct app *app, int step);
void next_scenario(struct app *app, int step);
void go_back(struct app *app, int step);
void turn_page(struct app *app, int step);
void next_speed(struct app *app, int step);
void hold_tour(struct app *app, int step);
void quit_or_suspend(struct app *app, int step);
void toggle_help(struct app *app, int step);
void toggle_details(struct app *app, int step);
void toggle_command(struct app *app, int step);

/* files.c */
/* With the date and time, and not yet taken in the working folder. */
struct label fresh_file_name(const char *extension);
void toggle_recording(struct app *app, int step);
void write_results(struct app *app, int step);
