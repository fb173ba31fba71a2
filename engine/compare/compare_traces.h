/* Two traces of a program side by side, as before and after a fix. */
#pragma once

#include "engine/compare/compare.h"

#include <jansson.h>

/* Takes the "trace" of two reports, and gives the comparison as docs/trace.md describes its JSON.
 */
json_t *traces_compare(const json_t *const traces[SIDE_COUNT], double tolerance_percent);
