/* The JSON report: what `--format json` prints and what doctor and compare read back. */
#pragma once

#include "engine/model/model.h"

#include <jansson.h>

enum { REPORT_FORMAT = 1 };
#define EXPERIMENTS_ALL (BIT(EXPERIMENT_COUNT) - 1)

/* The format, the machine and its GPUs: how a report and a recording's header both begin. */
json_t *report_describe(const struct model *model);
/* Turns what report_describe wrote back into events. */
bool report_read_description(const json_t *report, event_sink *sink, void *context,
                             struct fault *fault);

/* The machine, its GPUs, and what a set of experiments found. The caller owns the object, and may
 * add keys to it. */
json_t *report_create(const struct model *model, uint64_t experiment_set);
/* Appends each GPU copy result to "host", with its direction as "kernel", so that one CSV table can
 * show host and GPU rates together. */
void report_join_host_rows(json_t *report);
/* Folds a report into a fresh model. */
bool report_read(const json_t *report, struct model *model, struct fault *fault);
/* Whether this bwscope reads the "format" of a report or of a recording's header. */
bool report_check_format(const json_t *document, struct fault *fault);
