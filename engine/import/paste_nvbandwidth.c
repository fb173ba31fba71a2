/* nvbandwidth's matrices, as text and as JSON. A test's name says what was copied, since the arrow
 * in its description does not; the columns are GPUs. */
#include "engine/import/paste.h"

#include <math.h>
#include <string.h>

static const struct test {
    const char *stem;
    enum direction direction;
    bool both_ways, together;
    enum route route; /* between GPUs */
} tests[] = {
    {"host_to_device_memcpy", DIRECTION_H2D, false, false},
    {"device_to_host_memcpy", DIRECTION_D2H, false, false},
    {"host_to_device_bidirectional_memcpy", DIRECTION_H2D, true, false},
    {"device_to_host_bidirectional_memcpy", DIRECTION_D2H, true, false},
    {"host_to_all_memcpy", DIRECTION_H2D, false, true},
    {"all_to_host_memcpy", DIRECTION_D2H, false, true},
    {"host_to_all_bidirectional_memcpy", DIRECTION_H2D, true, true},
    {"all_to_host_bidirectional_memcpy", DIRECTION_D2H, true, true},
    {"device_local_copy", DIRECTION_D2D, false, false},
    {"device_to_device_memcpy_read", DIRECTION_PEER, false, false, ROUTE_READ},
    {"device_to_device_memcpy_write", DIRECTION_PEER, false, false, ROUTE_WRITE},
    {"device_to_device_bidirectional_memcpy_read", DIRECTION_PEER, true, false, ROUTE_READ},
    {"device_to_device_bidirectional_memcpy_write", DIRECTION_PEER, true, false, ROUTE_WRITE},
};

/* NULL if bwscope has no match for the test. */
static const struct test *find_test(const char *name, struct copy_spec *spec)
{
    name = text_after(name, "multinode_") ? text_after(name, "multinode_") : name;
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const char *ending = text_after(name, tests[i].stem);
        if (!ending || (*ending && !text_same(ending, "_ce") && !text_same(ending, "_sm")))
            continue;
        *spec = paste_spec(tests[i].direction);
        spec->engine = text_same(ending, "_sm") ? ENGINE_KERNEL : ENGINE_DMA;
        spec->both_ways = tests[i].both_ways;
        spec->together = tests[i].together;
        return &tests[i];
    }
    return NULL;
}

/* The test that --direction makes of a matrix whose own name is lost. The title's arrow is not
 * trusted, since it has changed its meaning between tests. */
static struct label hinted_test(const struct paste *paste)
{
    const struct copy_hints *hints = &paste->runs->hints;
    const char *title = paste->matrix.title.text;
    if (!hints->has_direction || !bit_has(DIRECTIONS_HOST, (int)hints->direction) ||
        !text_after(title, "memcpy ") || !text_find(title, "CPU(row)") || strstr(title, "<->"))
        return (struct label){""};
    return label("%s_%s", tests[hints->direction].stem,
                 text_after(title, "memcpy SM") ? "sm" : "ce");
}

static void add_matrix(struct paste *paste, const struct test *test, struct copy_spec spec)
{
    struct grid *grid = &paste->matrix.grid;
    paste->table_number++;
    if (test->direction != DIRECTION_PEER) {
        for (int i = 0; i < grid->column_count; i++)
            if (!isnan(grid->cells[0][i]))
                paste_add_rate(paste, grid->columns[i], 1, spec, grid->cells[0][i]);
        return;
    }
    /* Early versions, which have no N/A, print 0.00 for a pair without peer access. */
    bool early = true;
    for (int row = 0; row < grid->row_count; row++)
        for (int column = 0; column < grid->column_count; column++)
            early &= !isnan(grid->cells[row][column]);
    for (int row = 0; early && row < grid->row_count; row++)
        for (double *cell = grid->cells[row]; cell < grid->cells[row] + grid->column_count; cell++)
            *cell = *cell > 0 ? *cell : (double)NAN;
    paste_add_peers(paste, grid, spec, test->route, 1);
}

static void keep_other_test(struct bandwidth_matrix *matrix, const char *name)
{
    const struct grid *grid = &matrix->grid;
    double least = NAN;
    double most = NAN;
    for (int row = 0; row < grid->row_count && !grid->damaged; row++) {
        for (int column = 0; column < grid->column_count; column++) {
            least = fmin(least, grid->cells[row][column]);
            most = fmax(most, grid->cells[row][column]);
        }
    }
    if (matrix->other_count++ >= COUNT_OF(matrix->other_tests))
        return;
    struct other_test *other = &matrix->other_tests[matrix->other_count - 1];
    const struct label from = least < most ? label("%.2f to ", least) : (struct label){""};
    other->line = grid->line;
    other->figures = sentence("%s%s is not judged", name,
                              isnan(most) ? ""
                                          : label(", at %s%.2f %s,", from.text, most,
                                                  text_find(name, "latency") ? "ns" : "GB/s")
                                                .text);
}

