/* A matrix of rates as nvbandwidth and p2pBandwidthLatencyTest print one: a line of GPU numbers,
 * then rows that each start with their own number. */
#pragma once

#include "engine/types/settings.h"

/* Zeroed memory is an empty one. */
struct grid {
    bool damaged;
    int64_t line; /* of its first row; 0 until there is one */
    bool has_header;
    int row_count, column_count;
    int32_t rows[GPU_MAX], columns[GPU_MAX];
    double cells[GPU_MAX][GPU_MAX]; /* NAN for N/A */
};

void grid_clear(struct grid *grid);
/* Both take a tidied line. */
void grid_read_header(struct grid *grid, const char *line);
void grid_read_row(struct grid *grid, const char *line, int64_t number);
/* Whether every row is whole and, unless `sum` is NAN, the cells add up to it. */
bool grid_is_whole(const struct grid *grid, double sum);
/* A number with a decimal point or comma, and nothing else. */
bool paste_number(const char *word, double *value);
/* Copies the first word of a tidied line, and returns what follows it. */
const char *paste_next_word(const char *text, struct label *word);
