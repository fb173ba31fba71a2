/* Rules about the PCIe link, and about rates measured against it. */
#include "engine/doctor/rules.h"

#include <math.h>

/* A rate counts as impossible only 3% above the link's ceiling, because some builds of
 * bandwidthTest read 2.4% high. */
#define IMPOSSIBLE_SHARE 1.03

static bool outruns(const struct subject *subject, struct link link)
{
    return rates_faster(subject->pinned) > IMPOSSIBLE_SHARE * link_ceiling_gb_per_s(link);
}

/* Whether copies are faster than the reported link allows. That proves nothing if the link slowed
 * during the run, since the rates may date from before. */
static bool reading_is_wrong(const struct subject *subject)
{
    return outruns(subject, subject->link) && !subject->gpu->condition.link_fell;
}

/* The best that card and slot can do together, as far as either is known. */
static struct link both_ends(const struct subject *subject)
{
    const struct gpu_info *info = &subject->gpu->info;
    const struct link port = info->hop_count > 0 ? info->hops[0].link : (struct link){0, 0};
    if (!link_known(port) && !link_known(info->system_link))
        return subject->link;
    return link_lesser(link_lesser(info->card_link, info->system_link), port);
}

bool check_above_link(struct subject *subject, struct finding *finding)
{
    const struct link stated = subject->expected->link;
    const bool misread = subject->link_read && reading_is_wrong(subject);
    if (subject->attachment != ATTACHED_PCIE || (!misread && !outruns(subject, stated)))
        return false;
    const struct link wrong = misread ? subject->link : stated;
    finding_cite_pinned(finding, subject);
    SAY(finding->evidence, " %s carries at most %s.", link_name(wrong).text,
        in_gb(link_ceiling_gb_per_s(wrong)).text);
    finding_cite_fits(finding, subject);
    finding_expect_link(finding, wrong);
    return finding_conclude(
        finding, SEVERITY_NOTE,
        label("Copies are faster than %s can be", link_name(wrong).text).text,
        misread ? "Go by the rate: tunnels and virtual bridges report links that they "
                  "do not have."
                : "Check the link given with --link, and whether the rate is in bits, "
                  "or counts both directions.");
}

enum shortfall { SHORT_OF_NOTHING, SHORT_BY_DESIGN, SHORT_BY_FAULT };

/* Whether the link is below its best, and why: in width if `width` is set, else in generation. */
static enum shortfall shortfall_of(const struct subject *subject, bool width)
{
    if (!subject->link_read || reading_is_wrong(subject))
        return SHORT_OF_NOTHING;
    const struct link link = subject->link;
    const struct link both = both_ends(subject);
    if (width ? link.width < both.width : link.gen < both.gen)
        /* Only a reading taken while copying tells a faulty link from one that is saving power. */
        return subject->gpu->condition.link_confirmed ? SHORT_BY_FAULT : SHORT_OF_NOTHING;
    const bool below_card = width ? link.width < subject->card.width : link.gen < subject->card.gen;
    return below_card ? SHORT_BY_DESIGN : SHORT_OF_NOTHING;
}

static void cite_link(struct subject *subject, struct finding *finding, enum shortfall shortfall)
{
    const struct link best = shortfall == SHORT_BY_FAULT ? both_ends(subject) : subject->card;
    SAY(finding->evidence, "The link runs at %s; %s can do %s, or %s times as much.",
        link_name(subject->link).text,
        shortfall == SHORT_BY_FAULT ? "card and slot" : "in another slot the card",
        link_name(best).text,
        label("%.2g", link_ceiling_gb_per_s(best) / link_ceiling_gb_per_s(subject->link)).text);
    finding_cite_pinned(finding, subject);
    finding_expect_link(finding, shortfall == SHORT_BY_FAULT ? best : subject->link);
    subject->explained |= shortfall == SHORT_BY_FAULT;
}

bool check_link_narrow(struct subject *subject, struct finding *finding)
{
    const enum shortfall shortfall = shortfall_of(subject, true);
    if (shortfall == SHORT_OF_NOTHING)
        return false;
    cite_link(subject, finding, shortfall);
    if (shortfall == SHORT_BY_FAULT)
        return finding_conclude(
            finding, SEVERITY_PROBLEM, "The link is narrower than it should be",
            "Power off and reseat the card, without its riser if it has one. If that "
            "does not help, see whether the slot shares its lanes with another.");
    return finding_conclude(
        finding, SEVERITY_NOTE,
        label("The slot has %d of the card's %d lanes", subject->link.width, subject->card.width)
            .text,
        "Nothing is broken. If copies limit your work, use a slot with more lanes.");
}

