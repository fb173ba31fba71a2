/* The library that the CUDA driver loads into a traced program, because CUDA_INJECTION64_PATH names
 * it. A thread of its own collects CUPTI's records ten times a second and sends their sums.
 *
 * The program comes first. Its threads never wait for that one, which never waits for bwscope: sums
 * that cannot be sent are kept and added to. Nothing here prints, exits or raises a signal. */
#include "injection/calls.h"
#include "injection/interpose.h"
#include "injection/rows.h"
#include "injection/sites.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define REPORT_EVERY_NS 98000000
/* A record can be ready just before the call that waits for it has returned. */
#define SETTLE_NS 2000000
/* One unfinished copy holds back its buffer until that is full. So the first buffers, which are all
 * that a program with few copies needs, are lent small. */
enum { BUFFER_BYTES = 256 * 1024, FIRST_BUFFER_BYTES = 2048, SMALL_BUFFERS = 7, BUFFER_COUNT = 36 };
/* A few calls without a record are usual, since an empty copy has none. */
enum { UNANSWERED_MAX = 16, FIRST_RECORD_WITHIN_CALLS = 1000 };
enum buffer_state { BUFFER_FREE, BUFFER_LENT, BUFFER_FULL };

static struct cupti cupti;
static uint32_t cupti_version;
static int (*subscribe_v2)(void **subscriber, call_hook *hook, void *user, void *parameters);
static _Alignas(8) uint8_t buffers[BUFFER_COUNT][BUFFER_BYTES];
static _Atomic int buffer_states[BUFFER_COUNT];
static size_t buffer_used_bytes[BUFFER_COUNT];

/* The reporting thread and the exit handler take turns with the rest. */
static pthread_mutex_t reporting = PTHREAD_MUTEX_INITIALIZER;
static struct wire_message message;
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static pid_t owner;
static uint64_t sent_ns, records;

static void lend_buffer(uint8_t **buffer, size_t *size_bytes, size_t *max_records)
{
    *buffer = NULL;
    *max_records = 0;
    *size_bytes = 0;
    for (unsigned i = 0; i < BUFFER_COUNT && !*buffer; i++) {
        if (atomic_compare_exchange_strong(&buffer_states[i], &(int){BUFFER_FREE}, BUFFER_LENT)) {
            *buffer = buffers[i];
            *size_bytes = i < SMALL_BUFFERS ? (size_t)FIRST_BUFFER_BYTES << i : BUFFER_BYTES;
        }
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): CUPTI fixes the type.
static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size_bytes,
                        size_t used_bytes)
{
    (void)context;
    (void)stream;
    (void)size_bytes;
    for (int i = 0; i < BUFFER_COUNT; i++) {
        if (buffer == buffers[i]) {
            buffer_used_bytes[i] = used_bytes;
            buffer_states[i] = BUFFER_FULL;
        }
    }
}

/* Returns how many copies it held. */
static uint64_t read_buffer(int index)
{
    uint64_t copies = 0;
    const struct copy_record *record = NULL;
    while (cupti.ActivityGetNextRecord(buffers[index], buffer_used_bytes[index], &record) ==
           PROFILER_OK) {
        if (record->kind != RECORD_COPY && record->kind != RECORD_PEER_COPY)
            continue;
        const bool batch = record->kind == RECORD_COPY && cupti_version >= VERSION_WITH_BATCHES &&
                           record->batch_count > 1;
        copies++;
        if (record->copy_kind != COPY_HOST_TO_HOST &&
            !rows_add_copy(record, batch ? record->batch_count : 1))
            message.dropped++;
    }
    buffer_states[index] = BUFFER_FREE;
    return copies;
}

static void collect(void)
{
    const uint64_t calls = calls_copies_made();
    bool full[BUFFER_COUNT];
    cupti.ActivityFlushAll(message.last ? FLUSH_FORCED : 0);
    for (int i = 0; i < BUFFER_COUNT; i++)
        full[i] = buffer_states[i] == BUFFER_FULL;
    if (!message.last)
        nanosleep(&(struct timespec){0, SETTLE_NS}, NULL);
    uint64_t copies = 0;
    for (int i = 0; i < BUFFER_COUNT; i++)
        copies += full[i] ? read_buffer(i) : 0;
    size_t dropped = 0;
    cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped);
    message.dropped += dropped;
    rows_add_pins_and_waits();

    records += copies + dropped;
    const bool missing = message.last ? calls > records + (records ? UNANSWERED_MAX : 0)
                                      : !records && calls > FIRST_RECORD_WITHIN_CALLS;
    /* A copy that is being captured into a graph has no record either. */
    if (missing && !calls_launched_graphs())
        message.troubles |= WIRE_NO_RECORDS;
}

/* Each report has a socket of its own, since a program may close descriptors that it does not know.
 */
