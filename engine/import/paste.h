/* Reads text that has been through a forum, a chat or a terminal's scrollback.
 *
 * Each line loses its quote marks and extra spaces, and is then offered to the reader of each tool.
 * A reader takes a rate only when the lines before it say what was copied and in which unit; any
 * other line that looks like a result gets a remark. Rates go into the current run, and one that
 * the run already has, or that is of another card, starts the next. */
#pragma once

#include "engine/import/runs.h"

#include <jansson.h>

/* Longer lines are prose, or JSON. */
enum { PASTE_LINE_MAX = 2048 };

/* A bandwidthTest table, from its heading to its last row. */
struct bandwidth_table {
    enum { TABLE_NONE, TABLE_HEADED, TABLE_ROWS, TABLE_SKIPPED } state;
    bool knows_memory;
    struct copy_spec spec; /* with the last row's size */
    int32_t devices;       /* how many GPUs' rates each row adds up */
    double unit_gb_per_s;
    bool double_spaced; /* blank lines do not end it */
    bool one_row;       /* Quick Mode */
};

/* An nvbandwidth matrix, kept until its SUM line arrives to check the cells against. */
struct bandwidth_matrix {
    struct label test; /* empty if its "Running" line is lost */
    bool open;         /* the next line of numbers belongs to this matrix */
    bool damaged;
    int64_t line; /* of its first row; 0 until there is one */
    int rows, column_count, cell_count;
    int32_t columns[GPU_MAX];
    double cells[GPU_MAX];
};

struct paste {
    struct runs *runs;
    const char *file;
    struct fault *fault;
    bool failed;
    int64_t line;
    bool line_is_cut; /* it ends the file without a line end */
    bool after_blank;

    struct machine_info machine; /* as far as the lines so far tell */
    struct gpu_info gpus[GPU_MAX];
    int32_t last_gpu;    /* the GPU that was named most recently */
    bool listing;        /* the previous line named a GPU */
    struct model *model; /* the current run's, or NULL */
    size_t rate_count;

    struct bandwidth_table table;
    struct bandwidth_matrix matrix;
    /* The line of the first nvbandwidth test that bwscope has no match for. */
    int64_t other_test_line;
    int other_tests;
};

/* Adds the runs in `text`, which it overwrites. The fault names the file and the line. */
bool paste_read(char *text, const char *file, struct runs *runs, struct fault *fault);

/* For the tools' readers. */
struct copy_spec paste_spec(enum direction direction);
/* Takes "0: NAME (PCI address)", and returns false for anything else. */
bool paste_name_gpu(struct paste *paste, const char *text);
/* `devices` above 1 makes it the mean of so many GPUs. */
void paste_add_rate(struct paste *paste, int32_t gpu, int32_t devices, struct copy_spec spec,
                    double gb_per_s);
/* A number with a decimal point or comma, and nothing else. */
bool paste_number(const char *word, double *value);
void paste_remark(struct paste *paste, int64_t line, const char *text);

/* Each takes one tidied line that is not blank. nvbandwidth_read_line returns whether it recognised
 * the line. */
void bandwidthtest_read_line(struct paste *paste, const char *line);
bool nvbandwidth_read_line(struct paste *paste, const char *line);
void nvbandwidth_read_json(struct paste *paste, const json_t *document);
void nvbandwidth_finish(struct paste *paste);
