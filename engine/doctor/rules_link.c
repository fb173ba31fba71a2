/* Rules about the PCIe link as it was read. */
#include "engine/doctor/rules.h"
#include "engine/doctor/subject.h"

#include <math.h>

/* The best docks carry a little less than this through a 40 Gb/s port. */
#define TUNNEL_USUAL_MAX_GB_PER_S 4.0

#define OLDER_SLOT_ADVICE                                                                      \
    "The slot may be older than the card, or the link may be saving power. bwscope doctor on " \
    "that machine reads it while copying."

/* Whether copies are faster than the reported link allows. That proves nothing if the link slowed
 * during the run, since the rates may date from before. */
static bool reading_is_wrong(const struct subject *subject)
{
    return subject_outruns(subject, subject->link) && !subject->gpu->condition.link_fell;
}

/* The best that card and slot can do together, as far as either is known. */
static struct link both_ends(const struct subject *subject, struct link reading)
{
    const struct gpu_info *info = &subject->gpu->info;
    const struct link port = path_has_real_port(subject) ? info->hops[0].link : (struct link){0, 0};
    struct link both = link_lesser(link_lesser(info->card_link, info->system_link), port);
    if (!link_known(port) && !link_known(info->system_link))
        both = reading;
    /* NVML's best width is the card's alone, and a laptop may wire fewer lanes than either end has,
     * though not one or two out of eight. A link that has just lost lanes plainly had them. */
    const bool wired_so =
        subject->chassis == CHASSIS_LAPTOP && 4 * reading.width > MIN(both.width, 8);
    if ((!link_known(port) || wired_so) && !subject->gpu->condition.link_fell)
        both.width = reading.width;
    return both;
}

bool check_above_link(struct subject *subject, struct finding *finding)
{
    const struct link stated = subject->expected->link;
    const bool misread = subject->link_read && reading_is_wrong(subject);
    if (subject->attachment != ATTACHED_PCIE || subject->tunnelled ||
        (!misread && !subject_outruns(subject, stated)))
        return false;
    const struct link wrong = misread ? subject->link : stated;
    finding_cite_pinned(finding, subject);
    SAY(finding->evidence, " %s carries at most %s.", link_name(wrong).text,
        subject_rate(subject, link_ceiling_gb_per_s(wrong)).text);
    finding_cite_fits(finding, subject);
    finding_expect_link(finding, subject, wrong);
    return finding_conclude(
        finding, SEVERITY_NOTE,
        label("Copies are faster than %s can be", link_name(wrong).text).text,
        misread ? "Go by the rate: a link may have been read before it woke, and tunnels and "
                  "virtual bridges report links that they do not have."
                : "Check the link given with --link, and whether the rate is in bits, "
                  "or counts both directions.");
}

enum shortfall { SHORT_OF_NOTHING, SHORT_BY_DESIGN, SHORT_BY_FAULT };

/* The link as read while copying or, failing that, at any time. */
static struct link reading_of(const struct subject *subject)
{
    return subject->link_read ? subject->link : subject->gpu->condition.link;
}

/* Whether the link is below its best, and why: in width if `width` is set, else in generation. */
static enum shortfall shortfall_of(const struct subject *subject, bool width)
{
    const struct link link = reading_of(subject);
    if (subject->attachment != ATTACHED_PCIE || !link_known(link) || subject->tunnelled ||
        (subject_outruns(subject, link) && !subject->gpu->condition.link_fell))
        return SHORT_OF_NOTHING;
    const struct link both = both_ends(subject, link);
    if (width ? link.width < both.width : link.gen < both.gen)
        /* Only a reading taken while copying tells a faulty link from one that is saving power. */
        return subject->gpu->condition.link_confirmed && !subject->saving ? SHORT_BY_FAULT
                                                                          : SHORT_OF_NOTHING;
    /* Only a reading that is too fast for a resting link says anything of the slot. */
    const bool below_card = width ? link.width < subject->card.width
                                  : link.gen < subject->card.gen &&
                                        (subject->link_read || link.gen > LINK_REST_GEN_MAX);
    return below_card ? SHORT_BY_DESIGN : SHORT_OF_NOTHING;
}

