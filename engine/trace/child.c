#include "engine/trace/child.h"

#include "injection/wire.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 126, NOT_FOUND = 127, BY_SIGNAL = 128 };

_Noreturn void child_await_start(int gate, char *const *words)
{
    struct injection_names names;
    if (recv(gate, &names, sizeof names, 0) != sizeof names)
        _exit(CANNOT_RUN);
    if (names.library.text[0]) {
        setenv("CUDA_INJECTION64_PATH", names.library.text, 1);
        setenv(WIRE_VARIABLE, names.socket.text, 1);
    }
    execvp(words[0], words);
    const int error = errno;
    send(gate, &error, sizeof error, MSG_NOSIGNAL);
    _exit(error == ENOENT || error == ENOTDIR ? NOT_FOUND : CANNOT_RUN);
}

void child_start(const struct child *child, const struct injection_names *names)
{
    send(child->gate, names, sizeof *names, MSG_NOSIGNAL);
}

int child_exec_error(const struct child *child)
{
    int error = 0;
    recv(child->gate, &error, sizeof error, MSG_DONTWAIT);
    return error;
}

int child_status(const struct child *child)
{
    const int status = child->wait_status;
    if (status == STILL_RUNS)
        return STILL_RUNS;
    return WIFSIGNALED(status) ? BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool is_file(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

void child_describe(const struct child *child, char *text, size_t capacity)
{
    char *const *words = child->words;
    /* People put an assignment or a whole quoted command where the program should be. */
    const bool is_name = !strpbrk(words[0], "= \t\n") || is_file(words[0]);
    text_copy(text, capacity, is_name ? basename(words[0]) : "the program");
    for (size_t i = 1; words[i]; i++) {
        const char *extension = strrchr(words[i], '.');
        if (extension && strcmp(extension, ".py") == 0 && is_file(words[i])) {
            text_join(text, capacity, " ", basename(words[i]));
            return;
        }
    }
}
