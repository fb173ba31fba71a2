#include "engine/base/vocabulary.h"

#include <strings.h>

int vocabulary_find(const struct vocabulary *vocabulary, const char *name)
{
    for (int i = 0; i < vocabulary->count; i++)
        if (strcasecmp(vocabulary->terms[i].name, name) == 0)
            return i;
    return -1;
}

struct label vocabulary_list(const struct vocabulary *vocabulary)
{
    struct label list = {""};
    for (int i = 0; i < vocabulary->count; i++)
        text_join(list.text, sizeof list.text, i + 1 == vocabulary->count ? " or " : ", ",
                  vocabulary->terms[i].name);
    return list;
}
