/* Reads a recording as a stream of events, in fixed memory. docs/scripts.md has the format. */
#pragma once

#include "engine/model/model.h"

#define RECORDING_LINE_MAX_BYTES MIB

struct recording_reader;

enum reading { READ_EVENT, READ_NOT_YET, READ_END, READ_FAILED };

/* The caller keeps `fd` open and `name` alive. `head` holds the bytes that it has already read from
 * `fd`. If `fd` is -1, `head` is the whole recording. */
struct recording_reader *recording_reader_create(int fd, const char *name, const char *head,
                                                 size_t head_bytes);
/* The same by path, which must stay alive; "-" is standard input. NULL on failure. */
struct recording_reader *recording_open(const char *path, struct fault *fault);
void recording_reader_destroy(struct recording_reader *reader);
/* Never blocks: READ_NOT_YET means that a pipe has no whole line. */
enum reading recording_read(struct recording_reader *reader, struct event *event,
                            struct fault *fault);
/* The same, but it waits for a pipe. */
enum reading recording_await(struct recording_reader *reader, struct event *event,
                             struct fault *fault);
/* The last unknown setting whose events were left out, as event_unknown_setting names it. */
const char *recording_passed_over(const struct recording_reader *reader);
/* After READ_END: whether the last line was cut short, and left out. */
bool recording_was_cut(const struct recording_reader *reader);
/* The time of the last event, or 0 if that cannot be seen, as on a pipe. */
int64_t recording_last_ns(const struct recording_reader *reader);
/* Delivers the header's events again, then continues from a snapshot shortly before `time_ns`.
 * Returns false on a pipe. */
bool recording_seek(struct recording_reader *reader, int64_t time_ns);

/* Whether the first line of these bytes is a recording's header. */
bool recording_has_header(const char *bytes, size_t size_bytes);
/* Folds the remaining events into a model. On a pipe, it blocks until the input ends. */
bool recording_fold(struct recording_reader *reader, struct model *model, struct fault *fault);
