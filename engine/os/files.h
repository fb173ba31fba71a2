/* Files, pipes and terminals by descriptor. Paths are UTF-8, and a failure leaves its cause in
 * errno. */
#pragma once

#include "engine/base/fault.h"

#include <stdio.h>

enum { STANDARD_INPUT, STANDARD_OUTPUT, STANDARD_ERROR };
enum { PATH_BYTES = 4096 };

bool path_exists(const char *path);
void path_remove(const char *path);
/* The path of a file in the user's folder for bwscope. False if there is no such folder. */
bool config_path(char *path, size_t capacity, const char *name);
/* Calls `each` with the names in a folder, in alphabetical order. */
void folder_list(const char *path, void (*each)(void *context, const char *name), void *context);

/* For reading. -1 on failure. */
int file_open(const char *path);

struct output {
    int fd;        /* -1 on failure */
    bool replaces; /* it is a file whose old content is to go. The caller empties it. */
};

/* An existing file fails with EEXIST unless `overwrite` is set. One that bwscope was started with,
 * as /dev/stdout is, is added to if it is open for writing, and otherwise fails with EBUSY. */
struct output file_create(const char *path, bool overwrite);
/* A stream that takes over a descriptor which is open for writing. */
FILE *file_stream(int fd);
bool file_close(int fd);
bool file_empty(int fd);
/* Takes the lock that writers of recordings share. False only if another process has it. */
bool file_try_lock(int fd);

/* Both may move fewer bytes than asked. Reading gives 0 at the end, and both give -1 on failure. */
int64_t file_read(int fd, void *to, size_t size_bytes);
int64_t file_write(int fd, const void *from, size_t size_bytes);
/* -1 unless it is a regular file, the only kind that can seek. */
int64_t file_size(int fd);
void file_seek(int fd, int64_t offset);
/* Whether a read would return at once, if only with the end or a failure. */
bool file_await_input(int fd, int64_t timeout_ns);
/* How many bytes a pipe takes without blocking; 0 if it is still full after the timeout. */
size_t file_await_room(int fd, int64_t timeout_ns);
/* Whether it is a pipe that nobody reads any more. */
bool file_lost_reader(int fd);

bool file_is_terminal(int fd);
/* Whether it is a terminal that knows escape sequences. */
bool file_takes_escapes(int fd);
/* False where other than ASCII would be garbled, as PowerShell's pipes do it. */
bool file_takes_unicode(int fd);
/* A terminal's width, or 0. */
int file_columns(int fd);
