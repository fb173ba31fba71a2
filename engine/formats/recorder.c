#include "engine/formats/recorder.h"

#include "engine/base/bell.h"
#include "engine/base/ring.h"
#include "engine/formats/event_json.h"
#include "engine/formats/report.h"
#include "engine/formats/text_file.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Room for the largest snapshot, and for a minute of events behind it. */
enum { EVENT_SLOTS = 2 * RESULT_MOST };
#define STATE_EVERY_NS (10 * NS_PER_S)
#define WRITE_EVERY_NS (50 * NS_PER_MS)
enum { GIVE_UP_MS = 500 };

struct recorder {
    char name[PATH_MAX];
    int fd;
    bool is_file, is_new, patient;
    struct ring *events;
    struct bell bell;
    pthread_t thread;
    _Atomic(json_t *) header; /* handed to the writer once */
    atomic_bool wanted;       /* until then events wait in the ring, and the file is not touched */
    atomic_bool stopping;
    atomic_int error;

    bool begun, behind;
    int64_t state_ns;
    uint64_t dropped;
};

/* A pipe is given only what it can take at once, so that the thread can always be stopped. */
static void write_all(struct recorder *recorder, const char *bytes, size_t size)
{
    while (size > 0 && !recorder->error) {
        const bool stopping = recorder->stopping;
        if (!recorder->is_file &&
            poll(&(struct pollfd){recorder->fd, POLLOUT, 0}, 1, GIVE_UP_MS) == 0) {
            if (stopping && !recorder->patient)
                recorder->error = ETIMEDOUT;
            continue;
        }
        const ssize_t count =
            write(recorder->fd, bytes, recorder->is_file ? size : MIN(size, PIPE_BUF));
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            recorder->error = errno;
        bytes += MAX(count, 0);
        size -= (size_t)MAX(count, 0);
    }
}

struct block {
    char bytes[65536];
    size_t used;
};

/* Takes over the JSON. */
static void add_line(struct recorder *recorder, struct block *block, json_t *json)
{
    /* Enough digits for a 32-bit counter. */
    char *line = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(10));
    const size_t size = line ? strlen(line) : 0;
    json_decref(json);
    if (block->used + size + 1 > sizeof block->bytes) {
        write_all(recorder, block->bytes, block->used);
        block->used = 0;
    }
    if (size + 1 > sizeof block->bytes) {
        write_all(recorder, line, size);
    } else if (line) {
        memcpy(block->bytes + block->used, line, size);
        block->used += size;
    }
    block->bytes[block->used++] = '\n';
    free(line);
}

static void *run_writer(void *argument)
{
    struct recorder *recorder = argument;
    struct block *block = allocate(1, sizeof *block);
    for (bool last = false; !last;) {
        bell_wait(&recorder->bell, WRITE_EVERY_NS);
        last = recorder->stopping;
        for (struct event event; recorder->wanted && ring_pop(recorder->events, &event);) {
            json_t *header = atomic_exchange(&recorder->header, NULL);
            if (header && recorder->is_file && recorder->fd != STDOUT_FILENO &&
                ftruncate(recorder->fd, 0) != 0)
                recorder->error = errno;
            if (header)
                add_line(recorder, block, header);
            add_line(recorder, block, event_to_json(&event));
        }
        write_all(recorder, block->bytes, block->used);
        block->used = 0;
    }
    free(block);
    return NULL;
}

static void release(struct recorder *recorder)
{
    json_decref(recorder->header);
    bell_finish(&recorder->bell);
    ring_destroy(recorder->events);
    free(recorder);
}

