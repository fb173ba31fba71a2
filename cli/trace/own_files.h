/* Keeps what bwscope writes away from the files of a traced program. */
#pragma once

#include "engine/base/fault.h"

/* False if `path`, the value of `option`, is a file that the program's command line names. */
bool own_file_is_apart(const char *option, const char *path, char *const *words,
                       struct fault *fault);
/* Whether two paths lead to one regular file, or would once it is made. */
bool paths_are_one_file(const char *first, const char *second);
