#include "cli/trace/own_files.h"

#include "cli/print/output.h"
#include "engine/formats/text_file.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What may stand beside a path in an option such as --data=x, or in a command for a shell. */
#define AROUND_PATHS " \t\n=:,;|&<>()'\"@"

static bool is_same(const struct stat *first, const struct stat *second)
{
    return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

/* Writes the last part of a path, and the state of the folder that it is in. */
static bool split(const char *path, char name[static PATH_MAX], struct stat *folder)
{
    char copy[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(name, PATH_MAX, "%s", slash ? slash + 1 : path);
    snprintf(copy, sizeof copy, "%s", path);
    return stat(dirname(copy), folder) == 0;
}

bool paths_are_one_file(const char *first, const char *second)
{
    struct stat infos[2];
    char names[2][PATH_MAX];
    if (stat(first, &infos[0]) == 0)
        return S_ISREG(infos[0].st_mode) && stat(second, &infos[1]) == 0 &&
               is_same(&infos[0], &infos[1]);
    return split(first, names[0], &infos[0]) && split(second, names[1], &infos[1]) &&
           is_same(&infos[0], &infos[1]) && strcmp(names[0], names[1]) == 0;
}

/* Tries each part of a text, under the folder that the part names if `name` is not NULL. */
static bool has_part(const char *text, const char *separators, const char *name, const char *path)
{
    for (size_t length = 0; text && *text; text += length + (text[length] != '\0')) {
        char part[PATH_MAX];
        length = strcspn(text, separators);
        snprintf(part, sizeof part, "%.*s%s%s", (int)length, text, name ? "/" : "",
                 name ? name : "");
        if (length && paths_are_one_file(path, part))
            return true;
    }
    return false;
}

/* Python finds the module a.b in a/b.py or in a/b/__main__.py. */
static bool is_module(const char *path, const char *module)
{
    char stem[PATH_MAX / 2];
    char file[PATH_MAX];
    snprintf(stem, sizeof stem, "%s", module);
    for (char *dot = stem; (dot = strchr(dot, '.'));)
        *dot = '/';
    snprintf(file, sizeof file, "%s.py", stem);
    return paths_are_one_file(path, file) || has_part(stem, "", "__main__.py", path);
}

static bool is_named(const char *path, char *const *words)
{
    if (has_part(getenv("PATH"), ":", words[0], path))
        return true;
    for (; *words; words++) {
        const char *value = strchr(*words, '=');
        if (paths_are_one_file(path, *words) || (value && paths_are_one_file(path, value + 1)) ||
            has_part(*words, AROUND_PATHS, NULL, path) ||
            (strcmp(*words, "-m") == 0 && words[1] && is_module(path, words[1])))
            return true;
    }
    return false;
}

bool own_file_is_apart(const char *option, const char *path, char *const *words,
                       struct fault *fault)
{
    /* These are streams, which are only added to. */
    if (!path || !words || strcmp(path, "-") == 0 || text_after(path, "/dev/std") ||
        !is_named(path, words))
        return true;
    return fault_set(fault, FAULT_INPUT, label("Give %s another name.", option).text,
                     "%s would replace %s, which the program's command line names", option,
                     text_path_end(path).text);
}

bool late_output_open(struct late_output *output, const char *path, int standard_fd,
                      struct fault *fault)
{
    const struct output opened = path && strcmp(path, "-") != 0 ? output_open(path, true, fault)
                                                                : (struct output){standard_fd};
    *output = (struct late_output){path, opened.fd, opened.replaces};
    fstat(opened.fd, &output->found);
    return opened.fd >= 0;
}

bool late_output_prepare(const struct late_output *output)
{
    struct stat now;
    if (!output->replaces || fstat(output->fd, &now) != 0 || now.st_size == 0)
        return true;
    if (now.st_size == output->found.st_size &&
        now.st_mtim.tv_sec == output->found.st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == output->found.st_mtim.tv_nsec)
        return ftruncate(output->fd, 0) == 0;
    print_warning("%s was written to while the program ran, so it is added to and not replaced",
                  text_path_end(output->path).text);
    return lseek(output->fd, 0, SEEK_END) >= 0;
}