struct recorder *recorder_create(const char *path, bool overwrite, bool patient,
                                 struct fault *fault)
{
    const bool standard = strcmp(path, "-") == 0;
    const bool is_new = !standard && access(path, F_OK) != 0;
    const int fd = standard ? STDOUT_FILENO : output_open(path, overwrite, fault);
    if (fd < 0)
        return NULL;
    struct stat info;
    struct recorder *recorder = allocate(1, sizeof *recorder);
    snprintf(recorder->name, sizeof recorder->name, "%s", standard ? "standard output" : path);
    recorder->is_new = is_new;
    recorder->fd = fd;
    recorder->is_file = fstat(fd, &info) == 0 && S_ISREG(info.st_mode);
    recorder->wanted = standard || !recorder->is_file;
    recorder->patient = patient;
    recorder->events = ring_create(EVENT_SLOTS, sizeof(struct event));
    bell_init(&recorder->bell);
    if (pthread_create(&recorder->thread, NULL, run_writer, recorder) == 0)
        return recorder;
    fault_input(fault, "could not start a thread to record with");
    if (!standard)
        close(fd);
    release(recorder);
    return NULL;
}

bool recorder_destroy(struct recorder *recorder, struct fault *fault)
{
    if (!recorder)
        return true;
    recorder->stopping = true;
    bell_ring(&recorder->bell);
    pthread_join(recorder->thread, NULL);
    if (recorder->fd != STDOUT_FILENO && close(recorder->fd) != 0 && !recorder->error)
        recorder->error = errno;
    if (recorder->is_new && !recorder->wanted)
        unlink(recorder->name);
    const bool written =
        !recorder_failed(recorder, fault) &&
        (recorder->wanted ||
         fault_input(fault, "nothing was measured, so %.200s was not written", recorder->name));
    release(recorder);
    return written;
}

static void queue(void *context, const struct event *event)
{
    struct recorder *recorder = context;
    while (recorder->patient && ring_room(recorder->events) == 0) {
        bell_ring(&recorder->bell);
        poll(NULL, 0, 1);
    }
    recorder->behind = recorder->behind || !ring_push(recorder->events, event);
    recorder->dropped += recorder->behind;
}

/* Something was measured, a GPU broke, or the run has gone on too long to be held back. */
static bool is_worth_a_file(const struct recorder *recorder, const struct model *model,
                            const struct event *event)
{
    return model->sampled_ns || model->result_count || model->host_count ||
           model_broken_gpus(model) || event->type == EVENT_LATENCY ||
           event->type == EVENT_OVERLAP || ring_room(recorder->events) < EVENT_SLOTS / 2;
}

void recorder_take(struct recorder *recorder, const struct model *model, const struct event *event)
{
    const bool first = !recorder->begun;
    if (!model->ready)
        return;
    if (!recorder->wanted && is_worth_a_file(recorder, model, event))
        recorder->wanted = true;
    if (first) {
        json_t *header = report_describe(model);
        json_t *settings = json_object();
        event_write_fields(&(struct event){EVENT_SETTINGS, .change.settings = model->settings},
                           settings);
        json_object_set_new(header, "settings", settings);
        recorder->header = header;
        recorder->begun = true;
    } else if (event->type != EVENT_STATE) {
        queue(recorder, event);
    }
    const bool caught_up = recorder->behind && ring_room(recorder->events) == EVENT_SLOTS;
    if (caught_up) {
        recorder->behind = false;
        queue(recorder, &(struct event){EVENT_TICK, -1, model->now_ns,
                                        .tick = {model->dropped + recorder->dropped, true}});
    }
    if (first || caught_up ||
        (!recorder->behind && model->now_ns - recorder->state_ns >= STATE_EVERY_NS)) {
        recorder->state_ns = model->now_ns;
        model_snapshot(model, queue, recorder);
    }
}

bool recorder_failed(const struct recorder *recorder, struct fault *fault)
{
    const int error = recorder->error;
    if (error)
        fault_input(fault, "could not record to %.200s: %s", recorder->name,
                    error == ETIMEDOUT ? "it has stopped taking data" : strerror(error));
    return error != 0;
}

bool recorder_lost_reader(const struct recorder *recorder)
{
    return recorder->error == EPIPE;
}

uint64_t recorder_dropped(const struct recorder *recorder)
{
    return recorder->dropped;
}
