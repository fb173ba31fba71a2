/* The functions behind the table of actions. `delta` is 1, or -1 for the key that goes backwards.
 */
#pragma once

#include "tui/keys/actions.h"

/* settings.c: keys that change what is measured. The caller then sends the settings to the
 * engine. */
enum { NODE_CHOICE_MAX = NODE_MAX + 3 };
/* Lists the values of --numa that this machine has. Returns how many there are. */
int list_nodes(const struct app *app, int32_t nodes[static NODE_CHOICE_MAX]);
void change_memory(struct app *app, int delta);
void change_size(struct app *app, int delta);
void change_direction(struct app *app, int delta);
void change_engine(struct app *app, int delta);
void change_load(struct app *app, int delta);
void change_pace(struct app *app, int delta);
void change_node(struct app *app, int delta);
void change_together(struct app *app, int delta);
void change_mode(struct app *app, int delta);
void change_kernel(struct app *app, int delta);
void change_retry(struct app *app, int delta);
void change_confirm(struct app *app, int delta);

/* display.c: what is looked at, and how. */
void select_gpu(struct app *app, int gpu);
void next_gpu(struct app *app, int delta);
void choose_view(struct app *app, int view);
void toggle_pause(struct app *app, int delta);
void start_typing(struct app *app, int delta);
void toggle_baseline(struct app *app, int delta);
void next_zoom(struct app *app, int delta);
void move_cursor(struct app *app, int delta);
void scroll_by(struct app *app, int delta);
void next_unit(struct app *app, int delta);
void next_graph(struct app *app, int delta);
void use_theme(struct app *app, const char *name);
void use_scenario(struct app *app, int index);
void toggle_alone(struct app *app, int delta);
void next_theme(struct app *app, int delta);
void next_scenario(struct app *app, int delta);
void go_back(struct app *app, int delta);
void turn_page(struct app *app, int delta);
void next_speed(struct app *app, int delta);
void hold_tour(struct app *app, int delta);
void quit_or_suspend(struct app *app, int delta);
void toggle_help(struct app *app, int delta);
void toggle_details(struct app *app, int delta);
void toggle_command(struct app *app, int delta);

/* files.c */
/* A file name with the date and time in it, which no file in the working folder has yet. */
struct label fresh_file_name(const char *extension);
void toggle_recording(struct app *app, int delta);
void write_results(struct app *app, int delta);
/* Only the loop has the canvas, so it calls save_picture when this has asked for one. */
void ask_for_picture(struct app *app, int delta);
void save_picture(struct app *app, const struct canvas *canvas);

/* picker.c */
void toggle_picker(struct app *app, int delta);
/* Takes a key that moves in the picker, or the name of something clicked in it. False for any
 * other. */
bool picker_press(struct app *app, const char *key);
