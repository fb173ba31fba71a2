/* Rules about the state that a GPU and its machine are in, and about what the user demands. */
#include "engine/doctor/rules.h"

#include "engine/base/units.h"

#include <inttypes.h>
#include <math.h>

/* A condition counts as lasting if at least 3 readings show it, and at least 1 in 20 of all. */
enum { LASTING_READINGS = 3, LASTING_ONE_IN = 20 };
/* Healthy D2D copies reach 70 to 90% of the memory's ceiling, once they are this large. */
#define FALLEN_D2D_SHARE 0.55
#define FULL_D2D_BYTES (32 * MIB)
/* Copies stall if p99.9 is both over 3 times the median and over 1 ms above it. The OS scheduler
 * alone can triple a short copy's time, but seldom adds a millisecond. */
#define JITTER_RATIO 3.0
#define JITTER_MIN_NS 1e6
/* A desktop at rest takes less of the GPU than this. */
#define SHARED_MIN_PERCENT 8.0

static bool lasts(uint64_t readings, const struct condition *condition)
{
    return readings >= LASTING_READINGS && readings >= condition->readings / LASTING_ONE_IN;
}

bool check_corrupt(struct subject *subject, struct finding *finding)
{
    const struct status *status = &subject->gpu->status;
    if (status->state != GPU_FAILED || status->fault.kind != FAULT_CORRUPT)
        return false;
    subject->explained = true;
    SAY(finding->evidence, "The check of a copy failed: %s.", status->fault.cause);
    SAY(finding->expected, "Every byte the same as its source.");
    return finding_conclude(
        finding, SEVERITY_PROBLEM, "Copied data differs from its source",
        "Stop using this GPU for work that matters. Undo any overclock, then test the "
        "host's memory and the card's.");
}

/* The process most likely to be causing a load: one that started during the run, or else the first
 * in the list, where compute processes come first. */
static const struct process *suspect_of(const struct gpu_model *gpu)
{
    if (gpu->condition.newcomer.pid != 0)
        return &gpu->condition.newcomer;
    return gpu->processes.count > 0 ? &gpu->processes.items[0] : NULL;
}

bool check_other_load(struct subject *subject, struct finding *finding)
{
    if (!subject->busy)
        return false;
    const struct condition *condition = &subject->gpu->condition;
    const struct process *suspect = suspect_of(subject->gpu);
    const struct label who = suspect ? process_name(suspect) : label("A program not visible here");
    subject->explained = true;
    SAY(finding->evidence, "%s %s.", who.text,
        condition->busy ? "was at work" : "started during the run");
    if (condition->busy && isfinite(condition->quiet_utilisation_percent))
        SAY(finding->evidence, " With bwscope quiet, the GPU was %.0f%% busy.",
            condition->quiet_utilisation_percent);
    if (condition->busy && isfinite(condition->quiet_traffic_gb_per_s))
        SAY(finding->evidence, " Its link carried %s.",
            format_traffic(condition->quiet_traffic_gb_per_s, UNIT_GB).text);
    SAY(finding->evidence, " No rate was judged.");
    return finding_conclude(finding, SEVERITY_NOTE,
                            label("%s is using the GPU",
                                  suspect && suspect->name[0] ? suspect->name : "Another program")
                                .text,
                            "Run doctor again when the GPU is idle.");
}

bool check_confidential(struct subject *subject, struct finding *finding)
{
    if (!subject->gpu->info.confidential)
        return false;
    subject->explained = true;
    SAY(finding->evidence, "Every copy is encrypted on its way, so the link is not the limit.");
    finding_cite_pinned(finding, subject);
    SAY(finding->expected, "A few GB/s, on any link.");
    return finding_conclude(finding, SEVERITY_NOTE, "Confidential computing is on",
                            "Copy less, or turn confidential computing off if you do not need it.");
}

bool check_replays(struct subject *subject, struct finding *finding)
{
    const struct condition *condition = &subject->gpu->condition;
    if (!lasts(condition->replay_rises, condition))
        return false;
    subject->explained = true;
    SAY(finding->evidence,
        "The replay counter rose by %" PRIu64 ", at %" PRIu64 " of %" PRIu64 " readings.",
        condition->replays, condition->replay_rises, condition->readings);
    finding_cite_pinned(finding, subject);
    SAY(finding->expected, "A counter that stands still.");
    return finding_conclude(finding, SEVERITY_PROBLEM, "The link keeps resending damaged packets",
                            "Power off and reseat the card, without its riser if it has one.");
}

