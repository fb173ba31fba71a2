/* A colour is 0xRRGGBB, or the terminal's own. */
#pragma once

#include "engine/base/fault.h"

enum { COLOUR_DEFAULT = -1 };

/* "#RRGGBB", "#GG" for a grey, "R G B" in decimal, or empty for the terminal's own. */
bool colour_parse(const char *text, int32_t *colour, struct fault *fault);
int32_t colour_mix(int32_t from, int32_t to, double share);
/* The nearest in the 256-colour palette. */
int colour_index_256(int32_t colour);
/* The same for a whole ramp. The nearest colours of a plain gradient would swing from one hue to
 * another and back, so it gets colours that keep their hue and move one way only. */
void colour_ramp_256(const int32_t *colours, int count, int *indexes);
