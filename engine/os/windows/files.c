#include "engine/os/files.h"

#include "engine/os/clock.h"
#include "engine/os/windows/system.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

HANDLE handle_of(int fd)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the C library gives handles as integers
    return fd < 0 ? INVALID_HANDLE_VALUE : (HANDLE)_get_osfhandle(fd);
}

bool path_exists(const char *path)
{
    return GetFileAttributesW(wide_from(path).text) != INVALID_FILE_ATTRIBUTES;
}

void path_remove(const char *path)
{
    DeleteFileW(wide_from(path).text);
}

bool config_path(char *path, size_t capacity, const char *name)
{
    const wchar_t *variable = _wgetenv(L"APPDATA");
    char base[PATH_BYTES];
    wide_to_utf8(variable ? variable : L"", base, sizeof base);
    return base[0] && snprintf(path, capacity, "%s\\bwscope\\%s", base, name) < (int)capacity;
}

/* NTFS keeps names in alphabetical order. */
void folder_list(const char *path, void (*each)(void *context, const char *name), void *context)
{
    char text[PATH_BYTES];
    snprintf(text, sizeof text, "%s\\*", path);
    WIN32_FIND_DATAW found;
    HANDLE search = FindFirstFileW(wide_from(text).text, &found);
    if (search == INVALID_HANDLE_VALUE)
        return;
    do {
        wide_to_utf8(found.cFileName, text, sizeof text);
        each(context, text);
    } while (FindNextFileW(search, &found));
    FindClose(search);
}

int file_open(const char *path)
{
    const struct wide wide = wide_from(path);
    const int fd = _wopen(wide.text, _O_RDONLY | _O_BINARY | _O_NOINHERIT);
    if (fd < 0 && path_exists(path) && GetFileAttributesW(wide.text) & FILE_ATTRIBUTE_DIRECTORY)
        errno = EISDIR;
    return fd;
}

/* A shell lets nobody else write to a file that it redirects, so those fail without further ado. */
struct output file_create(const char *path, bool overwrite)
{
    const int flags = _O_WRONLY | _O_CREAT | _O_BINARY | _O_NOINHERIT | (overwrite ? 0 : _O_EXCL);
    const int fd = _wopen(wide_from(path).text, flags, _S_IREAD | _S_IWRITE);
    return (struct output){fd, fd >= 0 && file_size(fd) >= 0};
}

FILE *file_stream(int fd)
{
    FILE *file = _fdopen(fd, "wb");
    if (!file)
        abort();
    return file;
}

bool file_close(int fd)
{
    return _close(fd) == 0;
}

bool file_empty(int fd)
{
    return _chsize(fd, 0) == 0;
}

/* Locked bytes cannot be read, so the lock is on one far beyond any recording's end. */
bool file_try_lock(int fd)
{
    return LockFile(handle_of(fd), 0, INT32_MAX, 1, 0) || GetLastError() != ERROR_LOCK_VIOLATION;
}

int64_t file_read(int fd, void *to, size_t size_bytes)
{
    return _read(fd, to, (unsigned)MIN(size_bytes, INT32_MAX));
}

int64_t file_write(int fd, const void *from, size_t size_bytes)
{
    const int count = _write(fd, from, (unsigned)MIN(size_bytes, INT32_MAX));
    if (count < 0 && file_lost_reader(fd))
        errno = EPIPE;
    return count;
}

int64_t file_size(int fd)
{
    LARGE_INTEGER size;
    return GetFileType(handle_of(fd)) == FILE_TYPE_DISK && GetFileSizeEx(handle_of(fd), &size)
               ? size.QuadPart
               : -1;
}

void file_seek(int fd, int64_t offset)
{
    _lseeki64(fd, offset, SEEK_SET);
}

/* A pipe cannot be waited for, only looked into. That fails at its end, and for anything else. */
bool file_await_input(int fd, int64_t timeout_ns)
{
    const int64_t deadline_ns = monotonic_ns() + timeout_ns;
    for (DWORD waiting = 0;
         PeekNamedPipe(handle_of(fd), NULL, 0, NULL, &waiting, NULL) && !waiting;) {
        if (monotonic_ns() >= deadline_ns)
            return false;
        sleep_ns(5 * NS_PER_MS);
    }
    return true;
}

/* Windows does not tell a pipe's writer how much room there is, so a write may block. */
size_t file_await_room(int fd, int64_t timeout_ns)
{
    (void)fd;
    (void)timeout_ns;
    return 4 * KIB;
}

bool file_lost_reader(int fd)
{
    return GetFileType(handle_of(fd)) == FILE_TYPE_PIPE;
}

/* The C library's isatty takes NUL for a terminal too. */
bool file_is_terminal(int fd)
{
    DWORD mode = 0;
    return GetConsoleMode(handle_of(fd), &mode);
}

bool file_takes_escapes(int fd)
{
    DWORD mode = 0;
    return GetConsoleMode(handle_of(fd), &mode) && mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING;
}

bool file_takes_unicode(int fd)
{
    return file_is_terminal(fd);
}

int file_columns(int fd)
{
    CONSOLE_SCREEN_BUFFER_INFO info;
    return GetConsoleScreenBufferInfo(handle_of(fd), &info)
               ? info.srWindow.Right - info.srWindow.Left + 1
               : 0;
}