bool check_throttled(struct subject *subject, struct finding *finding)
{
    const struct condition *condition = &subject->gpu->condition;
    /* A GPU at work often sits at its power cap, which slows neither its link nor its memory. */
    const bool only_capped = condition->throttles == BIT(THROTTLE_POWER_CAP);
    const double d2d_ceiling = gpu_ceiling_gb_per_s(subject->gpu, DIRECTION_D2D);
    const bool d2d_fell = subject->d2d && subject->d2d->gb_per_s < FALLEN_D2D_SHARE * d2d_ceiling &&
                          (!only_capped || subject->d2d->spec.size_bytes >= FULL_D2D_BYTES);
    const bool link_fell =
        !only_capped && !subject->explained && subject_share(subject) < PROBLEM_SHARE;
    if (!lasts(condition->throttled_readings, condition) || (!d2d_fell && !link_fell))
        return false;
    SAY(finding->evidence, "It was slowed by %s at %" PRIu64 " of %" PRIu64 " readings.",
        throttles_name(condition->throttles).text, condition->throttled_readings,
        condition->readings);
    if (link_fell) {
        subject->explained = true;
        finding_cite_pinned(finding, subject);
        finding_expect_link(finding, subject->path);
    } else {
        SAY(finding->evidence, " D2D copies reach %s.", in_gb(subject->d2d->gb_per_s).text);
        SAY(finding->expected, "70 to 90%% of %s for D2D.", in_gb(d2d_ceiling).text);
    }
    return finding_conclude(
        finding, SEVERITY_PROBLEM, "The GPU is throttled",
        bit_has(condition->throttles, THROTTLE_THERMAL)
            ? "Check its fans and the airflow around it."
            : "Check its power cables and supply, and the limit that nvidia-smi -q -d "
              "POWER shows.");
}

bool check_gpu_shared(struct subject *subject, struct finding *finding)
{
    const struct stalls *stalls = &subject->gpu->stalls[DIRECTION_D2D];
    if (subject->busy || !stalls_are_regular(stalls) ||
        !(stalls->stalled_percent >= SHARED_MIN_PERCENT) ||
        subject->model->settings.load != LOAD_NONE)
        return false;
    subject->d2d = NULL;
    SAY(finding->evidence, "%s. Kernels wait in the same way. D2D's rate was not judged.",
        stalls_clause(stalls).text);
    return finding_conclude(
        finding, SEVERITY_NOTE,
        label("%s takes %.0f%% of the GPU's time",
              stalls->process[0] && !stalls->likely ? stalls->process : "Another program",
              stalls->stalled_percent)
            .text,
        "Run bwscope and press 8 to see its turns. Close it, or give it another GPU, if you need "
        "all of this one.");
}

/* The first direction whose slowest copies are far from its usual ones, or NULL. */
static const struct latency *uneven_copies(const struct subject *subject)
{
    for (int direction = 0; direction < LIVE_DIRECTION_COUNT && !subject->busy; direction++) {
        const struct latency *latency = &subject->gpu->latency[direction];
        if (latency->copies > 0 && latency->spec.load == LOAD_NONE &&
            latency->p999_ns > JITTER_RATIO * latency->p50_ns &&
            latency->p999_ns > latency->p50_ns + JITTER_MIN_NS)
            return latency;
    }
    return NULL;
}

static void cite_uneven(struct finding *finding, const struct latency *latency)
{
    SAY(finding->evidence,
        "Of %" PRIu64 " %s copies of %s%s, the median took %s and the slowest %s.", latency->copies,
        direction_title(latency->spec.direction), format_size(latency->spec.size_bytes).text,
        spec_touches_host(&latency->spec)
            ? label(" with %s memory", NAME_OF(memory_kinds, latency->spec.memory)).text
            : "",
        format_duration(latency->p50_ns).text, format_duration(latency->worst_ns).text);
    if (latency->slow.copies)
        SAY(finding->evidence, " %" PRIu64 " were slow%s.", latency->slow.copies,
            slow_copies_when(&latency->slow).text);
    SAY(finding->expected, "999 in 1000 within %.0f times the median.", JITTER_RATIO);
}