bool check_link_slow(struct subject *subject, struct finding *finding)
{
    const enum shortfall shortfall = shortfall_of(subject, false);
    /* Skip this if check_link_narrow reports a shortfall at least as serious, since its finding
     * already names the whole link. */
    if (shortfall <= shortfall_of(subject, true))
        return false;
    cite_link(subject, finding, shortfall);
    if (shortfall == SHORT_BY_FAULT)
        return finding_conclude(
            finding, SEVERITY_PROBLEM, "The link is slower than it should be",
            "Set the slot's PCIe generation to Auto in the BIOS. If it already is, "
            "reseat the card, without its riser if it has one.");
    return finding_conclude(
        finding, SEVERITY_NOTE,
        label("The slot is Gen%d and the card Gen%d", subject->link.gen, subject->card.gen).text,
        "Nothing is broken. Only a newer slot or host would make copies faster.");
}

bool check_link_idle(struct subject *subject, struct finding *finding)
{
    const struct condition *condition = &subject->gpu->condition;
    if (!condition->link_confirmed || !link_known(condition->rest_link) ||
        condition->rest_link.gen >= condition->link.gen)
        return false;
    SAY(finding->evidence, "It reads %s at rest and %s while copying.",
        link_name(condition->rest_link).text, link_name(condition->link).text);
    return finding_conclude(finding, SEVERITY_NOTE, "The link slows down at rest to save power",
                            "Nothing to do: ignore what nvidia-smi and lspci say of an idle link.");
}

bool check_upstream_limit(struct subject *subject, struct finding *finding)
{
    if (subject->hop < 0)
        return false;
    SAY(finding->evidence, "The card's link is %s, but the hop at %s is %s.",
        link_name(subject->link).text, subject->gpu->info.hops[subject->hop].pci,
        link_name(subject->path).text);
    finding_cite_pinned(finding, subject);
    finding_expect_link(finding, subject->path);
    return finding_conclude(
        finding, SEVERITY_NOTE,
        label("A %s hop above the GPU limits copies", link_name(subject->path).text).text,
        "If copies limit your work, use a slot wired to the CPU, and not to the chipset, a switch "
        "or Thunderbolt.");
}

/* If the link is unknown, the rate can only be compared with the card's best link. */
static bool check_below_card(const struct subject *subject, struct finding *finding)
{
    if (!(rates_slower(subject->pinned) < NORMAL_SHARE * link_ceiling_gb_per_s(subject->card)))
        return false;
    finding_cite_pinned(finding, subject);
    finding_cite_fits(finding, subject);
    SAY(finding->evidence, " The card can do %s.", link_name(subject->card).text);
    finding_expect_link(finding, subject->card);
    return finding_conclude(
        finding, SEVERITY_NOTE, "Copies are slower than the card's best link allows",
        "Look up what the slot can do and give it with --link, or run bwscope doctor "
        "on that machine.");
}

bool check_below_link(struct subject *subject, struct finding *finding)
{
    if (subject->explained)
        return false;
    if (!link_known(subject->path))
        return check_below_card(subject, finding);
    const double share = subject_share(subject);
    if (!(share < NORMAL_SHARE))
        return false;
    SAY(finding->evidence, "%s, as little as %.0f%% of %s.", subject_pinned_text(subject).text,
        floor(100 * share), link_name(subject->path).text);
    finding_cite_fits(finding, subject);
    finding_expect_link(finding, subject->path);
    const char *advice =
        subject->link_read
            ? "Try a slot wired to the CPU and not the chipset. If that changes nothing, look at "
              "the BIOS's PCIe and IOMMU settings, then try another driver."
            : "Run bwscope doctor on that machine to read the link under load. Suspect the slot, "
              "the chipset, the BIOS and the driver, in that order.";
    if (share < PROBLEM_SHARE)
        return finding_conclude(finding, SEVERITY_PROBLEM,
                                "Copies are far slower than the link allows", advice);
    return finding_conclude(finding, SEVERITY_NOTE, "Copies are a little slow for the link",
                            advice);
}

bool check_healthy(struct subject *subject, struct finding *finding)
{
    const char *advice = "Nothing to do: the hardware is fine.";
    if (subject->explained || isnan(rates_faster(subject->pinned)) ||
        subject->gpu->status.state == GPU_FAILED)
        return false;
    if (subject->attachment != ATTACHED_PCIE) {
        finding_cite_pinned(finding, subject);
        SAY(finding->evidence, " No PCIe ceiling applies (%s).",
            HELP_OF(attachments, subject->attachment));
        return finding_conclude(finding, SEVERITY_OK, "Copies work, with no PCIe link in their way",
                                "Nothing to do.");
    }
    const struct link link = link_known(subject->path) ? subject->path : subject->card;
    const double share = rates_slower(subject->pinned) / link_ceiling_gb_per_s(link);
    if (!(share >= NORMAL_SHARE) || outruns(subject, link))
        return false;
    SAY(finding->evidence, "%s, at least %.0f%% of %s.", subject_pinned_text(subject).text,
        floor(100 * share), link_name(link).text);
    if (!link_known(subject->path))
        SAY(finding->evidence, " That fits %s, the best that this card can do.",
            link_name(link).text);
    finding_expect_link(finding, link);
    return finding_conclude(finding, SEVERITY_OK,
                            label("Pinned copies are normal for %s", link_name(link).text).text,
                            advice);
}
