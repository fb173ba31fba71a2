/* An area of the screen, in cells. */
#pragma once

struct rect {
    int x, y, width, height;
};

struct rect rect_inset(struct rect area, int columns, int rows);
/* These cut a strip off `area` and return it. */
struct rect rect_take_top(struct rect *area, int rows);
struct rect rect_take_bottom(struct rect *area, int rows);
struct rect rect_take_left(struct rect *area, int columns);
struct rect rect_take_right(struct rect *area, int columns);
