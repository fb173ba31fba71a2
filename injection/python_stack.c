/* Reads Python's frames without the GIL.
 *
 * PyTorch releases the GIL before it copies. Taking it back could deadlock, and Python's functions
 * for frames crash without it. So the frames are read directly, given each version's offsets. A
 * thread's own cannot change meanwhile. Another's can, so those are read through the kernel, which
 * refuses a bad address where a load would crash. */
#include "injection/python_lines.h"
#include "injection/stacks.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { NONE = -1, FRAMES_MAX = 256, OUTERMOST_KEPT = 16, TABLE_MAX_BYTES = 1 << 20 };
/* These are the same in every version. */
enum { TYPE_AT = 8, LENGTH_AT = 16, TEXT_STATE_AT = 32, BYTES_AT = 32, NAME_AFTER_FILENAME = 8 };
enum { FRAME_BYTES = 112, CODE_BYTES = 144, TEXT_BYTES = 40, TABLE_HEAD_BYTES = 32 };

/* Offsets in a 64-bit build with the GIL. */
static const struct layout {
    int minor;
    int state_link;               /* from the thread's state to its C frame, or NONE */
    int first_frame;              /* from there to the innermost frame */
    int previous, code, position; /* in a frame */
    int filename, first_line, table;
    int instructions; /* also in a code object. Without it, a frame's position is a number. */
    int ascii, wide;  /* where a text's characters begin */
} layouts[] = {
    {8, NONE, 24, 24, 32, 104, 104, 40, 120, NONE, 48, 72},
    {9, NONE, 24, 24, 32, 104, 104, 40, 120, NONE, 48, 72},
    {10, NONE, 24, 24, 32, 96, 104, 40, 120, NONE, 48, 72},
    {11, 56, 8, 48, 32, 56, 112, 72, 136, 184, 48, 72},
    {12, 56, 0, 8, 0, 56, 112, 68, 136, 192, 40, 56},
    {13, NONE, 72, 8, 0, 56, 112, 68, 136, 200, 40, 56},
    {14, NONE, 72, 8, 0, 56, 112, 68, 136, 208, 40, 56},
    {15, NONE, 72, 8, 0, 56, 112, 68, 136, 208, 40, 56},
};

static struct {
    const struct layout *layout; /* NULL if there is no Python that can be read */
    const void *code_type, *text_type;
    int (*is_running)(void);
    const void *(*thread_state)(void);
    pid_t pid;
} python;

enum python python_prepare(void)
{
    const char *(*version_text)(void) = NULL;
#define FIND(into, name) (*(void **)&(into) = dlsym(RTLD_DEFAULT, name))
    if (!FIND(version_text, "Py_GetVersion"))
        return PYTHON_ABSENT;
    const char *version = version_text();
    python.pid = getpid();
    python.code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    python.text_type = dlsym(RTLD_DEFAULT, "PyUnicode_Type");
    const long minor = strtol(version + 2, NULL, 10);
    /* Builds without the GIL have longer object headers. So did those that trace references. */
    const bool usual = strncmp(version, "3.", 2) == 0 && !strstr(version, "free-threading") &&
                       (minor > 12 || !dlsym(RTLD_DEFAULT, "_Py_ForgetReference")) &&
                       python.code_type && python.text_type &&
                       FIND(python.is_running, "Py_IsInitialized") &&
                       FIND(python.thread_state, "PyGILState_GetThisThreadState");
#undef FIND
    for (size_t i = 0; usual && i < sizeof layouts / sizeof layouts[0]; i++)
        if (layouts[i].minor == minor)
            python.layout = &layouts[i];
    return python.layout ? PYTHON_KNOWN : PYTHON_UNKNOWN;
}

const void *python_thread(void)
{
    return python.layout && python.is_running() ? python.thread_state() : NULL;
}

/* Gives the bytes at an address: those themselves for a thread's own, or else a copy, or NULL. */
static const char *peek(bool is_own, const char *address, void *copy, size_t count)
{
    if (is_own || !address)
        return address;
    const struct iovec to = {copy, count};
    const struct iovec from = {(void *)(uintptr_t)address, count}; // NOLINT(*-int-to-ptr)
    return process_vm_readv(python.pid, &to, 1, &from, 1, 0) == (ssize_t)count ? copy : NULL;
}

