#include "injection/cupti_api.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cupti cupti;

struct clues {
    char loaded[PATH_MAX];   /* a CUPTI that is in the process already */
    char packages[PATH_MAX]; /* the folder of the Python packages that the process uses */
};

static int look_at(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct clues *clues = context;
    const char *packages = strstr(library->dlpi_name, "-packages/");
    if (strstr(library->dlpi_name, "libcupti") && !clues->loaded[0])
        snprintf(clues->loaded, sizeof clues->loaded, "%s", library->dlpi_name);
    if (packages)
        snprintf(clues->packages, sizeof clues->packages, "%.*s-packages",
                 (int)(packages - library->dlpi_name), library->dlpi_name);
    return 0;
}

static void *open_under(const char *folder, const char *places)
{
    char pattern[PATH_MAX + 128];
    glob_t found = {0};
    void *library = NULL;
    if (folder && folder[0] &&
        snprintf(pattern, sizeof pattern, "%s/%s/libcupti.so.[0-9][0-9]{,.*}", folder, places) > 0)
        glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !library; i++)
        library = dlopen(found.gl_pathv[i], RTLD_NOW);
    globfree(&found);
    return library;
}

static void *find_library(void)
{
    static const char *const names[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8",
                                        "libcupti.so"};
    static const char toolkit_places[] = "{lib64,extras/CUPTI/lib64}";
    static const char wheel_places[] =
        "lib/python3*/site-packages/nvidia/{cu[0-9]*,cuda_cupti}/lib";
    static struct clues clues;
    dl_iterate_phdr(look_at, &clues);
    const char *chosen = clues.loaded[0] ? clues.loaded : getenv("BWSCOPE_CUPTI");
    if (chosen && chosen[0])
        return dlopen(chosen, RTLD_NOW);
    void *library = open_under(clues.packages, "nvidia/{cu[0-9]*,cuda_cupti}/lib");
    /* PyTorch may be imported later, and would then have to make do with the one chosen here. */
    library = library ? library : open_under(getenv("VIRTUAL_ENV"), wheel_places);
    library = library ? library : open_under(getenv("CONDA_PREFIX"), wheel_places);
    library = library ? library : open_under(getenv("CONDA_PREFIX"), "lib");
    for (size_t i = 0; i < sizeof names / sizeof names[0] && !library; i++)
        library = dlopen(names[i], RTLD_NOW);
    library = library ? library : open_under(getenv("CUDA_HOME"), toolkit_places);
    return library ? library : open_under("/usr/local/cuda", toolkit_places);
}

bool cupti_open(void)
{
    void *library = cupti.library = find_library();
#define FIND(name) (*(void **)&cupti.name = dlsym(library, "cupti" #name))
    return library && FIND(GetVersion) && FIND(GetTimestamp) && FIND(Subscribe) &&
           FIND(Unsubscribe) && FIND(ActivityDisable) && FIND(GetCallbackName) &&
           FIND(EnableCallback) && FIND(ActivityRegisterCallbacks) && FIND(ActivityEnable) &&
           FIND(ActivityFlushAll) && FIND(ActivityGetNextRecord) &&
           FIND(ActivityGetNumDroppedRecords);
#undef FIND
}

uint64_t cupti_now_ns(void)
{
    uint64_t time_ns = 0;
    cupti.GetTimestamp(&time_ns);
    return time_ns;
}
