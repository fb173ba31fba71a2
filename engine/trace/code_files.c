#include "engine/trace/code_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SOURCE_MAX_BYTES (4 * MIB)

static bool starts_with_any(const char *text, const char *const *starts)
{
    for (; *starts; starts++)
        if (strncmp(text, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

static enum framework framework_of(const char *short_path)
{
    static const char *const starts[FRAMEWORK_COUNT][5] = {
        [FRAMEWORK_PYTORCH] = {"torch/", "libtorch", "libc10"},
        [FRAMEWORK_JAX] = {"jax/", "jaxlib/", "jax_plugins/"},
        [FRAMEWORK_CUPY] = {"cupy/", "cupyx/", "cupy_backends/"},
        [FRAMEWORK_NUMBA] = {"numba/cuda/", "numba_cuda/"},
    };
    for (int framework = 0; framework < FRAMEWORK_COUNT; framework++)
        if (starts_with_any(short_path, starts[framework]))
            return (enum framework)framework;
    return FRAMEWORK_UNKNOWN;
}

/* What follows the last such part of a path, or NULL. */
static const char *after_last(const char *path, const char *part)
{
    const char *rest = NULL;
    for (const char *at = path; (at = strstr(at, part)); at++)
        rest = at + strlen(part);
    return rest;
}

struct code_file code_file_of(const char *path)
{
    static const char *const waiting[] = {"threading.py",
                                          "queue.py",
                                          "selectors.py",
                                          "multiprocessing/connection.py",
                                          "multiprocessing/queues.py",
                                          "multiprocessing/synchronize.py",
                                          NULL};
    static const char *const runners[] = {"click/",    "typer/",   "fire/",   "hydra/",  "absl/",
                                          "torch/",    "_pytest/", "pytest/", "pluggy/", "IPython/",
                                          "ipykernel", "ray/",     NULL};
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *in_package = after_last(path, "-packages/");
    const char *in_python = after_last(path, "/lib/python3");
    in_python = in_python ? in_python : after_last(path, "/lib64/python3");
    struct code_file file = {CODE_USER, .short_path = name};
    if (in_package) {
        file = (struct code_file){CODE_PACKAGE, .short_path = in_package};
        file.is_loader = strcmp(in_package, "torch/utils/data/dataloader.py") == 0;
        file.fetches = strcmp(in_package, "torch/utils/data/_utils/fetch.py") == 0;
        file.runs_programs = starts_with_any(in_package, runners);
    } else if (in_python && strchr(in_python, '/')) {
        file = (struct code_file){CODE_STANDARD, .short_path = strchr(in_python, '/') + 1};
        file.waits = starts_with_any(file.short_path, waiting);
    } else if (strstr(path, "/torchinductor_") || strstr(path, "/torch_compile_cache/") ||
               text_after(path, "<eval_with_key>")) {
        return (struct code_file){CODE_GENERATED, FRAMEWORK_PYTORCH, "code from torch.compile"};
    } else if (strcmp(path, "<string>") == 0 ||
               (name - path >= 4 && text_after(name - 4, "bin/") && !strchr(name, '.'))) {
        file.role = CODE_LAUNCHER;
    } else if (!path[0] || (path[0] == '<' && !text_after(path, "<stdin") &&
                            !text_after(path, "<ipython-") && !text_after(path, "<python-input"))) {
        file.role = CODE_HIDDEN;
    }
    file.framework = framework_of(file.short_path);
    return file;
}

void code_file_read_line(const char *path, uint32_t line, char *to, size_t capacity)
{
    struct stat info;
    to[0] = '\0';
    /* Opening a device or a pipe could do something, or wait. */
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) ||
        (uint64_t)info.st_size > SOURCE_MAX_BYTES)
        return;
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t size_bytes = 0;
    while (file && line > 0 && (uint64_t)ftell(file) < (uint64_t)info.st_size &&
           getline(&text, &size_bytes, file) > 0)
        if (--line == 0)
            text_copy(to, capacity, text_trim(text));
    free(text);
    if (file)
        fclose(file);
}
