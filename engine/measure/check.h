/* Checks that copies deliver the right bytes. */
#pragma once

#include "engine/measure/task.h"

/* Copies a pattern over a poisoned destination and compares; wrong data becomes a fault of the
 * device. The streams must be idle. Returns how long the copy took. */
int64_t check_copy(struct task *task, enum direction direction);
