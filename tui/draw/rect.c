#include "tui/draw/rect.h"

#include "engine/base/common.h"

struct rect rect_inset(struct rect area, int columns, int rows)
{
    return (struct rect){area.x + columns, area.y + rows, MAX(area.width - 2 * columns, 0),
                         MAX(area.height - 2 * rows, 0)};
}

struct rect rect_take_top(struct rect *area, int rows)
{
    rows = CLAMP(rows, 0, area->height);
    area->y += rows;
    area->height -= rows;
    return (struct rect){area->x, area->y - rows, area->width, rows};
}

struct rect rect_take_bottom(struct rect *area, int rows)
{
    rows = CLAMP(rows, 0, area->height);
    area->height -= rows;
    return (struct rect){area->x, area->y + area->height, area->width, rows};
}

struct rect rect_take_left(struct rect *area, int columns)
{
    columns = CLAMP(columns, 0, area->width);
    area->x += columns;
    area->width -= columns;
    return (struct rect){area->x - columns, area->y, columns, area->height};
}

struct rect rect_take_right(struct rect *area, int columns)
{
    columns = CLAMP(columns, 0, area->width);
    area->width -= columns;
    return (struct rect){area->x + area->width, area->y, columns, area->height};
}
