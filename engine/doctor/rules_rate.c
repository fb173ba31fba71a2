/* Rules that compare one rate with another. */
#include "engine/doctor/rules.h"

#include "engine/base/units.h"

#include <math.h>

/* On a healthy machine, H2D and D2H differ by about 20% for pinned memory, and by up to 2 times for
 * pageable memory, which the CPU copies too. */
#define PINNED_RATIO_MAX 2.0
#define PAGEABLE_RATIO_MAX 4.0
/* Pageable directions must differ by more than this to be a problem when pinned ones are even. Busy
 * host memory has made them differ 4 times on a sound H100, and a driver fault 10 times. */
#define BUSY_HOST_RATIO_MAX 7.0
/* A GPU lags if it is below this share of the usual rate for its kind. Healthy machines of one kind
 * have reached 68% and 88% of a link, a ratio of 0.77. */
#define SIBLING_SHARE 0.70
/* A rate above this share of another counts as equal to it, allowing for noise and drift. */
#define NEAR_SHARE 0.90
/* Below this share of the link's ceiling, a far NUMA node cannot be the whole cause. It has cost up
 * to 60% of a normal rate in public reports. */
#define FAR_LINK_SHARE_MIN 0.30
/* A rate below this share of its reference is worth a finding. */
#define COSTLY_SHARE 0.80
/* Host memory counts as the limit if its STREAM rate is 0.60 to 1.25 times the copy rate. A STREAM
 * rate far below the copy rate only shows that there were too few cores to saturate the memory. */
#define HOST_LIMIT_MIN 0.60
#define HOST_LIMIT_MAX 1.25
#define PIN_ADVICE \
    "Pin the buffers that you copy often: cudaMallocHost, or pin_memory=True in PyTorch."

static bool cite_lopsided(struct finding *finding, const struct subject *subject,
                          const char *memory, struct rates rates, double ratio_max)
{
    if (!(rates_faster(rates) > ratio_max * rates_slower(rates)))
        return false;
    SAY(finding->evidence, "%s copies reach %s H2D and %s D2H.", memory,
        subject_rate(subject, rates.gb_per_s[DIRECTION_H2D]).text,
        subject_rate(subject, rates.gb_per_s[DIRECTION_D2H]).text);
    SAY(finding->expected, "Neither direction over %.0f times the other.", ratio_max);
    return true;
}

/* A few samples that all met a stall make a low median, so the slower way's best ones count. */
static bool pageable_is_lopsided(const struct subject *subject)
{
    return subject->attachment == ATTACHED_PCIE && !subject->explained && !subject->busy &&
           rates_faster(subject->pageable) >
               PAGEABLE_RATIO_MAX * rates_slower(subject->pageable_best);
}

bool check_asymmetric(struct subject *subject, struct finding *finding)
{
    const char *title = "One direction is far slower than the other";
    if (subject->attachment != ATTACHED_PCIE || subject->explained || subject->by_kernel ||
        rates_slower(subject->pinned) == 0)
        return false;
    if (cite_lopsided(finding, subject, "Pinned", subject->pinned, PINNED_RATIO_MAX)) {
        subject->explained = true;
        finding_cite_host(finding, subject);
        return finding_conclude_hands_on(
            finding, subject, SEVERITY_PROBLEM, title,
            "Try another driver version. If that changes nothing, look at the BIOS's "
            "IOMMU and PCIe payload settings.");
    }
    if (!pageable_is_lopsided(subject) ||
        !cite_lopsided(finding, subject, "Pageable", subject->pageable, PAGEABLE_RATIO_MAX))
        return false;
    if (isnan(subject->pinned.gb_per_s[DIRECTION_H2D] + subject->pinned.gb_per_s[DIRECTION_D2H]))
        return finding_conclude(
            finding, subject_severity_by_norms(subject), title,
            "Try pinned memory (bandwidthTest --memory=pinned). If it is even both ways, "
            "suspect the driver and try another version.");
    finding_cite_pinned(finding, subject);
    if (rates_faster(subject->pageable) > BUSY_HOST_RATIO_MAX * rates_slower(subject->pageable))
        return finding_conclude(finding, subject_severity_by_norms(subject), title,
                                "The link is even both ways, so try another driver version.");
    return finding_conclude(
        finding, SEVERITY_NOTE, "Pageable copies are far slower one way",
        "Use pinned memory. If the host is idle, try another driver version too.");
}

