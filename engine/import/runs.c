#include "engine/import/runs.h"

#include "engine/formats/fields.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct model *runs_add(struct runs *runs, const char *file, int64_t line, struct fault *fault)
{
    if (runs->count == RUN_MAX) {
        fault_input(fault, "there are more than %d runs, the limit for all files together",
                    RUN_MAX);
        return NULL;
    }
    struct model *model = allocate(1, sizeof *model);
    model_init(model, false);
    APPEND(runs->items, runs->count, (struct run){.file = file, .line = line, .model = model});
    return model;
}

void runs_remark(struct runs *runs, const char *file, int64_t line, const char *text)
{
    if (runs->remark_count > REMARK_MAX)
        return;
    struct remark remark = {.file = file, .line = line};
    text_copy(remark.text, sizeof remark.text,
              runs->remark_count < REMARK_MAX ? text : "more was left unread from here on");
    APPEND(runs->remarks, runs->remark_count, remark);
}

void remark_format(const struct remark *remark, char *to, size_t capacity)
{
    text_format(to, capacity, "%s%s: %s",
                strlen(remark->file) < capacity / 2 ? remark->file
                                                    : text_path_end(remark->file).text,
                remark->line ? label(":%" PRId64, remark->line).text : "", remark->text);
}

void remarks_print(const struct runs *runs, void (*print)(const char *format, ...))
{
    for (size_t i = 0; i < runs->remark_count; i++) {
        char line[512];
        remark_format(&runs->remarks[i], line, sizeof line);
        print("%s", line);
    }
}

struct named_model *runs_named_models(const struct runs *runs)
{
    struct named_model *sources = allocate(runs->count, sizeof *sources);
    for (size_t i = 0; i < runs->count; i++)
        sources[i] =
            (struct named_model){runs->items[i].name, runs->items[i].model,
                                 runs->items[i].origin.text[0] ? runs->items[i].origin.text : NULL,
                                 runs->items[i].unread_line,
                                 runs->items[i].host.text[0] ? runs->items[i].host.text : NULL};
    return sources;
}

json_t *remarks_json(const struct runs *runs)
{
    json_t *list = json_array();
    for (size_t i = 0; i < runs->remark_count; i++) {
        const struct remark *remark = &runs->remarks[i];
        char file[sizeof runs->items->name];
        text_copy(file, sizeof file, remark->file);
        json_array_append_new(list,
                              json_pack("{ss so ss}", "file", file, "line",
                                        remark->line ? json_integer(remark->line) : json_null(),
                                        "reason", remark->text));
    }
    return list;
}

void runs_drop_from(struct runs *runs, size_t first)
{
    for (; runs->count > first; runs->count--) {
        json_decref(runs->items[runs->count - 1].trace);
        model_finish(runs->items[runs->count - 1].model);
        free(runs->items[runs->count - 1].model);
    }
}

void runs_finish(struct runs *runs)
{
    runs_drop_from(runs, 0);
    free(runs->items);
    free(runs->remarks);
    *runs = (struct runs){0};
}
