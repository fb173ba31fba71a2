#include "engine/host/load_child.h"

#include "engine/os/process.h"

#include <errno.h>
#include <string.h>

/* The host's load opens no GPU. */
static int context_gpu(const struct load_child *child)
{
    const enum load_kind kind = child->kind;
    return kind == LOAD_NONE || kind == LOAD_HOST ? -1 : child->gpu;
}

/* It never blocks, because a killed CUDA process takes about 100 ms to exit. */
static void reap(struct load_child *child, bool for_good)
{
    FOR_EACH (struct retiring, it, child->retiring, RETIRING_MAX)
        if (it->pid && tethered_reap(it->process, for_good))
            it->pid = 0;
}

static void stop(struct load_child *child)
{
    if (child->kind == LOAD_NONE)
        return;
    tethered_kill(child->process);
    struct retiring *place = child->retiring;
    while (place->pid && place < child->retiring + RETIRING_MAX - 1)
        place++;
    if (place->pid)
        tethered_reap(place->process, true);
    place->process = child->process;
    place->gpu = context_gpu(child);
    place->pid = child->pid;
    child->kind = LOAD_NONE;
}

static bool start(struct load_child *child, load_command *command, enum load_kind kind, int gpu,
                  struct fault *fault)
{
    struct label words[LOAD_COMMAND_MAX_WORDS];
    char *arguments[LOAD_COMMAND_MAX_WORDS + 1] = {NULL};
    for (size_t i = command(kind, gpu, words); i-- > 0;)
        arguments[i] = words[i].text;
    int32_t pid = 0;
    child->process = tethered_start(arguments, &pid);
    if (!child->process)
        return fault_set(fault, FAULT_UNSUPPORTED, NULL, "the load could not be started: %s",
                         strerror(errno));
    child->gpu = gpu;
    child->kind = kind;
    child->pid = pid;
    return true;
}

bool load_child_keep(struct load_child *child, load_command *command, enum load_kind kind, int gpu,
                     struct fault *fault)
{
    reap(child, false);
    if (kind != child->kind || gpu != child->gpu)
        stop(child);
    if (kind == LOAD_NONE)
        return true;
    if (child->kind == LOAD_NONE && !start(child, command, kind, gpu, fault))
        return false;
    char complaint[200] = "";
    if (tethered_beat(child->process, complaint, sizeof complaint - 1))
        return true;
    stop(child);
    complaint[strcspn(complaint, "\n")] = '\0';
    return fault_set(fault, FAULT_UNSUPPORTED, NULL, "the %s load stopped: %s",
                     NAME_OF(load_kinds, kind), complaint[0] ? complaint : "its process ended");
}

void load_child_finish(struct load_child *child)
{
    stop(child);
    reap(child, true);
}

bool load_child_owns(const struct load_child *child, int pid)
{
    bool owns = pid == child->pid;
    for (int i = 0; i < RETIRING_MAX; i++)
        owns = owns || pid == child->retiring[i].pid;
    return pid != 0 && owns;
}

int load_child_count(const struct load_child *child, int gpu)
{
    int count = context_gpu(child) == gpu;
    for (int i = 0; i < RETIRING_MAX; i++)
        count += child->retiring[i].pid && child->retiring[i].gpu == gpu;
    return count;
}
