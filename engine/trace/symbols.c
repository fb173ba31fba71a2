#include "engine/trace/code_files.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SYMBOL_BYTES = 512 };

static bool is_within(size_t size_bytes, uint64_t offset, uint64_t length)
{
    return offset <= size_bytes && length <= size_bytes - offset;
}

static void search_table(const void *file, size_t size_bytes, uint64_t offset,
                         char symbol[static SYMBOL_BYTES])
{
    const Elf64_Ehdr *header = file;
    const char *bytes = file;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_shoff % sizeof(uint64_t) != 0 ||
        !is_within(size_bytes, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return;
    const Elf64_Shdr *sections = (const void *)(bytes + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if ((table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) ||
            table->sh_link >= header->e_shnum || table->sh_offset % sizeof(uint64_t) != 0)
            continue;
        const Elf64_Shdr *texts = &sections[table->sh_link];
        if (!is_within(size_bytes, table->sh_offset, table->sh_size) ||
            !is_within(size_bytes, texts->sh_offset, texts->sh_size))
            continue;
        const Elf64_Sym *first = (const void *)(bytes + table->sh_offset);
        for (const Elf64_Sym *entry = first; entry < first + table->sh_size / sizeof *first;
             entry++)
            if (offset - entry->st_value < entry->st_size && entry->st_name < texts->sh_size) {
                const size_t left = texts->sh_size - entry->st_name;
                snprintf(symbol, SYMBOL_BYTES, "%.*s",
                         (int)(left < SYMBOL_BYTES ? left : SYMBOL_BYTES - 1),
                         bytes + texts->sh_offset + entry->st_name);
            }
    }
}

static void search_file(const char *path, uint64_t offset, char symbol[static SYMBOL_BYTES])
{
    struct stat status;
    const int fd =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    const size_t size_bytes = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *file = size_bytes >= sizeof(Elf64_Ehdr)
                     ? mmap(NULL, size_bytes, PROT_READ, MAP_PRIVATE, fd, 0)
                     : MAP_FAILED;
    close(fd);
    if (file == MAP_FAILED)
        return;
    search_table(file, size_bytes, offset, symbol);
    munmap(file, size_bytes);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_runtime(const char *symbol)
{
    static const char *const starts[] = {"cudaMem",    "cudaMalloc", "cudaHost",  "cudaFree",
                                         "cudaStream", "cudaDevice", "cudaEvent", "cudaGraph",
                                         "__cudart",   "libcudart",  "cudart",    "_ZN6cudart"};
    for (size_t i = 0; i < sizeof starts / sizeof starts[0]; i++)
        if (starts_with(symbol, starts[i]))
            return true;
    return false;
}

/* Turns a C++ function's symbol into its name with its namespaces, and leaves out its types. */
static void write_plain(const char *symbol, char *name, size_t capacity)
{
    const bool mangled = starts_with(symbol, "_Z");
    const bool nested = starts_with(symbol, "_ZN");
    const char *at = symbol + (mangled ? 2 + strspn(symbol + 2, "NKL") : 0);
    size_t used = 0;
    while (mangled && *at >= '1' && *at <= '9' && (nested || !used) && used < capacity) {
        char *part = NULL;
        const size_t wanted = strtoul(at, &part, 10);
        const size_t length = strnlen(part, wanted);
        if (!starts_with(part, "_GLOBAL__N"))
            used += (size_t)snprintf(name + used, capacity - used, "%s%.*s", used ? "::" : "",
                                     (int)length, part);
        at = part + length + (part[length] == 'L');
    }
    /* The compiler's own versions of a function have a suffix such as ".constprop.0". */
    if (!used)
        snprintf(name, capacity, "%.*s", (int)strcspn(symbol + 1, ".") + 1, symbol);
}

bool symbol_describe(const char *path, uint64_t offset, char *name, size_t capacity)
{
    char symbol[SYMBOL_BYTES] = "";
    char plain[SYMBOL_BYTES] = "";
    search_file(path, offset, symbol);
    if (symbol[0])
        write_plain(symbol, plain, sizeof plain);
    else if (path[0])
        snprintf(plain, sizeof plain, "%.40s+%#zx", basename(path), (size_t)offset);
    text_copy(name, capacity, plain[0] ? plain : "generated code");
    return !is_runtime(symbol);
}
