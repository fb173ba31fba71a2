#include "engine/import/import.h"

#include "engine/formats/event_json.h"
#include "engine/formats/recording_reader.h"
#include "engine/formats/text_file.h"
#include "engine/import/paste.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool read_recording(struct runs *runs, int fd, const char *head, size_t head_bytes,
                           const char *name, struct fault *fault)
{
    struct model *model = runs_add(runs, name, 0, fault);
    if (!model)
        return fault_locate(fault, name, 0);
    struct recording_reader *reader = recording_reader_create(fd, name, head, head_bytes);
    const bool read = recording_fold(reader, model, fault);
    if (read && recording_was_cut(reader))
        runs_remark(runs, name, 0, "its last line is cut short, and was not read");
    if (read && model->results_overflowed)
        runs_remark(runs, name, 0,
                    label("only its last %zu results were kept", model->result_count).text);
    recording_reader_destroy(reader);
    return read;
}

/* Takes ownership of `text`, which is NULL if reading or decoding it failed. */
static bool read_text(struct runs *runs, char *text, const char *name, struct fault *fault)
{
    if (!text)
        return fault_locate(fault, name, 0);
    const char *start = text + strspn(text, " \t\n");
    const bool read = recording_has_header(start, strlen(start))
                          ? read_recording(runs, -1, start, strlen(start), name, fault)
                          : paste_read(text, name, runs, fault);
    free(text);
    return read;
}

static bool has_results(const struct model *model)
{
    bool any = model->result_count + model->host_count > 0 ||
               model->driver_fault.kind != FAULT_NONE ||
               model_working_gpus(model) != model->gpu_set;
    FOR_EACH_BIT (gpu, model->gpu_set) {
        const struct gpu_model *it = model->gpus[gpu];
        /* A paste, which has no UUIDs, may hold only a link's state or only simpleStreams's times.
         */
        any |= !it->info.uuid[0] && (it->condition.link.gen || it->condition.link.width ||
                                     it->overlap[OVERLAP_COPY].streams > 0);
        for (int direction = 0; direction < LIVE_DIRECTION_COUNT; direction++)
            any |= model->gpus[gpu]->latency[direction].copies > 0 ||
                   model->gpus[gpu]->stalls[direction].elapsed_ns > 0;
    }
    return any;
}

/* Names a run after its file, leaving room to append a line number and a host's name. */
static void name_run(struct run *run, const char *file)
{
    text_copy(run->name, sizeof run->name,
              strlen(file) < sizeof run->name - 64 ? file : text_path_end(file).text);
}

/* Names the runs from `first` on, which are one file's, and checks that they hold something. */
static bool close_file(struct runs *runs, size_t first, const char *name, struct fault *fault)
{
    bool any = false;
    for (size_t i = first; i < runs->count; i++) {
        struct run *run = &runs->items[i];
        any |= has_results(run->model) || run->model->trace || run->trace || run->has_unjudged;
        if (run->model->passed_over.text[0])
            runs_remark(runs, name, 0, sentence(PASSED_OVER, run->model->passed_over.text).text);
        name_run(run, name);
        if (runs->count - first == 1)
            run->line = 0;
        else if (run->line > 0)
            text_append(run->name, sizeof run->name, ":%" PRId64, run->line);
        else
            text_append(run->name, sizeof run->name, " #%zu", i - first + 1);
        if (runs->count - first > 1 && run->prefix.text[0] && !runs->anonymous)
            text_append(run->name, sizeof run->name, " [%.40s]", run->prefix.text);
    }
    if (any)
        return true;
    if (runs->count > first && runs->items[first].model->machine.cpu_count > 0)
        fault_set(fault, FAULT_INPUT, "Use a report or recording of bwscope measure or doctor.",
                  "there are no results in it that can be judged: no rate and no latency");
    else
        fault_set(fault, FAULT_INPUT,
                  "Doctor reads bwscope's JSON and recordings, bandwidthTest, nvbandwidth, "
                  "p2pBandwidthLatencyTest, simpleP2P, simpleStreams, nvidia-smi -q or "
                  "--query-gpu, and lspci -vv. See also --rate.",
                  "there are no results in it");
    return fault_locate(fault, name, 0);
}

/* A file that fails adds no run. */
static bool finish_file(struct runs *runs, size_t first, bool read, const char *name,
                        struct fault *fault)
{
    const bool kept = read && close_file(runs, first, name, fault);
    if (!kept)
        runs_drop_from(runs, first);
    return kept;
}

bool import_bytes(struct runs *runs, const char *bytes, size_t size_bytes, const char *name,
                  struct fault *fault)
{
    const size_t first = runs->count;
    const bool read = read_text(runs, text_decode(bytes, size_bytes, fault), name, fault);
    return finish_file(runs, first, read, name, fault);
}

/* Reads at least the first line. Either the recording reader or the text reader can continue from
 * there. */
static bool read_head(int fd, char **head, size_t *size_bytes)
{
    const size_t block_bytes = 16 * KIB;
    size_t blocks = 0;
    do {
        if (*size_bytes == blocks * block_bytes)
            *head = grow(*head, blocks++, block_bytes);
        const int64_t count =
            file_read(fd, *head + *size_bytes, blocks * block_bytes - *size_bytes);
        if (count <= 0)
            return count == 0;
        *size_bytes += (size_t)count;
    } while (*size_bytes < RECORDING_LINE_MAX_BYTES && !memchr(*head, '\n', *size_bytes));
    return true;
}

bool import_file(struct runs *runs, const char *path, const char *name, struct fault *fault)
{
    const int fd = input_open(path, fault);
    if (fd < 0)
        return false;
    const size_t first = runs->count;
    char *head = NULL;
    size_t head_bytes = 0;
    bool read = false;
    if (!read_head(fd, &head, &head_bytes)) {
        fault_input(fault, "%s", strerror(errno));
        fault_locate(fault, name, 0);
    } else if (recording_has_header(head, head_bytes)) {
        read = read_recording(runs, fd, head, head_bytes, name, fault);
    } else {
        read = read_text(runs, text_file_read_rest(fd, head, head_bytes, fault), name, fault);
    }
    free(head);
    input_close(fd);
    return finish_file(runs, first, read, name, fault);
}

bool import_unread(struct runs *runs, const char *name, struct fault *fault)
{
    struct model *model = runs_add(runs, name, 0, fault);
    if (!model)
        return false;
    name_run(&runs->items[runs->count - 1], name);
    model_fold(model,
               &(struct event){EVENT_STATUS, -1,
                               .status = {GPU_FAILED, {FAULT_INPUT, "it could not be read"}}});
    return true;
}
