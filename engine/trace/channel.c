#include "engine/trace/channel.h"

#include "engine/base/embedded.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

bool channel_open(struct channel *channel)
{
    const struct embedded_file *library = &embedded_injection.files[0];
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    *channel = (struct channel){memfd_create("bwscope-injection", MFD_CLOEXEC | MFD_ALLOW_SEALING),
                                socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    channel->library = label("/proc/%d/fd/%d", (int)getpid(), channel->library_fd);
    channel->socket = label("bwscope-%d-%llx", (int)getpid(), (unsigned long long)monotonic_ns());
    const size_t length = strlen(channel->socket.text);
    memcpy(address.sun_path + 1, channel->socket.text, length);
    if (write(channel->library_fd, library->data, library->size_bytes) ==
            (ssize_t)library->size_bytes &&
        fcntl(channel->library_fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0 &&
        setsockopt(channel->socket_fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
        bind(channel->socket_fd, (const struct sockaddr *)&address,
             (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) == 0)
        return true;
    channel_close(channel);
    return false;
}

void channel_close(struct channel *channel)
{
    if (channel->library_fd >= 0)
        close(channel->library_fd);
    if (channel->socket_fd >= 0)
        close(channel->socket_fd);
    channel->library_fd = channel->socket_fd = -1;
}

size_t channel_receive(const struct channel *channel, struct wire_message *message, int32_t *pid)
{
    for (;;) {
        struct ucred sender = {.uid = (uid_t)-1};
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof sender)];
        struct msghdr header = {.msg_iov = &(struct iovec){message, sizeof *message},
                                .msg_iovlen = 1,
                                .msg_control = control,
                                .msg_controllen = sizeof control};
        const ssize_t size_bytes = recvmsg(channel->socket_fd, &header, 0);
        if (size_bytes < 0)
            return 0;
        const struct cmsghdr *first = CMSG_FIRSTHDR(&header);
        if (first && first->cmsg_type == SCM_CREDENTIALS)
            memcpy(&sender, control + CMSG_LEN(0), sizeof sender);
        *pid = sender.pid;
        /* Anyone can send to an abstract socket. Root's program may have changed its user. */
        if (size_bytes > 0 && (sender.uid == getuid() || getuid() == 0))
            return (size_t)size_bytes;
    }
}