/* A two-way test may print each way's matrix and then their sum. The first stands for them all. */
static bool repeats_a_test(const char *title)
{
    return text_find(title, " Read2 ") || text_find(title, " Write2 ") ||
           (strstr(title, "<->") && text_find(title, " Total "));
}

/* `sum` is NAN if there is none to check the cells by. */
static void close_matrix(struct paste *paste, double sum)
{
    struct bandwidth_matrix *matrix = &paste->matrix;
    const struct grid *grid = &matrix->grid;
    const struct label name = matrix->test.text[0] ? matrix->test : hinted_test(paste);
    struct copy_spec spec;
    const struct test *test = find_test(name.text, &spec);
    if (grid->line == 0 || repeats_a_test(matrix->title.text)) {
        /* There is nothing to read. */
    } else if (!name.text[0] && text_find(matrix->title.text, "CPU(row)")) {
        paste_remark_unattributed(paste, grid->line,
                                  "no line names its test; give its --direction");
    } else if (!name.text[0]) {
        paste_remark(paste, grid->line, "unattributed table, not read: no line names its test");
    } else if (!test) {
        keep_other_test(matrix, name.text);
    } else if (!grid_is_whole(grid, sum) ||
               (test->direction != DIRECTION_PEER &&
                (grid->row_count != 1 || grid->rows[0] != 0)) ||
               (test->direction == DIRECTION_PEER && text_find(matrix->title.text, "CPU(row)"))) {
        paste_remark(
            paste, grid->line,
            "this matrix does not match its columns, its sum or its test, and was not read");
    } else {
        add_matrix(paste, test, spec);
    }
    matrix->test = matrix->title = (struct label){""};
    matrix->open = false;
    grid_clear(&matrix->grid);
}

static void read_numbers(struct paste *paste, const char *line)
{
    struct grid *grid = &paste->matrix.grid;
    if (!grid->has_header && !grid->line && line[strspn(line, "0123456789 ")] == '\0')
        grid_read_header(grid, line);
    else
        grid_read_row(grid, line, paste->line);
}

static void read_sum(struct paste *paste, const char *text)
{
    struct label *test = &paste->matrix.test;
    struct label name;
    double sum = NAN;
    if (!paste_number(paste_next_word(text, &name), &sum) || paste->line_is_cut)
        sum = NAN;
    if (text_find(name.text, "_read1") || text_find(name.text, "_write1"))
        *strrchr(name.text, '_') = '\0';
    if (!test->text[0])
        *test = name;
    else if (!text_same(test->text, name.text) && !paste->line_is_cut)
        test->text[0] = '\0';
    close_matrix(paste, sum);
}

/* The name in "Running NAME." or "Running benchmark NAME.", or NULL. */
static const char *test_started_by(const char *line)
{
    const char *early = text_after(line, "Running benchmark ");
    const char *name = early ? early : text_after(line, "Running ");
    return name && strchr(name, '_') && !strchr(name, ' ') ? name : NULL;
}

/* Lines besides the matrices. */
static void read_other(struct paste *paste, const char *line)
{
    const bool corrupt = text_after(line, "Invalid value when checking the pattern");
    const bool failure = corrupt || text_after(line, "ASSERT in expression ") ||
                         ((text_after(line, "[CUDA_ERROR_") || text_after(line, "[cudaError") ||
                           text_after(line, "NVML_ERROR")) &&
                          text_find(line, " in expression "));
    const char *process = text_after(line, "Process ");
    const char *device = process ? text_find(process, "): device ") : NULL;
    const bool between_gpus =
        !text_find(paste->matrix.test.text, "host") && text_find(paste->matrix.test.text, "_to_");
    /* Close the matrix now, before the next run's list of devices renames the GPUs. */
    if (failure || device || text_after(line, "Waiv") || text_after(line, "device ") ||
        text_after(line, "nvbandwidth Version"))
        close_matrix(paste, NAN);
    if (text_after(line, "Waiv") && !paste->matrix.waived_line)
        paste->matrix.waived_line = paste->line;
    if (corrupt)
        paste_run_corrupt(paste, "nvbandwidth", between_gpus);
    else if (failure)
        paste_run_failed(paste, "nvbandwidth");
    /* Over several hosts, a matrix numbers the GPUs by their processes. */
    if (device && strchr(device + 2, ':'))
        paste_name_gpu(
            paste,
            label("%.*s%s", (int)strcspn(process, " "), process, strchr(device + 2, ':')).text);
    if (text_after(line, "nvbandwidth Version")) {
        paste->model = paste->peer_tables ? NULL : paste->model;
        paste->confidential = false;
        paste->run_has_ended = paste->in_preamble = true;
    }
    paste->confidential |=
        text_after(line, "Detected platform using encrypted bounce buffers") != NULL;
    /* The host's name stands alone before the list of devices. */
    if (paste->in_preamble && !strchr(line, ' '))
        paste_name_host(paste, line);
    paste->in_preamble &= !device && !text_after(line, "device ");
    paste->matrix.open = false;
}

