/* Frames are drawn in Unicode. Characters that the terminal lacks are replaced on output. */
#pragma once

#include "engine/base/vocabulary.h"

enum graph_style { GRAPH_AUTO, GRAPH_BRAILLE, GRAPH_BLOCK, GRAPH_ASCII, GRAPH_STYLE_COUNT };
extern const struct vocabulary graph_styles;

enum charset { CHARSET_UNICODE, CHARSET_CONSOLE, CHARSET_ASCII };

/* The character, or its nearest likeness that the charset has. */
uint32_t glyph_in(enum charset charset, uint32_t character);
/* The same, or '?' for a wide or combining character, which would push the rest of its row aside.
 */
uint32_t glyph_in_one_cell(enum charset charset, uint32_t character);