/* Since 3.14 the low bits of a reference may be flags. */
static const char *pointer_at(const char *object, int offset, uintptr_t flags)
{
    const char *pointer = NULL;
    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer ? pointer - ((uintptr_t)pointer & flags) : NULL;
}

static int number_at(const char *object, int offset)
{
    int number = 0;
    memcpy(&number, object + offset, sizeof number);
    return number;
}

struct text {
    const char *characters;
    size_t length, width;
    char copy[WIRE_PATH_BYTES];
};

/* Finds the end of a text, as much of it as would fit a path. */
static bool find_text(bool is_own, const char *address, struct text *text)
{
    const char *head = peek(is_own, address, text->copy, TEXT_BYTES);
    if (!head || pointer_at(head, TYPE_AT, 0) != python.text_type)
        return false;
    const unsigned state = (unsigned)number_at(head, TEXT_STATE_AT);
    const size_t length = (unsigned)number_at(head, LENGTH_AT);
    const bool is_compact = state >> 5U & 1U;
    const bool is_ascii = state >> 6U & 1U;
    text->width = state >> 2U & 7U;
    if (!is_compact || !text->width || text->width > sizeof(uint32_t))
        return false;
    const size_t room = (WIRE_PATH_BYTES - 1) / text->width;
    text->length = length < room ? length : room;
    address += is_ascii ? python.layout->ascii : python.layout->wide;
    text->characters = peek(is_own, address + (length - text->length) * text->width, text->copy,
                            text->length * text->width);
    return text->characters != NULL;
}

/* Writes UTF-8, as much as fits. */
static void encode(const struct text *text, char *to, size_t capacity)
{
    static const unsigned leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    const char *end = to + capacity - sizeof(uint32_t);
    for (size_t i = 0; i < text->length && to < end; i++) {
        uint32_t character = 0;
        memcpy(&character, text->characters + i * text->width, text->width);
        unsigned more = (character > 0x7f ? 1U : 0U) + (character > 0x7ff) + (character > 0xffff);
        *to++ = (char)(leads[more] | character >> (6 * more));
        while (more-- > 0)
            *to++ = (char)(0x80U | (character >> (6 * more) & 0x3fU));
    }
    *to = '\0';
}

static uint16_t add_frame(bool is_own, const char *code, int position, struct text *text,
                          size_t table_bytes)
{
    static char table_copy[TABLE_MAX_BYTES];
    const struct layout *layout = python.layout;
    const char *table =
        peek(is_own, pointer_at(code, layout->table, 0) + BYTES_AT, table_copy, table_bytes);
    char path[2 * WIRE_PATH_BYTES + sizeof(uint32_t)];
    encode(text, path, sizeof path);
    if (!table ||
        !find_text(is_own, pointer_at(code, layout->filename + NAME_AFTER_FILENAME, 0), text))
        return 0;
    struct wire_frame frame = {.position = (uint32_t)position,
                               .line = (uint32_t)number_at(code, layout->first_line) +
                                       (uint32_t)python_lines_after(layout->minor,
                                                                    (const uint8_t *)table,
                                                                    table_bytes, position),
                               .file = area_add_file(path),
                               .language = WIRE_PYTHON};
    encode(text, frame.function, sizeof frame.function);
    return area_add_frame(&frame, !is_own);
}

/* Code objects come and go at the same addresses, so the cache goes by what they hold. What is
 * read of another thread may be torn, and is kept apart. */
