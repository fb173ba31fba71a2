#include "engine/formats/ini_file.h"

#include <ctype.h>
#include <ini.h>
#include <string.h>

struct reading {
    const char *rest;
    int line;
    bool failed;
    ini_taker *take;
    void *context;
    struct fault *fault;
};

static struct label lowered(const char *text)
{
    struct label copy = label("%s", text);
    for (char *at = copy.text; *at; at++)
        *at = ascii_lower(*at);
    return label("%s", text_trim(copy.text));
}

static bool is_only_comment(const char *rest)
{
    return strchr("#;", rest[strspn(rest, " ")]) != NULL;
}

static int take_entry(void *context, const char *section, const char *key, const char *value)
{
    struct reading *reading = context;
    char copy[256];
    text_copy(copy, sizeof copy, value ? value : "");
    char *bare = copy;
    char *closing = copy[0] == '"' || copy[0] == '\'' ? strchr(copy + 1, copy[0]) : NULL;
    char *comment = strstr(copy, " #");
    if (closing && is_only_comment(closing + 1)) {
        *closing = '\0';
        bare++;
    } else if (comment) {
        *comment = '\0';
    }
    const struct label section_name = lowered(section);
    const struct label key_name = lowered(key);
    const struct ini_entry entry = {section_name.text, key_name.text, text_trim(bare)};
    reading->failed = !reading->take(reading->context, &entry, reading->fault);
    return !reading->failed;
}

/* inih would take an indented line to continue the one before, would split a long one, and says
 * nothing of an empty section. */
static char *next_line(char *line, int capacity, void *context)
{
    struct reading *reading = context;
    if (!*reading->rest || reading->failed)
        return NULL;
    reading->line++;
    const char *start = reading->rest + strspn(reading->rest, " \t\v\f\r");
    size_t length = strcspn(start, "\n");
    reading->rest = start + length + (start[length] == '\n');
    while (length > 0 && isspace((unsigned char)start[length - 1]))
        length--;
    if (*start == '#' || *start == ';')
        length = 0;
    if (length + 2 > (size_t)capacity) {
        reading->failed = true;
        fault_input(reading->fault, "the line is longer than %d bytes", capacity - 2);
        return NULL;
    }
    for (size_t i = 0; i < length; i++)
        line[i] = (char)(start[i] == '\t' ? ' ' : start[i]);
    line[length] = '\0';
    const char *bracket = line[0] == '[' ? strchr(line, ']') : NULL;
    if (bracket && !is_only_comment(bracket + 1))
        reading->failed = !fault_input(reading->fault, "a [section] needs a line of its own");
    else if (bracket)
        take_entry(reading, label("%.*s", (int)strcspn(line + 1, "]"), line + 1).text, "", "");
    if (line[0] == '=' || line[0] == ':')
        reading->failed = !fault_input(reading->fault, "there is no key before the value");
    return line;
}

bool ini_read(const char *text, const char *file_name, ini_taker *take, void *context,
              struct fault *fault)
{
    struct reading reading = {.rest = text, .take = take, .context = context, .fault = fault};
    const int first_wrong = ini_parse_stream(next_line, &reading, take_entry, &reading);
    if (first_wrong && (!reading.failed || first_wrong < reading.line)) {
        fault_input(fault, "expected 'key = value', '[section]' or a comment");
        return fault_locate(fault, file_name, first_wrong);
    }
    return !reading.failed || fault_locate(fault, file_name, reading.line);
}
