#include "cli/trace/witness.h"

#include "engine/base/common.h"
#include "engine/os/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* The witness may see a signal this long before bwscope does. An older one went elsewhere. */
#define FRESH_NS (250 * NS_PER_MS)
enum { SIGHTINGS_MAX = 256 };
/* Only a witness that has been stopped takes this long. */
enum { ANSWER_WITHIN_MS = 2000 };
/* No more descriptors than this were opened after its own. */
enum { SOCKETS_AFTER_MAX = 16 };

struct question {
    int64_t asked_ns; /* tells its answer from a late one to an earlier question */
    struct sighting sighting;
    bool seen;
};

/* Each sighting answers one question. */
static bool take_sighting(struct sighting seen[static SIGHTINGS_MAX], const struct sighting *asked)
{
    FOR_EACH (struct sighting, own, seen, SIGHTINGS_MAX)
        if (own->number == asked->number && own->sender == asked->sender &&
            own->since_ns >= asked->since_ns - FRESH_NS) {
            own->number = 0;
            return true;
        }
    return false;
}

/* Signals are taken as they come, because one that is left pending swallows the next. */
static void serve(int socket)
{
    static struct sighting seen[SIGHTINGS_MAX];
    sigset_t all;
    sigfillset(&all);
    const int signals = signalfd(-1, &all, SFD_NONBLOCK);
    for (size_t count = 0;;) {
        struct pollfd watched[] = {{signals, POLLIN, 0}, {socket, POLLIN, 0}};
        struct question question;
        poll(watched, COUNT_OF(watched), -1);
        for (struct signalfd_siginfo info; read(signals, &info, sizeof info) > 0;)
            seen[count++ % SIGHTINGS_MAX] =
                (struct sighting){monotonic_ns(), (int)info.ssi_signo, (pid_t)info.ssi_pid};
        if (!watched[1].revents)
            continue;
        if (recv(socket, &question, sizeof question, 0) <= 0)
            return;
        question.seen = take_sighting(seen, &question.sighting);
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
    prctl(PR_SET_NAME, "job-witness");
    /* The kernel shows the command line from this memory, where our own words come first. */
    memset(program_invocation_name, ' ', (size_t)(words[0] - program_invocation_name));
    serve(socket);
    _exit(0);
}

bool witness_saw(int socket, const struct sighting *sighting)
{
    struct question question = {0};
    question.asked_ns = monotonic_ns();
    question.sighting = *sighting;
    if (send(socket, &question, sizeof question, MSG_NOSIGNAL) < 0)
        return false;
    for (struct question answer;
         poll(&(struct pollfd){socket, POLLIN, 0}, 1, ANSWER_WITHIN_MS) > 0 &&
         recv(socket, &answer, sizeof answer, 0) > 0;)
        if (answer.asked_ns == question.asked_ns)
            return answer.seen;
    return false;
}
