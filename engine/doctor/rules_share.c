/* Rules about the share of the link that pinned copies reach. */
#include "engine/doctor/peer_range.h"
#include "engine/doctor/rules.h"
#include "engine/doctor/subject.h"

#include <math.h>

static bool conclude_one_way(const struct subject *subject, struct finding *finding,
                             struct link link)
{
    const double *rates = subject->pinned.gb_per_s;
    const bool up_is_slow = rates[DIRECTION_H2D] < rates[DIRECTION_D2H];
    const char *slow = direction_title(up_is_slow ? DIRECTION_H2D : DIRECTION_D2H);
    SAY(finding->evidence, "%s. %s is %.0f%% of %s, and the other way is normal for it.",
        subject_pinned_text(subject).text, slow,
        floor(100 * rates_slower(subject->pinned) / link_ceiling_gb_per_s(link)),
        link_name(link).text);
    finding_cite_host(finding, subject);
    finding_expect_link(finding, subject, link);
    const char *const advices[] = {
        [CHASSIS_DESKTOP] = "Look at the host: whether the memory is on the GPU's NUMA node, and "
                            "what else uses it. bwscope host measures both.",
        [CHASSIS_LAPTOP] = "Plug the laptop in, choose its performance profile, close programs "
                           "that use the GPU, and measure again.",
        [CHASSIS_GUEST] = "Look at the host: other guests share its memory. Run doctor again "
                          "later, or on another instance.",
    };
    return finding_conclude(finding, SEVERITY_NOTE,
                            label("Only %s is low, so the link is sound", slow).text,
                            advices[subject->chassis]);
}

/* If the link is unknown, the rate can only be compared with the card's best link. */
static bool check_below_card(const struct subject *subject, struct finding *finding)
{
    const double faster = rates_faster(subject->pinned);
    const struct link card = path_card_link_for(subject, faster);
    const bool narrow = !link_known(card) &&
                        faster < normal_least_gb_per_s(link_ceiling_gb_per_s((struct link){1, 4}));
    if (!narrow &&
        !(rates_slower(subject->pinned) < normal_least_gb_per_s(link_ceiling_gb_per_s(card))))
        return false;
    if (subject_is_slow_one_way(subject))
        return conclude_one_way(subject, finding, card);
    finding_cite_pinned(finding, subject);
    finding_cite_fits(finding, subject);
    if (!narrow)
        SAY(finding->evidence, " The card can do %s.", link_name(subject->card).text);
    finding_expect_link(finding, subject, card);
    const char *title =
        narrow ? "Copies are so slow that only a link of a lane or two would explain it"
               : "Copies are slower than the card's best link allows";
    return finding_conclude(finding, SEVERITY_NOTE, title,
                            subject->chassis == CHASSIS_LAPTOP
                                ? "Plug in and measure again, or run bwscope doctor on that "
                                  "laptop, which reads the link."
                                : "Look up what the slot can do and give it with --link, or run "
                                  "bwscope doctor on that machine.");
}

bool check_below_link(struct subject *subject, struct finding *finding)
{
    if (subject->explained || subject->by_kernel || subject->tunnelled ||
        subject->attachment != ATTACHED_PCIE || rates_slower(subject->pinned) == 0)
        return false;
    if (!link_known(subject->path))
        return check_below_card(subject, finding);
    const double share = subject_share(subject);
    if (!(share < subject_normal_share(subject)))
        return false;
    if (subject_is_slow_one_way(subject))
        return conclude_one_way(subject, finding, subject->path);
    SAY(finding->evidence, "%s, as little as %.0f%% of %s.", subject_pinned_text(subject).text,
        floor(100 * share), link_name(subject->path).text);
    finding_cite_fits(finding, subject);
    finding_cite_host(finding, subject);
    finding_expect_link(finding, subject, subject->path);
    const char *advice =
        subject->typed ? "If that was ordinary memory, say so with --memory pageable. Otherwise "
                         "run bwscope doctor on that machine, to read the link while it copies."
        : subject->gpu->condition.link_confirmed
            ? "Try a slot wired to the CPU and not the chipset. If that changes nothing, look at "
              "the BIOS's PCIe and IOMMU settings, then try another driver."
            : "Run bwscope doctor on that machine to read the link under load. Suspect the slot, "
              "the chipset, the BIOS and the driver, in that order.";
    if (share < PROBLEM_SHARE)
        return finding_conclude_hands_on(finding, subject, SEVERITY_PROBLEM,
                                         "Copies are far slower than the link allows", advice);
    return finding_conclude_hands_on(finding, subject, SEVERITY_NOTE,
                                     "Copies are a little slow for the link", advice);
}

