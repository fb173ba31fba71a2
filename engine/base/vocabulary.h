/* The names of an enum's values. Parsing, help, completions and file formats all read these. */
#pragma once

#include "engine/base/text.h"

struct term {
    const char *name;
    const char *help; /* NULL where users never choose it */
};

struct vocabulary {
    const struct term *terms;
    int count;
};

#define VOCABULARY(terms)           \
    {                               \
        terms, (int)COUNT_OF(terms) \
    }

/* Ignores case. -1 if there is no such name. */
int vocabulary_find(const struct vocabulary *vocabulary, const char *name);
/* "a, b or c" */
struct label vocabulary_list(const struct vocabulary *vocabulary);

struct label vocabulary_list_some(const struct vocabulary *vocabulary, uint64_t set);

#define NAME_OF(vocabulary, value) ((vocabulary).terms[value].name)
#define HELP_OF(vocabulary, value) ((vocabulary).terms[value].help)
