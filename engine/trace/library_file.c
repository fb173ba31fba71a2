#include "engine/trace/library_file.h"

#include "engine/base/embedded.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static bool fill(int fd)
{
    const struct embedded_file *library = &embedded_injection.files[0];
    return write(fd, library->data, library->size_bytes) == (ssize_t)library->size_bytes;
}

/* A file is locked before it is filled, and stays so until its bwscope has gone. */
static void remove_abandoned(void)
{
    glob_t found = {0};
    glob("/var/cache/bwscope-??????.so", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const int fd = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
        if (lseek(fd, 0, SEEK_END) > 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
            unlink(found.gl_pathv[i]);
        if (fd >= 0)
            close(fd);
    }
    globfree(&found);
}

/* Root's program may become another user, who cannot read root's descriptors. Only root can make a
 * file in this folder, so nobody can take the name over later. */
static bool open_on_disk(struct library_file *file)
{
    struct statvfs system;
    remove_abandoned();
    *file = (struct library_file){{"/var/cache/bwscope-XXXXXX.so"}, .on_disk = true, -1, -1};
    file->fd = mkostemps(file->path.text, (int)strlen(".so"), O_CLOEXEC);
    if (file->fd < 0)
        file->path.text[0] = '\0';
    return file->fd >= 0 && flock(file->fd, LOCK_EX) == 0 && fill(file->fd) &&
           fchmod(file->fd, 0644) == 0 && fstatvfs(file->fd, &system) == 0 &&
           !(system.f_flag & ST_NOEXEC);
}

/* The path leads through a descriptor of our own folder of descriptors. A later process with this
 * id may well have a file by the library's number, but it will not have that folder open. */
static bool open_in_memory(struct library_file *file)
{
    *file = (struct library_file){
        .fd = memfd_create("bwscope-injection", MFD_CLOEXEC | MFD_ALLOW_SEALING),
        .folder_fd = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC)};
    file->path = label("/proc/%d/fd/%d/../fd/%d", (int)getpid(), file->folder_fd, file->fd);
    return fill(file->fd) &&
           fcntl(file->fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0 &&
           access(file->path.text, R_OK) == 0;
}

bool library_file_open(struct library_file *file)
{
    *file = (struct library_file){.on_disk = false};
    if (geteuid() == 0 && open_on_disk(file))
        return true;
    library_file_close(file);
    if (open_in_memory(file))
        return true;
    library_file_close(file);
    return false;
}

void library_file_close(struct library_file *file)
{
    if (!file->path.text[0])
        return;
    if (file->on_disk)
        unlink(file->path.text);
    if (file->fd >= 0)
        close(file->fd);
    if (file->folder_fd >= 0)
        close(file->folder_fd);
    file->path.text[0] = '\0';
}
