#include "engine/doctor/rules.h"

#include "engine/base/units.h"

#include <math.h>

const struct rule rules[] = {
    {"corrupt", SCOPE_GPU, check_corrupt},
    {"other-load", SCOPE_GPU, check_other_load},
    {"other-load", SCOPE_GPU, check_gpu_shared},
    {"confidential", SCOPE_GPU, check_confidential},
    {"replays", SCOPE_GPU, check_replays},
    {"power-saving", SCOPE_GPU, check_power_saving},
    {"spilled", SCOPE_GPU, check_spilled},
    {"throttled", SCOPE_GPU, check_throttled},
    {"above-link", SCOPE_GPU, check_above_link},
    {"link-narrow", SCOPE_GPU, check_link_narrow},
    {"link-slow", SCOPE_GPU, check_link_slow},
    {"upstream-limit", SCOPE_GPU, check_upstream_limit},
    {"upstream-limit", SCOPE_GPU, check_tunnel},
    {"upstream-limit", SCOPE_GPU, check_hidden_tunnel},
    {"jitter", SCOPE_GPU, check_host_bursts},
    {"far-numa", SCOPE_GPU, check_far_numa},
    {"asymmetric", SCOPE_GPU, check_asymmetric},
    {"host-memory", SCOPE_SHARED, check_host_memory},
    {"slower-than-siblings", SCOPE_GPU, check_siblings},
    {"below-link", SCOPE_GPU, check_below_link},
    {"below-link", SCOPE_GPU, check_no_data},
    {"peer-slow", SCOPE_SHARED, check_peer_slow},
    {"shared-uplink", SCOPE_GPU, check_shared_uplink},
    {"small-transfers", SCOPE_GPU, check_small_transfers},
    {"jitter", SCOPE_GPU, check_jitter},
    {"pageable", SCOPE_GPU, check_pageable},
    {"link-idle", SCOPE_GPU, check_link_idle},
    {"no-p2p", SCOPE_GPU, check_no_p2p},
    {"overlap", SCOPE_GPU, check_overlap},
    {"virtual-machine", SCOPE_MACHINE, check_virtual_machine},
    {"expectation", SCOPE_GPU, check_expected_link},
    {"expectation", SCOPE_GPU, check_expected_rate},
};
const size_t rule_count = COUNT_OF(rules);

const struct rule healthy_rule = {"healthy", SCOPE_GPU, check_healthy};

bool finding_conclude(struct finding *finding, enum severity severity, const char *title,
                      const char *advice)
{
    finding->severity = severity;
    SAY(finding->title, "%s", title);
    SAY(finding->advice, "%s", advice);
    return true;
}

bool finding_conclude_hands_on(struct finding *finding, const struct subject *subject,
                               enum severity severity, const char *title, const char *advice)
{
    const char *const advices[] = {
        [CHASSIS_DESKTOP] = advice,
        [CHASSIS_LAPTOP] =
            "Plug the laptop in, choose its performance profile, and update its firmware and "
            "driver. Its GPU is built in, so if this stays, ask the maker.",
        [CHASSIS_GUEST] =
            "Run doctor again later, since other guests share the host. If this stays, move to "
            "another instance, or send this report to whoever runs the host.",
    };
    return finding_conclude(finding, severity, title, advices[subject->chassis]);
}

void finding_cite_host(struct finding *finding, const struct subject *subject)
{
    const struct condition *condition = &subject->gpu->condition;
    const char *iommu = subject->gpu->info.iommu;
    if (text_after(iommu, "DMA"))
        SAY(finding->evidence, " The IOMMU translates the GPU's addresses (%s).", iommu);
    else if (text_same(iommu, "identity"))
        SAY(finding->evidence, " The IOMMU passes the GPU's addresses through.");
    if (condition->link_errors > 0)
        SAY(finding->evidence,
            " The card and its ports have corrected %.0f errors since boot (AER), %.0f of them in "
            "this run.",
            condition->link_errors, fdim(condition->link_errors, condition->earlier_link_errors));
    else if (condition->link_errors == 0)
        SAY(finding->evidence, " The link has had no errors to correct (AER).");
}

void finding_expect_link(struct finding *finding, const struct subject *subject, struct link link)
{
    const double ceiling = link_ceiling_gb_per_s(link);
    if (link_known(link))
        SAY(finding->expected, "%s to %s on %s, whose ceiling is %s each way.",
            format_rate_number(normal_least_gb_per_s(ceiling), subject->expected->unit).text,
            subject_rate(subject, ceiling * NORMAL_SHARE_MAX).text, link_name(link).text,
            subject_rate(subject, ceiling).text);
}

void finding_cite_pinned(struct finding *finding, const struct subject *subject)
{
    if (!isnan(rates_faster(subject->pinned)))
        text_join(finding->evidence, sizeof finding->evidence, " ",
                  label("%s.", subject_pinned_text(subject).text).text);
}

void finding_cite_fits(struct finding *finding, const struct subject *subject)
{
    const struct label fits = subject_fits(subject);
    if (fits.text[0] && !subject_is_slow_one_way(subject))
        SAY(finding->evidence, " That fits %s.", fits.text);
}
