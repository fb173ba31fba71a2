/* Computes where GPUs and graphs go on the screen. It draws nothing. */
#pragma once

#include "engine/types/event.h"
#include "tui/draw/rect.h"

/* A GPU with neither a panel nor a row has scrolled out of sight. */
struct live_layout {
    struct rect panels[GPU_MAX]; /* no width for a GPU without one */
    struct rect rows[GPU_MAX];
};

/* Gives each GPU a panel in a grid if all are then large enough to read. Otherwise each GPU gets
 * one row, and only the selected GPU gets a panel. GPUs are counted from 0 here, whatever their
 * indices. */
struct live_layout layout_live(struct rect body, int gpus, int selected, int graphs);

/* One of `count` nearly equal slices. */
struct rect layout_row(struct rect area, int index, int count);
struct rect layout_column(struct rect area, int index, int count);
