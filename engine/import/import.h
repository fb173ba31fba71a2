/* Tells what kind of file holds some results, and hands it to the reader for that kind. */
#pragma once

#include "engine/import/runs.h"

/* Adds a file's runs; "-" is standard input. `name` is what the file is called from then on, and
 * must outlive `runs`. A file without a result is a fault, and its remarks may say why. After a
 * fault the file has added no run. */
bool import_file(struct runs *runs, const char *path, const char *name, struct fault *fault);
/* The same for a file's whole content. */
bool import_bytes(struct runs *runs, const char *bytes, size_t size_bytes, const char *name,
                  struct fault *fault);
/* Adds a placeholder run for a file that could not be read, so that the verdict cannot overlook it.
 * Returns false if there are already RUN_MAX runs. */
bool import_unread(struct runs *runs, const char *name, struct fault *fault);
