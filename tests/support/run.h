/* Helpers that the tests share. Each fails the running test if it cannot do its job. */
#pragma once

#include "engine/device/sim/scenario.h"
#include "engine/model/model.h"

#include <jansson.h>

/* cmocka.h needs these before it. */
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define assert_near(value, expected, percent) \
    check_near(value, expected, percent, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, false, __FILE__, __LINE__)
void check_near(double value, double expected, double percent, const char *file, int line);
void check_contains(const char *text, const char *part, bool wanted, const char *file, int line);

/* What a command did. It is valid until the next call of run_shell. */
struct outcome {
    int status;
    const char *out, *err;
};

/* Runs a shell command in a scratch folder that lasts as long as the test program. "$BWSCOPE" is
 * the binary there, and "$BWSCOPE_SOURCE" the source tree. */
struct outcome run_shell(const char *format, ...) PRINTF_LIKE(1);
/* The same, expecting exit status 0 and one JSON value, which lasts until the next call. */
json_t *run_json(const char *format, ...) PRINTF_LIKE(1);
/* A value by its path, such as "results.0.gb_per_s"; NULL if there is none. */
json_t *json_at(json_t *root, const char *path);
const char *scratch_folder(void);
/* Writes a file under the scratch folder, with the folders on its way. */
void scratch_write(const char *name, const char *text);

/* Runs a shell command, which must end with that status and have `part` in what it prints: on
 * standard output for status 0, and else on standard error. */
#define assert_run(status, part, ...) \
    check_run(run_shell(__VA_ARGS__), status, part, __FILE__, __LINE__)
struct outcome check_run(struct outcome outcome, int status, const char *part, const char *file,
                         int line);
/* Skips the running test if a program is not installed. */
void require_program(const char *name);
int count_of_text(const char *text, const char *part);
