#include "engine/trace/loader_workers.h"

#include "engine/base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* Only a worker's main thread counts, since that one cannot use more than a core. */
double loader_workers_look(struct loader_workers *workers, int32_t pid, int64_t now_ns)
{
    const struct loader_workers before = *workers;
    struct sentence children = first_line(label("/proc/%d/task/%d/children", pid, pid).text);
    double sum = 0;
    int compared = 0;
    char *rest = children.text;
    *workers = (struct loader_workers){now_ns};
    for (int count = 0, child = 0;
         count < WORKERS_MAX && (child = (int)strtol(rest, &rest, 10)) > 0;) {
        if (!text_after(first_line(label("/proc/%d/comm", child).text).text, "pt_data_worker"))
            continue;
        const int64_t cpu_ns =
            strtoll(first_line(label("/proc/%d/schedstat", child).text).text, NULL, 10);
        workers->times[count++] = (struct worker_time){child, cpu_ns};
        for (int i = 0; i < WORKERS_MAX && cpu_ns; i++) {
            sum += before.times[i].pid == child ? (double)(cpu_ns - before.times[i].cpu_ns) : 0;
            compared += before.times[i].pid == child;
        }
    }
    return compared ? CLAMP(sum / compared / (double)(now_ns - before.looked_ns), 0, 1)
                    : (double)NAN;
}
