/* Gives a traced process's stacks their meaning: the user's line and the library's, the framework,
 * and what a sample was doing. The tables come from the process, so nothing in them is trusted. */
#pragma once

#include "engine/trace/analysis.h"

/* The places of all processes. Zeroed memory holds none. */
struct place_list {
    struct place *items; /* the first has the number 1 */
    size_t count;
    event_sink *sink; /* gets an EVENT_PLACE for each new one */
    void *context;
};

/* Adds a place, and returns its number. There must be room. */
int32_t place_list_add(struct place_list *list, struct place place);

struct places;

/* `folder` is the process's working folder. */
struct places *places_create(struct place_list *list, const struct wire_tables *tables,
                             bool runs_python, const char *folder);
void places_destroy(struct places *places);
/* It comes before the call that it was taken for. Its `stack` is within the table. */
void places_add_glimpse(struct places *places, const struct wire_span *span);
/* For a call or a sample, whose `stack` is within the table. */
struct origin places_origin(struct places *places, const struct wire_span *span);
