#include "engine/formats/recording_reader.h"

#include "engine/formats/event_json.h"
#include "engine/formats/report.h"
#include "engine/formats/text_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define READ_BYTES (64 * KIB)
enum { HEADER_EVENTS = 2 + 4 * GPU_MAX };

struct recording_reader {
    int fd;
    const char *name;
    char *buffer; /* bytes from `start` to `end` are unread */
    size_t start, end, capacity;
    int64_t offset; /* the file offset of the byte at `start` */
    bool at_end, cut, owns_fd;

    int64_t line; /* the number of the last line read; unknown after a seek */
    bool lines_counted;
    bool has_header;
    struct event header[HEADER_EVENTS];
    size_t header_count, header_given;
    bool wants_state; /* skipping to the next snapshot */
    bool in_unknown_settings;
    struct label passed_over;

    bool is_of_1_0;
    enum pace pace;   /* of the latest settings */
    size_t snapshots; /* given since the start, or since a seek */
};

struct recording_reader *recording_reader_create(int fd, const char *name, const char *head,
                                                 size_t head_bytes)
{
    struct recording_reader *reader = allocate(1, sizeof *reader);
    reader->fd = fd;
    reader->name = name;
    reader->capacity = MAX(head_bytes, RECORDING_LINE_MAX_BYTES + READ_BYTES);
    reader->buffer = allocate(reader->capacity, 1);
    if (head_bytes)
        memcpy(reader->buffer, head, head_bytes);
    reader->end = head_bytes;
    reader->at_end = fd < 0;
    reader->lines_counted = true;
    return reader;
}

void recording_reader_destroy(struct recording_reader *reader)
{
    if (!reader)
        return;
    if (reader->owns_fd)
        input_close(reader->fd);
    free(reader->buffer);
    free(reader);
}

bool recording_was_cut(const struct recording_reader *reader)
{
    return reader->cut;
}

const char *recording_passed_over(const struct recording_reader *reader)
{
    return reader->passed_over.text;
}

struct line {
    const char *text;
    size_t size_bytes;
    bool whole; /* it ended in a newline */
};

static enum reading refill(struct recording_reader *reader, struct fault *fault)
{
    if (!file_await_input(reader->fd, 0))
        return READ_NOT_YET;
    memmove(reader->buffer, reader->buffer + reader->start, reader->end - reader->start);
    reader->end -= reader->start;
    reader->start = 0;
    const int64_t count = file_read(reader->fd, reader->buffer + reader->end, READ_BYTES);
    if (count < 0) {
        fault_input(fault, "%s", strerror(errno));
        return READ_FAILED;
    }
    reader->end += (size_t)count;
    reader->at_end = count == 0;
    return READ_EVENT;
}

static enum reading next_line(struct recording_reader *reader, struct line *line,
                              struct fault *fault)
{
    for (;;) {
        const char *text = reader->buffer + reader->start;
        const size_t left = reader->end - reader->start;
        const char *newline = memchr(text, '\n', left);
        const size_t size = newline ? (size_t)(newline - text) : left;
        if (size > RECORDING_LINE_MAX_BYTES) {
            reader->line++;
            fault_input(fault, "the line is longer than 1 MiB, so this is no recording");
            return READ_FAILED;
        }
        if (newline || (reader->at_end && left > 0)) {
            *line = (struct line){text, size, newline != NULL};
            reader->start += size + line->whole;
            reader->offset += (int64_t)(size + line->whole);
            reader->line++;
            return READ_EVENT;
        }
        const enum reading filled = reader->at_end ? READ_END : refill(reader, fault);
        if (filled != READ_EVENT)
            return filled;
    }
}

static json_t *parse_line(struct line line, json_error_t *error)
{
    if (line.size_bytes >= 3 && memcmp(line.text, "\xef\xbb\xbf", 3) == 0)
        return json_loadb(line.text + 3, line.size_bytes - 3, 0, error);
    return json_loadb(line.text, line.size_bytes, 0, error);
}

static bool is_header(const json_t *json)
{
    return json_object_get(json, "format") && json_object_get(json, "settings");
}

bool recording_has_header(const char *bytes, size_t size_bytes)
{
    const char *newline = memchr(bytes, '\n', size_bytes);
    const struct line first = {bytes, newline ? (size_t)(newline - bytes) : size_bytes, true};
    json_t *json = first.size_bytes <= RECORDING_LINE_MAX_BYTES ? parse_line(first, NULL) : NULL;
    const bool found = is_header(json);
    json_decref(json);
    return found;
}

