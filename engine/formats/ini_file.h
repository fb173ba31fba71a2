/* INI text: scenarios, themes and the config file.
 *
 * A line is a [section], a key with = or : and a value, or a comment that starts with # or ;. It
 * may be indented, and its value may be quoted. inih would join indented lines, keep the quotes and
 * pass over an empty section, each of which changes what a file means. */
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