static void send_rows(void)
{
    const int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const socklen_t length =
        (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1));
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    message.span_ns = sent_ns ? now_ns - sent_ns : 0;
    for (bool more = connect(channel, (const struct sockaddr *)&address, length) == 0; more;) {
        more = rows_fill(&message);
        const size_t size_bytes =
            offsetof(struct wire_message, rows) + message.row_count * sizeof message.rows[0];
        if (send(channel, &message, size_bytes, MSG_NOSIGNAL) < 0)
            break;
        rows_forget_sent();
        message.dropped = 0;
        sent_ns = now_ns;
    }
    if (channel >= 0)
        close(channel);
}

static void report(bool last)
{
    pthread_mutex_lock(&reporting);
    if (!message.last) {
        message.last = last;
        collect();
        send_rows();
    }
    pthread_mutex_unlock(&reporting);
}

static void *keep_reporting(void *unused)
{
    for (;;) {
        nanosleep(&(struct timespec){0, REPORT_EVERY_NS}, NULL);
        report(false);
    }
    return unused;
}

/* A forked child inherits this handler, but neither the thread nor a working CUDA. */
static void report_at_exit(void)
{
    if (getpid() == owner)
        report(true);
}

/* CUPTI serves one profiler, and the program's own comes first. */
static void step_aside(void)
{
    if (getpid() != owner)
        return;
    pthread_mutex_lock(&reporting);
    if (!message.last) {
        message.last = true;
        cupti.ActivityDisable(RECORD_COPY);
        cupti.ActivityDisable(RECORD_PEER_COPY);
        calls_unsubscribe();
        collect();
        message.troubles |= WIRE_STEPPED_ASIDE;
        send_rows();
    }
    pthread_mutex_unlock(&reporting);
}

static int subscribe_instead(void **subscriber, call_hook *hook, void *user)
{
    step_aside();
    return cupti.Subscribe(subscriber, hook, user);
}

static int subscribe_v2_instead(void **subscriber, call_hook *hook, void *user, void *parameters)
{
    step_aside();
    return subscribe_v2(subscriber, hook, user, parameters);
}

static int register_instead(buffer_lender *lend, buffer_taker *take)
{
    step_aside();
    return cupti.ActivityRegisterCallbacks(lend, take);
}

/* A profiler begins with one of these calls. */
static void watch_for_profilers(void)
{
    *(void **)&subscribe_v2 = dlsym(cupti.library, "cuptiSubscribe_v2");
    const struct stand_in stand_ins[] = {
        {"cuptiSubscribe", (uintptr_t)cupti.Subscribe, (uintptr_t)subscribe_instead},
        {"cuptiSubscribe_v2", (uintptr_t)subscribe_v2, (uintptr_t)subscribe_v2_instead},
        {"cuptiActivityRegisterCallbacks", (uintptr_t)cupti.ActivityRegisterCallbacks,
         (uintptr_t)register_instead},
    };
    interpose(stand_ins, sizeof stand_ins / sizeof stand_ins[0]);
}

/* Returns the trouble that keeps it from starting, or 0. */
static uint32_t start_cupti(void)
{
    if (!cupti_open(&cupti))
        return WIRE_NO_CUPTI;
    cupti.GetVersion(&cupti_version);
    const int result = calls_subscribe(&cupti);
    if (result != PROFILER_OK)
        return result == PROFILER_TAKEN ? WIRE_OTHER_PROFILER : WIRE_CUPTI_REFUSED;
    if (cupti.ActivityRegisterCallbacks(lend_buffer, take_buffer) != PROFILER_OK ||
        cupti.ActivityEnable(RECORD_COPY) != PROFILER_OK)
        return WIRE_CUPTI_REFUSED;
    cupti.ActivityEnable(RECORD_PEER_COPY);
    /* CUPTI's GRAPH_TRACE would make replay cheaper, but it makes JAX's launches fail. */
    return 0;
}

/* The program's signals must go to its own threads. */
static void start_thread(void)
{
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, keep_reporting, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* The driver fixes this name. It must return 1, or CUDA fails to start. */
__attribute__((visibility("default"))) int
InitializeInjection(void); // NOLINT(readability-identifier-naming)

int InitializeInjection(void) // NOLINT(readability-identifier-naming)
{
    const char *name = getenv(WIRE_VARIABLE);
    if (!name || owner)
        return 1;
    owner = getpid();
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    native_prepare();
    rows_prepare();
    const bool knows_python = python_prepare();
    const uint32_t trouble = start_cupti();
    message.magic = WIRE_MAGIC;
    message.troubles = trouble ? trouble : knows_python ? 0 : WIRE_UNKNOWN_PYTHON;
    message.last = trouble != 0;
    send_rows();
    if (!trouble) {
        watch_for_profilers();
        atexit(report_at_exit);
        start_thread();
    }
    return 1;
}
