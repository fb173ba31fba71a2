#include "engine/formats/recorder.h"

#include "engine/base/ring.h"
#include "engine/formats/event_json.h"
#include "engine/formats/report.h"
#include "engine/formats/text_file.h"
#include "engine/os/clock.h"
#include "engine/os/thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STATE_EVERY_NS (10 * NS_PER_S)
#define WRITE_EVERY_NS (50 * NS_PER_MS)
/* When a recording is ending, the writer waits this long for a pipe to take data. */
#define GIVE_UP_NS (400 * NS_PER_MS)
#define POLL_NS (50 * NS_PER_MS)

struct recorder {
    char name[PATH_BYTES];
    int fd;
    bool is_file, is_new, patient;
    bool (*must_hurry)(void);
    bool replaces;       /* the output is a named regular file, whose old content is replaced */
    struct ring *events; /* made when the number of GPUs is known */
    size_t slots;
    struct wakeup *wakeup;
    struct thread *thread;
    _Atomic(json_t *) header; /* handed to the writer once */
    atomic_bool wanted; /* until it is set, events wait in the ring and the file is untouched */
    atomic_bool stopping;
    atomic_int error;
    int64_t give_up_ns; /* when to stop waiting for a pipe; only the writer thread uses it */

    bool begun, behind;
    int64_t state_ns;
    uint64_t dropped;
};

static bool is_hurried(const struct recorder *recorder)
{
    return recorder->must_hurry ? recorder->must_hurry() : recorder->stopping;
}

/* Waits up to POLL_NS for a pipe to have room, and returns how much. Once the recording is ending,
 * a pipe that takes nothing for GIVE_UP_NS fails with ETIMEDOUT. If the process must hurry,
 * GIVE_UP_NS limits the whole wait, so a pipe that is merely slow fails too. */
static size_t pipe_room(struct recorder *recorder)
{
    const bool hurried = is_hurried(recorder);
    const bool ending = hurried || (recorder->stopping && !recorder->patient);
    const size_t room =
        file_await_room(recorder->fd, monotonic_ns() > recorder->give_up_ns ? 0 : POLL_NS);
    if (!ending || (room && !hurried))
        recorder->give_up_ns = NEVER;
    else if (recorder->give_up_ns == NEVER)
        recorder->give_up_ns = monotonic_ns() + GIVE_UP_NS;
    if (!room && monotonic_ns() > recorder->give_up_ns)
        recorder->error = ETIMEDOUT;
    return room;
}

/* A pipe is given only what it can take at once, so that the thread can always be stopped. */
static void write_all(struct recorder *recorder, const char *bytes, size_t size)
{
    while (size > 0 && !recorder->error) {
        const size_t room = recorder->is_file ? size : pipe_room(recorder);
        const int64_t count = room ? file_write(recorder->fd, bytes, MIN(size, room)) : 0;
        if (count < 0)
            recorder->error = errno;
        bytes += MAX(count, 0);
        size -= (size_t)MAX(count, 0);
    }
}

struct block {
    char bytes[65536];
    size_t used;
};

