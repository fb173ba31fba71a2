#include "engine/host/load_child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The host's load opens no GPU. */
static int context_gpu(const struct load_child *child)
{
    const enum load_kind kind = child->kind;
    return kind == LOAD_NONE || kind == LOAD_HOST ? -1 : child->gpu;
}

/* Reaps the killed children that have exited, and adds `newly_killed` (0 for none) to the list. It
 * never blocks, because a killed CUDA process takes about 100 ms to exit. */
static void reap(struct load_child *child, int newly_killed)
{
    for (int i = 0; i < RETIRING_MAX; i++) {
        if (child->retiring[i] && waitpid(child->retiring[i], NULL, WNOHANG) != 0)
            child->retiring[i] = 0;
        if (!child->retiring[i]) {
            child->retiring_gpus[i] = context_gpu(child);
            child->retiring[i] = newly_killed;
            newly_killed = 0;
        }
    }
}

static void stop(struct load_child *child)
{
    if (child->kind == LOAD_NONE)
        return;
    kill(child->pid, SIGKILL);
    close(child->socket);
    reap(child, child->pid);
    child->kind = LOAD_NONE;
}

static int spawn(load_command *command, enum load_kind kind, int gpu, int socket, pid_t *pid)
{
    struct label words[LOAD_COMMAND_MAX_WORDS];
    const size_t count = command(kind, gpu, words);
    char *arguments[LOAD_COMMAND_MAX_WORDS + 1] = {NULL};
    for (size_t i = 0; i < count; i++)
        arguments[i] = words[i].text;

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, socket, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    /* It must not inherit our blocked signals, nor get those that the terminal sends to us. */
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    const int error = posix_spawn(pid, "/proc/self/exe", &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static bool start(struct load_child *child, load_command *command, enum load_kind kind, int gpu,
                  struct fault *fault)
{
    int ends[2];
    pid_t pid = 0;
    int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? 0 : errno;
    if (!error) {
        error = spawn(command, kind, gpu, ends[1], &pid);
        close(ends[1]);
        if (error)
            close(ends[0]);
    }
    if (error || pid <= 0)
        return fault_set(fault, FAULT_UNSUPPORTED, NULL, "the load could not be started: %s",
                         strerror(error));
    child->gpu = gpu;
    child->kind = kind;
    child->socket = ends[0];
    child->pid = pid;
    return true;
}

bool load_child_keep(struct load_child *child, load_command *command, enum load_kind kind, int gpu,
                     struct fault *fault)
{
    reap(child, 0);
    if (kind != child->kind || gpu != child->gpu)
        stop(child);
    if (kind == LOAD_NONE)
        return true;
    if (child->kind == LOAD_NONE && !start(child, command, kind, gpu, fault))
        return false;

    /* The child writes only to say why it is giving up. */
    char complaint[200] = "";
    if (recv(child->socket, complaint, sizeof complaint - 1, MSG_DONTWAIT) < 0 && errno == EAGAIN) {
        send(child->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
        return true;
    }
    stop(child);
    complaint[strcspn(complaint, "\n")] = '\0';
    return fault_set(fault, FAULT_UNSUPPORTED, NULL, "the %s load stopped: %s",
                     NAME_OF(load_kinds, kind), complaint[0] ? complaint : "its process ended");
}

bool load_child_owns(const struct load_child *child, int pid)
{
    bool owns = pid == child->pid;
    for (int i = 0; i < RETIRING_MAX; i++)
        owns = owns || pid == child->retiring[i];
    return pid != 0 && owns;
}

int load_child_count(const struct load_child *child, int gpu)
{
    int count = context_gpu(child) == gpu;
    for (int i = 0; i < RETIRING_MAX; i++)
        count += child->retiring[i] && child->retiring_gpus[i] == gpu;
    return count;
}
