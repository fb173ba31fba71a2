/* Bounded strings, and the one place where text from outside is made harmless. */
#pragma once

#include "engine/base/common.h"

#include <stdarg.h>
#include <stdio.h>

/* A few words returned by value, to be used within one expression: printf("%s", label(...).text).
 */
struct label {
    char text[96];
};

struct label label(const char *format, ...) PRINTF_LIKE(1);

/* These write valid UTF-8 that fits, with '?' for each control character or stray byte. */
void text_copy(char *to, size_t capacity, const char *from);
void text_format(char *to, size_t capacity, const char *format, ...) PRINTF_LIKE(3);
void text_append(char *to, size_t capacity, const char *format, ...) PRINTF_LIKE(3);
/* The same for the arguments that follow `format` in a variadic function. */
#define FORMAT_INTO(to, capacity, format)              \
    do {                                               \
        char raw[1024];                                \
        va_list arguments;                             \
        va_start(arguments, format);                   \
        vsnprintf(raw, sizeof raw, format, arguments); \
        va_end(arguments);                             \
        text_copy(to, capacity, raw);                  \
    } while (0)
/* Appends `item` to a list, after `separator` unless it is the first. */
void text_join(char *to, size_t capacity, const char *separator, const char *item);

/* Decodes one character and moves past it; '?' for what may not reach a terminal, 0 at the end. */
uint32_t text_next(const char **text);
/* Writes a character as UTF-8 and returns its length. */
size_t text_encode(uint32_t character, char to[static 4]);
int text_length(const char *text);
/* How many bytes of a text make its first line, broken at a space to fit `width` characters. */
size_t text_line_bytes(const char *text, int width);

struct sentence {
    char text[400];
};

struct sentence sentence(const char *format, ...) PRINTF_LIKE(1);
/* Returns the clause with a capital letter and a full stop. */
struct sentence text_sentence(const char *clause);

/* Cuts white space from both ends, in place. */
char *text_trim(char *text);
/* Shortens a long path to its end, which names the file, to leave room for the rest of a
 * message. */
struct label text_path_end(const char *path);

/* Case is folded in ASCII only. The C library follows the locale, and in a Turkish one I is not the
 * capital of i. */
static inline char ascii_lower(char letter)
{
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

static inline char ascii_upper(char letter)
{
    return (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
}

/* These three ignore case. text_after returns what follows the prefix, or NULL. */
bool text_same(const char *a, const char *b);
const char *text_after(const char *text, const char *prefix);
const char *text_find(const char *text, const char *part);
/* What follows a match at the start of `text`, or NULL. In the pattern, # is a digit, [a-cx] one of
 * a set, and * as few characters as will do. */
const char *text_match(const char *text, const char *pattern);
/* Cuts the next line from `*rest`, which is NULL after the last. */
char *text_cut_line(char **rest);

/* Copies the next comma-separated item, trimmed. False when the list has run out. */
bool text_next_item(const char **list, struct label *item);
/* A whole decimal number within the limits, and nothing else. */
bool text_to_int(const char *text, int32_t min, int32_t max, int32_t *value);
/* Yes, no, true, false, on, off, 1 or 0. */
bool text_to_bool(const char *text, bool *value);