bool check_no_data(struct subject *subject, struct finding *finding)
{
    if (subject->explained || rates_slower(subject->pinned) != 0)
        return false;
    finding_cite_pinned(finding, subject);
    return finding_conclude(
        finding, SEVERITY_PROBLEM, "The copies moved no data",
        "Look for Xid errors in the system's log, then run bwscope doctor on that machine.");
}

/* With nothing but copies between GPUs to go by, those must be normal for the link. */
static bool check_healthy_peers(const struct subject *subject, struct finding *finding)
{
    const struct link link = link_known(subject->path) ? subject->path : subject->card;
    const double ceiling =
        link_ceiling_gb_per_s(link_known(link) ? link : (struct link){LINK_GEN_MAX, 16});
    if (!subject->peer ||
        !(subject->peer->gb_per_s >= (link_known(link) ? normal_least_gb_per_s(ceiling) : ceiling)))
        return false;
    const bool beyond = subject->peer->gb_per_s > ceiling;
    /* No ceiling is known for NVLink, so only the other pairs say what is normal. */
    if (beyond && subject->peer->gb_per_s <
                      normal_least_gb_per_s(peer_range_of(subject->model).most_gb_per_s))
        return false;
    SAY(finding->evidence, "Its slowest copies, to GPU %d, reach %s one way.",
        subject->peer->spec.peer, subject_rate(subject, subject->peer->gb_per_s).text);
    if (!beyond)
        finding_expect_link(finding, subject, link);
    return finding_conclude(
        finding, SEVERITY_OK,
        beyond ? "Copies between GPUs are faster than PCIe, as over NVLink"
               : label("Copies between GPUs are normal for %s", link_name(link).text).text,
        "Nothing to do.");
}

static bool check_healthy_without_pcie(const struct subject *subject, struct finding *finding)
{
    finding_cite_pinned(finding, subject);
    if (subject->nvlink_host)
        SAY(finding->evidence,
            " That is more than this card's PCIe carries, so its link to the host is NVLink.");
    else
        SAY(finding->evidence, " No PCIe ceiling applies (%s).",
            HELP_OF(attachments, subject->attachment));
    return finding_conclude(finding, SEVERITY_OK,
                            subject->nvlink_host
                                ? "Copies go over NVLink, with no PCIe link in their way"
                                : "Copies work, with no PCIe link in their way",
                            "Nothing to do.");
}

static const char *advice_for_sound_link(const struct subject *subject)
{
    if (subject_is_held_back(subject))
        return "Nothing is broken, but this card could copy four times as fast or more. If copies "
               "limit your work, give it a better slot.";
    return subject_differs_between_runs(subject)
               ? "The link is sound in each run. If nothing was changed between them, see what "
                 "else was running, and where the memory was."
               : "Nothing to do: the hardware is fine.";
}

bool check_healthy(struct subject *subject, struct finding *finding)
{
    const double slower = rates_slower(subject->pinned);
    if (subject->explained || subject->gpu->status.state == GPU_FAILED ||
        subject->model->driver_fault.kind != FAULT_NONE)
        return false;
    if (isnan(slower))
        return isnan(rates_faster(subject->pageable)) && check_healthy_peers(subject, finding);
    if (subject->attachment != ATTACHED_PCIE)
        return check_healthy_without_pcie(subject, finding);
    if (subject->tunnelled) {
        subject->normal_for = label("Thunderbolt or USB4");
        finding_cite_pinned(finding, subject);
        return finding_conclude(
            finding, SEVERITY_OK, "Pinned copies are normal for Thunderbolt or USB4",
            subject_is_held_back(subject) ? advice_for_sound_link(subject) : "Nothing to do.");
    }
    const struct link link = link_known(subject->path)
                                 ? subject->path
                                 : path_card_link_for(subject, rates_faster(subject->pinned));
    const double share = slower / link_ceiling_gb_per_s(link);
    if (!(slower >= normal_least_gb_per_s(link_ceiling_gb_per_s(link))) ||
        subject_outruns(subject, link))
        return false;
    subject->normal_for = link_name(link);
    SAY(finding->evidence, "%s, at least %.0f%% of %s.", subject_pinned_text(subject).text,
        floor(100 * share), link_name(link).text);
    if (!link_known(subject->path))
        SAY(finding->evidence, " That fits %s, %s.", link_name(link).text,
            link_equal(link, subject->card)     ? "the best that this card can do"
            : link.width == subject->card.width ? "the best that this card can do in its slot"
                                                : "which is how many laptops are wired");
    finding_expect_link(finding, subject, link);
    return finding_conclude(finding, SEVERITY_OK,
                            label("Pinned copies are normal for %s", link_name(link).text).text,
                            advice_for_sound_link(subject));
}
