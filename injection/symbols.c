#include "injection/symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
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

/* dladdr knows only exported functions, so the file's full table is read. */
static void search_table(const void *file, size_t size_bytes, uintptr_t offset,
                         char symbol[static SYMBOL_BYTES])
{
    const Elf64_Ehdr *header = file;
    const char *bytes = file;
    if (!is_within(size_bytes, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return;
    const Elf64_Shdr *sections = (const void *)(bytes + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum)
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

static void search_file(const char *path, uintptr_t offset, char symbol[static SYMBOL_BYTES])
{
    struct stat status;
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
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
    static const char *const starts[] = {"cudaMem",  "cudaMalloc", "cudaHost", "cudaFree",
                                         "__cudart", "libcudart",  "cudart",   "_ZN6cudart"};
    for (size_t i = 0; i < sizeof starts / sizeof starts[0]; i++)
        if (starts_with(symbol, starts[i]))
            return true;
    return false;
}

bool symbol_describe(const void *address, char *name, size_t capacity)
{
    Dl_info found;
    Dl_info own;
    void *entry = NULL;
    if (!dladdr1(address, &found, &entry, RTLD_DL_LINKMAP) || !dladdr("", &own))
        return snprintf(name, capacity, "generated code") > 0;
    const struct link_map *map = entry;
    const char *file =
        strrchr(found.dli_fname, '/') ? strrchr(found.dli_fname, '/') + 1 : found.dli_fname;
    if (found.dli_fbase == own.dli_fbase || starts_with(file, "libcuda.") ||
        starts_with(file, "libcudart") || starts_with(file, "libcupti") || strstr(file, "san.so"))
        return false;
    char symbol[SYMBOL_BYTES] = "";
    const uintptr_t offset = (uintptr_t)address - map->l_addr;
    if (found.dli_sname)
        snprintf(symbol, sizeof symbol, "%s", found.dli_sname);
    else
        search_file(map->l_name[0] ? map->l_name : "/proc/self/exe", offset, symbol);
    if (!symbol[0])
        return snprintf(name, capacity, "%.40s+%#zx", file, (size_t)offset) > 0;
    char *(*demangle)(const char *, char *, size_t *, int *) = NULL;
    *(void **)&demangle = dlsym(RTLD_DEFAULT, "__cxa_demangle");
    char *plain = demangle && starts_with(symbol, "_Z") ? demangle(symbol, NULL, NULL, NULL) : NULL;
    const char *best = plain ? plain : symbol;
    best += starts_with(best, "(anonymous namespace)::") ? strlen("(anonymous namespace)::") : 0;
    /* The compiler's own versions of a function have a suffix such as ".constprop.0". */
    snprintf(name, capacity, "%.*s", (int)strcspn(best + 1, "(.") + 1, best);
    free(plain);
    return !is_runtime(symbol);
}
