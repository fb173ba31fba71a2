/* Doctor's rules. Each looks at one GPU and, if it sees its symptoms, writes one finding. */
#pragma once

#include "engine/doctor/subject.h"

/* A rule sets `explained` on its subject when it accounts for slow pinned copies, so that the rules
 * after it do not report the same slowness again. */
typedef bool rule_check(struct subject *subject, struct finding *finding);

enum rule_scope {
    SCOPE_GPU,     /* each GPU gets its own problem finding; identical notes are merged */
    SCOPE_SHARED,  /* the GPUs share one cause, so identical problems are merged too */
    SCOPE_MACHINE, /* about no GPU in particular */
};

struct rule {
    const char *id;
    enum rule_scope scope;
    rule_check *check;
};

/* In the order that they run: causes before symptoms. */
extern const struct rule rules[];
extern const size_t rule_count;
/* Runs last, and only on a machine without a problem. */
extern const struct rule healthy_rule;

/* Reports fewer working GPUs than --expect-gpus. `subjects` are the machine's own, and there may
 * be none. */
bool check_gpu_count(const struct model *model, const struct subject *subjects,
                     const struct expectations *expected, struct finding *finding);

/* Reports a pasted run whose tool found wrong data, without saying on which GPU. */
bool check_corrupt_run(const struct model *model, struct finding *finding);

rule_check check_corrupt, check_other_load, check_gpu_shared, check_host_bursts, check_confidential,
    check_replays, check_spilled, check_throttled, check_jitter, check_no_p2p,
    check_virtual_machine, check_expected_link, check_expected_rate;
rule_check check_above_link, check_link_narrow, check_link_slow, check_link_idle,
    check_upstream_limit, check_tunnel, check_hidden_tunnel, check_power_saving, check_no_data,
    check_below_link, check_healthy;
rule_check check_peer_slow, check_overlap;
rule_check check_asymmetric, check_far_numa, check_host_memory, check_siblings, check_shared_uplink,
    check_pageable, check_small_transfers;

/* For writing findings. Each of `evidence`, `expected` and `advice` is built up by SAY. */
#define SAY(field, ...) text_append(field, sizeof(field), __VA_ARGS__)
/* Returns true, so that a rule can end with it. */
bool finding_conclude(struct finding *finding, enum severity severity, const char *title,
                      const char *advice);
/* The same for advice that needs hands on the machine, which is replaced where its owner cannot
 * follow it: in a laptop or a virtual machine. */
bool finding_conclude_hands_on(struct finding *finding, const struct subject *subject,
                               enum severity severity, const char *title, const char *advice);
/* Fills in the range that is normal for a link, if it is known. */
void finding_expect_link(struct finding *finding, const struct subject *subject, struct link link);
/* Adds what is known of the IOMMU and of errors on the link. */
void finding_cite_host(struct finding *finding, const struct subject *subject);
/* Adds a sentence with the pinned rates to the evidence, if there are any. */
void finding_cite_pinned(struct finding *finding, const struct subject *subject);
/* Adds a sentence that names the links for which the pinned rates would be normal. */
void finding_cite_fits(struct finding *finding, const struct subject *subject);
