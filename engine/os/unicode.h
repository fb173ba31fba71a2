#pragma once

#include "engine/base/common.h"

/* Converts UTF-16 that starts with its byte-order mark. `to` must hold twice `size_bytes`. Returns
 * the size of the UTF-8, or -1. */
int64_t utf16_to_utf8(char *from, size_t size_bytes, char *to);
/* Whether a terminal gives the character exactly one cell. */
bool character_fills_one_cell(uint32_t character);
