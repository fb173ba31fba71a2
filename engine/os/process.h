/* This process, and the copies of its program that it starts. Lists of words end with NULL. */
#pragma once

#include "engine/base/common.h"

/* What --version adds about this system's build, and the quote that its shells take. */
extern const char process_caveat[];
extern const char shell_quote;

/* Makes the process fit to run `main`, runs it, and returns its status. */
int process_run(int count, char **words, int (*main)(int count, char **words));
/* Ends it at once, though a thread may be stuck in the driver. */
_Noreturn void process_end(int status);
int32_t process_id(void);
/* What lists of processes call it, where that can be chosen. */
void process_set_name(const char *name);
/* Sets a variable of the environment, unless it is set. */
void process_default_variable(const char *name, const char *value);
/* Starts the program afresh in this one's place. It returns only on failure, with errno set. */
void process_restart(char **words);

/* A child whose standard input and standard error lead to its parent. It sees the end of its input
 * when the parent ends, however that happens. NULL on failure, with errno set. */
struct tethered *tethered_start(char **words, int32_t *pid);
/* Sends it a byte, without blocking. False once it has ended or written a complaint. */
bool tethered_beat(struct tethered *child, char *complaint, size_t capacity);
void tethered_kill(struct tethered *child);
/* Frees a killed child if it has gone, or if `for_good` is set. Returns whether it did. */
bool tethered_reap(struct tethered *child, bool for_good);
