/* The traced program as part of the shell's job. bwscope stands in for it, as time(1) and a
 * container's init do: each signal reaches the program once, and bwscope stops and ends as it does.
 *
 * Without a relay the program shares bwscope's process group and terminal. With one it has a
 * session of its own (leader.h), and what the job is sent is passed on to its group. */
#pragma once

#include "cli/trace/relay.h"
#include "engine/base/fault.h"
#include "engine/trace/child.h"

#include <pthread.h>

struct job {
    struct child child;
    pid_t program, leader; /* there is no leader without a relay */
    int statuses;          /* from the leader */
    int group_witness, session_witness;
    int signals;
    struct thread *thread;
    _Atomic int64_t stopped_ns; /* since when bwscope has taken no signals, or 0 */
    /* Only the job's own thread writes these. */
    atomic_int stop_signal;    /* the one that has the program stopped, or 0 */
    atomic_bool stop_was_sent; /* to bwscope, since it was last continued */
    atomic_bool end_was_asked;
    atomic_uint continuations; /* how often bwscope has been sent SIGCONT */
};

/* Forks the program's process, and blocks all signals for good. Call it before there is any thread.
 * `relay` may be NULL. The job lasts as long as the process. */
bool job_start(struct job *job, char *const *words, struct relay *relay, struct fault *fault);
/* Whether the program has stopped in a way that the shell should see. */
bool job_must_stop(const struct job *job);
/* Stops bwscope, and returns when it is continued. */
void job_stop(struct job *job);
/* Lets signals end bwscope again, once the program has ended. */
void job_release_signals(void);
/* If a signal ended the program, it ends bwscope too. A container's first process survives that. */
void job_end_alike(const struct job *job);
