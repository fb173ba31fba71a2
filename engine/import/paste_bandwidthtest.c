/* bandwidthTest's tables and CSV lines, in each layout that it has had since 2009. */
#include "engine/import/paste.h"

#include "engine/base/units.h"

#include <math.h>
#include <string.h>

/* The smallest size that bandwidthTest's own modes copy. A smaller number at the start of a line is
 * not taken for a size, unless it is under a table's column titles. */
enum { SIZE_MIN_BYTES = 1000 };

static const struct {
    const char *heading, *tag;
} direction_names[] = {
    [DIRECTION_H2D] = {"Host to Device Bandwidth", "H2D"},
    [DIRECTION_D2H] = {"Device to Host Bandwidth", "D2H"},
    [DIRECTION_D2D] = {"Device to Device Bandwidth", "D2D"},
};

/* A unit's value in GB/s, or NAN if it is unknown. bandwidthTest's MB are binary, its GB
 * decimal. */
static double unit_gb_per_s(const char *text)
{
    if (strncmp(text, "MB/s", strlen("MB/s")) == 0)
        return (double)MIB / 1e9;
    return strncmp(text, "GB/s", strlen("GB/s")) == 0 ? 1 : (double)NAN;
}

static void read_memory(struct bandwidth_table *table, const char *text)
{
    if (text_find(text, "pinned") || text_find(text, "paged") || text_find(text, "pageable")) {
        table->spec.memory = text_find(text, "pinned") ? MEMORY_PINNED : MEMORY_PAGEABLE;
        table->knows_memory = true;
    }
    if (table->spec.memory == MEMORY_PINNED &&
        (text_find(text, "Write-Combined") || text_find(text, "WriteCombined")))
        table->spec.memory = MEMORY_WRITE_COMBINED;
}

/* A D2D table inherits the memory kind of the tables before it, so that the D2D results of a pinned
 * run and of a pageable run stay apart. */
static void start_table(struct bandwidth_table *table, enum direction direction)
{
    const enum memory_kind memory = table->spec.memory;
    table->state = TABLE_HEADED;
    table->spec = paste_spec(direction);
    table->spec.memory = memory;
    table->knows_memory = direction == DIRECTION_D2D;
    table->devices = 1;
}

static bool read_heading(struct bandwidth_table *table, const char *line)
{
    for (size_t i = 0; i < COUNT_OF(direction_names); i++) {
        const char *rest = text_after(line, direction_names[i].heading);
        if (!rest || (*rest && *rest != ',' && !text_after(rest, " for ")))
            continue;
        start_table(table, (enum direction)i);
        double devices = 1;
        if (*rest == ',' && parse_decimal(rest + 1, &devices))
            table->devices = (int32_t)CLAMP(devices, 1, INT32_MAX);
        read_memory(table, rest);
        return true;
    }
    return false;
}

static void add_row(struct paste *paste, double size_bytes, double rate)
{
    struct bandwidth_table *table = &paste->table;
    if (table->devices > 1 && table->spec.size_bytes == 0)
        paste_remark(paste, paste->line,
                     "this adds up %d GPUs and is read as their mean, in which a slow one "
                     "can hide",
                     table->devices);
    table->spec.size_bytes = (uint64_t)size_bytes;
    /* bandwidthTest counts each byte of a D2D copy twice, as read and as written. */
    const int counted = table->spec.direction == DIRECTION_D2D ? 2 : 1;
    paste_add_rate(paste, table->devices > 1 ? 0 : paste->last_gpu, table->devices, table->spec,
                   rate * table->unit_gb_per_s / counted / table->devices);
}

static void skip_table(struct paste *paste, const char *reason)
{
    paste_remark(paste, paste->line, "unattributed table, not read: %s", reason);
    paste->table.state = TABLE_SKIPPED;
}

static void read_columns(struct paste *paste, const char *line)
{
    struct bandwidth_table *table = &paste->table;
    const char *unit = strrchr(line, '(');
    table->unit_gb_per_s = unit_gb_per_s(unit + 1);
    const struct copy_hints *hints = &paste->runs->hints;
    const bool has_direction = table->state == TABLE_HEADED || hints->has_direction;
    if (table->state != TABLE_HEADED)
        start_table(table, hints->direction);
    /* The line about write-combining has no line end, so the columns' titles follow it. */
    read_memory(table, line);
    if (!table->knows_memory && hints->has_memory) {
        table->spec.memory = hints->memory;
        table->knows_memory = true;
    }
    paste->table_number++;
    table->state = TABLE_SKIPPED;
    if (!has_direction)
        paste_remark_unattributed(
            paste, paste->line,
            "no heading says what it copied; give its --memory and --direction");
    else if (!table->knows_memory)
        paste_remark_unattributed(
            paste, paste->line,
            "no line says whether its memory was pinned or pageable; give its --memory");
    else if (isnan(table->unit_gb_per_s))
        skip_table(paste, "its unit is neither MB/s nor GB/s");
    else
        table->state = TABLE_ROWS;
}

static bool is_size(double number)
{
    return number >= 1 && number <= (double)SIZE_MAX_BYTES && number == floor(number);
}

