/* Opening the files that users name, and reading the text that they save by hand. */
#pragma once

#include "engine/base/fault.h"

#include <stdio.h>

#define TEXT_FILE_MAX_BYTES (16 * MIB)

/* Opens a file to read; "-" is standard input. NULL on failure. */
FILE *input_open(const char *path, struct fault *fault);
void input_close(FILE *file);
/* "standard input" for "-". */
const char *input_name(const char *path);

struct output {
    int fd;        /* -1 on failure */
    bool replaces; /* it is a file whose old content is to go. The caller truncates it. */
};

/* An existing file is refused unless `overwrite` is set. One that bwscope was started with, as
 * /dev/stdout is, is added to if it is open for writing, and otherwise refused. */
struct output output_open(const char *path, bool overwrite, struct fault *fault);

/* Returns false if the bytes start like a compressed file. The fault says how to unpack it. */
bool input_is_uncompressed(const char *bytes, size_t size_bytes, struct fault *fault);

/* Returns `bytes` as UTF-8 with \n line ends and no byte-order mark; UTF-16 needs its mark. The
 * caller frees it. NULL if it is not text. */
char *text_decode(const char *bytes, size_t size_bytes, struct fault *fault);
/* The same for the rest of a file, after `head`, which the caller has already read from it. */
char *text_file_read_rest(FILE *file, const char *head, size_t head_bytes, struct fault *fault);
/* The same by path. The fault names the file. */
char *text_file_read(const char *path, struct fault *fault);
