/* A backtrace takes 10 to 25 us, which is more than a small copy. So it is taken once for each
 * depth of the stack, to learn where on the stack the return address into the caller lies. Later
 * calls at that depth only read that word. */
#include "injection/sites.h"
#include "injection/symbols.h"
#include "injection/wire.h"

#include <execinfo.h>
#include <stddef.h>

enum { FRAMES_MAX = 32, STACK_WORDS_MAX = 1 << 16, IS_CUDA = SITE_MAX };
/* These keep this file's two kinds of key apart in the cache. */
enum { KEY_ADDRESS = 2, KEY_DEPTH = 4 };

void native_prepare(void)
{
    void *frame = NULL;
    backtrace(&frame, 1);
}

static uint32_t site_at(void *return_address)
{
    uint32_t site = SITE_UNKNOWN;
    if (site_recall((uintptr_t)return_address, KEY_ADDRESS, &site))
        return site;
    char name[WIRE_SITE_BYTES];
    site = symbol_describe((const char *)return_address - 1, name, sizeof name) ? site_named(name)
                                                                                : IS_CUDA;
    site_remember((uintptr_t)return_address, KEY_ADDRESS, site);
    return site;
}

/* This reads other functions' frames on purpose. It stays within the stack, because the backtrace
 * has just found each return address there, in this order. */
__attribute__((no_sanitize("address", "thread"))) static uint32_t learn(void *const *stack)
{
    void *frames[FRAMES_MAX];
    const int count = backtrace(frames, FRAMES_MAX);
    int frame = 0;
    while (frame < count && frames[frame] != stack[1])
        frame++;
    for (uint32_t word = 1; frame < count; frame++, word++) {
        while (word < STACK_WORDS_MAX && stack[word] != frames[frame])
            word++;
        const uint32_t site = site_at(frames[frame]);
        if (site != IS_CUDA && word < STACK_WORDS_MAX)
            site_remember((uintptr_t)stack, KEY_DEPTH, word);
        if (site != IS_CUDA)
            return site;
    }
    return SITE_UNKNOWN;
}

__attribute__((noinline, no_sanitize("address", "thread"))) uint32_t native_site(void)
{
    void *const *stack = __builtin_frame_address(0);
    uint32_t word = 0;
    uint32_t site = IS_CUDA;
    if (site_recall((uintptr_t)stack, KEY_DEPTH, &word) &&
        site_recall((uintptr_t)stack[word], KEY_ADDRESS, &site) && site != IS_CUDA)
        return site;
    return learn(stack);
}
