#include "engine/os/wakeup.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

void wakeup_init(struct wakeup *wakeup)
{
    wakeup->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void wakeup_finish(const struct wakeup *wakeup)
{
    close(wakeup->fd);
}

void wakeup_signal(const struct wakeup *wakeup)
{
    eventfd_write(wakeup->fd, 1);
}

void wakeup_wait(const struct wakeup *wakeup, int64_t timeout_ns)
{
    const int64_t wait_ns = CLAMP(timeout_ns, 0, NEVER);
    const struct timespec timeout = {wait_ns / NS_PER_S, wait_ns % NS_PER_S};
    struct pollfd watched = {.fd = wakeup->fd, .events = POLLIN};
    eventfd_t rings = 0;
    if (ppoll(&watched, 1, &timeout, NULL) > 0)
        eventfd_read(wakeup->fd, &rings);
}
