#include "engine/base/vocabulary.h"

int vocabulary_find(const struct vocabulary *vocabulary, const char *name)
{
    for (int i = 0; i < vocabulary->count; i++)
        if (text_same(vocabulary->terms[i].name, name))
            return i;
    return -1;
}

struct label vocabulary_list_some(const struct vocabulary *vocabulary, uint64_t set)
{
    struct label list = {""};
    set &= BIT(vocabulary->count) - 1;
    FOR_EACH_BIT (i, set)
        text_join(list.text, sizeof list.text, bit_next(set, i + 1) < 0 ? " or " : ", ",
                  vocabulary->terms[i].name);
    return list;
}

struct label vocabulary_list(const struct vocabulary *vocabulary)
{
    return vocabulary_list_some(vocabulary, UINT64_MAX);
}
