#include "engine/import/paste_text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct line {
    int64_t number;
    const char *whole;
    const char *prefix; /* NULL if the line belongs to no named writer */
    int prefix_length;
    const char *rest; /* what follows the prefix */
};

/* Drops the colour codes that a terminal's log keeps. */
static void uncolour(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        const char *end =
            from[0] == '\033' && from[1] == '[' ? from + 2 + strspn(from + 2, "0123456789;") : NULL;
        if (end && (*end == 'm' || *end == 'K'))
            from = end;
        else
            *to++ = *from;
    }
    *to = '\0';
}

static const char *after_quote_marks(const char *line)
{
    while (*line && strchr(" \t>|`#*-+", *line) &&
           !(strchr("-+", *line) && isdigit((unsigned char)line[1])))
        line++;
    return line;
}

/* What follows the first of the patterns, which end with NULL, that matches; or else `text`. */
static const char *after_any(const char *text, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (text_match(text, *patterns))
            return text_match(text, *patterns);
    return text;
}
#define AFTER_ANY(text, ...) after_any(text, (const char *const[]){__VA_ARGS__, NULL})

static const char *after_all(const char *text, const char *set)
{
    return text + strspn(text, set);
}

/* A date and time or the kernel's seconds, then perhaps a level, then perhaps syslog's sender. */
static const char *after_timestamp(const char *line)
{
    static const char digits[] = "0123456789";
    line = after_quote_marks(line);
    const char *start = line + (*line == '[');
    const char *time = text_match(
        AFTER_ANY(start, "####[-/]##[-/]##[T _]", "[a-z][a-z][a-z] [ 0-9]# ", "[a-z][a-z][a-z] # "),
        "##:##:##");
    const char *seconds = text_match(after_all(after_all(start, " "), digits), ".###");
    if (!time && !(seconds && *after_all(seconds, digits) == ']'))
        return line;
    const char *at = after_all(time ? AFTER_ANY(time, "[.,]#") : seconds, digits);
    at = AFTER_ANY(at, "Z", "[-+]##:##", "[-+]####", " [-+]##:##", " [-+]####", " UTC");
    at = AFTER_ANY(at, "]:", "]", ":");
    const char *level = after_all(at, " -|[");
    const char *after_level =
        AFTER_ANY(level, "INFO", "DEBUG", "WARNING", "WARN", "ERROR", "stdout F");
    if (after_level > level)
        at = AFTER_ANY(after_level, "]:", "]", ":");
    int sender = 0;
    sscanf(label("%.95s", at).text, "%*1[ ]%*[^ ]%*1[ ]%*[^ [][%*[0-9]]:%n", &sender);
    return after_quote_marks(at + sender);
}

/* Finds what may be a prefix: "node7: " from pdsh and srun, "[1,0]<stdout>:" from mpirun,
 * "[pod/x] " from kubectl, or "job-1 | " from docker compose. */
static void find_prefix(struct line *line)
{
    const char *text = line->whole;
    const bool bracketed = *text == '[';
    size_t length = 0;
    while (bracketed ? text[length + 1] && text[length + 1] != ']'
                     : isalnum((unsigned char)text[length]) ||
                           (text[length] && strchr("_.@-", text[length])))
        length++;
    const char *end = text + length + bracketed;
    if (bracketed && *end == ']')
        end = text_after(end, "]<stdout>:") ? text_after(end, "]<stdout>:") : end + 1;
    else if (*end == ':' && (!end[1] || isspace((unsigned char)end[1])))
        end++;
    else if (*end == ' ' && end[strspn(end, " ")] == '|')
        end += strspn(end, " ") + 1;
    else
        return;
    if (length == 0 || length >= sizeof(struct label))
        return;
    line->prefix = text + bracketed;
    line->prefix_length = (int)length;
    line->rest = after_timestamp(end);
}

/* "kernel:" and "NOTE:" look like prefixes too. A word is one only if, somewhere, a line that only
 * a tool writes comes after it. */
static bool starts_as_a_tool(const char *line)
{
    static const char *const starts[] = {
        "Host to Device Bandwidth",
        "Device to Host Bandwidth",
        "Device to Device Bandwidth",
        "bandwidthTest-",
        "Transfer Size (Bytes)",
        "[CUDA Bandwidth Test]",
        "nvbandwidth Version",
        "memcpy CE ",
        "memcpy SM ",
        "Unidirectional P2P=",
        "[P2P (Peer-to-Peer)",
        "GPU Link Info",
        "LnkCap:",
        "LnkSta:",
        "memcopy:",
        "Peer access from ",
        "cudaMemcpyPeer / ",
        "Verification error @",
        "PCIe Generation",
        "\"format\":",
        "{\"format\":",
        "\"nvbandwidth\"",
    };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_after(line, starts[i]))
            return true;
    /* nvidia-smi's CSV header starts with whatever was asked for first. */
    const char *column = strstr(line, "pcie.link.");
    return column && strpbrk(line, ",;\t") && !strstr(line, "--query");
}

