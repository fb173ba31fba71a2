#include "engine/doctor/subject.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One rate of one subject. `usual` points to where the median for its kind is to be stored. */
struct member {
    struct label kind;
    const struct subject *subject;
    double value;
    double *usual;
    size_t *kind_count; /* may be NULL */
};

/* Several runs in one file are most often one GPU, measured again with other options. */
static bool may_be_one_gpu(const struct subject *a, const struct subject *b)
{
    const struct gpu_info *ours = &a->gpu->info;
    const struct gpu_info *theirs = &b->gpu->info;
    if (a->source == b->source)
        return a == b;
    /* Every simulated machine numbers its GPUs alike. */
    if (ours->uuid[0] && theirs->uuid[0])
        return !a->model->machine.simulated && strcmp(ours->uuid, theirs->uuid) == 0;
    return a->origin && b->origin && strcmp(a->origin, b->origin) == 0 && a->index == b->index;
}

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
        const struct member *median = &members[first + (end - first) / 2];
        for (size_t i = first; i < end; i++) {
            if (may_be_one_gpu(members[i].subject, median->subject))
                continue;
            *members[i].usual = median->value;
            if (members[i].kind_count)
                *members[i].kind_count = MAX(*members[i].kind_count, end - first - 1);
        }
    }
}

static void find_run_spreads(struct subject *subjects, size_t count, struct member *members)
{
    size_t used = 0;
    FOR_EACH (struct subject, it, subjects, count) {
        for (int direction = 0; direction < HOST_DIRECTION_COUNT; direction++)
            if (it->pinned.gb_per_s[direction] > 0 && !it->by_kernel)
                members[used++] =
                    (struct member){label("%d %d %s %s", direction, it->index,
                                          link_name(it->path).text, gpu_short_name(&it->gpu->info)),
                                    it, it->pinned.gb_per_s[direction], &it->run_spread};
    }
    qsort(members, used, sizeof *members, by_kind_and_value);
    for (size_t first = 0, end = 0; first < used; first = end) {
        while (end < used && strcmp(members[end].kind.text, members[first].kind.text) == 0)
            end++;
        for (size_t i = first; i < end; i++)
            *members[i].usual =
                fmax(*members[i].usual, members[end - 1].value / members[first].value - 1);
    }
}

void siblings_find(struct subject *subjects, size_t count)
{
    struct member *members = allocate(count * (HOST_DIRECTION_COUNT + 1), sizeof *members);
    size_t member_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct subject *subject = &subjects[i];
        const struct machine_info *machine = &subject->model->machine;
        /* GPUs without a name are compared only with those in their own run. */
        const struct label name = subject->gpu->info.name[0]
                                      ? label("%s", gpu_short_name(&subject->gpu->info))
                                      : label("run %d", subject->source);
        subject->siblings = (struct rates){{NAN, NAN}};
        subject->usual_host_gb_per_s = NAN;
        for (int direction = 0; direction < HOST_DIRECTION_COUNT; direction++)
            if (!isnan(subject->pinned.gb_per_s[direction]))
                members[member_count++] = (struct member){
                    label("way %d %d %s", direction, subject->by_kernel, name.text), subject,
                    subject->pinned.gb_per_s[direction], &subject->siblings.gb_per_s[direction],
                    &subject->sibling_count};
        if (machine->cpu[0] && !isnan(subject->host_gb_per_s))
            members[member_count++] =
                (struct member){label("host %d %s", machine->cpu_count, machine->cpu), subject,
                                subject->host_gb_per_s, &subject->usual_host_gb_per_s, NULL};
    }
    share_medians(members, member_count);
    find_run_spreads(subjects, count, members);
    free(members);
}