bool check_far_numa(struct subject *subject, struct finding *finding)
{
    const int32_t node = subject->gpu->info.node;
    const struct label advice =
        node < 0
            ? label("Run each job on its GPU's own node.")
            : label(subject_advice(subject,
                                   "Run each job on its GPU's own node: here numactl -N %d -m %d.",
                                   "Run each job on its GPU's own node: here start /node %d."),
                    node, node);
    if (subject->pinned_is_far || subject->maybe_far) {
        const double of_link = subject_share(subject);
        if (subject->explained ||
            !(of_link >= FAR_LINK_SHARE_MIN && of_link < subject_normal_share(subject)))
            return false;
        subject->explained = true;
        finding_cite_pinned(finding, subject);
        SAY(finding->evidence, " Their memory %s on a far node, and no other was measured.",
            subject->maybe_far ? "may have been" : "was");
        finding_expect_link(finding, subject, subject->path);
        return finding_conclude(finding, SEVERITY_NOTE,
                                "Memory on a far NUMA node may be the limit", advice.text);
    }
    double share = NAN;
    const enum direction direction = rates_worst_direction(subject->far, subject->pinned, &share);
    if (!(share < NEAR_SHARE))
        return false;
    SAY(finding->evidence, "%s reaches %s from the near node and %s from the far one, %.0f%% less.",
        direction_title(direction), subject_rate(subject, subject->pinned.gb_per_s[direction]).text,
        subject_rate(subject, subject->far.gb_per_s[direction]).text, 100 * (1 - share));
    return finding_conclude(finding, SEVERITY_NOTE, "Memory on the far NUMA node is slower",
                            advice.text);
}

static bool host_limits(const struct subject *subject, double gb_per_s)
{
    return subject->host_gb_per_s >= HOST_LIMIT_MIN * gb_per_s &&
           subject->host_gb_per_s <= HOST_LIMIT_MAX * gb_per_s;
}

static bool slow_together(const struct subject *subject, enum direction *direction)
{
    double share = NAN;
    *direction = rates_worst_direction(subject->together, subject->pinned, &share);
    return share < COSTLY_SHARE;
}

bool check_host_memory(struct subject *subject, struct finding *finding)
{
    const char *advice =
        subject->chassis == CHASSIS_GUEST
            ? "Choose an instance with more cores, or run doctor again when other "
              "guests are quieter."
            : subject_advice(subject,
                             "Check that every memory channel has a DIMM, and that their ranks and "
                             "speeds match: sudo dmidecode -t memory.",
                             "Check that every memory channel has a DIMM, at its rated speed: see "
                             "Memory under Performance in Task Manager.");
    const double host = subject->host_gb_per_s;
    const double ceiling = link_ceiling_gb_per_s(subject->path);
    enum direction direction = DIRECTION_H2D;
    SAY(finding->evidence, "Host memory gives %s (STREAM triad).",
        subject_rate(subject, host).text);
    if (!subject->explained && host < NORMAL_SHARE_MAX * ceiling &&
        host_limits(subject, rates_faster(subject->pinned))) {
        const double share = subject_share(subject);
        /* In a virtual machine, or when copies are faster than the triad, a low triad rate may only
         * mean that there are few cores. */
        const bool doubtful = subject->model->machine.virtual_machine ||
                              host < NEAR_SHARE * rates_faster(subject->pinned);
        const bool broken = share < (doubtful ? PROBLEM_SHARE : subject_normal_share(subject));
        subject->explained = share < subject_normal_share(subject);
        finding_cite_pinned(finding, subject);
        SAY(finding->expected, "Well above the %s that %s can carry.",
            subject_rate(subject, ceiling).text, link_name(subject->path).text);
        return broken ? finding_conclude(finding, SEVERITY_PROBLEM, "Host memory holds copies back",
                                         advice)
                      : finding_conclude(finding, SEVERITY_NOTE,
                                         "Host memory barely keeps up with the link", advice);
    }
    if (host < COSTLY_SHARE * subject->usual_host_gb_per_s) {
        SAY(finding->expected, "About %s, as with the same CPU elsewhere.",
            subject_rate(subject, subject->usual_host_gb_per_s).text);
        return finding_conclude(finding, SEVERITY_NOTE, "Host memory is slower than its like",
                                advice);
    }
    if (!slow_together(subject, &direction) ||
        !host_limits(subject, subject->node_together_gb_per_s))
        return false;
    SAY(finding->evidence, " %s falls from %s alone to %s when its GPUs copy at once, %s in all.",
        direction_title(direction), subject_rate(subject, subject->pinned.gb_per_s[direction]).text,
        subject_rate(subject, subject->together.gb_per_s[direction]).text,
        subject_rate(subject, subject->node_together_gb_per_s).text);
    return finding_conclude(finding, SEVERITY_NOTE, "Host memory cannot feed all GPUs at once",
                            advice);
}

