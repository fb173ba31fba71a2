/* Only data is changed, a word at a time: the addresses that the loader has already handed out, and
 * the symbols from which it will hand out more. */
#include "injection/interpose.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct request {
    const struct stand_in *stand_ins;
    size_t count;
};

/* What the dynamic section of a loaded file says. */
struct tables {
    Elf64_Sym *symbols;
    const char *names;
    const Elf64_Rela *calls, *data;
    size_t calls_bytes, data_bytes;
    size_t relative_count; /* so many of the data's relocations come first, and have no symbol */
};

static void *at(uintptr_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): ELF gives addresses as numbers.
}

static struct tables tables_of(const struct dl_phdr_info *file)
{
    struct tables tables = {NULL};
    const Elf64_Dyn *entry = NULL;
    for (size_t i = 0; i < file->dlpi_phnum; i++)
        if (file->dlpi_phdr[i].p_type == PT_DYNAMIC)
            entry = at(file->dlpi_addr + file->dlpi_phdr[i].p_vaddr);
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader has made these addresses absolute, unless it could not write to them. */
        const uintptr_t value = entry->d_un.d_val;
        void *table = at(value < file->dlpi_addr ? value + file->dlpi_addr : value);
        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = table;
        else if (entry->d_tag == DT_STRTAB)
            tables.names = table;
        else if (entry->d_tag == DT_JMPREL)
            tables.calls = table;
        else if (entry->d_tag == DT_PLTRELSZ)
            tables.calls_bytes = value;
        else if (entry->d_tag == DT_RELA)
            tables.data = table;
        else if (entry->d_tag == DT_RELASZ)
            tables.data_bytes = value;
        else if (entry->d_tag == DT_RELACOUNT)
            tables.relative_count = value;
    }
    return tables;
}

/* How the page of an address is protected, or 0 if the file does not hold it. */
static int protection_at(const struct dl_phdr_info *file, uintptr_t address, uintptr_t page_bytes)
{
    int protection = 0;
    for (const Elf64_Phdr *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
         part++) {
        const uintptr_t first = file->dlpi_addr + part->p_vaddr;
        const uintptr_t end = first + part->p_memsz;
        if (part->p_type == PT_GNU_RELRO && address / page_bytes >= first / page_bytes &&
            address / page_bytes < end / page_bytes)
            return PROT_READ;
        if (part->p_type == PT_LOAD && address >= first && address < end)
            protection = PROT_READ | (part->p_flags & PF_W ? PROT_WRITE : 0) |
                         (part->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static void overwrite(const struct dl_phdr_info *file, uintptr_t address, uintptr_t value)
{
    const uintptr_t page_bytes = (uintptr_t)getpagesize();
    const int protection = protection_at(file, address, page_bytes);
    void *page = at(address / page_bytes * page_bytes);
    if (!protection || mprotect(page, page_bytes, protection | PROT_WRITE) != 0)
        return;
    __atomic_store_n((uintptr_t *)at(address), value, __ATOMIC_RELEASE);
    mprotect(page, page_bytes, protection);
}

/* A call that has not been bound yet is left to the loader, which will find the changed symbol. */
static void rebind(const struct dl_phdr_info *file, const Elf64_Rela *first, size_t count,
                   const struct tables *tables, const struct stand_in *stand_in)
{
    for (const Elf64_Rela *relocation = first; relocation < first + count; relocation++) {
        const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(relocation->r_info)];
        const uintptr_t slot = file->dlpi_addr + relocation->r_offset;
        if (symbol->st_shndx == SHN_UNDEF && symbol->st_name &&
            strcmp(tables->names + symbol->st_name, stand_in->name) == 0 &&
            *(const uintptr_t *)at(slot) == stand_in->original)
            overwrite(file, slot, stand_in->replacement);
    }
}

static int rebind_file(struct dl_phdr_info *file, size_t size, void *context)
{
    (void)size;
    const struct request *request = context;
    const struct tables tables = tables_of(file);
    const size_t data_count = tables.data_bytes / sizeof *tables.data;
    for (size_t i = 0; i < request->count && tables.symbols && tables.names; i++) {
        if (tables.calls)
            rebind(file, tables.calls, tables.calls_bytes / sizeof *tables.calls, &tables,
                   &request->stand_ins[i]);
        if (tables.data && tables.relative_count < data_count)
            rebind(file, tables.data + tables.relative_count, data_count - tables.relative_count,
                   &tables, &request->stand_ins[i]);
    }
    return 0;
}

struct redirection {
    const Elf64_Sym *symbol;
    uintptr_t replacement;
};

/* The loader adds the file's address to a symbol's value, and the sum may wrap round. */
static int redirect_symbol(struct dl_phdr_info *file, size_t size, void *context)
{
    (void)size;
    const struct redirection *redirection = context;
    overwrite(file, (uintptr_t)&redirection->symbol->st_value,
              redirection->replacement - file->dlpi_addr);
    return 0;
}

void interpose(const struct stand_in *stand_ins, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Dl_info info;
        void *symbol = NULL;
        if (stand_ins[i].original &&
            dladdr1(at(stand_ins[i].original), &info, &symbol, RTLD_DL_SYMENT) && symbol)
            dl_iterate_phdr(redirect_symbol,
                            &(struct redirection){symbol, stand_ins[i].replacement});
    }
    dl_iterate_phdr(rebind_file, &(struct request){stand_ins, count});
}
