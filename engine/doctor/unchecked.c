#include "engine/doctor/verdict.h"

#include <math.h>
#include <string.h>

/* Keeps the list short, and the search for repeats quick, however many machines there are. */
enum { UNCHECKED_MAX = 64 };

static void add(struct diagnosis *diagnosis, const char *place, const char *what)
{
    struct sentence line;
    text_format(line.text, sizeof line.text, "%s%s%s", place, place[0] ? ": " : "", what);
    if (diagnosis->unchecked_count == UNCHECKED_MAX)
        return;
    for (size_t i = 0; i < diagnosis->unchecked_count; i++)
        if (strcmp(diagnosis->unchecked[i].text, line.text) == 0)
            return;
    diagnosis->unchecked = grow(diagnosis->unchecked, diagnosis->unchecked_count, sizeof line);
    diagnosis->unchecked[diagnosis->unchecked_count++] = line;
}

static void list_gaps(const struct subject *subject, struct diagnosis *diagnosis)
{
    const struct gpu_model *gpu = subject->gpu;
    const struct machine_info *machine = &subject->model->machine;
    const bool pcie = subject->attachment == ATTACHED_PCIE;
    const bool has_rate = !isnan(rates_faster(subject->pinned));
    const bool has_any_rate = has_rate || !isnan(rates_faster(subject->pageable));
    const bool watched = machine->has_telemetry && gpu->condition.readings > 0;
    const bool bare = !gpu->info.uuid[0] && !watched;
    const bool full = !bare && !subject->busy;
    const struct {
        bool applies;
        const char *line;
    } gaps[] = {
        {subject->busy, has_rate
                            ? "Rates besides the link's, on a GPU that another program is using"
                            : "Rates, on a GPU that another program is using"},
        {!has_rate && !subject->busy,
         "The link's rate: there is no plain, large pinned one-way copy"},
        {subject_escapes_min_rate(subject), "--min-rate: it needs a pinned rate each way"},
        {has_rate && !subject->typed &&
             isnan(subject->pinned.gb_per_s[DIRECTION_H2D] +
                   subject->pinned.gb_per_s[DIRECTION_D2H]),
         "The other direction: pinned copies were measured one way only"},
        {!pcie && link_known(subject->expected->link), "--link: this GPU has no PCIe link"},
        {bare,
         link_known(gpu->condition.link)
             ? "The link while copying, other programs, throttling and the host"
             : "The link's state, other programs, throttling and the host: only rates are given"},
        {bare && has_any_rate, "Copies that are only sometimes slow: bwscope latency times them "
                               "one by one, and bwscope trace finds them in your own program"},
        {!bare && pcie && !gpu->condition.link_confirmed, "The link under load: it was not read"},
        {!bare && !watched, "Other programs, throttling and replays: there is no telemetry"},
        {watched && pcie && machine->wsl, "Replays and other programs' names: WSL2 hides them"},
        {!bare && pcie && gpu->info.hop_count == 0,
         "The slot and the bridges above it: they are hidden"},
        {full && bit_count(machine->nodes) > 1 && isnan(rates_faster(subject->far)),
         machine->can_bind ? "The far NUMA node: it was not measured"
                           : "The far NUMA node: memory may not be placed here"},
        {full && bit_count(subject->model->gpu_set) > 1 && isnan(rates_faster(subject->together)),
         "Shared uplinks: the GPUs were not measured together while idle"},
        {full && isnan(subject->host_gb_per_s), "Host memory: it was not measured while idle"},
        {full && gpu->latency[DIRECTION_H2D].copies + gpu->latency[DIRECTION_D2H].copies +
                         gpu->latency[DIRECTION_D2D].copies ==
                     0,
         "Stalls: no single copies were timed"},
    };
    for (size_t i = 0; i < COUNT_OF(gaps); i++)
        if (gaps[i].applies)
            add(diagnosis, "", gaps[i].line);
}

void unchecked_list_machine(const struct named_model *source, const struct expectations *expected,
                            struct diagnosis *diagnosis)
{
    if (machine_escapes_gpu_count(source->model, expected))
        add(diagnosis, "", "--expect-gpus: the GPUs that were not measured are not known to work");
    const struct fault *fault = &source->model->driver_fault;
    if (fault->kind != FAULT_NONE && fault->kind != FAULT_CORRUPT && source->name)
        add(diagnosis, text_path_end(source->name).text, fault->cause);
}

void unchecked_list(const struct subject *subject, const struct named_model *sources,
                    size_t source_count, struct diagnosis *diagnosis)
{
    const struct finding about = {.source = subject->source, .gpus = BIT(subject->index)};
    const struct label place = finding_place(&about, sources, source_count);
    const struct status *status = &subject->gpu->status;
    if (status->state == GPU_FAILED) {
        add(diagnosis, place.text[0] ? place.text : "The GPU", status->fault.cause);
        return;
    }
    const struct label fits = subject_fits(subject);
    if (!link_known(subject->link) && !link_known(subject->card) && fits.text[0] &&
        !subject->by_kernel && subject->attachment == ATTACHED_PCIE)
        add(diagnosis, "The link, without --link", label("the rates fit %s", fits.text).text);
    list_gaps(subject, diagnosis);
}
