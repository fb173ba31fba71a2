#include "engine/model/past.h"

struct process_list past_processes(const struct model *model, int gpu, int64_t time_ns)
{
    struct process_list list = model->gpus[gpu]->processes;
    enum load_kind load = model->settings.load;
    const struct marker *marker = NULL;
    for (size_t age = 0; (marker = model_marker(model, age)) && marker->time_ns > time_ns; age++) {
        load = marker->kind == MARKER_LOAD ? marker->previous.load : load;
        const struct process *found = process_find(&list, marker->process.pid);
        if (marker->gpu == gpu && marker->kind == MARKER_ARRIVAL && found)
            list.items[found - list.items] = list.items[--list.count];
        if (marker->gpu == gpu && marker->kind == MARKER_DEPARTURE && !found &&
            list.count < PROCESS_MAX)
            list.items[list.count++] = marker->process;
    }
    for (int i = list.count; load == LOAD_NONE && time_ns != NEVER && i-- > 0;)
        if (list.items[i].ours)
            list.items[i] = list.items[--list.count];
    return list;
}

bool past_link_differs(const struct model *model, int gpu, int64_t time_ns, struct label *name)
{
    bool differs = false;
    const struct marker *marker = NULL;
    *name = (struct label){""};
    for (size_t age = 0; !name->text[0] && (marker = model_marker(model, age)); age++) {
        if (marker->kind != MARKER_LINK || marker->gpu != gpu)
            continue;
        differs |= marker->time_ns > time_ns;
        if (marker->time_ns <= time_ns)
            *name = label("PCIe %s", marker->label);
    }
    return differs;
}
