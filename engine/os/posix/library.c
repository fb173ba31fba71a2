#include "engine/os/library.h"

#include <dlfcn.h>
#include <string.h>

const char cuda_library[] = "libcuda.so.1";
const char nvml_library[] = "libnvidia-ml.so.1";

bool library_load(const char *file, const struct symbol *symbols, size_t count, void *table)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; library && i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &function, sizeof function);
    }
    return library != NULL;
}
