#include "engine/os/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

void path_remove(const char *path)
{
    unlink(path);
}

bool config_path(char *path, size_t capacity, const char *name)
{
    const char *base = getenv("XDG_CONFIG_HOME");
    const bool named = base && base[0] == '/';
    base = named ? base : getenv("HOME");
    return base && base[0] &&
           snprintf(path, capacity, "%s%s/bwscope/%s", base, named ? "" : "/.config", name) <
               (int)capacity;
}

void folder_list(const char *path, void (*each)(void *context, const char *name), void *context)
{
    struct dirent **entries = NULL;
    const int count = scandir(path, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        each(context, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

int file_open(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* The descriptor by which this process inherited a file, preferring one for writing; or -1. */
static int inherited_descriptor(const struct stat *file)
{
    enum { INHERITED_MAX = 256 };
    int found = -1;
    for (int fd = 0; fd < INHERITED_MAX; fd++) {
        struct stat info;
        if (fcntl(fd, F_GETFD) != 0 || fstat(fd, &info) != 0 || info.st_dev != file->st_dev ||
            info.st_ino != file->st_ino)
            continue;
        if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
            return fd;
        found = fd;
    }
    return found;
}

struct output file_create(const char *path, bool overwrite)
{
    struct stat info;
    const bool exists = stat(path, &info) == 0;
    /* A device or a named pipe needs no --overwrite, as it has no content to lose. */
    const bool is_file = !exists || S_ISREG(info.st_mode);
    const int inherited = exists && is_file ? inherited_descriptor(&info) : -1;
    struct output output = {.fd = -1, .replaces = is_file && inherited < 0};
    if (inherited < 0)
        output.fd =
            open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (overwrite || !is_file ? 0 : O_EXCL), 0666);
    else if ((fcntl(inherited, F_GETFL) & O_ACCMODE) != O_RDONLY)
        output.fd = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
    else
        errno = EBUSY;
    return output;
}

FILE *file_stream(int fd)
{
    FILE *file = fdopen(fd, "w");
    if (!file)
        abort();
    return file;
}

bool file_close(int fd)
{
    return close(fd) == 0;
}

bool file_empty(int fd)
{
    return ftruncate(fd, 0) == 0;
}

bool file_try_lock(int fd)
{
    return flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

static bool await(int fd, short what, int64_t timeout_ns)
{
    const int timeout_ms = timeout_ns >= NEVER ? -1 : (int)(timeout_ns / NS_PER_MS);
    return poll(&(struct pollfd){fd, what, 0}, 1, timeout_ms) > 0;
}

int64_t file_read(int fd, void *to, size_t size_bytes)
{
    ssize_t count = 0;
    while ((count = read(fd, to, size_bytes)) < 0 && (errno == EINTR || errno == EAGAIN))
        await(fd, POLLIN, NEVER);
    return count;
}

int64_t file_write(int fd, const void *from, size_t size_bytes)
{
    const ssize_t count = write(fd, from, size_bytes);
    return count < 0 && (errno == EINTR || errno == EAGAIN) ? 0 : count;
}

int64_t file_size(int fd)
{
    struct stat info;
    return fstat(fd, &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : -1;
}

void file_seek(int fd, int64_t offset)
{
    lseek(fd, offset, SEEK_SET);
}

bool file_await_input(int fd, int64_t timeout_ns)
{
    return await(fd, POLLIN, timeout_ns);
}

size_t file_await_room(int fd, int64_t timeout_ns)
{
    return await(fd, POLLOUT, timeout_ns) ? PIPE_BUF : 0;
}

bool file_lost_reader(int fd)
{
    struct pollfd output = {.fd = fd};
    return poll(&output, 1, 0) > 0 && !(output.revents & POLLNVAL);
}

bool file_is_terminal(int fd)
{
    return isatty(fd);
}

bool file_takes_escapes(int fd)
{
    const char *term = getenv("TERM");
    return isatty(fd) && term && term[0] && strcmp(term, "dumb") != 0;
}

bool file_takes_unicode(int fd)
{
    (void)fd;
    return true;
}

int file_columns(int fd)
{
    struct winsize size = {0};
    return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}