static void cite_link(struct subject *subject, struct finding *finding, enum shortfall shortfall)
{
    const struct link link = reading_of(subject);
    const bool fault = shortfall == SHORT_BY_FAULT;
    const struct link best = fault ? both_ends(subject, link) : subject->card;
    SAY(finding->evidence, "The link %s %s; %s can do %s%s.",
        subject->gpu->condition.link_confirmed ? "runs at" : "reads", link_name(link).text,
        fault && path_has_real_port(subject) ? "card and slot"
        : fault                              ? "it"
                                             : "the card",
        link_name(best).text,
        subject->link_read
            ? label(", or %.3g times as much",
                    round(10 * link_ceiling_gb_per_s(best) / link_ceiling_gb_per_s(link)) / 10)
                  .text
            : "");
    finding_cite_pinned(finding, subject);
    if (fault)
        finding_cite_host(finding, subject);
    finding_expect_link(finding, subject, fault ? best : subject->path);
    subject->explained |= fault;
}

/* For a paste that gives too little to name both the link and the card's best. */
static bool check_narrow_excerpt(const struct subject *subject, struct finding *finding)
{
    const struct condition *condition = &subject->gpu->condition;
    const int32_t width = condition->link.width;
    const int32_t best =
        link_known(subject->card) ? subject->card.width : subject->gpu->info.system_link.width;
    if (subject->attachment != ATTACHED_PCIE ||
        (link_known(condition->link) && link_known(subject->card)) || !width ||
        !(best ? width < best : condition->width_downgraded))
        return false;
    SAY(finding->evidence, "The link reads %s%s.", link_name(condition->link).text,
        condition->width_downgraded ? ", and lspci calls that width downgraded" : "");
    finding_cite_pinned(finding, subject);
    return finding_conclude(
        finding, SEVERITY_NOTE,
        (best ? label("The link has %d of the card's %d lanes", width, best)
              : label("The link is x%d, narrower than the card", width))
            .text,
        "That is by design in a slot, cable or adapter with so many lanes. Otherwise run bwscope "
        "doctor on that machine, which reads the slot too.");
}

bool check_link_narrow(struct subject *subject, struct finding *finding)
{
    const enum shortfall shortfall = shortfall_of(subject, true);
    if (shortfall == SHORT_OF_NOTHING || shortfall < shortfall_of(subject, false))
        return check_narrow_excerpt(subject, finding);
    cite_link(subject, finding, shortfall);
    if (shortfall == SHORT_BY_FAULT)
        return finding_conclude_hands_on(
            finding, subject, SEVERITY_PROBLEM, "The link is narrower than it should be",
            "Power off and reseat the card, without its riser if it has one. If that "
            "does not help, see whether the slot shares its lanes with another.");
    const bool slot_seen = path_has_real_port(subject) && subject->chassis == CHASSIS_DESKTOP;
    const char *const advices[] = {
        [CHASSIS_DESKTOP] =
            slot_seen
                ? "Nothing is broken. If copies limit your work, use a slot with more lanes."
                : "The slot was not read, so this may be how the machine is built. Look up how "
                  "many lanes the slot has, or run bwscope doctor on that machine.",
        [CHASSIS_LAPTOP] = "Nothing to do: laptops are often wired with fewer lanes.",
        [CHASSIS_GUEST] =
            "Nothing to do here: some instances are built so, and the slot is hidden from a guest.",
    };
    return finding_conclude(finding, SEVERITY_NOTE,
                            label("The %s has %d of the card's %d lanes",
                                  slot_seen ? "slot" : "link", reading_of(subject).width,
                                  subject->card.width)
                                .text,
                            advices[subject->chassis]);
}

