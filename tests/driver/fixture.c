#include "tests/driver/fixture.h"

#include "engine/device/machine.h"

#include <dlfcn.h>
#include <limits.h>
#include <unistd.h>

/* A library that is loaded already is found by its name, ahead of any real one. */
static void *load(const char *name)
{
    const char *folder = getenv("BWSCOPE_STANDINS");
    assert_non_null(folder);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    void *library = dlopen(path, RTLD_NOW);
    assert_non_null(library);
    setenv("LD_LIBRARY_PATH", folder ? folder : "", 1);
    return library;
}

int fixture_setup(void **state)
{
    load("libcuda.so.1");
    load("libnvidia-ml.so.1");
    steer("GPUS=1");
    return 0;
}

static void forget_steering(void)
{
    for (char **entry = environ; *entry;) {
        if (text_after(*entry, "STANDIN_")) {
            unsetenv(label("%.*s", (int)strcspn(*entry, "="), *entry).text);
            entry = environ;
        } else {
            entry++;
        }
    }
}

void steer(const char *format, ...)
{
    char list[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(list, sizeof list, format, arguments);
    va_end(arguments);
    forget_steering();
    for (char *rest = list; rest && *rest;) {
        char *value = strsep(&rest, " ");
        const char *name = strsep(&value, "=");
        setenv(label("STANDIN_%s", name).text, value ? value : "", 1);
    }
}

struct label fixture_folder(void)
{
    struct label folder = label("%s/XXXXXX", scratch_folder());
    assert_non_null(mkdtemp(folder.text));
    return folder;
}

struct standin_counts fixture_counts(void)
{
    struct standin_counts (*count)(void) = dlsym(load("libcuda.so.1"), "standin_counts");
    return count();
}

struct probed *probed_create(void)
{
    struct probed *probed = allocate(1, sizeof *probed);
    probed->machine = cuda_machine_create();
    probed->found =
        probed->machine->ops->probe(probed->machine, &probed->inventory, &probed->fault);
    return probed;
}

void probed_destroy(struct probed *probed)
{
    probed->machine->ops->destroy(probed->machine);
    free(probed);
    assert_int_equal(fixture_counts().live_objects, 0);
}

struct device *probed_open(struct probed *probed, int gpu)
{
    struct device *device = probed->machine->ops->open(probed->machine, gpu, &probed->fault);
    assert_string_equal(probed->fault.cause, "");
    return device;
}

struct buffer *must_allocate(struct device *device, struct buffer_spec spec)
{
    struct buffer *buffer = device->ops->allocate(device, spec);
    assert_string_equal(device->fault.cause, "");
    return buffer;
}

struct buffer_spec on_host(enum memory_kind memory, uint64_t size_bytes)
{
    return (struct buffer_spec){PLACE_HOST, memory, NODE_UNKNOWN, 0, size_bytes};
}

struct buffer_spec on_gpu(int gpu, uint64_t size_bytes)
{
    return (struct buffer_spec){.place = PLACE_GPU, .gpu = gpu, .size_bytes = size_bytes};
}

bool copy_arrives(struct device *device, struct buffer *to, struct span from,
                  enum copy_engine engine)
{
    enum { SEED = 1, POISON, STREAM = 1 };
    const struct span landing = {to, from.offset, from.size_bytes};
    const uint32_t pieces = engine == ENGINE_BATCH && from.size_bytes % 4 == 0 ? 4 : 1;
    const uint64_t piece_bytes = from.size_bytes / pieces;
    device->ops->fill(device, from, SEED);
    device->ops->fill(device, landing, POISON);
    device->ops->copy(device, STREAM,
                      &(struct copy){to, from.buffer, from.offset, from.offset, piece_bytes, engine,
                                     pieces, piece_bytes});
    device->ops->drain(device, STREAM);
    return device->ops->verify(device, landing, SEED);
}