bool check_siblings(struct subject *subject, struct finding *finding)
{
    double share = NAN;
    const enum direction direction =
        rates_worst_direction(subject->pinned, subject->siblings, &share);
    const double usual = subject->siblings.gb_per_s[direction];
    /* A GPU is not lagging if its rate is normal for its own link, or if that link could not carry
     * the others' rate. */
    if (subject->explained || !(share < SIBLING_SHARE) ||
        subject_share(subject) >= subject_normal_share(subject) ||
        usual > link_ceiling_gb_per_s(subject->path))
        return false;
    const bool named = subject->gpu->info.name[0];
    if (share == 0 || (!named && link_known(subject->path)))
        return false;
    subject->explained = true;
    SAY(finding->evidence, "Pinned %s reaches %s, %.0f%% of the %s that is usual for the %zu %s.",
        direction_title(direction), subject_rate(subject, subject->pinned.gb_per_s[direction]).text,
        100 * share, subject_rate(subject, usual).text, subject->sibling_count + 1,
        named ? "alike" : "in this run");
    finding_cite_fits(finding, subject);
    SAY(finding->expected, "About %s, like the others.", subject_rate(subject, usual).text);
    if (!named)
        return finding_conclude(finding, SEVERITY_NOTE, "One GPU lags behind the others",
                                "Include the lines that name the GPUs, or give --link: if they are "
                                "one model in like slots, this is a fault.");
    finding_cite_host(finding, subject);
    return finding_conclude_hands_on(
        finding, subject, SEVERITY_PROBLEM, "One GPU lags behind others of its kind",
        "Swap it with a good one, to see whether the fault follows the card or stays "
        "with the slot.");
}

bool check_shared_uplink(struct subject *subject, struct finding *finding)
{
    enum direction direction = DIRECTION_H2D;
    if (!slow_together(subject, &direction) ||
        host_limits(subject, subject->node_together_gb_per_s))
        return false;
    SAY(finding->evidence, "%s reaches %s alone, and %s when all GPUs copy at once.",
        direction_title(direction), subject_rate(subject, subject->pinned.gb_per_s[direction]).text,
        subject_rate(subject, subject->together.gb_per_s[direction]).text);
    return finding_conclude(
        finding, SEVERITY_NOTE, "GPUs share their way to the host",
        "Spread jobs that copy much over different switches, which nvidia-smi topo -m "
        "shows, or stagger their copies.");
}

