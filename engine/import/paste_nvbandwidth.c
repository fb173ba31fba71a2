/* nvbandwidth's matrices, as text and as JSON. A test's name says what was copied, since the arrow
 * in its description does not; the columns are GPUs. */
#include "engine/import/paste.h"

#include <math.h>
#include <string.h>

/* Each cell, and the sum, is rounded to two decimals. */
#define CELL_ROUNDING 0.0051

static const struct test {
    const char *stem;
    enum direction direction;
    bool both_ways, together;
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
};

static bool spec_of_test(const char *name, struct copy_spec *spec)
{
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const char *ending = text_after(name, tests[i].stem);
        if (!ending || (*ending && !text_same(ending, "_ce") && !text_same(ending, "_sm")))
            continue;
        *spec = paste_spec(tests[i].direction);
        spec->engine = text_same(ending, "_sm") ? ENGINE_KERNEL : ENGINE_DMA;
        spec->both_ways = tests[i].both_ways;
        spec->together = tests[i].together;
        return true;
    }
    return false;
}

/* An empty cell is 0. */
static bool add_cell(struct bandwidth_matrix *matrix, const char *word)
{
    double value = 0;
    if (matrix->cell_count == GPU_MAX || (!text_same(word, "N/A") && !paste_number(word, &value)))
        return false;
    matrix->cells[matrix->cell_count++] = value;
    return true;
}

/* `sum` is NAN if there is none to check the cells by. */
static bool is_whole(const struct bandwidth_matrix *matrix, double sum)
{
    double total = 0;
    for (int i = 0; i < matrix->cell_count; i++)
        total += matrix->cells[i];
    return !matrix->damaged && matrix->rows == 1 &&
           (matrix->column_count == 0 || matrix->column_count == matrix->cell_count) &&
           !(fabs(total - sum) > CELL_ROUNDING * (matrix->cell_count + 1));
}

static void close_matrix(struct paste *paste, double sum)
{
    const struct bandwidth_matrix matrix = paste->matrix;
    struct copy_spec spec;
    paste->matrix = (struct bandwidth_matrix){0};
    if (matrix.line == 0)
        return;
    if (!matrix.test.text[0]) {
        paste_remark(paste, matrix.line, "unattributed table, not read: no line names its test");
    } else if (!spec_of_test(matrix.test.text, &spec)) {
        if (paste->other_tests++ == 0)
            paste->other_test_line = matrix.line;
    } else if (!is_whole(&matrix, sum)) {
        paste_remark(paste, matrix.line,
                     "this matrix is not one row that matches its columns and its sum, and was "
                     "not read");
    } else {
        for (int i = 0; i < matrix.cell_count; i++)
            if (matrix.cells[i] > 0)
                paste_add_rate(paste, matrix.column_count ? matrix.columns[i] : i, 1, spec,
                               matrix.cells[i]);
    }
}

static const char *next_word(const char *text, struct label *word)
{
    const size_t length = strcspn(text, " ");
    *word = label("%.*s", (int)length, text);
    return text + length + (text[length] == ' ');
}

static void read_columns(struct bandwidth_matrix *matrix, const char *line)
{
    for (struct label word; *line && !matrix->damaged;) {
        line = next_word(line, &word);
        const int32_t min =
            matrix->column_count ? matrix->columns[matrix->column_count - 1] + 1 : 0;
        int32_t gpu = 0;
        matrix->damaged = !text_to_int(word.text, min, GPU_MAX - 1, &gpu);
        if (!matrix->damaged)
            matrix->columns[matrix->column_count++] = gpu;
    }
}

static void read_numbers(struct paste *paste, const char *line)
{
    struct bandwidth_matrix *matrix = &paste->matrix;
    if (matrix->column_count + matrix->rows == 0 && line[strspn(line, "0123456789 ")] == '\0') {
        read_columns(matrix, line);
        return;
    }
    if (matrix->rows++ > 0)
        return;
    matrix->line = paste->line;
    struct label word = {""};
    line = next_word(line, &word);
    matrix->damaged |= strcmp(word.text, "0") != 0 || !*line;
    while (*line && !matrix->damaged) {
        line = next_word(line, &word);
        matrix->damaged = !add_cell(matrix, word.text);
    }
    /* A complete cell has two decimals, so one with fewer at the end of the file was cut short. */
    const char *point = strpbrk(word.text, ".,/");
    matrix->damaged |= paste->line_is_cut && (!point || (*point != '/' && strlen(point) < 3));
}

static void read_sum(struct paste *paste, const char *text)
{
    struct label *test = &paste->matrix.test;
    struct label name;
    double sum = NAN;
    if (!paste_number(next_word(text, &name), &sum) || paste->line_is_cut)
        sum = NAN;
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

bool nvbandwidth_read_line(struct paste *paste, const char *line)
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
        if (matrix->rows + matrix->column_count > 0)
            close_matrix(paste, NAN);
        matrix->open = true;
    } else if (numbers && matrix->open) {
        read_numbers(paste, line);
    } else {
        /* Close the matrix now, before the next run's list of devices renames the GPUs. */
        if (text_after(line, "Waiving") || text_after(line, "device ") ||
            text_after(line, "nvbandwidth Version"))
            close_matrix(paste, NAN);
        matrix->open = false;
        return false;
    }
    return true;
}

static const char *string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void read_json_test(struct paste *paste, const json_t *test)
{
    const json_t *rows = json_object_get(test, "bandwidth_matrix");
    const json_t *row = json_array_get(rows, 0);
    struct bandwidth_matrix *matrix = &paste->matrix;
    if (text_same(string_at(test, "status"), "Error"))
        paste_remark(paste, paste->line,
                     label("nvbandwidth says that %.48s failed", string_at(test, "name")).text);
    if (!rows)
        return;
    *matrix = (struct bandwidth_matrix){.test = label("%s", string_at(test, "name")),
                                        .damaged = json_array_size(row) == 0,
                                        .line = paste->line,
                                        .rows = (int)json_array_size(rows)};
    for (size_t i = 0; i < json_array_size(row) && !matrix->damaged; i++) {
        const json_t *cell = json_array_get(row, i);
        const struct label word = json_is_number(cell)   ? label("%f", json_number_value(cell))
                                  : json_is_string(cell) ? label("%s", json_string_value(cell))
                                                         : label("null");
        matrix->damaged = !add_cell(matrix, word.text);
    }
    close_matrix(paste, NAN);
}

void nvbandwidth_read_json(struct paste *paste, const json_t *document)
{
    const json_t *gpus = json_object_get(document, "GPU Device list");
    const json_t *cases = json_object_get(document, "testcases");
    close_matrix(paste, NAN);
    text_copy(paste->machine.driver, sizeof paste->machine.driver,
              string_at(document, "Driver Version"));
    paste->listing = false;
    for (size_t i = 0; i < json_array_size(gpus) && !paste->failed; i++)
        if (json_is_string(json_array_get(gpus, i)))
            paste_name_gpu(paste, json_string_value(json_array_get(gpus, i)));
    paste->listing = false;
    for (size_t i = 0; i < json_array_size(cases); i++)
        read_json_test(paste, json_array_get(cases, i));
}

void nvbandwidth_finish(struct paste *paste)
{
    close_matrix(paste, NAN);
    if (paste->other_tests > 0)
        paste_remark(
            paste, paste->other_test_line,
            label("only host and local copies are read; latency, peer and other tests left out: %d",
                  paste->other_tests)
                .text);
}
