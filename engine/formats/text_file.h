/* Opening the files that users name, and reading the text that they save by hand. */
#pragma once

#include "engine/os/files.h"

#define TEXT_FILE_MAX_BYTES (16 * MIB)

/* Opens a file to read; "-" is standard input. -1 on failure. */
int input_open(const char *path, struct fault *fault);
void input_close(int fd);
/* "standard input" for "-". */
const char *input_name(const char *path);

/* As file_create, with a fault that names the file. */
struct output output_open(const char *path, bool overwrite, struct fault *fault);

/* Returns `bytes` as UTF-8 with \n line ends and no byte-order mark; UTF-16 needs its mark. The
 * caller frees it. NULL if it is not text. */
char *text_decode(const char *bytes, size_t size_bytes, struct fault *fault);
/* The same for the rest of a file, after `head`, which the caller has already read from it. */
char *text_file_read_rest(int fd, const char *head, size_t head_bytes, struct fault *fault);
/* The same by path. The fault names the file. */
char *text_file_read(const char *path, struct fault *fault);