bool check_pageable(struct subject *subject, struct finding *finding)
{
    if (isnan(rates_faster(subject->pageable)) || pageable_is_lopsided(subject))
        return false;
    if (isnan(rates_faster(subject->pinned))) {
        SAY(finding->evidence,
            "Pageable copies reach up to %s. The CPU and its memory set their pace, so they can "
            "differ twofold between sound machines, and say nothing of the link.",
            subject_rate(subject, rates_faster(subject->pageable)).text);
        finding_expect_link(finding, subject, subject->path);
        if (subject->unread_line)
            return finding_conclude(finding, SEVERITY_NOTE, "Only pageable copies could be read",
                                    "If the unread table is of pinned memory, add --memory pinned "
                                    "and its --direction.");
        return finding_conclude(
            finding, SEVERITY_NOTE, "Only pageable memory was measured",
            "Measure pinned memory: bwscope doctor, or bandwidthTest --memory=pinned.");
    }
    double share = NAN;
    const enum direction direction =
        rates_worst_direction(subject->pageable, subject->pinned, &share);
    if (!(share < COSTLY_SHARE))
        return false;
    SAY(finding->evidence, "%s reaches %s pageable and %s pinned.", direction_title(direction),
        subject_rate(subject, subject->pageable.gb_per_s[direction]).text,
        subject_rate(subject, subject->pinned.gb_per_s[direction]).text);
    SAY(finding->expected, "Pageable copies mostly reach 13 to 95%% of pinned ones%s.",
        share < 0.13 ? ", but less on a fast link or a busy host" : "");
    return finding_conclude(
        finding, SEVERITY_NOTE, "Pageable memory is slower than pinned",
        subject_advice(
            subject,
            PIN_ADVICE
            " bwscope trace -- PROGRAM shows which they are, and what pinning would gain.",
            PIN_ADVICE));
}

bool check_small_transfers(struct subject *subject, struct finding *finding)
{
    const struct result *small = subject->small;
    if (!small)
        return false;
    const double large = subject->pinned.gb_per_s[small->spec.direction];
    if (small->gb_per_s >= COSTLY_SHARE * large)
        return false;
    SAY(finding->evidence, "Pinned %s copies of %s reach %s",
        direction_title(small->spec.direction), format_size(small->spec.size_bytes).text,
        subject_rate(subject, small->gb_per_s).text);
    SAY(finding->expected,
        subject_advice(subject, "A call costs 2 to 8 %s whatever its size.",
                       "Under Windows a call can cost tens of %s whatever its size."),
        microseconds_name);
    if (isnan(large)) {
        SAY(finding->evidence, ", and no larger ones were measured.");
        return finding_conclude(finding, SEVERITY_NOTE, "The copies are too small to show the link",
                                "Measure copies of 32 MB or more: bwscope doctor does.");
    }
    SAY(finding->evidence, ", and large ones %s.", subject_rate(subject, large).text);
    return finding_conclude(finding, SEVERITY_NOTE, "The copies are too small to fill the link",
                            "Gather small copies into larger ones; bwscope sizes shows how large.");
}

bool check_overlap(struct subject *subject, struct finding *finding)
{
    const struct overlap *runs = subject->gpu->overlap;
    const struct overlap *most = NULL;
    for (int row = OVERLAP_2; row < OVERLAP_ROW_COUNT; row++)
        most = runs[row].streams ? &runs[row] : most;
    if (!most || subject->busy || most->spec.load != LOAD_NONE ||
        !memory_traits[most->spec.memory].locked)
        return false;
    SAY(finding->evidence, "A copy takes %s and a kernel %s. On %d streams both together take %s.",
        format_duration((double)runs[OVERLAP_COPY].elapsed_ns).text,
        format_duration((double)runs[OVERLAP_KERNEL].elapsed_ns).text, most->streams,
        format_duration((double)most->elapsed_ns).text);
    SAY(finding->expected, "%s: the longer of the two, plus the shorter divided by the streams.",
        format_duration((double)most->expected_ns).text);
    if (overlap_excess_percent(most) <= OVERLAP_ON_TIME_PERCENT)
        return finding_conclude(finding, SEVERITY_OK, "Copies and kernels overlap as expected",
                                "Nothing to do. A shorter kernel or copy leaves less to gain.");
    return finding_conclude(
        finding, SEVERITY_NOTE, "Copies and kernels overlap less than they should",
        "Close other programs that use the GPU, and unset CUDA_LAUNCH_BLOCKING. On Windows, try "
        "hardware-accelerated GPU scheduling.");
}
