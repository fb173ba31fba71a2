#include "engine/base/wakeup.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Without a descriptor a waiter can only look again from time to time. */
#define DEAF_WAIT_NS (10 * NS_PER_MS)

void bell_init(struct bell *bell)
{
    bell->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void bell_finish(const struct bell *bell)
{
    if (bell->fd >= 0)
        close(bell->fd);
}

void bell_ring(const struct bell *bell)
{
    eventfd_write(bell->fd, 1);
}

void bell_wait(const struct bell *bell, int64_t timeout_ns)
{
    const int64_t wait_ns = CLAMP(timeout_ns, 0, bell->fd < 0 ? DEAF_WAIT_NS : NEVER);
    const struct timespec timeout = {wait_ns / NS_PER_S, wait_ns % NS_PER_S};
    struct pollfd watched = {.fd = bell->fd, .events = POLLIN};
    eventfd_t rings = 0;
    if (ppoll(&watched, 1, &timeout, NULL) > 0)
        eventfd_read(bell->fd, &rings);
}
