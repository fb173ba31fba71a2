#include "cli/output.h"

#include "engine/formats/fields.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void print_fault(const struct fault *fault)
{
    fprintf(stderr, "bwscope: %s\n%s%s", fault->cause, fault->next_step,
            fault->next_step[0] ? "\n" : "");
}

void print_warning(const char *format, ...)
{
    char raw[768];
    char text[sizeof raw];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_copy(text, sizeof text, raw);
    fprintf(stderr, "bwscope: %s\n", text);
}

void print_wrapped(const char *text, int indent, int width)
{
    for (bool first = true; first || *text; first = false) {
        const size_t bytes = text_line_bytes(text, width - indent);
        printf("%*s%.*s\n", first ? 0 : indent, "", (int)bytes, text);
        text += bytes + strspn(text + bytes, " ");
    }
}

void table_cell(struct table *table, const char *format, ...)
{
    struct label raw;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw.text, sizeof raw.text, format, arguments);
    va_end(arguments);
    table->cells = grow(table->cells, table->count, sizeof *table->cells);
    table->cells[table->count++] = label("%s", raw.text);
}

void table_print(struct table *table)
{
    int widths[TABLE_MOST_COLUMNS] = {0};
    bool used[TABLE_MOST_COLUMNS] = {false};
    for (size_t i = 0; i < table->count; i++) {
        const size_t column = i % table->columns;
        const int length = text_length(table->cells[i].text);
        widths[column] = MAX(widths[column], length);
        used[column] = used[column] || (i >= table->columns && length > 0);
    }
    int gap = 0; /* spaces are owed until something follows them */
    for (size_t i = 0; table->count > table->columns && i < table->count; i++) {
        const size_t column = i % table->columns;
        const char *text = table->cells[i].text;
        const int spare = widths[column] - text_length(text);
        const bool right = table->alignment[MIN(column, strlen(table->alignment) - 1)] == 'r';
        if (used[column] && text[0]) {
            printf("%*s%s", gap + (right ? spare : 0), "", text);
            gap = 2 + (right ? 0 : spare);
        } else if (used[column]) {
            gap += 2 + spare;
        }
        if (column + 1 == table->columns) {
            putchar('\n');
            gap = 0;
        }
    }
    free(table->cells);
    table->cells = NULL;
    table->count = 0;
}

void print_simulated(const struct model *model)
{
    if (model->machine.simulated)
        puts("SIMULATED: these figures come from a model, not from a GPU.");
}

void print_heading(const struct model *model)
{
    print_simulated(model);
    FOR_EACH_BIT (index, model->gpu_set)
        printf("GPU %d: %s, %s\n", index, model->gpus[index]->info.name,
               gpu_attachment_name(model->gpus[index]).text);
    putchar('\n');
}

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_STYLE);
    putchar('\n');
}

static void print_csv_text(const char *text)
{
    const bool formula = text[0] && strchr("=+-@\t\r", text[strspn(text, " ")]);
    const bool quoted = formula || strpbrk(text, ",;\"\n");
    printf("%s%s", quoted ? "\"" : "", formula ? "'" : "");
    for (; *text; text++)
        printf(*text == '"' ? "%c\"" : "%c", *text);
    if (quoted)
        putchar('"');
}

/* Six digits or more, and never an exponent, which a shell's arithmetic cannot read. */
static void print_plain_number(double number)
{
    if (number == 0 || (fabs(number) >= 1e-4 && fabs(number) < 1e5))
        printf("%.6g", number);
    else
        printf("%.*f", fabs(number) < 1 ? 12 : 0, number);
}

static void print_csv_value(const json_t *value)
{
    if (json_is_string(value))
        print_csv_text(json_string_value(value));
    else if (json_is_integer(value))
        printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        print_plain_number(json_real_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "true" : "false", stdout);
}

void print_csv(const json_t *rows, bool simulated)
{
    json_t *first = json_array_get(rows, 0);
    for (size_t line = 0; first && line <= json_array_size(rows); line++) {
        const char *key = NULL;
        json_t *sample = NULL;
        json_object_foreach (first, key, sample) {
            if (json_is_array(sample) || json_is_object(sample))
                continue;
            if (line == 0)
                print_csv_text(key);
            else
                print_csv_value(json_object_get(json_array_get(rows, line - 1), key));
            putchar(',');
        }
        puts(line == 0 ? "simulated" : simulated ? "true" : "false");
    }
}
