/* What the files for Windows share. */
#pragma once

#include "engine/os/files.h"

#include <windows.h>

struct wide {
    wchar_t text[PATH_BYTES];
};

/* Text that is too long comes out empty. */
struct wide wide_from(const char *utf8);
void wide_to_utf8(const wchar_t *text, char *to, size_t capacity);
/* Rounded up, and INFINITE for NEVER. */
DWORD milliseconds_of(int64_t duration_ns);
HANDLE handle_of(int fd);
