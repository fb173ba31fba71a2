/* A backtrace takes 10 to 25 us, which is more than a small copy. So it is taken once for each way
 * to a call, to learn where on the stack the return addresses lie. Later calls only compare those
 * words. */
#include "injection/stacks.h"

#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { FRAMES_MAX = 28, ROUTES = 2048, ROUTES_TRIED = 128, FORK_WAITS_MAX = 2000 };
/* With pointer authentication, the bits above these sign a return address. */
#define ADDRESS_MASK ((UINT64_C(1) << 48U) - 1)

/* One way from a thread's start to here. It never changes once `base` is set. */
static struct route {
    atomic_bool taken;
    _Atomic uintptr_t base;
    uint16_t stack;
    int count;
    uint32_t words[FRAMES_MAX];
    uintptr_t addresses[FRAMES_MAX];
} routes[ROUTES];
static char program_path[WIRE_PATH_BYTES];

/* A backtrace takes the loader's lock, which a child that is forked meanwhile could never take. So
 * none begins during a fork, and a fork gives those under way a moment to end. */
static atomic_int walkers, forks;

static void before_fork(void)
{
    forks++;
    for (int waited = 0; walkers > 0 && waited < FORK_WAITS_MAX; waited++)
        nanosleep(&(struct timespec){0, 20000}, NULL);
}

static void after_fork(void)
{
    forks--;
}

static void in_child(void)
{
    walkers = forks = 0;
}

/* If this is true, the caller lowers `walkers` when it has done. */
static bool may_walk(void)
{
    walkers++;
    if (forks == 0)
        return true;
    walkers--;
    return false;
}

void native_prepare(void)
{
    pthread_atfork(before_fork, after_fork, in_child);
    void *frame = NULL;
    backtrace(&frame, 1);
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        program_path[0] = '\0';
}

struct search {
    uintptr_t address, file_base;
    const char *path;
};

static int holds_address(struct dl_phdr_info *file, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    for (const Elf64_Phdr *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            search->address - file->dlpi_addr - part->p_vaddr < part->p_memsz) {
            search->file_base = file->dlpi_addr;
            search->path = file->dlpi_name[0] ? file->dlpi_name : program_path;
            return 1;
        }
    return 0;
}

/* False for our own code and CUDA's. dladdr would wait for any thread that is in dlopen, which may
 * be waiting for this one. */
static bool describe(const void *return_address, struct wire_frame *frame)
{
    static const char *const passed_over[] = {"/libcuda.", "/libcudart", "/libcupti"};
    struct search caller = {.address = (uintptr_t)return_address - 1};
    struct search own = {.address = (uintptr_t)holds_address};
    *frame = (struct wire_frame){.language = WIRE_NATIVE};
    if (!dl_iterate_phdr(holds_address, &caller) || !dl_iterate_phdr(holds_address, &own))
        return true;
    for (size_t i = 0; i < sizeof passed_over / sizeof passed_over[0]; i++)
        if (strstr(caller.path, passed_over[i]))
            return false;
    frame->position = (uint32_t)(caller.address - caller.file_base);
    frame->file = area_add_file(caller.path);
    return caller.file_base != own.file_base;
}

/* Gives the frames from its caller outwards. A sanitizer in the program wraps backtrace, and would
 * otherwise be the innermost frame of every stack. */
__attribute__((noinline)) static int walk(void *addresses[static FRAMES_MAX])
{
    const int count = backtrace(addresses, FRAMES_MAX);
    int first = 0;
    while (first < count && addresses[first] != __builtin_return_address(0))
        first++;
    memmove(addresses, addresses + first, (size_t)(count - first) * sizeof *addresses);
    return count - first;
}

uint16_t native_caller(void)
{
    void *addresses[FRAMES_MAX];
    struct wire_frame frame = {0};
    if (!may_walk())
        return 0;
    const int count = walk(addresses);
    int found = 0;
    while (found < count && !describe(addresses[found], &frame))
        found++;
    walkers--;
    return found < count && frame.file ? frame.file : WIRE_FILES;
}

static uint16_t add_stack(void *const *addresses, int count)
{
    uint16_t frames[FRAMES_MAX + 1];
    uint16_t depth = 0;
    struct wire_frame frame;
    for (int i = 0; i < count; i++)
        if (describe(addresses[i], &frame))
            frames[depth++] = area_add_frame(&frame, false);
    frame = (struct wire_frame){.language = WIRE_THREAD};
    prctl(PR_GET_NAME, frame.function);
    frames[depth++] = area_add_frame(&frame, false);
    return area_add_stack(frames, depth);
}

/* How many words of the thread's stack lie above `base`. A coroutine's own stack has none. */
static size_t words_above(const uintptr_t *base)
{
    static _Thread_local uintptr_t bottom;
    static _Thread_local size_t size_bytes;
    pthread_attr_t attributes;
    if (!bottom && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *start = NULL;
        pthread_attr_getstack(&attributes, &start, &size_bytes);
        pthread_attr_destroy(&attributes);
        bottom = (uintptr_t)start;
    }
    const size_t below_bytes = (uintptr_t)base - bottom;
    return below_bytes < size_bytes ? (size_bytes - below_bytes) / sizeof *base : 0;
}

/* These two read other functions' frames on purpose. */
__attribute__((no_sanitize("address", "thread"))) static bool
leads_here(const struct route *route, const uintptr_t *base, size_t words)
{
    for (int i = 0; i < route->count; i++)
        if (route->words[i] >= words ||
            (base[route->words[i]] & ADDRESS_MASK) != route->addresses[i])
            return false;
    return true;
}

/* `route` is where to keep what it learns, or NULL. */
__attribute__((no_sanitize("address", "thread"))) static uint16_t
learn(struct route *route, const uintptr_t *base, size_t words)
{
    void *addresses[FRAMES_MAX];
    if (!may_walk())
        return 0;
    const int count = walk(addresses);
    const uint16_t stack = add_stack(addresses, count);
    walkers--;
    if (!route || words < 2 || atomic_exchange(&route->taken, true))
        return stack;
    int frame = 0;
    while (frame < count && (uintptr_t)addresses[frame] != (base[1] & ADDRESS_MASK))
        frame++;
    route->count = 0;
    for (uint32_t word = 1; frame < count && word < words; word++)
        if ((base[word] & ADDRESS_MASK) == (uintptr_t)addresses[frame]) {
            route->words[route->count] = word;
            route->addresses[route->count++] = (uintptr_t)addresses[frame++];
        }
    route->stack = stack;
    if (frame == count && route->count)
        route->base = (uintptr_t)base;
    else
        route->taken = false;
    return stack;
}

__attribute__((noinline)) uint16_t native_stack(void)
{
    const uintptr_t *base = __builtin_frame_address(0);
    const size_t words = words_above(base);
    const uint64_t hash = hash_with(0, (uintptr_t)base);
    for (uint64_t tried = 0; tried < ROUTES_TRIED; tried++) {
        struct route *route = &routes[(hash + tried) % ROUTES];
        if (route->base == (uintptr_t)base && leads_here(route, base, words))
            return route->stack;
        if (!route->taken) {
            /* A jump to it would give up this frame, which it reads. */
            volatile uint16_t stack = learn(route, base, words);
            return stack;
        }
    }
    return learn(NULL, base, words);
}
