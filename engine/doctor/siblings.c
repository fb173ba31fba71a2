#include "engine/doctor/siblings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One rate of one subject. `usual` points to where the median for its kind is to be stored. */
struct member {
    struct label kind;
    double value;
    double *usual;
    size_t *kind_count; /* may be NULL */
};

static int by_kind_and_value(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    const int order = strcmp(a->kind.text, b->kind.text);
    return order ? order : (a->value > b->value) - (a->value < b->value);
}

/* Stores each kind's median in its members. It is the upper median, so that with two members the
 * slower one stands out. */
static void share_medians(struct member *members, size_t count)
{
    qsort(members, count, sizeof *members, by_kind_and_value);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(members[end].kind.text, members[first].kind.text) == 0)
            end++;
        for (size_t i = first; i < end; i++) {
            *members[i].usual = members[first + (end - first) / 2].value;
            if (members[i].kind_count)
                *members[i].kind_count = MAX(*members[i].kind_count, end - first - 1);
        }
    }
}

void siblings_find(struct subject *subjects, size_t count)
{
    struct member *members = allocate(count * (HOST_DIRECTION_COUNT + 1), sizeof *members);
    size_t member_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct subject *subject = &subjects[i];
        const struct machine_info *machine = &subject->model->machine;
        const char *name = gpu_short_name(&subject->gpu->info);
        subject->siblings = (struct rates){{NAN, NAN}};
        subject->usual_host_gb_per_s = NAN;
        for (int direction = 0; direction < HOST_DIRECTION_COUNT; direction++)
            if (!isnan(subject->pinned.gb_per_s[direction]))
                members[member_count++] = (struct member){
                    label("way %d %s", direction, name), subject->pinned.gb_per_s[direction],
                    &subject->siblings.gb_per_s[direction], &subject->sibling_count};
        if (machine->cpu[0] && !isnan(subject->host_gb_per_s))
            members[member_count++] =
                (struct member){label("host %d %s", machine->cpu_count, machine->cpu),
                                subject->host_gb_per_s, &subject->usual_host_gb_per_s, NULL};
    }
    share_medians(members, member_count);
    free(members);
}
