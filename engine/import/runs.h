/* Results read from files: recordings, JSON reports, and pasted output of other tools. Whatever
 * their kind, they end up as models. */
#pragma once

#include "engine/model/model.h"

#include <jansson.h>

enum { RUN_MAX = 2048, REMARK_MAX = 100 };

/* What one machine gave at one time. A paste may hold several. */
struct run {
    const char *file;
    int64_t line; /* where it starts, or 0 if it is all that the file holds */
    char name[256];
    struct model *model;
    json_t *trace;             /* that of a JSON report, or NULL */
    struct label prefix;       /* that its lines had, such as pdsh's host name; may be empty */
    struct label origin, host; /* these three are for its struct named_model */
    int64_t unread_line;
    bool has_unjudged; /* remarks list results of it that no rule judges */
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
    struct copy_hints hints;
    bool anonymous; /* keep host names out of the runs' names */
};

void runs_finish(struct runs *runs);

/* One for each run. The caller frees the array. */
struct named_model *runs_named_models(const struct runs *runs);
/* "a.txt:24: ..." */
void remark_format(const struct remark *remark, char *to, size_t capacity);
void remarks_print(const struct runs *runs, void (*print)(const char *format, ...));
/* The caller owns it. */
json_t *remarks_json(const struct runs *runs);

/* For the readers. A new run's empty model, or NULL past RUN_MAX. */
struct model *runs_add(struct runs *runs, const char *file, int64_t line, struct fault *fault);
void runs_remark(struct runs *runs, const char *file, int64_t line, const char *text);
void runs_drop_from(struct runs *runs, size_t first);
