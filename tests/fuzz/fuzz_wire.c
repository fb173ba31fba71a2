/* What a traced process may write into its shared memory: a few entries of each table, and spans.
 */
#include "engine/os/files.h"
#include "engine/trace/area_reader.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { ENTRIES = 4, NAME_BYTES = 48 };

struct input {
    const uint8_t *data;
    size_t size_bytes;
};

static void fill(struct input *input, void *to, size_t size_bytes)
{
    const size_t count = MIN(size_bytes, input->size_bytes);
    memset(to, 0, size_bytes);
    memcpy(to, input->data, count);
    input->data += count;
    input->size_bytes -= count;
}

static void fold(void *model, const struct event *event)
{
    model_fold(model, event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    static struct model model;
    static struct wire_area area = {.runs_python = true};
    struct input input = {data, size_bytes};
    struct trace_context context = {.places = {.sink = fold, .context = &model},
                                    .program = {"job", 1, 0, -1}};
    model_init(&model, true);
    model_fold(&model, &(struct event){EVENT_SETTINGS, -1, .change.settings = settings_default()});
    model_fold(&model, &(struct event){EVENT_PROGRAM, -1, 1, .program = context.program});
    for (int i = 1; i <= ENTRIES; i++) {
        fill(&input, area.tables.files[i], NAME_BYTES);
        fill(&input, &area.tables.frames[i], sizeof area.tables.frames[i]);
        fill(&input, &area.tables.stacks[i], offsetof(struct wire_stack, frames[ENTRIES]));
    }
    struct area_reader *reader = area_reader_create(&context, &area, 0, 0, 0);
    for (area.taken = 0; input.size_bytes; area_reader_read(reader, false)) {
        struct wire_slot *slot = &area.slots[area.taken % WIRE_SPANS];
        fill(&input, &slot->span, sizeof slot->span);
        slot->number = ++area.taken;
    }
    area_reader_read(reader, true);
    area_reader_destroy(reader);
    free(context.places.items);
    model_fold(&model, &(struct event){EVENT_PROGRAM, -1, 1, .program = context.program});
    fuzz_use_model(&model);
    model_finish(&model);
    return 0;
}
