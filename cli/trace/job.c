#include "cli/trace/job.h"

#include "cli/trace/leader.h"
#include "cli/trace/witness.h"
#include "engine/os/clock.h"
#include "engine/os/thread.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A shell's SIGCONT is pending when a stopped process goes on, so it is seen well within this. */
enum { CONTINUED_WITHIN_MS = 500, LOOK_EVERY_MS = 5 };
enum { OURS, THEIRS };
enum { HELD_MAX = 256 };

/* Signals that wait until the witness can say whom else they were sent to, oldest first. */
struct held {
    struct held_signal {
        struct sighting sighting;
        int64_t due_ns;
        bool from_kernel;
    } signals[HELD_MAX];
    size_t count;
};

/* What the forked processes need. */
struct launch {
    char *const *words;
    struct relay *relay;
    sigset_t inherited_mask;
    sighandler_t inherited_sigchld;
    int gate[2], group_witness[2], session_witness[2], statuses[2];
};

static pid_t fork_program(const struct launch *launch)
{
    const pid_t pid = fork();
    if (pid != 0)
        return pid;
    close(launch->gate[OURS]);
    if (launch->relay) {
        /* It says who it is only now, so that its group is there to be signalled. */
        const pid_t own = getpid();
        leader_seat_program(launch->relay);
        send(launch->statuses[THEIRS], &own, sizeof own, MSG_NOSIGNAL);
    }
    signal(SIGCHLD, launch->inherited_sigchld);
    sigprocmask(SIG_SETMASK, &launch->inherited_mask, NULL);
    child_await_start(launch->gate[THEIRS], launch->words);
}

/* The leader must outlive pkill -f with any word of our command line. */
static void take_name(char *const *words, const char *name)
{
    while (words[1])
        words++;
    const size_t room = (size_t)(strchr(*words, '\0') - program_invocation_name);
    strncpy(program_invocation_name, name, room);
    prctl(PR_SET_NAME, name);
}

static pid_t fork_leader(const struct launch *launch)
{
    const pid_t pid = fork();
    if (pid != 0)
        return pid;
    struct leader leader = {.relay = launch->relay,
                            .bwscope = getppid(),
                            .witness = witness_fork(launch->group_witness[THEIRS], launch->words),
                            .statuses = launch->statuses[THEIRS]};
    if (leader.witness > 0 && leader_begin(launch->relay) &&
        witness_fork(launch->session_witness[THEIRS], launch->words) > 0)
        leader.program = fork_program(launch);
    for (int end = OURS; end <= THEIRS; end++) {
        close(launch->gate[end]);
        close(launch->group_witness[end]);
        close(launch->session_witness[end]);
    }
    take_name(launch->words, "pty-leader");
    if (leader.program > 0)
        leader_serve(&leader);
    _exit(0);
}

static void note_status(struct job *job, int status)
{
    job->stop_signal = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    if ((WIFEXITED(status) || WIFSIGNALED(status)) && job->child.wait_status == STILL_RUNS)
        job->child.wait_status = status;
}

static void read_statuses(struct job *job)
{
    for (int status; recv(job->statuses, &status, sizeof status, MSG_DONTWAIT) > 0;)
        note_status(job, status);
}

/* As a container's first process, bwscope is also given every orphan to wait for. */
static void reap_children(struct job *job)
{
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        if (pid == job->leader)
            read_statuses(job);
        if (pid == job->program || (pid == job->leader && WIFSIGNALED(status)))
            note_status(job, status);
    }
}

static void pass_on(const struct job *job, const struct held_signal *held)
{
    const int number = held->sighting.number;
    const pid_t sender = held->sighting.sender;
    const bool to_job = witness_saw(job->group_witness, &held->sighting);
    /* Only a signal to every process comes to a witness in another session too. */
    const bool to_all = to_job && job->leader && !held->from_kernel &&
                        witness_saw(job->session_witness, &held->sighting);
    /* Our own limit on CPU time is not the program's, and its terminal tells it of a new size. */
    const bool is_ours =
        sender == getpid() || (job->leader && sender == job->leader) ||
        (held->from_kernel && (number == SIGXCPU || (number == SIGWINCH && job->leader)));
    const pid_t group = getpgid(job->program);
    if (to_all || is_ours || group < 0 || job->child.wait_status != STILL_RUNS)
        return;
    if (!to_job)
        kill(job->program, number);
    else if (group != getpgrp())
        kill(-group, number);
}

static void note_signal(struct job *job, int number, pid_t sender)
{
    if (number == SIGCONT && job->leader && sender == job->leader) {
        read_statuses(job);
    } else if (number == SIGCONT) {
        job->stop_signal = 0;
        job->stop_was_sent = false;
    }
    if (number == SIGCONT) {
        job->stopped_ns = 0;
        job->continuations++;
    }
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
        job->stop_was_sent = sender != getpid();
    if (number == SIGINT || number == SIGTERM || number == SIGHUP)
        job->end_was_asked = true;
}

