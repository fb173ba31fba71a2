#include "engine/doctor/rules.h"

#include "engine/base/units.h"

#include <math.h>

const struct rule rules[] = {
    {"corrupt", SCOPE_GPU, check_corrupt},
    {"other-load", SCOPE_GPU, check_other_load},
    {"other-load", SCOPE_GPU, check_gpu_shared},
    {"confidential", SCOPE_GPU, check_confidential},
    {"replays", SCOPE_GPU, check_replays},
    {"throttled", SCOPE_GPU, check_throttled},
    {"above-link", SCOPE_GPU, check_above_link},
    {"link-narrow", SCOPE_GPU, check_link_narrow},
    {"link-slow", SCOPE_GPU, check_link_slow},
    {"upstream-limit", SCOPE_GPU, check_upstream_limit},
    {"jitter", SCOPE_GPU, check_host_bursts},
    {"far-numa", SCOPE_GPU, check_far_numa},
    {"asymmetric", SCOPE_GPU, check_asymmetric},
    {"host-memory", SCOPE_SHARED, check_host_memory},
    {"slower-than-siblings", SCOPE_GPU, check_siblings},
    {"below-link", SCOPE_GPU, check_below_link},
    {"shared-uplink", SCOPE_GPU, check_shared_uplink},
    {"small-transfers", SCOPE_GPU, check_small_transfers},
    {"jitter", SCOPE_GPU, check_jitter},
    {"pageable", SCOPE_GPU, check_pageable},
    {"link-idle", SCOPE_GPU, check_link_idle},
    {"no-p2p", SCOPE_GPU, check_no_p2p},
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

void finding_expect_link(struct finding *finding, struct link link)
{
    const double ceiling = link_ceiling_gb_per_s(link);
    if (link_known(link))
        SAY(finding->expected, "%s to %s on %s, whose ceiling is %s each way.",
            format_number(ceiling * NORMAL_SHARE).text, in_gb(ceiling * NORMAL_SHARE_MAX).text,
            link_name(link).text, in_gb(ceiling).text);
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
    if (fits.text[0])
        SAY(finding->evidence, " That fits %s.", fits.text);
}

struct label in_gb(double gb_per_s)
{
    return format_rate(gb_per_s, UNIT_GB);
}
