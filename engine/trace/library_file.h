/* The injection library as a file that the driver can load.
 *
 * Its path stays in the environment of processes that outlive bwscope, so it must never come to
 * name another file. */
#pragma once

#include "engine/base/text.h"

struct library_file {
    struct label path; /* empty while there is no file */
    bool on_disk;
    int fd, folder_fd;
};

bool library_file_open(struct library_file *file);
/* Safe on zeroed memory. */
void library_file_close(struct library_file *file);
