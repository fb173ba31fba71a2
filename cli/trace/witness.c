#include "cli/trace/witness.h"

#include "engine/base/common.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Whoever signals every process of a job, as systemd and Slurm do, takes them one at a time. */
#define STRAGGLER_NS (50 * NS_PER_MS)
/* Only a witness that has been stopped takes this long. */
enum { ANSWER_WITHIN_MS = 2000 };
/* No more descriptors than this were opened after its own. */
enum { SOCKETS_AFTER_MAX = 16 };

struct question {
    int64_t asked_ns; /* tells its answer from a late one to an earlier question */
    int number;
    pid_t sender;
    bool seen;
};

static bool was_sent(const struct question *question)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, question->number);
    for (siginfo_t info;;) {
        const int number = sigtimedwait(&wanted, &info, &(struct timespec){0, STRAGGLER_NS});
        if (number < 0 && errno != EINTR)
            return false;
        if (number > 0 && info.si_pid == question->sender)
            return true;
    }
}

static void serve(int socket)
{
    for (struct question question; recv(socket, &question, sizeof question, 0) > 0;) {
        question.seen = was_sent(&question);
        send(socket, &question, sizeof question, MSG_NOSIGNAL);
    }
}

pid_t witness_fork(int socket, char *const *words)
{
    const pid_t pid = fork();
    if (pid != 0)
        return pid;
    /* Others wait for the ends of pipes and sockets that it has inherited. */
    for (int fd = 0; fd < socket + SOCKETS_AFTER_MAX; fd++)
        if (fd != socket)
            close(fd);
    prctl(PR_SET_NAME, basename(words[0]));
    /* The kernel shows the command line from this memory, where our own words come first. */
    memset(program_invocation_name, ' ', (size_t)(words[0] - program_invocation_name));
    serve(socket);
    _exit(0);
}

bool witness_saw(int socket, const siginfo_t *signal_info)
{
    struct question question = {0};
    question.asked_ns = monotonic_ns();
    question.number = signal_info->si_signo;
    question.sender = signal_info->si_pid;
    if (send(socket, &question, sizeof question, MSG_NOSIGNAL) < 0)
        return false;
    for (struct question answer;
         poll(&(struct pollfd){socket, POLLIN, 0}, 1, ANSWER_WITHIN_MS) > 0 &&
         recv(socket, &answer, sizeof answer, 0) > 0;)
        if (answer.asked_ns == question.asked_ns)
            return answer.seen;
    return false;
}
