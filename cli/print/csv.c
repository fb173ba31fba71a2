#include "cli/print/csv.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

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
        printf("%lld", json_integer_value(value));
    else if (json_is_real(value))
        print_plain_number(json_real_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "true" : "false", stdout);
}

void print_csv_line(json_t *columns, const json_t *row, bool simulated)
{
    const char *mark = !row ? "simulated" : simulated ? "true" : "false";
    const char *separator = "";
    const char *key = NULL;
    json_t *sample = NULL;
    json_object_foreach (columns, key, sample) {
        if (json_is_array(sample) || json_is_object(sample))
            continue;
        fputs(separator, stdout);
        separator = ",";
        if (row)
            print_csv_value(json_object_get(row, key));
        else
            print_csv_text(key);
    }
    printf(",%s\n", mark);
}

void print_csv(const json_t *rows, bool simulated)
{
    json_t *first = json_array_get(rows, 0);
    for (size_t line = 0; first && line <= json_array_size(rows); line++)
        print_csv_line(first, line ? json_array_get(rows, line - 1) : NULL, simulated);
}
