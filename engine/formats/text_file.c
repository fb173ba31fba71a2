#include "engine/formats/text_file.h"

#include "engine/os/unicode.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

int input_open(const char *path, struct fault *fault)
{
    const int fd = strcmp(path, "-") == 0 ? STANDARD_INPUT : file_open(path);
    if (fd < 0) {
        fault_input(fault, "%s", strerror(errno));
        fault_locate(fault, path, 0);
    }
    return fd;
}

void input_close(int fd)
{
    if (fd > STANDARD_INPUT)
        file_close(fd);
}

struct output output_open(const char *path, bool overwrite, struct fault *fault)
{
    const struct output output = file_create(path, overwrite);
    if (output.fd >= 0)
        return output;
    if (errno == EBUSY)
        fault_set(fault, FAULT_INPUT, "Choose another name.", "it is this command's input");
    else
        fault_set(fault, FAULT_INPUT,
                  errno == EEXIST ? "Choose another name, or add --overwrite." : NULL, "%s",
                  strerror(errno));
    fault_locate(fault, path, 0);
    return output;
}

char *text_decode(const char *bytes, size_t size_bytes, struct fault *fault)
{
    char *text = memcpy(allocate(size_bytes + 2, 1), bytes, size_bytes);
    int64_t length = (int64_t)size_bytes;
    if (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0) {
        char *wide = text;
        text = allocate(2 * size_bytes + 1, 1);
        length = utf16_to_utf8(wide, size_bytes, text);
        free(wide);
    }
    if (length < 0 || memchr(text, '\0', (size_t)length)) {
        free(text);
        fault_set(fault, FAULT_INPUT, "Unpack it if it is compressed, or save it as UTF-8.",
                  "this is not a text file");
        return NULL;
    }
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (strncmp(from, "\xef\xbb\xbf", 3) == 0) {
            from += 2;
        } else if (strncmp(from, "\xc2\xa0", 2) == 0) {
            *to++ = ' ';
            from++;
        } else if (*from != '\r') {
            *to++ = *from;
        } else {
            /* Returns before a line feed belong to it. Any others end a line each. */
            const size_t returns = strspn(from, "\r");
            const size_t line_ends = from[returns] == '\n' ? 0 : returns;
            to = (char *)memset(to, '\n', line_ends) + line_ends;
            from += returns - 1;
        }
    }
    *to = '\0';
    return text;
}

char *text_file_read_rest(int fd, const char *head, size_t head_bytes, struct fault *fault)
{
    /* Pages that are never touched cost nothing. */
    const size_t capacity = TEXT_FILE_MAX_BYTES + 1;
    char *bytes = memcpy(allocate(capacity, 1), head, head_bytes);
    size_t size_bytes = head_bytes;
    int64_t count = 0;
    while (size_bytes < capacity &&
           (count = file_read(fd, bytes + size_bytes, capacity - size_bytes)) > 0)
        size_bytes += (size_t)count;
    char *text = NULL;
    if (count < 0)
        fault_input(fault, "%s", strerror(errno));
    else if (size_bytes == capacity)
        fault_input(fault,
                    "it is larger than 16 MiB, the limit for all but recordings in plain UTF-8");
    else
        text = text_decode(bytes, size_bytes, fault);
    free(bytes);
    return text;
}

char *text_file_read(const char *path, struct fault *fault)
{
    const int fd = input_open(path, fault);
    if (fd < 0)
        return NULL;
    char *text = text_file_read_rest(fd, "", 0, fault);
    input_close(fd);
    if (!text)
        fault_locate(fault, input_name(path), 0);
    return text;
}
