/* Takes off what a forum, a terminal, a log or a launcher has put around a tool's lines. */
#pragma once

#include "engine/base/text.h"

/* The lines of one writer, such as one host of pdsh's, in their order. */
struct paste_stream {
    struct label prefix; /* empty for the lines that have none */
    const char *text;
    const int64_t *lines; /* each line's number in the file */
};

/* Returning false stops the splitting. */
typedef bool paste_stream_sink(void *context, const struct paste_stream *stream);

/* Calls `sink` for each writer in `text`, which it overwrites. */
void paste_text_split(char *text, paste_stream_sink *sink, void *context);
