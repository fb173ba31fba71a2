/* Reads text that has been through a forum, a chat or a terminal's scrollback.
 *
 * Each line loses its quote marks and extra spaces, and is then offered to the reader of each tool.
 * A reader takes a rate only when the lines before it say what was copied and in which unit; any
 * other line that looks like a result gets a remark. Rates go into the current run, and one that
 * the run already has, or that is of another card, starts the next. */
#pragma once

#include "engine/import/grid.h"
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
    bool double_spaced;    /* blank lines do not end it */
    bool one_row;          /* Quick Mode */
    double last_csv_bytes; /* the size on the line before, if that was CSV; otherwise 0 */
};

/* An nvbandwidth matrix, kept until its SUM line arrives to check the cells against. */
struct bandwidth_matrix {
    struct label test;  /* empty if its "Running" line is lost */
    struct label title; /* the line that says what its rows and columns are */
    bool open;          /* the next line of numbers belongs to this matrix */
    struct grid grid;
    struct other_test {
        int64_t line;
        struct sentence figures;
    } other_tests[8]; /* the first of those that bwscope has no match for */
    size_t other_count;
    int64_t waived_line; /* of the first test that nvbandwidth did not run */
};

/* How a copy between two GPUs went. */
enum route { ROUTE_THROUGH_HOST, ROUTE_WRITE, ROUTE_READ, ROUTE_COUNT };

struct p2p_matrix {
    enum { P2P_NONE, P2P_ACCESS, P2P_RATES, P2P_UNTITLED, P2P_LATENCY } kind;
    enum route route;
    bool both_ways;
    struct grid grid;
};

/* What nvidia-smi or lspci says of one device's link. */
struct link_reading {
    int64_t line;
    const struct paste_format *format;
    int32_t place;         /* in nvidia-smi's list of GPUs, from 1; 0 if unknown */
    struct gpu_info info;  /* its name, address and best links, as far as they are given */
    struct link now;       /* its generation or its width may be unknown */
    bool narrowed, slowed; /* lspci calls its width, or its speed, downgraded */
    bool
        maybe_port; /* no line says what the device is, and its address is not a card's usual one */
};

struct smi_section {
    enum { SMI_OUTSIDE, SMI_LINK, SMI_GENERATION, SMI_WIDTH } part;
    struct link_reading reading;
};

struct smi_table {
    char header[PASTE_LINE_MAX]; /* empty outside a table */
    char separator;              /* a spreadsheet may save it with semicolons or tabs */
    int32_t rows;
    bool repeats; /* it has each GPU's row again and again, and not once */
};

struct lspci_device {
    enum { LSPCI_UNNAMED, LSPCI_GPU, LSPCI_OTHER } kind;
    struct link_reading reading;
    int64_t other_line; /* of the first link of a device that is no NVIDIA GPU */
};

/* simpleStreams's lines so far. A time is 0 until it is read. */
struct streams_run {
    uint64_t size_bytes;
    bool registered;
    double copy_ms, kernel_ms, sequence_ms;
};

struct paste {
    struct runs *runs;
    const char *file;
    struct fault *fault;
    bool failed;
    int64_t line;
    /* The line with its tabs, up to a line end. It is empty if the line is not to be read. */
    const char *untidied;
    bool line_is_cut; /* it ends the file without a line end */
    bool after_blank;
    bool after_damaged_json; /* objects from here on may be its parts */