static void take_signals(struct job *job, struct held *held)
{
    const int64_t now_ns = monotonic_ns();
    const int64_t stopped_ns = job->stopped_ns;
    for (struct signalfd_siginfo info;
         held->count < HELD_MAX && read(job->signals, &info, sizeof info) > 0;) {
        const struct sighting sighting = {stopped_ns ? stopped_ns : now_ns, (int)info.ssi_signo,
                                          (pid_t)info.ssi_pid};
        if (sighting.number == SIGCHLD) {
            reap_children(job);
            continue;
        }
        note_signal(job, sighting.number, sighting.sender);
        held->signals[held->count++] =
            (struct held_signal){sighting, now_ns + STRAGGLER_MS * NS_PER_MS, info.ssi_code > 0};
    }
}

/* This has a thread, so that signals are passed on even while the main one waits for a terminal. */
static void follow_program(void *argument)
{
    struct job *job = argument;
    struct held held = {.count = 0};
    while (job->child.wait_status == STILL_RUNS) {
        struct pollfd watched[] = {{held.count < HELD_MAX ? job->signals : -1, POLLIN, 0},
                                   {job->statuses, POLLIN, 0}};
        poll(watched, COUNT_OF(watched), held.count ? 1 : -1);
        take_signals(job, &held);
        read_statuses(job);
        if (watched[1].revents & POLLHUP)
            job->statuses = -1;
        if (held.count && held.signals[0].due_ns <= monotonic_ns()) {
            pass_on(job, &held.signals[0]);
            memmove(held.signals, held.signals + 1, --held.count * sizeof *held.signals);
        }
    }
}

static bool open_pair(int ends[static 2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
}

static bool fork_all(struct job *job, struct launch *launch)
{
    if (!open_pair(launch->gate) || !open_pair(launch->group_witness) ||
        !open_pair(launch->session_witness) || !open_pair(launch->statuses))
        return false;
    if (launch->relay)
        job->leader = fork_leader(launch);
    else if (witness_fork(launch->group_witness[THEIRS], launch->words) > 0)
        job->program = fork_program(launch);
    job->child.gate = launch->gate[OURS];
    job->group_witness = launch->group_witness[OURS];
    job->session_witness = launch->session_witness[OURS];
    job->statuses = launch->relay ? launch->statuses[OURS] : -1;
    close(launch->gate[THEIRS]);
    close(launch->group_witness[THEIRS]);
    close(launch->session_witness[THEIRS]);
    close(launch->statuses[THEIRS]);
    if (launch->relay) {
        close(launch->relay->orders[1]);
        launch->relay->orders[1] = -1;
        recv(job->statuses, &job->program, sizeof job->program, 0);
    }
    return job->program > 0;
}

bool job_start(struct job *job, char *const *words, struct relay *relay, struct fault *fault)
{
    struct launch launch = {.words = words, .relay = relay};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &launch.inherited_mask);
    /* If SIGCHLD came to us ignored, the exit status would be thrown away. */
    launch.inherited_sigchld = signal(SIGCHLD, SIG_DFL);
    *job = (struct job){.child = {words, -1, STILL_RUNS}};
    if (fork_all(job, &launch) &&
        (job->signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK)) >= 0 &&
        (job->thread = thread_start(follow_program, job)))
        return true;
    return fault_input(fault, "cannot start a process: %s", strerror(errno));
}

/* Whoever stops the program alone will continue it alone, and bwscope would then stay stopped. But
 * a Ctrl-Z on the program's own terminal stops nothing else, so there the leader wakes bwscope. */
bool job_must_stop(const struct job *job)
{
    const int number = job->stop_signal;
    return number && (job->stop_was_sent || (job->leader && number != SIGSTOP));
}

static void raise_with_default_action(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
}

void job_stop(struct job *job)
{
    const unsigned continuations = job->continuations;
    const int number = job->stop_signal;
    if (!number)
        return;
    /* The rest of the job has not heard of a Ctrl-Z on the program's own terminal. */
    if (job->leader && !job->stop_was_sent)
        kill(0, number);
    job->stopped_ns = monotonic_ns();
    raise_with_default_action(number);
    for (int waited_ms = 0; job->continuations == continuations; waited_ms += LOOK_EVERY_MS) {
        /* With no shell to continue it, a job is not stopped, and the program would not have been.
         */
        if (waited_ms >= CONTINUED_WITHIN_MS) {
            job->stopped_ns = 0;
            kill(job->leader ? -job->program : job->program, SIGCONT);
            return;
        }
        poll(NULL, 0, LOOK_EVERY_MS);
    }
}

void job_release_signals(void)
{
    static const int numbers[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals, numbers[i]);
    /* Any that is pending was meant for the program. */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0, 0}) > 0)
        continue;
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

void job_end_alike(const struct job *job)
{
    const int status = job->child.wait_status;
    if (status == STILL_RUNS || !thread_join(job->thread, NEVER) || !WIFSIGNALED(status))
        return;
    /* Our core would take the place of the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    raise_with_default_action(WTERMSIG(status));
}