/* A burst on the host may have hit any of the short measurements of rates, so none is blamed. */
bool check_host_bursts(struct subject *subject, struct finding *finding)
{
    const struct latency *latency = uneven_copies(subject);
    if (!latency || latency->slow.cause != CAUSE_HOST)
        return false;
    subject->explained = true;
    subject->pageable = subject->far = subject->together = (struct rates){{NAN, NAN}};
    subject->host_gb_per_s = NAN;
    cite_uneven(finding, latency);
    return finding_conclude(
        finding, SEVERITY_NOTE, "Some copies stall while the host is busy",
        memory_traits[latency->spec.memory].locked
            ? "Find what runs in bursts with top, and give it fewer threads or another NUMA node."
            : "Use pinned memory, which the CPU does not have to copy. Or find what runs in bursts "
              "with top, and give it fewer threads.");
}

bool check_jitter(struct subject *subject, struct finding *finding)
{
    const struct latency *latency = uneven_copies(subject);
    if (!latency || latency->slow.cause == CAUSE_HOST || subject->gpu->condition.link_fell)
        return false;
    cite_uneven(finding, latency);
    return finding_conclude(
        finding, SEVERITY_NOTE, "Some copies stall",
        "If deadlines matter, run bwscope latency while you stop other programs "
        "and turn off power saving, one at a time.");
}

bool check_no_p2p(struct subject *subject, struct finding *finding)
{
    const struct result *peer = subject->peer;
    if (!peer || bit_has(subject->gpu->info.peers, peer->spec.peer))
        return false;
    SAY(finding->evidence, "Copies to GPU %d go through the host, at %s.", peer->spec.peer,
        in_gb(peer->gb_per_s).text);
    return finding_conclude(
        finding, SEVERITY_NOTE, "GPUs cannot reach each other directly",
        "That is usual for GeForce cards. For others, look at the BIOS's ACS and IOMMU "
        "settings.");
}

bool check_virtual_machine(struct subject *subject, struct finding *finding)
{
    const struct machine_info *machine = &subject->model->machine;
    if (!machine->virtual_machine && !machine->wsl)
        return false;
    SAY(finding->evidence,
        "The host's bridges and NUMA nodes are hidden, and so are other guests.");
    return finding_conclude(finding, SEVERITY_NOTE,
                            machine->wsl ? "This is WSL2" : "This is a virtual machine",
                            "If copies are slow, have the host checked too.");
}

bool check_expected_link(struct subject *subject, struct finding *finding)
{
    const struct link wanted = subject->expected->link;
    if (!subject->link_read || !link_known(wanted) ||
        link_equal(link_lesser(subject->link, wanted), wanted))
        return false;
    SAY(finding->evidence, "The link is %s.", link_name(subject->link).text);
    SAY(finding->expected, "%s or better (--link).", link_name(wanted).text);
    return finding_conclude(
        finding, SEVERITY_PROBLEM, "The link is less than demanded",
        "Check that the card is well seated, and in a slot that can do as much.");
}

bool check_expected_rate(struct subject *subject, struct finding *finding)
{
    if (!(rates_slower(subject->pinned) < subject->expected->min_gb_per_s))
        return false;
    finding_cite_pinned(finding, subject);
    SAY(finding->expected, "At least %s each way (--min-rate).",
        in_gb(subject->expected->min_gb_per_s).text);
    return finding_conclude(
        finding, SEVERITY_PROBLEM, "Copies are slower than demanded",
        "Follow the other findings. If there are none, this hardware cannot do more.");
}

bool check_gpu_count(const struct model *model, const struct expectations *expected,
                     struct finding *finding)
{
    const int present = MAX(model->machine.gpu_count, bit_count(model->gpu_set));
    const int failed = bit_count(model_broken_gpus(model));
    if (!model->ready || present - failed >= expected->gpus)
        return false;
    SAY(finding->evidence, "GPUs found: %d, of which %d failed.", present, failed);
    SAY(finding->expected, "%d in working order (--expect-gpus).", expected->gpus);
    return finding_conclude(
        finding, SEVERITY_PROBLEM, "There are fewer GPUs than demanded",
        "Check CUDA_VISIBLE_DEVICES, then look for Xid errors in the kernel's log.");
}
