#include "engine/formats/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

FILE *input_open(const char *path, struct fault *fault)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file) {
        fault_input(fault, "%s", strerror(errno));
        fault_locate(fault, path, 0);
    }
    return file;
}

void input_close(FILE *file)
{
    if (file && file != stdin)
        fclose(file);
}

/* The descriptor by which this process inherited a file, preferring one for writing; or -1. */
static int inherited_descriptor(const struct stat *file)
{
    enum { INHERITED_MAX = 256 };
    int found = -1;
    for (int fd = 0; fd < INHERITED_MAX; fd++) {
        struct stat info;
        if (fcntl(fd, F_GETFD) != 0 || fstat(fd, &info) != 0 || info.st_dev != file->st_dev ||
            info.st_ino != file->st_ino)
            continue;
        if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
            return fd;
        found = fd;
    }
    return found;
}

struct output output_open(const char *path, bool overwrite, struct fault *fault)
{
    struct stat info;
    const bool exists = stat(path, &info) == 0;
    /* A device or a named pipe needs no --overwrite, as it has no content to lose. */
    const bool is_file = !exists || S_ISREG(info.st_mode);
    const int inherited = exists && is_file ? inherited_descriptor(&info) : -1;
    struct output output = {.fd = -1, .replaces = is_file && inherited < 0};
    if (inherited < 0)
        output.fd =
            open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (overwrite || !is_file ? 0 : O_EXCL), 0666);
    else if ((fcntl(inherited, F_GETFL) & O_ACCMODE) != O_RDONLY)
        output.fd = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
    if (output.fd >= 0)
        return output;
    if (inherited >= 0)
        fault_set(fault, FAULT_INPUT, "Choose another name.", "it is this command's input");
    else
        fault_set(fault, FAULT_INPUT,
                  errno == EEXIST ? "Choose another name, or add --overwrite." : NULL, "%s",
                  strerror(errno));
    fault_locate(fault, path, 0);
    return output;
}

bool input_is_uncompressed(const char *bytes, size_t size_bytes, struct fault *fault)
{
    static const struct {
        const char *magic, *name, *unpack;
    } formats[] = {
        {"\x1f\x8b", "gzip", "zcat"},      {"\x28\xb5\x2f\xfd", "zstd", "zstdcat"},
        {"\xfd\x37zXZ", "xz", "xzcat"},    {"BZh91AY", "bzip2", "bzcat"},
        {"PK\x03\x04", "zip", "unzip -p"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const size_t length = strlen(formats[i].magic);
        if (size_bytes >= length && memcmp(bytes, formats[i].magic, length) == 0)
            return fault_set(
                fault, FAULT_INPUT,
                label("Unpack it, or pipe '%s FILE' in and name the file -.", formats[i].unpack)
                    .text,
                "it is compressed with %s", formats[i].name);
    }
    return true;
}

/* Converts `text` to UTF-8 in place. Its buffer must hold twice `size_bytes`. */
static bool from_utf16(char *text, size_t *size_bytes)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    char *original = memcpy(allocate(*size_bytes, 1), text, *size_bytes);
    char *from = original;
    char *to = text;
    size_t left = *size_bytes;
    size_t room = 2 * *size_bytes;
    const bool whole = iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    free(original);
    *size_bytes = (size_t)(to - text);
    return whole;
}

char *text_decode(const char *bytes, size_t size_bytes, struct fault *fault)
{
    if (!input_is_uncompressed(bytes, size_bytes, fault))
        return NULL;
    char *text = memcpy(allocate(2 * size_bytes + 4, 1), bytes, size_bytes);
    const bool utf16 = memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0;
    if ((utf16 && !from_utf16(text, &size_bytes)) || memchr(text, '\0', size_bytes)) {
        free(text);
        fault_input(fault, "this is not a text file: save it as UTF-8");
        return NULL;
    }
    text[size_bytes] = '\0';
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

char *text_file_read_rest(FILE *file, const char *head, size_t head_bytes, struct fault *fault)
{
    char *bytes = NULL;
    size_t size_bytes = 0;
    FILE *whole = open_memstream(&bytes, &size_bytes);
    if (!whole)
        abort();
    size_t total = fwrite(head, 1, head_bytes, whole);
    char block[16384];
    for (size_t count;
         total <= TEXT_FILE_MAX_BYTES && (count = fread(block, 1, sizeof block, file));)
        total += fwrite(block, 1, count, whole);
    const int error = ferror(file) ? errno : 0;
    fclose(whole);
    char *text = NULL;
    if (error)
        fault_input(fault, "%s", strerror(error));
    else if (total > TEXT_FILE_MAX_BYTES && input_is_uncompressed(bytes, size_bytes, fault))
        fault_input(fault, "it is larger than 16 MiB, the limit for all but recordings");
    else if (total <= TEXT_FILE_MAX_BYTES)
        text = text_decode(bytes, size_bytes, fault);
    free(bytes);
    return text;
}

char *text_file_read(const char *path, struct fault *fault)
{
    FILE *file = input_open(path, fault);
    if (!file)
        return NULL;
    char *text = text_file_read_rest(file, "", 0, fault);
    input_close(file);
    if (!text)
        fault_locate(fault, input_name(path), 0);
    return text;
}