static uint16_t look_up(bool is_own, const char *address, int position)
{
    const struct layout *layout = python.layout;
    char code_copy[CODE_BYTES];
    char table_copy[BYTES_AT + TABLE_HEAD_BYTES];
    struct text filename;
    const char *code = peek(is_own, address, code_copy, sizeof code_copy);
    if (!code || pointer_at(code, TYPE_AT, 0) != python.code_type ||
        !find_text(is_own, pointer_at(code, layout->filename, 0), &filename))
        return 0;
    const char *table =
        peek(is_own, pointer_at(code, layout->table, 0), table_copy, sizeof table_copy);
    const size_t table_bytes = table ? (unsigned)number_at(table, LENGTH_AT) : SIZE_MAX;
    if (table_bytes > TABLE_MAX_BYTES)
        return 0;
    uint64_t hash = hash_with(table_bytes << 32U | (uint32_t)position, (uintptr_t)address + is_own);
    hash = hash_with(hash, (uint32_t)number_at(code, layout->first_line));
    hash = hash_bytes(hash, table + BYTES_AT,
                      table_bytes < TABLE_HEAD_BYTES ? table_bytes : TABLE_HEAD_BYTES);
    hash = hash_bytes(hash, filename.characters, filename.length * filename.width);
    uint16_t frame = cache_find(hash);
    if (!frame && (frame = add_frame(is_own, code, position, &filename, table_bytes)))
        cache_keep(hash, frame);
    return frame;
}

/* Most of a sample's frames are those of the last one, and each read of them is a system call. */
static uint16_t look_up_for_sample(const char *code, int position, unsigned walk)
{
    enum { RECENT = 1024, WALKS_KEPT = 16 };
    static struct recent {
        uint64_t key;
        uint16_t frame;
    } recent[RECENT];
    const uint64_t key =
        hash_with(hash_with((uintptr_t)code, (uint32_t)position), walk / WALKS_KEPT);
    struct recent *entry = &recent[key % RECENT];
    if (entry->key != key)
        *entry = (struct recent){key, look_up(false, code, position)};
    return entry->frame;
}

static int position_in(const char *frame, const char *code)
{
    const struct layout *layout = python.layout;
    if (layout->instructions == NONE)
        return (int)((unsigned)number_at(frame, layout->position) *
                     (layout->minor == 10 ? 2U : 1U));
    return (int)((uintptr_t)pointer_at(frame, layout->position, 0) - (uintptr_t)code -
                 (unsigned)layout->instructions);
}

static const char *follow(bool is_own, const char *object, int offset)
{
    char copy[sizeof object];
    const char *link = object ? peek(is_own, object + offset, copy, sizeof copy) : NULL;
    return link ? pointer_at(link, 0, 0) : NULL;
}

/* Since Python 3.11 a frame's callers mostly lie just before it, so one read brings many. */
struct frame_page {
    uintptr_t start, end;
    char *copy;
};

static const char *peek_frame(bool is_own, const char *address, struct frame_page *page)
{
    const uintptr_t at = (uintptr_t)address;
    if (is_own || !address)
        return address;
    if (at < page->start || at > page->end - FRAME_BYTES) {
        page->start = at - at % PAGE_BYTES;
        page->end = at + FRAME_BYTES;
        if (!peek(false, address - at % PAGE_BYTES, page->copy, at % PAGE_BYTES + FRAME_BYTES))
            return NULL;
    }
    return page->copy + (at - page->start);
}

uint16_t python_frames(const void *thread, bool is_own, uint16_t frames[static WIRE_DEPTH])
{
    static unsigned sample_walks;
    const struct layout *layout = python.layout;
    const unsigned walk = is_own ? 0 : sample_walks++;
    const char *state =
        layout->state_link == NONE ? thread : follow(is_own, thread, layout->state_link);
    const char *address = follow(is_own, state, layout->first_frame);
    static char copy[PAGE_BYTES + FRAME_BYTES];
    struct frame_page page = {UINTPTR_MAX, .copy = copy};
    uint16_t depth = 0;
    const char *frame = NULL;
    for (int i = 0; i < FRAMES_MAX && (frame = peek_frame(is_own, address, &page)); i++) {
        const char *code = pointer_at(frame, layout->code, 3);
        const int position = position_in(frame, code);
        const uint16_t entry =
            is_own ? look_up(true, code, position) : look_up_for_sample(code, position, walk);
        /* A stack that is too deep loses its middle. */
        if (entry && depth == WIRE_DEPTH) {
            uint16_t *outer = frames + WIRE_DEPTH - OUTERMOST_KEPT;
            memmove(outer, outer + 1, (OUTERMOST_KEPT - 1) * sizeof *outer);
            depth--;
        }
        if (entry)
            frames[depth++] = entry;
        address = pointer_at(frame, layout->previous, 0);
    }
    return depth;
}
