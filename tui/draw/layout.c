#include "tui/draw/layout.h"

enum { PANEL_MIN_COLUMNS = 58, PANEL_CHROME_ROWS = 3, GRAPH_MIN_ROWS = 4, ROW_MIN_COLUMNS = 39 };
enum { GRID_MAX_GPUS = 4 };

struct rect layout_row(struct rect area, int index, int count)
{
    const int top = area.height * index / count;
    return (struct rect){area.x, area.y + top, area.width, area.height * (index + 1) / count - top};
}

struct rect layout_column(struct rect area, int index, int count)
{
    const int left = area.width * index / count;
    return (struct rect){area.x + left, area.y, area.width * (index + 1) / count - left,
                         area.height};
}

/* The number of columns that leaves no gap and gives the best-shaped panels; 0 if none fits. */
static int grid_columns(struct rect body, int gpus, int graphs)
{
    int best = 0;
    int best_score = 0;
    for (int columns = 1; columns <= gpus; columns++) {
        const int rows = (gpus + columns - 1) / columns;
        const int width = body.width / columns;
        const int graph_rows = (body.height / rows - PANEL_CHROME_ROWS) / graphs;
        const int score = MIN(width, 12 * graph_rows);
        if (gpus <= GRID_MAX_GPUS && gpus % columns == 0 && width >= PANEL_MIN_COLUMNS &&
            graph_rows >= GRAPH_MIN_ROWS && score > best_score) {
            best = columns;
            best_score = score;
        }
    }
    return gpus == 1 ? 1 : best;
}

struct live_layout layout_live(struct rect body, int gpus, int selected, int graphs)
{
    struct live_layout layout = {0};
    const int columns = grid_columns(body, gpus, graphs);
    for (int i = 0; columns && i < gpus; i++)
        layout.panels[i] = layout_column(
            layout_row(body, i / columns, (gpus + columns - 1) / columns), i % columns, columns);
    if (columns || gpus == 0)
        return layout;

    const int max_rows = MAX(body.height - PANEL_CHROME_ROWS - 3 * graphs, body.height / 5);
    const int list_columns =
        CLAMP((gpus + max_rows - 1) / MAX(max_rows, 1), 1, MAX(body.width / ROW_MIN_COLUMNS, 1));
    const int rows = MIN((gpus + list_columns - 1) / list_columns, max_rows);
    const int shown = MIN(rows * list_columns, gpus);
    const int first = CLAMP(selected - shown / 2, 0, gpus - shown);
    const struct rect list = rect_take_top(&body, rows);
    for (int i = 0; i < shown; i++)
        layout.rows[first + i] =
            layout_column(layout_row(list, i % rows, rows), i / rows, list_columns);
    layout.panels[selected] = body;
    return layout;
}