struct recording_reader *recording_open(const char *path, struct fault *fault)
{
    const int fd = input_open(path, fault);
    if (fd >= 0 && file_is_terminal(fd))
        fault_input(fault, "%s is a terminal, where a recording was expected", input_name(path));
    if (fault->kind != FAULT_NONE) {
        input_close(fd);
        return NULL;
    }
    struct recording_reader *reader = recording_reader_create(fd, input_name(path), NULL, 0);
    reader->owns_fd = true;
    if (file_size(fd) <= 0 || refill(reader, fault) != READ_EVENT)
        return reader;
    if (recording_has_header(reader->buffer, reader->end))
        return reader;
    /* An editor or PowerShell may have saved it in another way, which is undone as for any text. */
    struct fault unused;
    char *text = text_file_read_rest(fd, reader->buffer, reader->end, &unused);
    reader->end = 0;
    file_seek(fd, 0);
    if (text) {
        recording_reader_destroy(reader);
        reader = recording_reader_create(-1, input_name(path), text, strlen(text));
    }
    free(text);
    return reader;
}

static void keep_header_event(void *context, const struct event *event)
{
    struct recording_reader *reader = context;
    reader->header[reader->header_count++] = *event;
}

static bool take_header(struct recording_reader *reader, const json_t *json, struct fault *fault)
{
    if (json_object_get(json, "format") && !report_check_format(json, fault))
        return false;
    if (!is_header(json))
        return fault_set(
            fault, FAULT_INPUT,
            "Unpack it if it is compressed, or make one with 'bwscope record FILE'.",
            "this is not a bwscope recording in UTF-8: it does not start with a header");
    const char *version = json_string_value(json_object_get(json, "bwscope"));
    reader->is_of_1_0 = version && text_after(version, "1.0.");
    reader->has_header = report_read_description(json, keep_header_event, reader, fault);
    return reader->has_header;
}

static bool line_holds(struct line line, const char *part)
{
    for (size_t at = 0; at + strlen(part) <= line.size_bytes; at++)
        if (line.text[at] == *part && memcmp(line.text + at, part, strlen(part)) == 0)
            return true;
    return false;
}

static bool is_blank(struct line line)
{
    for (size_t i = 0; i < line.size_bytes; i++)
        if (!strchr(" \t\r", line.text[i]) || !line.text[i])
            return false;
    return true;
}

/* Whether the line holds another header, as when two recordings were concatenated. If the first was
 * cut short, the second one's header starts in the middle of a line. */
static bool holds_header(struct line line, const json_t *json)
{
    return json ? is_header(json) && !json_object_get(json, "event")
                : line.whole && line_holds(line, "{\"format\":");
}

/* Samples do not say how they were copied, so under unknown settings they are passed over too. */
static bool take_event(struct recording_reader *reader, const json_t *json, struct event *event,
                       struct fault *fault)
{
    const struct label unknown = event_unknown_setting(json);
    const char *type = json_string_value(json_object_get(json, "event"));
    if (type && vocabulary_find(&event_types, type) == EVENT_SETTINGS)
        reader->in_unknown_settings = unknown.text[0];
    if (type && unknown.text[0]) {
        reader->passed_over = unknown;
        return true;
    }
    if (!event_from_json(json, event, fault))
        return false;
    if (reader->in_unknown_settings &&
        (event->type == EVENT_SAMPLE || event->type == EVENT_PROGRESS))
        event->type = EVENT_TYPE_COUNT;
    return true;
}

/* Leaves the type at EVENT_TYPE_COUNT for a line that holds no event. */
static bool take_line(struct recording_reader *reader, struct line line, struct event *event,
                      struct fault *fault)
{
    event->type = EVENT_TYPE_COUNT;
    if (is_blank(line))
        return true;
    json_error_t error;
    json_t *json = parse_line(line, &error);
    bool good = true;
    if (!reader->has_header)
        good = take_header(reader, json, fault);
    else if (holds_header(line, json))
        good = fault_set(fault, FAULT_INPUT, "Split the file there, and give each part by itself.",
                         "a second recording starts here, and a file can hold only one");
    else if (json)
        good = take_event(reader, json, event, fault);
    else if (line.whole)
        good = fault_input(fault, "the line is damaged: %s", error.text);
    else
        reader->cut = true;
    json_decref(json);
    return good;
}

/* The number of the line just read. After a seek, it is found by counting from the file's start. */
static int64_t line_number(const struct recording_reader *reader)
{
    if (reader->lines_counted)
        return reader->line;
    int64_t lines = 1;
    char block[16384];
    file_seek(reader->fd, 0);
    for (int64_t left = reader->offset - 1, count = 0; left > 0; left -= count) {
        count = file_read(reader->fd, block, (size_t)MIN((int64_t)sizeof block, left));
        if (count <= 0)
            return 0;
        for (int64_t i = 0; i < count; i++)
            lines += block[i] == '\n';
    }
    return lines;
}

/* Release 1.0's samples name no pace, and would be taken for the running means of 1.1. Its
 * snapshots miss a link that retrained at gentle pace, and each would undo what the telemetry has
 * shown. */
