#include "engine/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Control characters, the Unicode marks that reorder text, and values that UTF-8 may not encode. */
static bool is_harmful(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069) || (c >= 0xd800 && c <= 0xdfff) || c > 0x10ffff;
}

uint32_t text_next(const char **text)
{
    static const uint32_t shortest[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)*text;
    if (!bytes[0])
        return 0;
    ++*text;
    const unsigned more = (unsigned)(bytes[0] >= 0xc0) + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    if ((bytes[0] >= 0x80 && more == 0) || bytes[0] >= 0xf8)
        return '?';
    uint32_t character = more ? bytes[0] & (0x3fU >> more) : bytes[0];
    for (unsigned i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0U) != 0x80)
            return '?';
        character = character << 6U | (bytes[i] & 0x3fU);
    }
    *text += more;
    return character < shortest[more] || is_harmful(character) ? '?' : character;
}

size_t text_encode(uint32_t character, char to[static 4])
{
    static const uint32_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    const size_t more = (size_t)(character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = more; i > 0; i--, character >>= 6U)
        to[i] = (char)(0x80U | (character & 0x3fU));
    to[0] = (char)(lead[more] | character);
    return more + 1;
}

int text_length(const char *text)
{
    int length = 0;
    while (text_next(&text))
        length++;
    return length;
}

void text_copy(char *to, size_t capacity, const char *from)
{
    size_t used = 0;
    for (uint32_t character; (character = text_next(&from));) {
        char bytes[4];
        const size_t length = text_encode(character, bytes);
        if (used + length >= capacity)
            break;
        memcpy(to + used, bytes, length);
        used += length;
    }
    to[used] = '\0';
}

struct label label(const char *format, ...)
{
    struct label made;
    FORMAT_INTO(made.text, sizeof made.text, format);
    return made;
}

struct sentence sentence(const char *format, ...)
{
    struct sentence made;
    FORMAT_INTO(made.text, sizeof made.text, format);
    return made;
}

void text_format(char *to, size_t capacity, const char *format, ...)
{
    FORMAT_INTO(to, capacity, format);
}

void text_append(char *to, size_t capacity, const char *format, ...)
{
    const size_t used = strlen(to);
    FORMAT_INTO(to + used, capacity - used, format);
}

void text_join(char *to, size_t capacity, const char *separator, const char *item)
{
    text_append(to, capacity, "%s%s", to[0] ? separator : "", item);
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

const char *text_after(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (ascii_lower(*text) != ascii_lower(*prefix))
            return NULL;
    return text;
}

bool text_same(const char *a, const char *b)
{
    const char *rest = text_after(a, b);
    return rest && !*rest;
}

const char *text_find(const char *text, const char *part)
{
    for (; *text; text++)
        if (text_after(text, part))
            return text;
    return NULL;
}

struct label text_path_end(const char *path)
{
    enum { KEPT_BYTES = 64 };
    const size_t length = strlen(path);
    if (length <= KEPT_BYTES)
        return label("%s", path);
    const char *end = path + length - KEPT_BYTES;
    while (((unsigned char)*end & 0xc0U) == 0x80)
        end++;
    return label("...%s", end);
}

/* The set ends at its bracket. */
static bool is_in_set(char letter, const char *set)
{
    for (const char *last = set; *set && *set != ']'; set = last + 1) {
        last = set[1] == '-' && set[2] != ']' ? set + 2 : set;
        if (letter >= ascii_lower(*set) && letter <= ascii_lower(*last))
            return true;
    }
    return false;
}

const char *text_match(const char *text, const char *pattern)
{
    for (; *pattern && *pattern != '*'; pattern++, text++) {
        const char *set = *pattern == '#' ? "0-9]" : pattern + 1;
        const bool is_set = *pattern == '#' || *pattern == '[';
        if (is_set ? !is_in_set(ascii_lower(*text), set)
                   : ascii_lower(*text) != ascii_lower(*pattern))
            return NULL;
        if (*pattern == '[')
            pattern += strcspn(pattern, "]");
    }
    if (!*pattern)
        return text;
    for (;; text++) {
        const bool is_last = *text == '\0';
        const char *rest = text_match(text, pattern + 1);
        if (rest || is_last)
            return rest;
    }
}

char *text_cut_line(char **rest)
{
    char *line = *rest;
    *rest = strchr(line, '\n');
    if (*rest)
        *(*rest)++ = '\0';
    return line;
}

bool text_next_item(const char **list, struct label *item)
{
    if (!*list)
        return false;
    const size_t length = strcspn(*list, ",");
    char raw[sizeof item->text];
    snprintf(raw, sizeof raw, "%.*s", (int)MIN(length, sizeof raw - 1), *list);
    *item = label("%s", text_trim(raw));
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return true;
}

bool text_to_int(const char *text, int32_t min, int32_t max, int32_t *value)
{
    char *end = NULL;
    const long long number = strtoll(text, &end, 10);
    if (end == text || *end || number < min || number > max)
        return false;
    *value = (int32_t)number;
    return true;
}

bool text_to_bool(const char *text, bool *value)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text_same(text, words[i])) {
            *value = i % 2 == 1;
            return true;
        }
    }
    return false;
}

size_t text_line_bytes(const char *text, int width)
{
    const char *at = text;
    const char *last_break = NULL;
    for (int column = 0; *at && column < MAX(width, 1); column++) {
        text_next(&at);
        /* A number stays with the word after it, which is its unit. */
        if (*at == ' ' && (!isdigit((unsigned char)at[-1]) || !last_break))
            last_break = at;
    }
    return (size_t)((*at && last_break ? last_break : at) - text);
}

struct sentence text_sentence(const char *clause)
{
    struct sentence made = sentence("%s.", clause);
    made.text[0] = ascii_upper(made.text[0]);
    return made;
}
