/* Where GPUs and graphs go. Arithmetic alone. */
#pragma once

#include "engine/types/event.h"
#include "tui/draw/rect.h"

/* A GPU with neither a panel nor a row has scrolled out of sight. */
struct live_layout {
    struct rect panels[GPU_MAX]; /* no width for a GPU without one */
    struct rect rows[GPU_MAX];
};

/* Panels side by side while each stays useful; failing that, a row for each GPU and one panel for
 * the selected. GPUs are counted from 0 here, whatever their indices. */
struct live_layout layout_live(struct rect body, int gpus, int selected, int graphs);

/* One of `count` nearly equal slices. */
struct rect layout_row(struct rect area, int index, int count);
struct rect layout_column(struct rect area, int index, int count);
