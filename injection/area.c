#include "injection/area.h"

#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { CACHE_ENTRIES = 1 << 17, ENTRY_BITS = 16, SAMPLE_FRAMES_MAX = WIRE_FRAMES / 4 * 3 };

struct wire_area *area;
static int area_fd = -1;
static _Atomic uint32_t file_count, frame_count, stack_count;
/* An entry is most of a hash with the value below it, so one atomic load reads both. */
static _Atomic uint64_t cache[CACHE_ENTRIES];

bool area_create(void)
{
    /* Going past this limit would raise SIGXFSZ in the program. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof *area)
        return false;
    area_fd = memfd_create("bwscope-spans", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = MAP_FAILED;
    if (ftruncate(area_fd, sizeof *area) == 0 && fcntl(area_fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
        memory = mmap(NULL, sizeof *area, PROT_READ | PROT_WRITE, MAP_SHARED, area_fd, 0);
    if (memory == MAP_FAILED) {
        close(area_fd);
        return false;
    }
    area = memory;
    return true;
}

/* Anyone may take the socket's name once bwscope has gone. */
static bool is_trusted(int channel)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    return getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

bool area_share(const char *socket_name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", socket_name);
    const socklen_t length =
        (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1));
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof area_fd)] = {0};
    const struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                                   .msg_iovlen = 1,
                                   .msg_control = control,
                                   .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof area_fd);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), &area_fd, sizeof area_fd);
    const int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool sent = connect(channel, (const struct sockaddr *)&address, length) == 0 &&
                      is_trusted(channel) && sendmsg(channel, &message, MSG_NOSIGNAL) > 0;
    if (channel >= 0)
        close(channel);
    close(area_fd);
    return sent;
}

bool area_is_full(void)
{
    const uint64_t read = area->read;
    return area->taken - read >= WIRE_SPANS;
}

bool area_put(const struct wire_span *span)
{
    uint64_t taken = area->taken;
    do {
        if ((int64_t)(taken - area->read) >= WIRE_SPANS) {
            area->dropped += span->kind < WIRE_SAMPLE;
            return false;
        }
    } while (!atomic_compare_exchange_weak(&area->taken, &taken, taken + 1));
    struct wire_slot *slot = &area->slots[taken % WIRE_SPANS];
    slot->span = *span;
    atomic_store_explicit(&slot->number, taken + 1, memory_order_release);
    return true;
}

static uint16_t take_entry(_Atomic uint32_t *count, uint32_t limit)
{
    const uint32_t entry = *count + 1 < limit ? ++*count : 0;
    return entry < limit ? (uint16_t)entry : 0;
}

uint16_t area_add_file(const char *path)
{
    const size_t length = strlen(path);
    const uint64_t hash = hash_bytes(WIRE_FILES, path, length);
    uint16_t file = cache_find(hash);
    if (!file && (file = take_entry(&file_count, WIRE_FILES))) {
        const size_t kept = length < WIRE_PATH_BYTES ? length : WIRE_PATH_BYTES - 1;
        memcpy(area->tables.files[file], path + length - kept, kept + 1);
        cache_keep(hash, file);
    }
    return file;
}

uint16_t area_add_frame(const struct wire_frame *frame, bool for_sample)
{
    uint64_t hash = hash_with((uint64_t)frame->position << 32U | frame->line, frame->file);
    hash = hash_bytes(hash, frame->function, strlen(frame->function));
    uint16_t entry = cache_find(hash);
    if (!entry &&
        (entry = take_entry(&frame_count, for_sample ? SAMPLE_FRAMES_MAX : WIRE_FRAMES))) {
        area->tables.frames[entry] = *frame;
        cache_keep(hash, entry);
    }
    return entry;
}

uint16_t area_add_stack(const uint16_t *frames, uint16_t depth)
{
    const uint64_t hash = hash_bytes(WIRE_DEPTH, frames, depth * sizeof *frames);
    uint16_t entry = depth ? cache_find(hash) : 0;
    if (depth && !entry && (entry = take_entry(&stack_count, WIRE_CALL_STACKS))) {
        area->tables.stacks[entry].depth = depth;
        memcpy(area->tables.stacks[entry].frames, frames, depth * sizeof *frames);
        cache_keep(hash, entry);
    }
    return entry;
}

uint16_t cache_find(uint64_t hash)
{
    /* Two places for each key keep a pair of busy keys from evicting each other. */
    for (unsigned way = 0; way < 2; way++) {
        const uint64_t entry = cache[(hash ^ way) % CACHE_ENTRIES];
        if (entry >> ENTRY_BITS == hash >> ENTRY_BITS)
            return (uint16_t)entry;
    }
    return 0;
}

void cache_keep(uint64_t hash, uint16_t entry)
{
    const uint64_t place = hash % CACHE_ENTRIES;
    const uint64_t former =
        atomic_exchange(&cache[place], hash >> ENTRY_BITS << ENTRY_BITS | entry);
    if (former)
        cache[place ^ 1U] = former;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, uint64_t count)
{
    const unsigned char *at = bytes;
    uint64_t word = 0;
    hash = hash_with(hash_with(hash, 1), count);
    for (; count >= sizeof word; count -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_with(hash, word);
    }
    for (word = 0; count > 0; count--)
        word = word << 8U | *at++;
    return hash_with(hash, word);
}