static bool continues_table(const struct paste *paste, double size_bytes)
{
    const struct bandwidth_table *table = &paste->table;
    return table->spec.size_bytes == 0 ||
           (!table->one_row && size_bytes > (double)table->spec.size_bytes &&
            (table->double_spaced || !paste->after_blank));
}

static bool read_row(struct paste *paste, const char *line)
{
    struct bandwidth_table *table = &paste->table;
    double size_bytes = 0;
    double rate = 0;
    const char *rest = parse_decimal(line, &size_bytes);
    /* A line that starts with a PCI address or a time of day is not meant as a row. */
    if (!rest || *rest == ':')
        return false;
    const bool whole = is_size(size_bytes) && rest[-1] == ' ' && paste_number(rest, &rate) &&
                       (!paste->line_is_cut || strpbrk(rest, ".,"));
    if (table->state == TABLE_SKIPPED)
        return true;
    if (table->state != TABLE_ROWS) {
        if (!whole || size_bytes < SIZE_MIN_BYTES)
            return false;
        skip_table(paste, "bandwidthTest's column titles are not above it, and no other tool's "
                          "table of sizes is read");
    } else if (!whole) {
        paste_remark(paste, paste->line, "this row is not a size and a rate, and was not read");
    } else if (!continues_table(paste, size_bytes)) {
        skip_table(paste, "these rows are not part of the table above, and have no heading");
    } else {
        if (table->spec.size_bytes == 0)
            table->double_spaced = paste->after_blank;
        add_row(paste, size_bytes, rate);
    }
    return true;
}

/* The number in "NAME = 42.0 GB/s", and what follows it; or NULL. */
static const char *csv_field(const char *line, const char *name, double *value)
{
    const char *field = text_find(line, name);
    if (!field)
        return NULL;
    field += strlen(name);
    return parse_decimal(field + strspn(field, " ="), value);
}

static bool read_csv_tag(struct bandwidth_table *table, const char *tag)
{
    for (size_t i = 0; i < COUNT_OF(direction_names); i++) {
        if (text_after(tag, direction_names[i].tag)) {
            start_table(table, (enum direction)i);
            read_memory(table, label("%.*s", (int)strcspn(tag, ",; "), tag).text);
            return table->knows_memory;
        }
    }
    return false;
}

static void read_csv(struct paste *paste, const char *tag)
{
    struct bandwidth_table *table = &paste->table;
    double rate = 0;
    double size_bytes = 0;
    double devices = 1;
    const char *unit = csv_field(tag, "Bandwidth", &rate);
    const char *after_size = csv_field(tag, "Size", &size_bytes);
    csv_field(tag, "NumDevsUsed", &devices);
    table->unit_gb_per_s = unit ? unit_gb_per_s(unit) : (double)NAN;
    /* The lines of one range rise in size. */
    paste->table_number += !(size_bytes > table->last_csv_bytes && table->last_csv_bytes > 0);
    table->last_csv_bytes = size_bytes;
    if (read_csv_tag(table, tag) && !isnan(table->unit_gb_per_s) && after_size &&
        text_after(after_size, "bytes") && is_size(size_bytes)) {
        table->devices = (int32_t)CLAMP(devices, 1, INT32_MAX);
        add_row(paste, size_bytes, rate);
    } else {
        paste_remark(paste, paste->line, "this CSV line is not whole, and was not read");
    }
    table->state = TABLE_NONE;
}

static void read_other(struct paste *paste, const char *line)
{
    struct bandwidth_table *table = &paste->table;
    const bool dots = line[strspn(line, ".")] == '\0' || text_after(line, "\xe2\x80\xa6");
    if (table->state == TABLE_HEADED &&
        (text_find(line, " Memory Transfers") || text_after(line, "Write-Combined")))
        read_memory(table, line);
    else if (!dots)
        table->state = TABLE_NONE;
    if (text_after(line, "Quick Mode"))
        table->one_row = true;
    if (text_after(line, "Range Mode") || text_after(line, "Shmoo Mode") ||
        text_after(line, "Result = ") || text_after(line, "&&&& Test"))
        table->one_row = false;
    table->last_csv_bytes = 0;
    if (text_after(line, "Result = FAIL") || text_after(line, "&&&& Test FAILED") ||
        (text_after(line, "CUDA error at ") && text_find(line, "bandwidthTest")))
        paste_run_failed(paste, "bandwidthTest");
    paste->run_has_ended |= text_after(line, "Result = ") || text_after(line, "&&&& Test") ||
                            text_after(line, "[CUDA Bandwidth Test]");
    if (text_after(line, "NOTE: SIMULATED by bwscope") && paste->model)
        paste->model->machine.simulated = true;
}

static bool read_line(struct paste *paste, const char *line)
{
    const char *csv = text_find(line, "bandwidthTest-");
    if (csv && text_find(csv, "Bandwidth ="))
        read_csv(paste, csv + strlen("bandwidthTest-"));
    else if (text_find(line, "Transfer Size (Bytes)"))
        read_columns(paste, line);
    else if (!read_heading(&paste->table, line) && !read_row(paste, line))
        read_other(paste, line);
    return false;
}

const struct paste_format bandwidthtest_format = {read_line, NULL};
