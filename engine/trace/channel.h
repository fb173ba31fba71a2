/* The way into a traced program and back: the injection library, and the socket that it sends to.
 */
#pragma once

#include "engine/base/text.h"
#include "injection/wire.h"

struct channel {
    int library_fd, socket_fd;
    struct label library, socket; /* what the program knows them as */
};

/* Neither is on disk, so nothing is left behind however bwscope ends. */
bool channel_open(struct channel *channel);
void channel_close(struct channel *channel);
/* The size of the next datagram from this user's processes, or 0 if there is none. */
size_t channel_receive(const struct channel *channel, struct wire_message *message, int32_t *pid);