static bool read_line(struct paste *paste, const char *line)
{
    struct bandwidth_matrix *matrix = &paste->matrix;
    const char *name = test_started_by(line);
    const char *sum = text_after(line, "SUM ");
    const bool numbers = line[0] >= '0' && line[0] <= '9';
    if (name) {
        close_matrix(paste, NAN);
        matrix->test = label("%.*s", (int)strcspn(name, "."), name);
        matrix->open = true;
    } else if (sum) {
        read_sum(paste, sum);
    } else if (strstr(line, "GPU(column)")) {
        if (matrix->grid.line || matrix->grid.has_header)
            close_matrix(paste, NAN);
        matrix->title = label("%s", line);
        matrix->open = true;
    } else if (numbers && matrix->open) {
        read_numbers(paste, line);
    } else {
        read_other(paste, line);
        return false;
    }
    return true;
}

static const char *string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* A row of the matrix as the text has it, for the same reader. */
static void read_json_row(struct paste *paste, size_t index, const json_t *row)
{
    char line[PASTE_LINE_MAX];
    text_format(line, sizeof line, "%zu", index);
    for (size_t i = 0; i < MIN(json_array_size(row), GPU_MAX + 1); i++) {
        const json_t *cell = json_array_get(row, i);
        double value = json_number_value(cell);
        const char *text = json_is_string(cell) ? json_string_value(cell) : "null";
        const bool number = json_is_number(cell) || paste_number(text, &value);
        text_append(line, sizeof line, " %s",
                    number && value < 1e9    ? label("%.2f", value).text
                    : text_same(text, "N/A") ? text
                                             : "?");
    }
    grid_read_row(&paste->matrix.grid, line, paste->line);
}

static void read_json_test(struct paste *paste, const json_t *test)
{
    const json_t *rows = json_object_get(test, "bandwidth_matrix");
    paste->matrix.test = label("%s", string_at(test, "name"));
    paste->matrix.title = label("%s", string_at(test, "bandwidth_description"));
    for (size_t i = 0; i < json_array_size(rows); i++)
        read_json_row(paste, i, json_array_get(rows, i));
    close_matrix(paste, NAN);
}

void nvbandwidth_read_json(struct paste *paste, const json_t *document)
{
    const json_t *gpus = json_object_get(document, "GPU Device list");
    const json_t *cases = json_object_get(document, "testcases");
    close_matrix(paste, NAN);
    text_copy(paste->machine.driver, sizeof paste->machine.driver,
              string_at(document, "Driver Version"));
    paste->confidential = json_is_true(json_object_get(document, "bounceBufferConfComputeEnabled"));
    paste->run_has_ended = true;
    paste->lines_read += 2;
    for (size_t i = 0; i < json_array_size(gpus) && !paste->failed; i++)
        if (json_is_string(json_array_get(gpus, i)))
            paste_name_gpu(paste, json_string_value(json_array_get(gpus, i)));
    paste->lines_read += 2;
    bool failed = json_object_get(document, "error") != NULL;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        read_json_test(paste, json_array_get(cases, i));
        failed |= text_same(string_at(json_array_get(cases, i), "status"), "Error");
    }
    if (failed)
        paste_run_failed(paste, "nvbandwidth");
}

static void finish(struct paste *paste)
{
    const struct bandwidth_matrix *matrix = &paste->matrix;
    close_matrix(paste, NAN);
    if (matrix->waived_line && paste->runs->count == paste->first_run)
        paste_remark(
            paste, matrix->waived_line,
            "nvbandwidth waived this test, as it does if the GPUs cannot reach each other");
    if (paste->runs->count == paste->first_run) {
        for (size_t i = 0; i < MIN(matrix->other_count, COUNT_OF(matrix->other_tests)); i++)
            paste_list_unjudged(paste, matrix->other_tests[i].line,
                                matrix->other_tests[i].figures.text);
    } else if (matrix->other_count > 0) {
        paste_remark(paste, matrix->other_tests[0].line,
                     "tests of latency, or of many GPUs with one, left out: %zu",
                     matrix->other_count);
    }
}

const struct paste_format nvbandwidth_format = {read_line, finish};
