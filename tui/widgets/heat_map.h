/* The rates from each GPU to each other one, as a grid in which brighter is faster. */
#pragma once

#include "tui/widgets/sections.h"

void heat_map_write(struct page *page, const struct app *app);
