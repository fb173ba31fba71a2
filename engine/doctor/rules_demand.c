/* Rules about what the user demands of a machine. */
#include "engine/doctor/rules.h"

bool check_expected_link(struct subject *subject, struct finding *finding)
{
    const struct link wanted = subject->expected->link;
    if (!subject->link_read || !link_known(wanted) ||
        link_equal(link_lesser(subject->link, wanted), wanted))
        return false;
    SAY(finding->evidence, "The link is %s.", link_name(subject->link).text);
    SAY(finding->expected, "%s or better (--link).", link_name(wanted).text);
    return finding_conclude_hands_on(
        finding, subject, SEVERITY_PROBLEM, "The link is less than demanded",
        "Check that the card is well seated, and in a slot that can do as much.");
}

bool check_expected_rate(struct subject *subject, struct finding *finding)
{
    if (!(rates_slower(subject->pinned) < subject->expected->min_gb_per_s))
        return false;
    finding_cite_pinned(finding, subject);
    SAY(finding->expected, "At least %s each way (--min-rate).",
        subject_rate(subject, subject->expected->min_gb_per_s).text);
    return finding_conclude(
        finding, SEVERITY_PROBLEM, "Copies are slower than demanded",
        "Follow the other findings. If there are none, this hardware cannot do more.");
}

bool check_gpu_count(const struct model *model, const struct subject *subjects,
                     const struct expectations *expected, struct finding *finding)
{
    const int present = MAX(model->machine.gpu_count, bit_count(model->gpu_set));
    uint64_t broken = model_broken_gpus(model) | model->machine.lost_gpus;
    for (int i = 0; i < bit_count(model->gpu_set); i++)
        broken |= rates_slower(subjects[i].pinned) == 0 ? BIT(subjects[i].index) : 0;
    const int failed = bit_count(broken);
    if (!model->ready || present - failed >= expected->gpus)
        return false;
    SAY(finding->evidence, "GPUs found: %d, of which %d failed.", present, failed);
    SAY(finding->expected, "%d in working order (--expect-gpus).", expected->gpus);
    return finding_conclude(
        finding, SEVERITY_PROBLEM, "There are fewer GPUs than demanded",
        "Check CUDA_VISIBLE_DEVICES, then look for Xid errors in the system's log.");
}
