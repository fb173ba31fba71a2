/* Results read from files: recordings, JSON reports, and pasted output of bandwidthTest and
 * nvbandwidth. Whatever their kind, they end up as models. */
#pragma once

#include "engine/doctor/doctor.h"

enum { RUN_MAX = 2048, REMARK_MAX = 100 };

/* What one machine gave at one time. A paste may hold several. */
struct run {
    const char *file;
    int64_t line; /* where it starts, or 0 if it is all that the file holds */
    char name[256];
    struct model *model;
};

/* Something in a file that looks like a result and was not read, or was not read as it stands. */
struct remark {
    const char *file;
    int64_t line; /* 0 for the whole file */
    char text[200];
};

/* Zeroed memory holds none. */
struct runs {
    struct run *items;
    size_t count;
    struct remark *remarks; /* the first REMARK_MAX, then one to say that there are more */
    size_t remark_count;
};

/* Adds a file's runs; "-" is standard input. `name` is what the file is called from then on, and
 * must outlive `runs`. A file without a result is a fault, and its remarks may say why. After a
 * fault the file has added no run. */
bool runs_read_file(struct runs *runs, const char *path, const char *name, struct fault *fault);
/* The same for a file's whole content. */
bool runs_read_bytes(struct runs *runs, const char *bytes, size_t size_bytes, const char *name,
                     struct fault *fault);
/* Stands for a file that could not be read, so that no verdict overlooks it. False past RUN_MAX.
 */
bool runs_add_unread(struct runs *runs, const char *name, struct fault *fault);
void runs_finish(struct runs *runs);

/* One for each run. The caller frees the array. */
struct named_model *runs_sources(const struct runs *runs);
/* "a.txt:24: ..." */
void remark_format(const struct remark *remark, char *to, size_t capacity);
void remarks_print(const struct runs *runs, void (*print)(const char *format, ...));

/* For the readers. A new run's empty model, or NULL past RUN_MAX. */
struct model *runs_add(struct runs *runs, const char *file, int64_t line, struct fault *fault);
void runs_remark(struct runs *runs, const char *file, int64_t line, const char *text);
