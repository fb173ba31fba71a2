/* Keeps what bwscope writes away from the files of a traced program. */
#pragma once

#include "engine/base/fault.h"

#include <sys/stat.h>

/* False if `path`, the value of `option`, is a file that the program's command line names. */
bool own_file_is_apart(const char *option, const char *path, char *const *words,
                       struct fault *fault);
/* Whether two paths lead to one regular file, or would once it is made. */
bool paths_are_one_file(const char *first, const char *second);

/* A file that is opened before the program runs, and written once it has ended. */
struct late_output {
    const char *path;
    int fd;
    bool replaces;
    struct stat found;
};

/* It is `standard_fd` if `path` is NULL or "-". */
bool late_output_open(struct late_output *output, const char *path, int standard_fd,
                      struct fault *fault);
/* Empties the file, unless something has written to it meanwhile. Then it is added to. */
bool late_output_prepare(const struct late_output *output);