/* The number that an editor, cat -n or grep -n has put before a line, or -1. "3: " is srun's. */
static long line_number_of(const char *line, const char **rest)
{
    char *end = NULL;
    const long number = isdigit((unsigned char)*line) ? strtol(line, &end, 10) : -1;
    if (number < 0 || number > INT32_MAX ||
        !(!*end || strchr(" \t|", *end) || (*end == '.' && !isdigit((unsigned char)end[1])) ||
          (strchr(":-", *end) && (end[1] != ' ' || end[2] == ' '))))
        return -1;
    *rest = after_quote_marks(end + (*end != '\0'));
    return number;
}

/* A matrix's rows count up too, so numbers are taken off only if a tool's line is behind one. */
static void drop_line_numbers(struct line *lines, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = MAX(end, first + 1)) {
        const char *rest = NULL;
        const long start = line_number_of(lines[first].whole, &rest);
        long next = start;
        bool real = false;
        for (end = first; start >= 0 && end < count; end++) {
            if (!lines[end].whole[0])
                continue;
            if (line_number_of(lines[end].whole, &rest) != next)
                break;
            real |= starts_as_a_tool(rest);
            next++;
        }
        for (size_t i = first; real && next > start + 1 && i < end; i++)
            line_number_of(lines[i].whole, &lines[i].whole);
    }
}

static int by_prefix(const struct line *a, const struct line *b)
{
    if (a->prefix_length != b->prefix_length || !a->prefix_length)
        return a->prefix_length - b->prefix_length;
    return memcmp(a->prefix, b->prefix, (size_t)a->prefix_length);
}

static int by_prefix_and_number(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    const int order = by_prefix(a, b);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

static size_t end_of_group(const struct line *lines, size_t count, size_t first)
{
    size_t end = first;
    while (end < count && by_prefix(&lines[first], &lines[end]) == 0)
        end++;
    return end;
}

/* Sorts the lines by writer. */
static void group_lines(struct line *lines, size_t count)
{
    qsort(lines, count, sizeof *lines, by_prefix_and_number);
    for (size_t first = 0, end = 0; first < count; first = end) {
        end = end_of_group(lines, count, first);
        bool real = false;
        for (size_t i = first; i < end && lines[i].prefix; i++)
            real |= starts_as_a_tool(lines[i].rest);
        for (size_t i = first; i < end && !real; i++)
            lines[i] = (struct line){lines[i].number, .rest = lines[i].whole};
    }
    qsort(lines, count, sizeof *lines, by_prefix_and_number);
}

/* The file's last line is the one without a line end, so it gets none here either. */
static bool send_group(const struct line *lines, size_t count, int64_t last_number,
                       paste_stream_sink *sink, void *context)
{
    size_t size_bytes = 1;
    for (size_t i = 0; i < count; i++)
        size_bytes += strlen(lines[i].rest) + 1;
    char *text = allocate(size_bytes, 1);
    int64_t *numbers = allocate(count, sizeof *numbers);
    char *at = text;
    for (size_t i = 0; i < count; i++) {
        at = (char *)memcpy(at, lines[i].rest, strlen(lines[i].rest)) + strlen(lines[i].rest);
        *at++ = lines[i].number < last_number ? '\n' : '\0';
        numbers[i] = lines[i].number;
    }
    const struct label prefix =
        label("%.*s", lines->prefix_length, lines->prefix ? lines->prefix : "");
    const bool goes_on = sink(context, &(struct paste_stream){prefix, text, numbers});
    free(numbers);
    free(text);
    return goes_on;
}

void paste_text_split(char *text, paste_stream_sink *sink, void *context)
{
    uncolour(text);
    struct line *lines = NULL;
    size_t count = 0;
    for (; text; count++) {
        lines = grow(lines, count, sizeof *lines);
        lines[count] = (struct line){(int64_t)count + 1, after_timestamp(text_cut_line(&text))};
    }
    drop_line_numbers(lines, count);
    for (size_t i = 0; i < count; i++)
        find_prefix(&lines[i]);
    if (!lines)
        return;
    group_lines(lines, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        end = end_of_group(lines, count, first);
        if (!send_group(lines + first, end - first, (int64_t)count, sink, context))
            break;
    }
    free(lines);
}