static void migrate_from_1_0(struct recording_reader *reader, struct event *event)
{
    reader->snapshots += event->type == EVENT_STATE;
    if (event->type == EVENT_SETTINGS)
        reader->pace = event->change.settings.pace;
    if (event->type == EVENT_SAMPLE)
        event->sample.pace = reader->pace;
    if (event->type == EVENT_CONDITION && reader->snapshots > 1)
        event->type = EVENT_TYPE_COUNT;
}

enum reading recording_read(struct recording_reader *reader, struct event *event,
                            struct fault *fault)
{
    for (;;) {
        if (reader->has_header && reader->header_given < reader->header_count) {
            *event = reader->header[reader->header_given++];
            return READ_EVENT;
        }
        struct line line;
        enum reading outcome = next_line(reader, &line, fault);
        if (outcome == READ_END && !reader->has_header) {
            fault_input(fault, "it is empty, where a recording was expected");
            outcome = READ_FAILED;
        }
        if (outcome == READ_EVENT && !take_line(reader, line, event, fault))
            outcome = READ_FAILED;
        if (outcome == READ_FAILED)
            fault_locate(fault, reader->name, line_number(reader));
        if (outcome != READ_EVENT)
            return outcome;
        reader->wants_state = reader->wants_state && event->type != EVENT_STATE;
        if (reader->is_of_1_0)
            migrate_from_1_0(reader, event);
        if (event->type != EVENT_TYPE_COUNT && !reader->wants_state)
            return READ_EVENT;
    }
}

/* Moves to the start of the first line that begins after `offset`. */
static void jump(struct recording_reader *reader, int64_t offset)
{
    if (reader->fd < 0) {
        reader->start = (size_t)offset;
    } else {
        file_seek(reader->fd, offset);
        reader->start = reader->end = 0;
        reader->at_end = false;
    }
    reader->offset = offset;
    reader->line = 0;
    reader->lines_counted = offset == 0;
    reader->cut = false;
    struct line skipped;
    struct fault unused;
    next_line(reader, &skipped, &unused);
}

/* The time of the first snapshot after an offset, or NEVER. */
static int64_t state_time_after(struct recording_reader *reader, int64_t offset)
{
    struct line line;
    struct fault unused;
    jump(reader, offset);
    while (next_line(reader, &line, &unused) == READ_EVENT) {
        struct event event;
        if (line_holds(line, "\"state\"") && take_line(reader, line, &event, &unused) &&
            event.type == EVENT_STATE)
            return event.time_ns;
    }
    return NEVER;
}

bool recording_seek(struct recording_reader *reader, int64_t time_ns)
{
    if (!reader->has_header)
        return false;
    int64_t low = 0;
    int64_t high = reader->fd < 0 ? (int64_t)reader->end : file_size(reader->fd);
    if (high < 0)
        return false;
    while (high - low > (int64_t)(16 * KIB)) {
        const int64_t middle = low + (high - low) / 2;
        *(state_time_after(reader, middle) <= time_ns ? &low : &high) = middle;
    }
    jump(reader, low);
    reader->wants_state = low > 0;
    reader->header_given = reader->snapshots = 0;
    return true;
}

int64_t recording_last_ns(const struct recording_reader *reader)
{
    static const char key[] = "\"t_ns\":";
    char tail[8192] = "";
    const size_t room = sizeof tail - 1;
    const int64_t size_bytes = file_size(reader->fd);
    if (reader->fd < 0) {
        memcpy(tail, reader->buffer + reader->end - MIN(reader->end, room), MIN(reader->end, room));
    } else if (size_bytes > 0) {
        file_seek(reader->fd, MAX(size_bytes - (int64_t)room, 0));
        file_read(reader->fd, tail, room);
        file_seek(reader->fd, reader->offset + (int64_t)(reader->end - reader->start));
    }
    int64_t last_ns = 0;
    for (const char *at = tail; (at = strstr(at, key)); at++)
        last_ns = MAX(last_ns, strtoll(at + strlen(key), NULL, 10));
    return last_ns;
}

enum reading recording_await(struct recording_reader *reader, struct event *event,
                             struct fault *fault)
{
    enum reading outcome = READ_NOT_YET;
    while ((outcome = recording_read(reader, event, fault)) == READ_NOT_YET)
        file_await_input(reader->fd, NEVER);
    return outcome;
}

bool recording_fold(struct recording_reader *reader, struct model *model, struct fault *fault)
{
    struct event event;
    enum reading outcome = READ_EVENT;
    while ((outcome = recording_await(reader, &event, fault)) == READ_EVENT)
        model_fold(model, &event);
    model->passed_over = reader->passed_over;
    return outcome == READ_END;
}