    struct machine_info machine; /* as far as the lines so far tell */
    struct gpu_info gpus[GPU_MAX];
    int32_t last_gpu;    /* the GPU that was named most recently */
    int64_t listed_line; /* the last line that named a GPU, counting only those with text */
    int64_t lines_read;
    bool confidential; /* the GPUs that are named next encrypt their copies */
    bool in_preamble;  /* of nvbandwidth, before its list of devices */
    bool in_simple_p2p;
    struct label
        unlinked_card;   /* a card that a line has named, and that copies over no PCIe link */
    struct model *model; /* the current run's, or NULL */
    size_t first_run;    /* of this writer's, in `runs` */
    struct label origin, host;
    int64_t unread_line; /* of the first table that does not say what was copied */
    /* Tables are numbered from 1. For each kind of large copy in the current run, this is the table
     * that gave it. */
    uint32_t table_number, large_tables[GPU_MAX][2][MEMORY_COUNT];
    bool run_has_ended;   /* a tool has said how the run went, and no rate has come since */
    uint64_t peer_tables; /* the kinds of matrix in the current run; see paste_add_peers */
    uint64_t unreachable[GPU_MAX]; /* for each GPU, those that it cannot reach directly */
    struct link_reading links[GPU_MAX];
    int link_count;

    struct bandwidth_table table;
    struct bandwidth_matrix matrix;
    struct p2p_matrix p2p;
    struct smi_section smi;
    struct smi_table smi_table;
    struct lspci_device lspci;
    struct streams_run streams;
};

/* Adds the runs in `text`, which it overwrites. The fault names the file and the line. */
bool paste_read(char *text, const char *file, struct runs *runs, struct fault *fault);

/* For the tools' readers. */
/* Ends the reading, with the cause that is in `fault`. */
void paste_fail(struct paste *paste);
struct copy_spec paste_spec(enum direction direction);
/* Reads a PCI address, with or without its domain and function. Returns what follows, or NULL. */
const char *paste_address(const char *text, struct gpu_info *gpu);
/* The runs from here on are of this host, and so of other GPUs than any other host's. */
void paste_name_host(struct paste *paste, const char *host);
/* Takes "0: NAME (PCI address)", and returns false for anything else. */
bool paste_name_gpu(struct paste *paste, const char *text);
/* `devices` above 1 makes it the mean of so many GPUs. */
void paste_add_rate(struct paste *paste, int32_t gpu, int32_t devices, struct copy_spec spec,
                    double gb_per_s);
/* Adds a matrix of copies from its rows' GPUs to its columns', or the other way for ROUTE_READ.
 * Where a pair was both read and written, the slower rate is kept. */
void paste_add_peers(struct paste *paste, const struct grid *grid, struct copy_spec spec,
                     enum route route, double scale);
/* The current run, with this GPU in it. NULL after a fault. */
struct model *paste_run_with(struct paste *paste, int32_t gpu);
/* Marks the current run as one that its tool says has failed. */
void paste_run_failed(struct paste *paste, const char *tool);
/* The same for one whose tool found other data than it had copied. */
void paste_run_corrupt(struct paste *paste, const char *tool, bool between_gpus);
/* Tells of a result that no rule judges, so that a paste with no others is not refused. */
void paste_list_unjudged(struct paste *paste, int64_t line, const char *text);
void paste_remark(struct paste *paste, int64_t line, const char *format, ...) PRINTF_LIKE(3);
/* The same for a table that --memory or --direction would explain. */
void paste_remark_unattributed(struct paste *paste, int64_t line, const char *reason);

/* paste_links.c */
void paste_add_link(struct paste *paste, const struct link_reading *reading);
/* Gives each reading to the GPU that it is of. If there are no rates, they make a run themselves.
 */
void paste_attach_links(struct paste *paste);

/* One tool's output. Every format is offered every line, since one that it does not know ends the
 * table that it was reading. */
struct paste_format {
    /* Takes a tidied line that is not blank. If it returns true, the later formats get "-". */
    bool (*read_line)(struct paste *paste, const char *line);
    void (*finish)(struct paste *paste); /* may be NULL */
};
#define PASTE_FORMATS(X) \
    X(p2p) X(simple_p2p) X(nvbandwidth) X(smi) X(smi_csv) X(lspci) X(streams) X(bandwidthtest)
#define X(name) extern const struct paste_format name##_format;
PASTE_FORMATS(X)
#undef X

void nvbandwidth_read_json(struct paste *paste, const json_t *document);
