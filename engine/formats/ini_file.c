#include "engine/formats/ini_file.h"

#include <stdlib.h>
#include <string.h>

static const char wrong_line[] = "expected 'key = value', '[section]' or a comment";

static char *lower_case(char *text)
{
    for (char *at = text; *at; at++)
        *at = ascii_lower(*at);
    return text_trim(text);
}

static bool is_only_comment(const char *rest)
{
    return strchr("#;", rest[strspn(rest, " ")]) != NULL;
}

/* Cuts off a trailing comment, which begins with `start`: a space and then # or ;. */
static void cut_comment(char *text, const char *start)
{
    char *comment = strstr(text, start);
    if (comment)
        *comment = '\0';
}

static char *bare_value(char *value)
{
    cut_comment(value, " ;");
    value = text_trim(value);
    char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (closing && is_only_comment(closing + 1)) {
        *closing = '\0';
        value++;
    } else {
        /* This comes after trimming, because a value such as a colour may itself start with #. */
        cut_comment(value, " #");
    }
    text_copy(value, strlen(value) + 1, value);
    return text_trim(value);
}

/* Splits a line that is neither blank nor a comment. The entry keeps its section from before. */
static bool split_line(char *line, struct ini_entry *entry, struct fault *fault)
{
    char *delimiter = strpbrk(line, *line == '[' ? "]" : "=:");
    const char *comment = strstr(line, " ;");
    if (!delimiter || (comment && comment < delimiter))
        return fault_input(fault, wrong_line);
    if (delimiter == line)
        return fault_input(fault, "there is no key before the value");
    *delimiter = '\0';
    if (*line != '[')
        *entry = (struct ini_entry){entry->section, lower_case(line), bare_value(delimiter + 1)};
    else if (is_only_comment(delimiter + 1))
        *entry = (struct ini_entry){lower_case(line + 1), "", ""};
    else
        return fault_input(fault, "a [section] needs a line of its own");
    return true;
}

bool ini_read(const char *text, const char *file_name, ini_taker *take, void *context,
              struct fault *fault)
{
    char *copy = memcpy(allocate(strlen(text) + 1, 1), text, strlen(text));
    for (char *tab = copy; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    struct ini_entry entry = {.section = ""};
    bool good = true;
    int64_t number = 0;
    for (char *rest = copy; good && rest; number++) {
        char *line = text_trim(text_cut_line(&rest));
        good = is_only_comment(line) ||
               (split_line(line, &entry, fault) && take(context, &entry, fault));
    }
    free(copy);
    return good || fault_locate(fault, file_name, number);
}
