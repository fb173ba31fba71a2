/* The way from host memory to a GPU as boxes and links, with the narrowest part lit. */
#pragma once

#include "tui/app/app.h"
#include "tui/widgets/sheet.h"

/* Takes three lines, or none if the sheet is too narrow. */
void path_diagram_write(struct sheet *sheet, const struct app *app, int index);
