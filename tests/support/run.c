#include "tests/support/run.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char scratch[] = "/tmp/bwscope-test-XXXXXX";

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void)
{
    if (strstr(scratch, "XXXXXX")) {
        assert_non_null(mkdtemp(scratch));
        atexit(remove_scratch);
    }
    return scratch;
}

void scratch_write(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", scratch_folder(), name);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static const char *read_scratch(const char *name, char **text)
{
    FILE *file = fopen(label("%s/%s", scratch_folder(), name).text, "re");
    assert_non_null(file);
    free(*text);
    *text = NULL;
    size_t capacity = 0;
    const bool any = getdelim(text, &capacity, '\0', file) > 0;
    fclose(file);
    return any ? *text : "";
}

static struct outcome run_with(const char *format, va_list arguments)
{
    static char *out;
    static char *err;
    char command[4096];
    char whole[sizeof command + 128];
    vsnprintf(command, sizeof command, format, arguments);
    snprintf(whole, sizeof whole, "cd %s && { %s\n} </dev/null >.out 2>.err", scratch_folder(),
             command);
    const int status = system(whole);
    const struct outcome outcome = {WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                                    read_scratch(".out", &out), read_scratch(".err", &err)};
    assert_lacks(outcome.err, "Sanitizer");
    assert_lacks(outcome.err, "runtime error");
    return outcome;
}

struct outcome run_shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const struct outcome outcome = run_with(format, arguments);
    va_end(arguments);
    return outcome;
}

json_t *run_json(const char *format, ...)
{
    static json_t *value;
    va_list arguments;
    va_start(arguments, format);
    const struct outcome outcome = run_with(format, arguments);
    va_end(arguments);
    json_decref(value);
    value = json_loads(outcome.out, 0, NULL);
    if (outcome.status != 0 || !value)
        fail_msg("exit status %d:\n%s\n%s", outcome.status, outcome.err, outcome.out);
    return value;
}

struct outcome check_run(struct outcome outcome, int status, const char *part, const char *file,
                         int line)
{
    if (outcome.status != status) {
        print_error("exit status %d, not %d:\n%s\n", outcome.status, status, outcome.err);
        _fail(file, line);
    }
    check_contains(status == 0 ? outcome.out : outcome.err, part, true, file, line);
    return outcome;
}

void require_program(const char *name)
{
    if (run_shell("command -v %s", name).status != 0)
        skip();
}
