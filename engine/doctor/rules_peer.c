/* Rules about copies between GPUs. */
#include "engine/doctor/rules.h"

#include <math.h>

/* In public reports, ACS or a translating IOMMU holds direct copies under half of what copies
 * through the host, or to it, reach. Between two sockets a quarter can still be the design. */
#define PEER_SLOW_SHARE 0.5
#define PEER_FAR_SHARE 0.25
#define USUAL_SHARE 0.8
#define HOW_TO_SEE "sudo lspci -vvv shows ACS as ACSCtl, and nvidia-smi -q the size of BAR1."

static bool is_direct(const struct subject *subject)
{
    return subject->peer && bit_has(subject->gpu->info.peers, subject->peer->spec.peer);
}

/* What a GPU's own PCIe link carries, as measured or else as its ceiling lets expect. */
static double carried_gb_per_s(const struct subject *subject)
{
    if (!subject || subject->attachment != ATTACHED_PCIE || subject->busy)
        return NAN;
    const double pinned = rates_slower(subject->pinned);
    return isnan(pinned) ? USUAL_SHARE * link_ceiling_gb_per_s(subject->path) : pinned;
}

/* The GPUs' findings are merged into the first one's, which must not hide a worse pair. */
static void cite_slowest_pair(const struct subject *subject, struct finding *finding)
{
    const struct model *model = subject->model;
    const struct gpu_result *slowest = NULL;
    FOR_EACH (const struct gpu_result, row, model->results, model->result_count) {
        const struct copy_spec *spec = &row->result.spec;
        if (spec->direction == DIRECTION_PEER && !spec->both_ways &&
            spec->engine == subject->peer->spec.engine &&
            spec->size_bytes == subject->peer->spec.size_bytes &&
            bit_has(model->gpus[row->gpu]->info.peers, spec->peer) &&
            row->result.gb_per_s <
                (slowest ? slowest->result.gb_per_s : 0.9 * subject->peer->gb_per_s))
            slowest = row;
    }
    if (slowest)
        SAY(finding->evidence, "The slowest pair, from GPU %d to GPU %d, reaches %s. ",
            slowest->gpu, slowest->result.spec.peer,
            subject_rate(subject, slowest->result.gb_per_s).text);
}

static bool conclude_slow(const struct subject *subject, struct finding *finding)
{
    if (subject->peer->gb_per_s == 0)
        return finding_conclude(
            finding, SEVERITY_PROBLEM, "Copies between GPUs moved no data",
            "Look for Xid errors in the system's log, then run bwscope doctor on that machine.");
    if (subject->model->machine.windows)
        return finding_conclude(finding, SEVERITY_NOTE, "Direct copies between GPUs are slow",
                                "Turn on Resizable BAR in the BIOS. Cards that drive no display "
                                "may do better in TCC mode: nvidia-smi -dm 1.");
    return finding_conclude_hands_on(
        finding, subject, SEVERITY_PROBLEM, "Direct copies between GPUs are slow",
        text_same(subject->gpu->info.iommu, "identity")
            ? "Turn off ACS on the switches above the GPUs, and turn on Resizable BAR in the "
              "BIOS. " HOW_TO_SEE
            : "Boot with iommu=pt, turn off ACS on the switches above the GPUs, and turn on "
              "Resizable BAR in the BIOS. " HOW_TO_SEE);
}

/* With nothing else to hold the rate against, the slowest link that exists is still a floor. */
static bool check_below_any_link(struct subject *subject, struct finding *finding)
{
    const struct result *peer = subject->peer;
    const double least = link_ceiling_gb_per_s((struct link){1, 1});
    if (!size_is_large(peer->spec.size_bytes) || peer->gb_per_s >= PEER_FAR_SHARE * least)
        return false;
    SAY(finding->evidence, "Direct copies to GPU %d reach %s, where even Gen1 x1 carries up to %s.",
        peer->spec.peer, subject_rate(subject, peer->gb_per_s).text,
        subject_rate(subject, least).text);
    subject->explained |= isnan(rates_faster(subject->pinned));
    return conclude_slow(subject, finding);
}

bool check_peer_slow(struct subject *subject, struct finding *finding)
{
    if (!is_direct(subject))
        return false;
    const struct result *peer = subject->peer;
    const double ours = carried_gb_per_s(subject);
    const double theirs = carried_gb_per_s(subject->receiver);
    const double links = isnan(ours + theirs) ? (double)NAN : fmin(ours, theirs);
    const bool beaten = peer->gb_per_s < PEER_SLOW_SHARE * peer->through_host_gb_per_s;
    if (!beaten && !(peer->gb_per_s < PEER_SLOW_SHARE * links))
        return check_below_any_link(subject, finding);
    const double better = beaten ? peer->through_host_gb_per_s : links;
    cite_slowest_pair(subject, finding);
    SAY(finding->evidence, "Direct copies to GPU %d reach %s, where %s %s.", peer->spec.peer,
        subject_rate(subject, peer->gb_per_s).text,
        beaten ? "copies through the host reach" : "both GPUs' links carry",
        subject_rate(subject, better).text);
    finding_cite_host(finding, subject);
    SAY(finding->expected, "About %s or more.", subject_rate(subject, USUAL_SHARE * better).text);
    subject->explained |= isnan(rates_faster(subject->pinned));
    if (!beaten && subject->gpu->info.node != subject->receiver->gpu->info.node &&
        peer->gb_per_s >= PEER_FAR_SHARE * links)
        return finding_conclude(
            finding, SEVERITY_NOTE, "Copies between the sockets' GPUs are slow",
            "Keep GPUs that exchange much data on one socket; nvidia-smi topo -m shows which are.");
    return conclude_slow(subject, finding);
}

bool check_no_p2p(struct subject *subject, struct finding *finding)
{
    const struct result *peer = subject->peer;
    /* A paste may show only the run with peer access off, which says nothing of what is possible.
     */
    if (!peer || is_direct(subject) ||
        (!subject->gpu->info.uuid[0] && isnan(peer->through_host_gb_per_s)))
        return false;
    SAY(finding->evidence, "Copies to GPU %d go through the host, at %s.", peer->spec.peer,
        subject_rate(subject, peer->gb_per_s).text);
    return finding_conclude(
        finding, SEVERITY_NOTE, "GPUs cannot reach each other directly",
        "That is usual for GeForce cards. For others, look at the BIOS's ACS and IOMMU "
        "settings.");
}
