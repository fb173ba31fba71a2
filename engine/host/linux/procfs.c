#include "engine/host/linux/procfs.h"

#include "engine/base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *procfs_root = "";

FILE *procfs_open(const char *path)
{
    char whole[2 * PATH_MAX];
    snprintf(whole, sizeof whole, "%s%s", procfs_root, path);
    return fopen(whole, "re");
}

struct file_line procfs_line(const char *key, const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_INTO(path, sizeof path, path_format);
    struct file_line found = {""};
    struct file_line line;
    FILE *file = procfs_open(path);
    if (!file)
        return found;
    while (fgets(line.text, sizeof line.text, file)) {
        if (strncmp(line.text, key, strlen(key)) == 0) {
            char *rest = line.text + strlen(key);
            snprintf(found.text, sizeof found.text, "%s", text_trim(rest + strspn(rest, " \t:")));
            break;
        }
    }
    fclose(file);
    return found;
}

void for_each_in_list(const char *list, void (*each)(void *context, int member), void *context)
{
    for (char *end = NULL; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        const long first = strtol(list, &end, 10);
        const long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long member = first; member <= last && member < CPU_MAX; member++)
            each(context, (int)member);
    }
}

uint64_t leading_number(const char *text)
{
    return strtoull(text, NULL, 10);
}

bool path_go_up(char *folder)
{
    char *slash = strrchr(folder, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}