bool check_link_slow(struct subject *subject, struct finding *finding)
{
    const enum shortfall shortfall = shortfall_of(subject, false);
    const struct condition *condition = &subject->gpu->condition;
    if (condition->speed_downgraded && !condition->width_downgraded && !link_known(subject->card) &&
        subject->link_read) {
        SAY(finding->evidence, "The link reads %s, and lspci calls that speed downgraded.",
            link_name(subject->link).text);
        return finding_conclude(
            finding, SEVERITY_NOTE,
            label("The link reads Gen%d and the card is newer", subject->link.gen).text,
            OLDER_SLOT_ADVICE);
    }
    /* Skip this if check_link_narrow reports a shortfall at least as serious, since its finding
     * already names the whole link. */
    if (shortfall <= shortfall_of(subject, true))
        return false;
    cite_link(subject, finding, shortfall);
    if (shortfall == SHORT_BY_FAULT)
        return finding_conclude_hands_on(
            finding, subject, SEVERITY_PROBLEM, "The link is slower than it should be",
            "Set the slot's PCIe generation to Auto in the BIOS. If it already is, "
            "reseat the card, without its riser if it has one.");
    if (!subject->link_read)
        return finding_conclude(finding, SEVERITY_NOTE,
                                label("The link reads Gen%d and the card is Gen%d",
                                      reading_of(subject).gen, subject->card.gen)
                                    .text,
                                OLDER_SLOT_ADVICE);
    return finding_conclude(
        finding, SEVERITY_NOTE,
        label("The slot is Gen%d and the card Gen%d", subject->link.gen, subject->card.gen).text,
        "Nothing is broken. Only a newer slot or host would make copies faster.");
}

bool check_power_saving(struct subject *subject, struct finding *finding)
{
    const struct condition *condition = &subject->gpu->condition;
    const struct link both = both_ends(subject, subject->link);
    const bool link_held = condition->link_confirmed &&
                           link_ceiling_gb_per_s(subject->link) < link_ceiling_gb_per_s(both);
    /* A report without a P-state cannot prove it, but a laptop's link has no riser to go wrong. */
    subject->saving |= link_held && subject->chassis == CHASSIS_LAPTOP && condition->pstate < 0 &&
                       subject->link.width == both.width;
    if (!subject->saving || !(link_held || condition->pstate >= PSTATE_SAVING_MIN))
        return false;
    if (condition->pstate >= 0)
        SAY(finding->evidence, "While copying, the GPU stayed at P%d%s.", condition->pstate,
            condition->on_battery ? ", on battery" : "");
    if (link_held)
        text_join(finding->evidence, sizeof finding->evidence, " ",
                  label("Its link ran at %s, and can do %s.", link_name(subject->link).text,
                        link_name(both).text)
                      .text);
    finding_cite_pinned(finding, subject);
    finding_expect_link(finding, subject, subject->tunnelled ? subject->path : both);
    subject->explained |= subject_share(subject) < subject_normal_share(subject);
    return finding_conclude(
        finding, SEVERITY_NOTE,
        condition->pstate < 0 ? "The GPU seems to be saving power" : "The GPU is saving power",
        subject->chassis == CHASSIS_LAPTOP
            ? "Plug in, or change the power profile to performance."
            : subject_advice(subject,
                             "Change the power profile to performance, and see with nvidia-smi -q "
                             "-d CLOCK whether the clocks are locked.",
                             "Choose \"Prefer maximum performance\" in the NVIDIA Control Panel, "
                             "and \"Best performance\" as Windows' power mode."));
}

static const char *advice_for_idle_link(const struct subject *subject)
{
    return subject_advice(subject,
                          "Nothing to do: ignore what nvidia-smi and lspci say of an idle link.",
                          "Nothing to do: ignore what nvidia-smi and GPU-Z say of an idle link.");
}

/* For a reading that was pasted, or taken while nothing copied. */
static bool check_resting_reading(const struct subject *subject, struct finding *finding)
{
    const struct link link = subject->gpu->condition.link;
    const struct link slot = subject->gpu->info.system_link;
    const int32_t best_gen =
        link_known(slot) || !slot.gen ? link_lesser(subject->card, slot).gen : slot.gen;
    if (!link.gen || link.gen > LINK_REST_GEN_MAX || (best_gen && link.gen >= best_gen))
        return false;
    SAY(finding->evidence,
        "It reads %s%s. An idle link slows down to save power, so this alone shows no fault.%s",
        link_name(link).text, best_gen ? label(", and can do Gen%d", best_gen).text : "",
        link.width ? "" : " Its width is unknown.");
    const bool proven = subject_outruns(subject, link);
    finding_cite_pinned(finding, subject);
    return finding_conclude(
        finding, SEVERITY_NOTE,
        proven ? "The link was read at rest" : "The link may have been read at rest",
        proven ? advice_for_idle_link(subject)
               : "Run bwscope doctor on that machine, which measures the link and reads it while "
                 "copying.");
}

