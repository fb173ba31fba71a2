#include "engine/trace/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { BACKLOG = 512 };

bool channel_open(struct channel *channel)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    *channel = (struct channel){
        .socket_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    channel->socket = label("bwscope-%d-%llx", (int)getpid(), (unsigned long long)monotonic_ns());
    const size_t length = strlen(channel->socket.text);
    memcpy(address.sun_path + 1, channel->socket.text, length);
    if (library_file_open(&channel->library) &&
        bind(channel->socket_fd, (const struct sockaddr *)&address,
             (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) == 0 &&
        listen(channel->socket_fd, BACKLOG) == 0)
        return true;
    channel_close(channel);
    return false;
}

void channel_close(struct channel *channel)
{
    library_file_close(&channel->library);
    if (channel->socket_fd >= 0)
        close(channel->socket_fd);
    while (channel->caller_count > 0)
        close(channel->callers[--channel->caller_count].fd);
    channel->socket_fd = -1;
}

/* Anyone can connect to an abstract socket, so the user is checked. Root's program may have changed
 * its user. */
static bool take_caller(struct channel *channel)
{
    for (int fd;
         channel->caller_count < CALLERS_MAX &&
         (fd = accept4(channel->socket_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
        struct ucred peer;
        socklen_t length = sizeof peer;
        if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
            (peer.uid == getuid() || getuid() == 0)) {
            channel->callers[channel->caller_count++] = (struct caller){fd, peer.pid};
            return true;
        }
        close(fd);
    }
    return false;
}

size_t channel_receive(struct channel *channel, struct wire_message *message, int32_t *pid)
{
    for (size_t i = 0; i < channel->caller_count || take_caller(channel);) {
        struct caller *caller = &channel->callers[i];
        const ssize_t size_bytes = recv(caller->fd, message, sizeof *message, 0);
        *pid = caller->pid;
        if (size_bytes > 0)
            return (size_t)size_bytes;
        if (size_bytes < 0 && errno == EAGAIN) {
            i++;
            continue;
        }
        close(caller->fd);
        memmove(caller, caller + 1, (--channel->caller_count - i) * sizeof *caller);
    }
    return 0;
}
