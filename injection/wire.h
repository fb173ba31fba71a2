/* What the injection library sends to bwscope: one datagram, or a few, ten times a second. Both
 * ends come from the same binary, so this is no format that has to last. */
#pragma once

#include <stdint.h>

/* Holds the name of bwscope's socket, which is an abstract one. */
#define WIRE_VARIABLE "BWSCOPE_TRACE_SOCKET"
#define WIRE_MAGIC UINT32_C(0x62777431)

enum { WIRE_SITE_BYTES = 64, WIRE_UUID_BYTES = 16, WIRE_ROWS_MAX = 256 };
enum wire_kind { WIRE_H2D, WIRE_D2H, WIRE_D2D, WIRE_PEER, WIRE_PIN, WIRE_WAIT, WIRE_KIND_COUNT };
enum wire_memory { WIRE_NOT_HOST, WIRE_PINNED, WIRE_PAGEABLE, WIRE_MEMORY_COUNT };
enum wire_trouble {
    WIRE_NO_CUPTI = 1,
    WIRE_OTHER_PROFILER = 2,
    WIRE_CUPTI_REFUSED = 4,
    WIRE_NO_RECORDS = 8,
    WIRE_UNKNOWN_PYTHON = 16,
    WIRE_STEPPED_ASIDE = 1024,
};

/* One site's calls of one kind since the last datagram. docs/trace.md defines the times. */
struct wire_row {
    char site[WIRE_SITE_BYTES];
    uint8_t uuid[WIRE_UUID_BYTES]; /* all zero if unknown */
    uint32_t kind, memory;
    uint64_t count, bytes, smallest_bytes, largest_bytes;
    uint64_t copy_ns, blocked_ns, waited_ns;
    uint64_t repeats;  /* copies to or from an address that this site has used before, or frees */
    uint64_t blocking; /* copies that had ended when their caller went on */
    uint64_t slow, slow_ns;
};

struct wire_message {
    uint32_t magic;
    uint32_t row_count;
    uint32_t troubles; /* a set of enum wire_trouble */
    uint32_t last;     /* not zero if the process is exiting */
    uint64_t span_ns;  /* the time that the rows cover */
    uint64_t dropped;  /* records lost in that time */
    struct wire_row rows[WIRE_ROWS_MAX];
};
