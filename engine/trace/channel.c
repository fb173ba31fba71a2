#include "engine/trace/channel.h"

#include "engine/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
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

/* Memory that could shrink would raise SIGBUS here. */
static struct wire_area *map_area(int fd)
{
    struct stat info;
    const int seals = fcntl(fd, F_GET_SEALS);
    void *memory = MAP_FAILED;
    if (seals >= 0 && seals & F_SEAL_SHRINK && fstat(fd, &info) == 0 &&
        info.st_size == sizeof(struct wire_area))
        memory = mmap(NULL, sizeof(struct wire_area), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Returns false if nothing has come yet. */
static bool receive_area(int socket, struct wire_area **area)
{
    int fd = -1;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)];
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_LEN(sizeof fd)};
    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) < 0)
        return errno != EAGAIN;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof fd)) {
        memcpy(&fd, control + CMSG_LEN(0), sizeof fd);
        *area = map_area(fd);
    }
    return true;
}

struct wire_area *channel_receive(struct channel *channel, int32_t *pid)
{
    struct wire_area *area = NULL;
    for (size_t i = 0; !area && (i < channel->caller_count || take_caller(channel));) {
        struct caller *caller = &channel->callers[i];
        if (!receive_area(caller->fd, &area)) {
            i++;
            continue;
        }
        *pid = caller->pid;
        close(caller->fd);
        memmove(caller, caller + 1, (--channel->caller_count - i) * sizeof *caller);
    }
    return area;
}

void channel_release(struct wire_area *area)
{
    munmap(area, sizeof *area);
}
