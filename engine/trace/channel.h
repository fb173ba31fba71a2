/* The way into a traced program and back: the injection library, and the socket over which each
 * process hands in its shared memory. */
#pragma once

#include "engine/trace/library_file.h"
#include "injection/wire.h"

enum { CALLERS_MAX = 64 };

struct channel {
    struct library_file library;
    int socket_fd;
    struct caller {
        int fd;
        int32_t pid;
    } callers[CALLERS_MAX]; /* those that have connected and not yet sent */
    size_t caller_count;
    struct label socket; /* what the program knows it as */
};

bool channel_open(struct channel *channel);
void channel_close(struct channel *channel);
/* The memory of the next of this user's processes that has started CUDA, or NULL. */
struct wire_area *channel_receive(struct channel *channel, int32_t *pid);
void channel_release(struct wire_area *area);
