#include "engine/os/library.h"

#include "engine/os/windows/system.h"

#include <string.h>

const char cuda_library[] = "nvcuda.dll";
const char nvml_library[] = "nvml.dll";

/* Only System32 is searched, so that a file beside the program, as in Downloads, is never run. */
bool library_load(const char *file, const struct symbol *symbols, size_t count, void *table)
{
    HMODULE library = LoadLibraryExW(wide_from(file).text, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    for (size_t i = 0; library && i < count; i++) {
        const FARPROC function = GetProcAddress(library, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &function, sizeof function);
    }
    return library != NULL;
}
