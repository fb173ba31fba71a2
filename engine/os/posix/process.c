#include "engine/os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

const char process_caveat[] = "";
const char shell_quote = '\'';

static void do_nothing(int number)
{
    (void)number;
}

/* A handler, unlike ignoring, is not passed on to a program that bwscope runs. */
static void survive(int number)
{
    if (signal(number, SIG_IGN) != SIG_IGN)
        signal(number, do_nothing);
}

int process_run(int count, char **words, int (*main)(int count, char **words))
{
    /* Otherwise a file of ours would get a standard descriptor's number. Each stand-in fails when
     * it is used, and is closed again for a program that bwscope runs. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_PATH | O_CLOEXEC);
    /* Only the character set follows the locale: numbers have a point everywhere. */
    setlocale(LC_CTYPE, "");
    /* A closed pipe or a size limit is an error to report, not a reason to die. */
    survive(SIGPIPE);
    survive(SIGXFSZ);
    return main(count, words);
}

_Noreturn void process_end(int status)
{
    _exit(status);
}

int32_t process_id(void)
{
    return getpid();
}

void process_set_name(const char *name)
{
    prctl(PR_SET_NAME, name);
}

void process_default_variable(const char *name, const char *value)
{
    setenv(name, value, 0);
}

void process_restart(char **words)
{
    char path[PATH_MAX] = "";
    if (readlink("/proc/self/exe", path, sizeof path - 1) > 0)
        execv(path, words);
}

struct tethered {
    pid_t pid;
    int socket;
};

static int spawn(char **words, int socket, pid_t *pid)
{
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
    const int error = posix_spawn(pid, "/proc/self/exe", &files, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

struct tethered *tethered_start(char **words, int32_t *pid)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    const int error = spawn(words, ends[1], pid);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        errno = error;
        return NULL;
    }
    struct tethered *child = allocate(1, sizeof *child);
    *child = (struct tethered){*pid, ends[0]};
    return child;
}

bool tethered_beat(struct tethered *child, char *complaint, size_t capacity)
{
    if (recv(child->socket, complaint, capacity, MSG_DONTWAIT) >= 0 || errno != EAGAIN)
        return false;
    send(child->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    return true;
}

void tethered_kill(struct tethered *child)
{
    kill(child->pid, SIGKILL);
    close(child->socket);
}

bool tethered_reap(struct tethered *child, bool for_good)
{
    const bool gone = waitpid(child->pid, NULL, WNOHANG) != 0 || for_good;
    if (gone)
        free(child);
    return gone;
}
