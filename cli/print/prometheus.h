/* Prometheus' text format, with its conventions: base units, and facts as labels of an _info gauge.
 */
#pragma once

#include "engine/model/model.h"

#include <jansson.h>

/* Starts a gauge in Prometheus' text format. */
void prometheus_gauge(const char *name, const char *help);
/* Takes ownership of `labels`, which is an object of strings, integers and booleans, or NULL. A NAN
 * value prints nothing. */
void prometheus_value(const char *name, json_t *labels, double value);
/* The gauges for a model's GPUs and for a set of experiments' results. */
void print_prometheus(const struct model *model, uint64_t experiment_set);