/* Takes ownership of `json`. */
static void add_line(struct recorder *recorder, struct block *block, json_t *json)
{
    /* Enough digits for a 32-bit counter. */
    char *line = json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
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

static void run_writer(void *argument)
{
    struct recorder *recorder = argument;
    struct block *block = allocate(1, sizeof *block);
    for (bool last = false; !last;) {
        wakeup_wait(recorder->wakeup, WRITE_EVERY_NS);
        last = recorder->stopping;
        for (struct event event; recorder->wanted && ring_pop(recorder->events, &event);) {
            if (recorder->error)
                continue;
            json_t *header = atomic_exchange(&recorder->header, NULL);
            if (header && recorder->replaces && !file_empty(recorder->fd))
                recorder->error = errno;
            if (header)
                add_line(recorder, block, header);
            add_line(recorder, block, event_to_json(&event));
        }
        write_all(recorder, block->bytes, block->used);
        block->used = 0;
    }
    free(block);
}

static void release(struct recorder *recorder)
{
    json_decref(recorder->header);
    wakeup_destroy(recorder->wakeup);
    ring_destroy(recorder->events);
    free(recorder);
}

/* Opens and locks the file, because two writers would damage it. On a file system without locks,
 * the file is used unlocked. */
static struct output open_locked(const char *path, bool overwrite, struct fault *fault)
{
    const struct output output = output_open(path, overwrite, fault);
    if (output.fd < 0 || !output.replaces || file_try_lock(output.fd))
        return output;
    file_close(output.fd);
    fault_set(fault, FAULT_INPUT, "Choose another name, or stop the other recording.",
              "another program is recording to it");
    fault_locate(fault, path, 0);
    return (struct output){.fd = -1};
}

struct recorder *recorder_create(struct recorder_config config, struct fault *fault)
{
    const char *path = config.path;
    const bool standard = strcmp(path, "-") == 0;
    const bool is_new = !standard && !path_exists(path);
    const struct output output = standard ? (struct output){.fd = STANDARD_OUTPUT}
                                          : open_locked(path, config.overwrite, fault);
    const int fd = output.fd;
    if (fd < 0)
        return NULL;
    struct recorder *recorder = allocate(1, sizeof *recorder);
    snprintf(recorder->name, sizeof recorder->name, "%s", standard ? "standard output" : path);
    recorder->is_new = is_new;
    recorder->fd = fd;
    recorder->is_file = file_size(fd) >= 0;
    recorder->replaces = output.replaces;
    recorder->patient = config.patient;
    recorder->must_hurry = config.must_hurry;
    recorder->give_up_ns = NEVER;
    recorder->wakeup = wakeup_create();
    recorder->thread = thread_start(run_writer, recorder);
    if (recorder->thread)
        return recorder;
    fault_input(fault, "could not start a thread to record with");
    if (!standard)
        file_close(fd);
    release(recorder);
    return NULL;
}

bool recorder_destroy(struct recorder *recorder, struct fault *fault)
{
    if (!recorder)
        return true;
    recorder->stopping = true;
    wakeup_signal(recorder->wakeup);
    thread_join(recorder->thread, NEVER);
    if (recorder->fd != STANDARD_OUTPUT && !file_close(recorder->fd) && !recorder->error)
        recorder->error = errno;
    if (recorder->is_new && !recorder->wanted)
        path_remove(recorder->name);
    const bool written = !recorder_failed(recorder, fault) &&
                         (recorder->wanted || !recorder->replaces ||
                          fault_input(fault, "nothing was measured, so %s was not written",
                                      text_path_end(recorder->name).text));
    release(recorder);
    return written;
}

static void queue(void *context, const struct event *event)
{
    struct recorder *recorder = context;
    while (recorder->patient && ring_room(recorder->events) == 0) {
        wakeup_signal(recorder->wakeup);
        sleep_ns(NS_PER_MS);
    }
    recorder->behind = recorder->behind || !ring_push(recorder->events, event);
    recorder->dropped += recorder->behind;
}

static bool is_worth_a_file(const struct model *model, const struct event *event)
{
    return model->sampled_ns || model->result_count || model->host_count ||
           model_broken_gpus(model) || event->type == EVENT_PROGRAM || event->type == EVENT_SWEEP ||
           event->type == EVENT_LATENCY || event->type == EVENT_OVERLAP;
}

/* The ring has room for the largest snapshot, and for as many events again after it. */
static void create_ring(struct recorder *recorder, const struct model *model)
{
    for (recorder->slots = 1; recorder->slots < 2 * model_result_room(model);)
        recorder->slots *= 2;
    recorder->events = ring_create(recorder->slots, sizeof(struct event));
}

/* Discards the queued events, so that the recording begins again with a new header and snapshot.
 * The caller's thread may pop the ring here, because the writer thread does not read it until
 * `wanted` is set. */
static void forget_backlog(struct recorder *recorder)
{
    for (struct event event; ring_pop(recorder->events, &event);)
        continue;
    json_decref(atomic_exchange(&recorder->header, NULL));
    recorder->begun = false;
}

void recorder_take(struct recorder *recorder, const struct model *model, const struct event *event)
{
    if (!model->ready)
        return;
    if (!recorder->events)
        create_ring(recorder, model);
    if (!recorder->wanted && (!recorder->replaces || is_worth_a_file(model, event)))
        recorder->wanted = true;
    if (!recorder->wanted && ring_room(recorder->events) < recorder->slots / 2)
        forget_backlog(recorder);
    const bool first = !recorder->begun;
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
    const bool caught_up = recorder->behind && ring_room(recorder->events) == recorder->slots;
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
        fault_input(fault, "could not record to %s: %s", text_path_end(recorder->name).text,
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
