#include "engine/model/rivals.h"

#include "engine/model/trace.h"

/* A reading gives the whole GPU's use to the program that ran last, so only many tell a share. */
#define RIVAL_PERCENT 10.0
enum { RIVAL_READINGS_MIN = 12 };

/* A full list gives up the process that has worked least. */
static struct process *entry_for(struct process_list *busy, const struct process *process)
{
    struct process *least = busy->items;
    FOR_EACH (struct process, entry, busy->items, busy->count) {
        if (entry->pid == process->pid)
            return entry;
        least = entry->use_percent < least->use_percent ? entry : least;
    }
    struct process *entry = busy->count < PROCESS_MAX ? &busy->items[busy->count++] : least;
    *entry = *process;
    entry->use_percent = 0;
    return entry;
}

void rivals_add_use(struct rivals *rivals, const struct process_list *listed,
                    const struct process_list *reading)
{
    rivals->readings++;
    FOR_EACH (const struct process, read, reading->items, reading->count) {
        const struct process *named = process_find(listed, read->pid);
        if (named && read->use_percent > 0)
            entry_for(&rivals->busy, named)->use_percent += read->use_percent;
    }
}

static bool is_rival(const struct trace *trace, const struct rivals *rivals, int32_t pid)
{
    if (process_find(&rivals->earlier, pid))
        return true;
    for (size_t i = 0; i < PHASE_MAX; i++)
        if (trace->phases[i] && trace->phases[i]->phase.pid == pid)
            return false;
    return rivals->lists_traced_pid;
}

const struct process *trace_rival(const struct trace *trace, const struct traced_phase *phase)
{
    if (!phase || phase->gpu < 0)
        return NULL;
    const struct rivals *rivals = &trace->rivals[phase->gpu];
    const struct process *busiest = NULL;
    double sum = 0;
    FOR_EACH (const struct process, process, rivals->busy.items, rivals->busy.count) {
        if (!is_rival(trace, rivals, process->pid))
            continue;
        sum += process->use_percent;
        busiest = process->use_percent > (busiest ? busiest->use_percent : 0) ? process : busiest;
    }
    return sum >= RIVAL_PERCENT * (double)MAX(rivals->readings, RIVAL_READINGS_MIN) ? busiest
                                                                                    : NULL;
}

const char *track_title(const struct trace *trace, const struct traced_phase *phase,
                        enum track track)
{
    return track == TRACK_IDLE && trace_rival(trace, phase) ? "off GPU" : HELP_OF(tracks, track);
}
