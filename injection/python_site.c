/* Reads the calling thread's own Python frames without the GIL.
 *
 * PyTorch releases the GIL before it copies. Taking it back could deadlock, and Python's functions
 * for frames crash without it. But a thread's own frames cannot change while it is inside this
 * call, so they can be read directly, given each version's offsets. */
#include "injection/sites.h"
#include "injection/wire.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NONE = -1, TYPE_OFFSET = 8, FRAMES_MAX = 200 };

/* Offsets in a 64-bit build with the GIL. */
static const struct layout {
    int minor;
    int state_link;  /* from the thread's state to its C frame, or NONE */
    int first_frame; /* from there to the innermost frame */
    int previous, code, position;
    int filename,
        instructions;   /* in a code object. Without the second, the position is a number. */
    int position_bytes; /* what one step of such a number stands for */
} layouts[] = {
    {8, NONE, 24, 24, 32, 104, 104, NONE, 1}, {9, NONE, 24, 24, 32, 104, 104, NONE, 1},
    {10, NONE, 24, 24, 32, 96, 104, NONE, 2}, {11, 56, 8, 48, 32, 56, 112, 184},
    {12, 56, 0, 8, 0, 56, 112, 192},          {13, NONE, 72, 8, 0, 56, 112, 200},
    {14, NONE, 72, 8, 0, 56, 112, 208},
};

static struct {
    const struct layout *layout; /* NULL if there is no Python that can be read */
    const void *code_type, *text_type;
    int (*is_running)(void);
    const char *(*thread_state)(void);
    int (*line_of)(const void *code, int position);
    long (*text_length)(const void *text);
    uint32_t (*text_character)(const void *text, long index);
} python;

bool python_prepare(void)
{
    const char *(*version_text)(void) = NULL;
#define FIND(into, name) (*(void **)&(into) = dlsym(RTLD_DEFAULT, name))
    if (!FIND(version_text, "Py_GetVersion"))
        return true;
    const char *version = version_text();
    python.code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    python.text_type = dlsym(RTLD_DEFAULT, "PyUnicode_Type");
    const long minor = strtol(version + 2, NULL, 10);
    /* Builds without the GIL have longer object headers. So did those that trace references. */
    const bool usual = strncmp(version, "3.", 2) == 0 && !strstr(version, "free-threading") &&
                       (minor > 12 || !dlsym(RTLD_DEFAULT, "_Py_ForgetReference")) &&
                       python.code_type && python.text_type &&
                       FIND(python.is_running, "Py_IsInitialized") &&
                       FIND(python.thread_state, "PyGILState_GetThisThreadState") &&
                       FIND(python.line_of, "PyCode_Addr2Line") &&
                       FIND(python.text_length, "PyUnicode_GetLength") &&
                       FIND(python.text_character, "PyUnicode_ReadChar");
#undef FIND
    for (size_t i = 0; usual && i < sizeof layouts / sizeof layouts[0]; i++)
        if (layouts[i].minor == minor)
            python.layout = &layouts[i];
    return python.layout != NULL;
}

/* Since 3.14 the low bits of a reference may be flags. */
static const char *pointer_at(const char *object, int offset, uintptr_t flags)
{
    const char *pointer = NULL;
    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer ? pointer - ((uintptr_t)pointer & flags) : NULL;
}

static bool is_a(const char *object, const void *type)
{
    return object && pointer_at(object, TYPE_OFFSET, 0) == type;
}

/* Writes the end of a text as UTF-8, as much of it as fits. */
static void encode(const char *text, char *to, size_t capacity)
{
    static const unsigned leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    const long length = python.text_length(text);
    const long room = (long)(capacity - 1) / 4;
    for (long i = length > room ? length - room : 0; i < length; i++) {
        const uint32_t character = python.text_character(text, i);
        unsigned more = (character > 0x7f ? 1U : 0U) + (character > 0x7ff) + (character > 0xffff);
        *to++ = (char)(leads[more] | character >> (6 * more));
        while (more-- > 0)
            *to++ = (char)(0x80U | (character >> (6 * more) & 0x3fU));
    }
    *to = '\0';
}

static bool is_library(const char *path)
{
    return strstr(path, "-packages/") || strstr(path, "/lib/python3") ||
           strstr(path, "/lib64/python3") ||
           (path[0] == '<' && strcmp(path, "<string>") != 0 && strcmp(path, "<stdin>") != 0);
}

/* NULL for a frame that runs no Python code. */
static const char *filename_of(const char *frame)
{
    const char *code = pointer_at(frame, python.layout->code, 3);
    const char *filename =
        is_a(code, python.code_type) ? pointer_at(code, python.layout->filename, 0) : NULL;
    return is_a(filename, python.text_type) ? filename : NULL;
}

/* Code objects come and go at the same addresses, so the cache goes by a file's name and a line.
 * Line 0 stands for whether the file is a library's. */
static uint32_t look_up(const char *filename, int line)
{
    const uintptr_t key = (uintptr_t)python.text_length(filename) << 32U | (uint32_t)line;
    uint32_t value = 0;
    if (site_recall((uintptr_t)filename, key, &value))
        return value;
    char path[2048];
    char name[WIRE_SITE_BYTES];
    encode(filename, path, sizeof path);
    snprintf(name, sizeof name, "%.50s:%d", basename(path), line);
    value = line ? site_named(name) : is_library(path);
    site_remember((uintptr_t)filename, key, value);
    return value;
}

static uint32_t site_of(const char *frame)
{
    const struct layout *layout = python.layout;
    const char *code = pointer_at(frame, layout->code, 3);
    int position = 0;
    memcpy(&position, frame + layout->position, sizeof position);
    position = layout->instructions == NONE
                   ? position * layout->position_bytes
                   : (int)(pointer_at(frame, layout->position, 0) - code) - layout->instructions;
    const int line = python.line_of(code, position);
    return look_up(filename_of(frame), line > 0 ? line : 1);
}

uint32_t python_site(void)
{
    const struct layout *layout = python.layout;
    const char *state = layout && python.is_running() ? python.thread_state() : NULL;
    if (state && layout->state_link != NONE)
        state = pointer_at(state, layout->state_link, 0);
    const char *frame = state ? pointer_at(state, layout->first_frame, 0) : NULL;
    const char *innermost = NULL;
    for (int depth = 0; frame && depth < FRAMES_MAX;
         depth++, frame = pointer_at(frame, layout->previous, 0)) {
        const char *filename = filename_of(frame);
        if (filename && !look_up(filename, 0))
            return site_of(frame);
        innermost = innermost || !filename ? innermost : frame;
    }
    return innermost ? site_of(innermost) : SITE_UNKNOWN;
}
