/* The link columns of nvidia-smi --query-gpu=... --format=csv. They mean what the lines of
 * nvidia-smi -q do, and the header says which is which. */
#include "engine/import/paste.h"

#include <ctype.h>
#include <string.h>

/* The number in a cell, or 0 for anything else, such as [N/A]. */
static int32_t number_in(const char *cell, int32_t most)
{
    int32_t number = 0;
    return text_to_int(cell, 1, most, &number) ? number : 0;
}

static void read_cell(struct link_reading *reading, const char *column, const char *cell)
{
    int32_t index = 0;
    if (text_same(column, "pcie.link.gen.current") || text_same(column, "pcie.link.gen.gpucurrent"))
        reading->now.gen = number_in(cell, LINK_GEN_MAX);
    else if (text_same(column, "pcie.link.width.current"))
        reading->now.width = number_in(cell, LINK_WIDTH_MAX);
    else if (text_same(column, "pcie.link.gen.max"))
        reading->info.system_link.gen = number_in(cell, LINK_GEN_MAX);
    else if (text_same(column, "pcie.link.gen.gpumax"))
        reading->info.card_link.gen = number_in(cell, LINK_GEN_MAX);
    else if (text_same(column, "pcie.link.width.max"))
        reading->info.system_link.width = reading->info.card_link.width =
            number_in(cell, LINK_WIDTH_MAX);
    else if (text_same(column, "name"))
        text_copy(reading->info.name, sizeof reading->info.name, cell);
    else if (text_same(column, "pci.bus_id"))
        paste_address(cell, &reading->info);
    else if (text_same(column, "index") && text_to_int(cell, 0, GPU_MAX - 1, &index))
        reading->place = index + 1;
}

static bool is_link_figure(const char *column, const char *cell)
{
    return text_after(column, "pcie.link.") &&
           (number_in(cell, LINK_WIDTH_MAX) || text_same(cell, "[N/A]"));
}

static int count_cells(const char *row)
{
    int count = 0;
    for (struct label cell; text_next_item(&row, &cell);)
        count++;
    return count;
}

/* A time at the start of a line is taken off as a log's, together with any tab behind it, so the
 * row lacks its first cell. A short row that still starts with a time has lost another one. */
static const char *columns_of(const struct smi_table *table, const char *row)
{
    const char *later = text_after(table->header, "timestamp,");
    const bool has_time = row[strcspn(row, ":,")] == ':' && !text_match(row, "########:");
    return later && table->separator == '\t' && !has_time && count_cells(row) == count_cells(later)
               ? later
               : table->header;
}

/* Returns false if the line is no row: it has other cells than the header, or no link in them. */
static bool read_row(struct paste *paste, const char *line)
{
    struct smi_table *table = &paste->smi_table;
    struct link_reading reading = {paste->line, &smi_csv_format, .info = gpu_info_unknown()};
    const char *columns = columns_of(table, line);
    struct label column;
    struct label cell;
    bool has_link = false;
    while (text_next_item(&columns, &column)) {
        if (!text_next_item(&line, &cell))
            return false;
        /* A last width of 1 may be what is left of 16. */
        const bool cut = paste->line_is_cut && !line && text_same(cell.text, "1") &&
                         text_find(column.text, "width");
        read_cell(&reading, column.text, cut ? "" : cell.text);
        has_link |= is_link_figure(column.text, cell.text);
    }
    if (line || !has_link)
        return false;
    table->rows++;
    const bool identified = reading.place || reading.info.pci[0];
    if (!reading.now.gen && !reading.now.width) {
        paste_remark(paste, paste->line,
                     "this row has neither pcie.link.gen.current nor pcie.link.width.current, and "
                     "was not read");
    } else if (identified || !table->repeats) {
        reading.place = identified || table->rows > GPU_MAX ? reading.place : table->rows;
        paste_add_link(paste, &reading);
    } else if (table->rows == 1) {
        paste_remark(
            paste, paste->line,
            "these rows repeat over time and do not say which GPU each is of, so they were "
            "not read: add index to --query-gpu");
    }
    return true;
}

static bool is_header(const char *line)
{
    bool has_link = false;
    for (struct label column; text_next_item(&line, &column);) {
        const char *space = strchr(column.text, ' ');
        if (space && space[1] != '[')
            return false;
        has_link |= text_after(column.text, "pcie.link.") != NULL;
    }
    return has_link;
}

static char separator_of(const char *header, const char *untidied)
{
    if (strchr(header, ';'))
        return ';';
    return !strchr(header, ',') && untidied[strcspn(untidied, "\t\n")] == '\t' ? '\t' : ',';
}

/* Undoes what a spreadsheet does to the file. Where commas do not separate, they are decimal. */
static void plain_csv(const char *line, char separator, char plain[static PASTE_LINE_MAX])
{
    for (; *line && *line != '\n'; line++)
        if (*line != '"')
            *plain++ = (char)(*line == separator ? ',' : *line == ',' ? '.' : *line);
    *plain = '\0';
}

static bool read_line(struct paste *paste, const char *saved)
{
    struct smi_table *table = &paste->smi_table;
    char line[PASTE_LINE_MAX];
    const char separator =
        (char)(text_find(saved, "pcie.link.") ? separator_of(saved, paste->untidied)
                                              : table->separator);
    plain_csv(separator == '\t' ? paste->untidied : saved, separator, line);
    if (text_find(line, "--query-gpu") && text_find(line, "pcie.link.")) {
        *table = (struct smi_table){.repeats = strstr(line, " -l") || strstr(line, " --loop")};
        if (text_find(line, "noheader"))
            paste_remark(paste, paste->line,
                         "nvidia-smi's CSV is read only with its header: leave out noheader");
        return false;
    }
    if (is_header(line)) {
        text_copy(table->header, sizeof table->header, line);
        table->repeats |= text_find(line, "timestamp") != NULL;
        table->rows = 0;
        table->separator = separator;
        return true;
    }
    if (text_find(line, "pcie.link.gen.current") && text_find(line, "pcie.link.width.current"))
        paste_remark(paste, paste->line,
                     "these columns are read only between commas, semicolons or tabs");
    if (!table->header[0] || read_row(paste, line))
        return table->header[0];
    if (table->rows == 0 || (isdigit((unsigned char)*line) && strchr(line, ',')))
        paste_remark(paste, paste->line,
                     "this line does not match nvidia-smi's header, and ends its table");
    *table = (struct smi_table){0};
    return false;
}

const struct paste_format smi_csv_format = {read_line, NULL};
