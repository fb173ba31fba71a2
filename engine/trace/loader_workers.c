#include "engine/trace/loader_workers.h"

#include "engine/base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* From Python 3.14 on, workers are the children of a fork server. */
enum { GENERATIONS = 2 };

static struct sentence first_line(const char *path)
{
    struct sentence line = {""};
    FILE *file = fopen(path, "re");
    if (file && !fgets(line.text, sizeof line.text, file))
        line.text[0] = '\0';
    if (file)
        fclose(file);
    return line;
}

static void find_workers(struct loader_workers *workers, int32_t parent, int generations)
{
    struct sentence children = first_line(label("/proc/%d/task/%d/children", parent, parent).text);
    char *rest = children.text;
    for (int32_t child = 0;
         workers->count < WORKERS_MAX && (child = (int32_t)strtol(rest, &rest, 10)) > 0;) {
        if (text_after(first_line(label("/proc/%d/comm", child).text).text, "pt_data_worker"))
            workers->times[workers->count++] = (struct worker_time){
                child, strtoll(first_line(label("/proc/%d/schedstat", child).text).text, NULL, 10)};
        else if (generations > 1)
            find_workers(workers, child, generations - 1);
    }
}

double loader_workers_look(struct loader_workers *workers, int32_t pid, int64_t now_ns)
{
    const struct loader_workers before = *workers;
    *workers = (struct loader_workers){now_ns};
    find_workers(workers, pid, GENERATIONS);
    double sum_ns = 0;
    int compared = 0;
    FOR_EACH (const struct worker_time, now, workers->times, workers->count)
        FOR_EACH (const struct worker_time, then, before.times, before.count)
            if (now->pid == then->pid && now->cpu_ns) {
                sum_ns += (double)(now->cpu_ns - then->cpu_ns);
                compared++;
            }
    return compared ? CLAMP(sum_ns / compared / (double)(now_ns - before.looked_ns), 0, 1)
                    : (double)NAN;
}
