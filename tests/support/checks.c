/* The helpers of run.h that need no shell, and so work on every system. */
#include "tests/support/run.h"

void check_near(double value, double expected, double percent, const char *file, int line)
{
    if (fabs(value - expected) <= fabs(expected) * percent / 100)
        return;
    print_error("%s:%d: %g is not within %g%% of %g\n", file, line, value, percent, expected);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line)
{
    if (text && (strstr(text, part) != NULL) == wanted)
        return;
    fprintf(stderr, "%s:%d: '%s' should %sbe in:\n%s\n", file, line, part, wanted ? "" : "not ",
            text ? text : "(null)");
    _fail(file, line);
}

json_t *json_at(json_t *root, const char *path)
{
    while (root && *path) {
        const size_t length = strcspn(path, ".");
        root = json_is_array(root) ? json_array_get(root, strtoul(path, NULL, 10))
                                   : json_object_get(root, label("%.*s", (int)length, path).text);
        path += length + (path[length] == '.');
    }
    return root;
}

int count_of_text(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}
