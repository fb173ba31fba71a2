/* INI text, read by inih: scenarios, themes and the config file. */
#pragma once

#include "engine/base/fault.h"

/* Section and key come in lower case, and the value without its quotes. A section's heading comes
 * as an entry whose key is empty. */
struct ini_entry {
    const char *section, *key, *value;
};

typedef bool ini_taker(void *context, const struct ini_entry *entry, struct fault *fault);

/* Stops at the first wrong line; the fault then names the file and the line. */
bool ini_read(const char *text, const char *file_name, ini_taker *take, void *context,
              struct fault *fault);