bool check_link_idle(struct subject *subject, struct finding *finding)
{
    const struct condition *condition = &subject->gpu->condition;
    if (subject->attachment != ATTACHED_PCIE)
        return false;
    if (!condition->link_confirmed)
        return check_resting_reading(subject, finding);
    if (!link_known(condition->rest_link) || condition->rest_link.gen >= condition->link.gen)
        return false;
    SAY(finding->evidence, "It reads %s at rest and %s while copying.",
        link_name(condition->rest_link).text, link_name(condition->link).text);
    return finding_conclude(finding, SEVERITY_NOTE, "The link slows down at rest to save power",
                            advice_for_idle_link(subject));
}

bool check_upstream_limit(struct subject *subject, struct finding *finding)
{
    if (subject->hop < 0)
        return false;
    SAY(finding->evidence, "The card's link is %s, but the hop at %s is %s.",
        link_name(subject->link).text, subject->gpu->info.hops[subject->hop].pci,
        link_name(subject->path).text);
    finding_cite_pinned(finding, subject);
    finding_expect_link(finding, subject, subject->path);
    return finding_conclude(
        finding, SEVERITY_NOTE,
        label("A %s hop above the GPU limits copies", link_name(subject->path).text).text,
        subject->chassis == CHASSIS_DESKTOP
            ? "If copies limit your work, use a slot wired to the CPU, and not to the chipset, a "
              "switch or Thunderbolt."
            : "Nothing to do: this is how the machine is built.");
}

static void expect_tunnel(struct finding *finding, const struct subject *subject)
{
    SAY(finding->expected, "About %s to %s through a 40 Gb/s port.",
        format_rate_number(2.4, subject->expected->unit).text, subject_rate(subject, 3.3).text);
}

/* WSL2 hides the ports that would give a tunnel away, so only the link and the rates suggest one.
 */
bool check_hidden_tunnel(struct subject *subject, struct finding *finding)
{
    const double slower = rates_slower(subject->pinned);
    if (!subject->model->machine.wsl || subject->explained || !subject->link_read ||
        subject->link.width != 4 || !(subject_share(subject) < subject_normal_share(subject)) ||
        slower < TUNNEL_NORMAL_GB_PER_S ||
        rates_faster(subject->pinned) > TUNNEL_USUAL_MAX_GB_PER_S)
        return false;
    subject->explained = true;
    SAY(finding->evidence, "The link is %s, as in a dock, and WSL2 hides what lies above it.",
        link_name(subject->link).text);
    finding_cite_pinned(finding, subject);
    expect_tunnel(finding, subject);
    return finding_conclude(finding, SEVERITY_NOTE, "A Thunderbolt or USB4 tunnel may limit copies",
                            "If the GPU is in a dock, nothing is broken. Otherwise try a slot that "
                            "is wired to the CPU.");
}

bool check_tunnel(struct subject *subject, struct finding *finding)
{
    if (!subject->tunnelled)
        return false;
    const bool slow = rates_slower(subject->pinned) < TUNNEL_NORMAL_GB_PER_S;
    subject->explained |= slow;
    SAY(finding->evidence, "%s",
        subject->gpu->info.removable
            ? "Linux says that the GPU is plugged in from outside."
            : "A hop above the GPU reports Gen1 and carries more than that can, as tunnels do.");
    finding_cite_pinned(finding, subject);
    expect_tunnel(finding, subject);
    return finding_conclude(finding, SEVERITY_NOTE, "A Thunderbolt or USB4 tunnel limits copies",
                            slow ? "Try a short 40 Gb/s cable and another port, with no display or "
                                   "disk on the same dock."
                                 : "Nothing is broken. Keep your data on the GPU; only a slot "
                                   "inside a machine is much faster.");
}
