/* Structs to JSON and back, from a table of their fields, so that the two cannot disagree.
 *
 * Reading checks every value against its range. A missing or null field keeps the value that the
 * struct had, and an unknown one is ignored. */
#pragma once

#include "engine/base/fault.h"

#include <jansson.h>

enum field_type {
    FIELD_BOOL,
    FIELD_INT,    /* int32_t from `min` to `max`; -1 is written as null */
    FIELD_COUNT,  /* a 64-bit integer that is not negative */
    FIELD_SIZE,   /* the same, where 0 means unknown and is written as null */
    FIELD_NUMBER, /* a double that is not negative; NAN is written as null */
    FIELD_TEXT,   /* empty is written as null */
    FIELD_CHOICE, /* an enum, by name */
    FIELD_SET,    /* a uint64_t set: of names if there are `choices`, else of numbers */
    FIELD_LINK,
    FIELD_NODE,   /* a --numa setting */
    FIELD_OBJECT, /* a nested struct; if it has no name, its fields go in the enclosing object */
    FIELD_ARRAY,  /* up to `max` structs; their count is the int32_t at `count_offset` */
    FIELD_COUNTS, /* an array of uint64_t, written without its trailing zeros */
};

struct field {
    const char *name;
    enum field_type type;
    size_t offset, size; /* a size of 0 ends a table */
    int32_t min, max;
    const struct vocabulary *choices;
    const struct field *fields;
    size_t count_offset;
};

void fields_write(const struct field *fields, const void *from, json_t *object);
bool fields_read(const struct field *fields, const json_t *object, void *to, struct fault *fault);

/* Null for NAN. */
json_t *json_number_or_null(double value);
/* Null for -1. */
json_t *json_index_or_null(int32_t index);
/* A set, as an array of numbers. */
json_t *json_set_members(uint64_t set);
/* Flags for json_dump. No measurement is accurate to more than six digits. */
#define JSON_STYLE (JSON_REAL_PRECISION(6) | JSON_ENSURE_ASCII)
