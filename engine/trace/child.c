#include "engine/trace/child.h"

#include "injection/wire.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 126, NOT_FOUND = 127, BY_SIGNAL = 128 };

_Noreturn static void become_program(int gate, const struct child_config *config)
{
    char go = 0;
    if (recv(gate, &go, 1, 0) != 1)
        _exit(CANNOT_RUN);
    for (int fd = STDIN_FILENO; config->terminal >= 0 && fd <= STDERR_FILENO; fd++)
        if (isatty(fd))
            dup2(config->terminal, fd);
    if (config->library) {
        setenv("CUDA_INJECTION64_PATH", config->library, 1);
        setenv(WIRE_VARIABLE, config->socket, 1);
    }
    execvp(config->words[0], config->words);
    const int error = errno;
    send(gate, &error, sizeof error, MSG_NOSIGNAL);
    _exit(error == ENOENT || error == ENOTDIR ? NOT_FOUND : CANNOT_RUN);
}

bool child_create(struct child *child, const struct child_config *config)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    /* If SIGCHLD came to us ignored, the exit status would be thrown away. */
    const sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    *child = (struct child){fork(), ends[0]};
    if (child->pid == 0) {
        close(ends[0]);
        signal(SIGCHLD, inherited);
        become_program(ends[1], config);
    }
    const int error = errno;
    close(ends[1]);
    if (child->pid < 0)
        child_finish(child);
    errno = error;
    return child->pid > 0;
}

int child_start(struct child *child)
{
    int error = 0;
    send(child->gate, "", 1, MSG_NOSIGNAL);
    while (recv(child->gate, &error, sizeof error, MSG_WAITALL) < 0 && errno == EINTR)
        continue;
    child_finish(child);
    return error;
}

int child_status(const struct child *child)
{
    int status = 0;
    if (waitpid(child->pid, &status, WNOHANG) != child->pid)
        return -1;
    return WIFSIGNALED(status) ? BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

void child_finish(struct child *child)
{
    if (child->gate >= 0)
        close(child->gate);
    child->gate = -1;
}
