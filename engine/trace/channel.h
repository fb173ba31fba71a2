/* The way into a traced program and back: the injection library, and the socket that it sends to.
 */
#pragma once

#include "engine/trace/library_file.h"
#include "injection/wire.h"

enum { CALLERS_MAX = 64 };

/* Each report comes over a connection of its own. A queue of datagrams may hold as few as ten. */
struct channel {
    struct library_file library;
    int socket_fd;
    struct caller {
        int fd;
        int32_t pid;
    } callers[CALLERS_MAX]; /* the oldest first */
    size_t caller_count;
    struct label socket; /* what the program knows it as */
};

bool channel_open(struct channel *channel);
void channel_close(struct channel *channel);
/* The size of the next datagram from this user's processes, or 0 if there is none. */
size_t channel_receive(struct channel *channel, struct wire_message *message, int32_t *pid);
