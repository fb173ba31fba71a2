#include "engine/doctor/verdict.h"

#include "engine/doctor/rules.h"

#include <math.h>
#include <string.h>

/* "0-3, 6" */
static struct label gpus_name(uint64_t set)
{
    struct label list = {""};
    for (int first = bit_next(set, 0), last = 0; first >= 0; first = bit_next(set, last + 1)) {
        for (last = first; bit_has(set, last + 1);)
            last++;
        text_join(list.text, sizeof list.text, ", ",
                  (first == last ? label("%d", first) : label("%d-%d", first, last)).text);
    }
    return list;
}

struct label finding_place(const struct finding *finding, const struct named_model *sources,
                           size_t count)
{
    if (finding->source < 0 || (size_t)finding->source >= count)
        return (struct label){""};
    const struct named_model *source = &sources[finding->source];
    const char *name = count > 1 && source->name ? source->name : "";
    struct label place = text_path_end(name);
    if (finding->gpus && source->model->gpu_set != BIT(0))
        text_join(place.text, sizeof place.text, ", ",
                  label("GPU%s %s", bit_count(finding->gpus) > 1 ? "s" : "",
                        gpus_name(finding->gpus).text)
                      .text);
    return place;
}

static const struct finding *find(const struct diagnosis *diagnosis, const struct subject *subject,
                                  const char *id)
{
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        if (finding->source == subject->source && bit_has(finding->gpus, subject->index) &&
            strcmp(finding->id, id) == 0)
            return finding;
    }
    return NULL;
}

static void suggest_links(const struct subject *subject, struct diagnosis *diagnosis)
{
    const struct label fits = subject_fits(subject);
    const struct link min = least_link_for(rates_faster(subject->pinned));
    if (fits.text[0])
        SAY(diagnosis->verdict, " That fits %s; give --link for a verdict.", fits.text);
    else if (link_known(min))
        SAY(diagnosis->verdict,
            " That fits no link well, and needs %s or more; give --link for a verdict.",
            link_name(min).text);
    else
        SAY(diagnosis->verdict, " No PCIe link is that fast.");
}

/* Why a GPU without a problem is still not known to be healthy. */
static void explain_doubt(const struct subject *subject, struct diagnosis *diagnosis)
{
    static const char *const measured[] = {"other-load", "confidential", "below-link",
                                           "above-link", "host-memory",  "far-numa"};
    static const char *const unmeasured[] = {"other-load", "small-transfers", "pageable"};
    const bool has_rate = !isnan(rates_faster(subject->pinned));
    const struct finding *reason = NULL;
    for (size_t i = 0; !reason && i < (has_rate ? COUNT_OF(measured) : COUNT_OF(unmeasured)); i++)
        reason = find(diagnosis, subject, has_rate ? measured[i] : unmeasured[i]);
    SAY(diagnosis->verdict, "%s", has_rate ? "No problem found" : "Inconclusive");
    if (reason)
        SAY(diagnosis->verdict, ". %s.", reason->title);
    else if (!has_rate)
        SAY(diagnosis->verdict, ". There is no large pinned one-way copy to judge.");
    else
        SAY(diagnosis->verdict, ". %s.", subject_pinned_text(subject).text);
    if (has_rate && !link_known(subject->link) && subject->attachment == ATTACHED_PCIE)
        suggest_links(subject, diagnosis);
}

static void name_problems(const struct named_model *sources, size_t source_count,
                          struct diagnosis *diagnosis)
{
    size_t problems = 0;
    while (problems < diagnosis->finding_count &&
           diagnosis->findings[problems].severity == SEVERITY_PROBLEM)
        problems++;
    const struct label place = finding_place(diagnosis->findings, sources, source_count);
    SAY(diagnosis->verdict, "%s. %s",
        (problems == 1 ? label("Problem") : label("%zu problems", problems)).text,
        diagnosis->findings[0].title);
    if (place.text[0])
        SAY(diagnosis->verdict, " (%s)", place.text);
    SAY(diagnosis->verdict, "%s", problems == 1 ? "." : ", and more below.");
}

/* The first GPU that is not known to be healthy, a failed one before any other; or NULL. */
static const struct subject *first_in_doubt(const struct subject *subjects, size_t count)
{
    const struct subject *doubtful = NULL;
    for (size_t i = 0; i < count; i++) {
        if (subjects[i].gpu->status.state == GPU_FAILED)
            return &subjects[i];
        if (!doubtful && !subjects[i].healthy)
            doubtful = &subjects[i];
    }
    return doubtful;
}

static const struct named_model *first_without_driver(const struct named_model *sources,
                                                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (sources[i].model->driver_fault.kind != FAULT_NONE)
            return &sources[i];
    return NULL;
}

void verdict_write(const struct named_model *sources, size_t source_count,
                   const struct subject *subjects, size_t count, struct diagnosis *diagnosis)
{
    const struct subject *doubtful = first_in_doubt(subjects, count);
    const struct named_model *driverless = first_without_driver(sources, source_count);
    const bool gpu_failed = doubtful && doubtful->gpu->status.state == GPU_FAILED;
    diagnosis->incomplete = driverless || gpu_failed;
    for (size_t i = 0; i < count; i++)
        diagnosis->incomplete |=
            subject_escapes_min_rate(&subjects[i]) || subject_escapes_link(&subjects[i]);
    if (diagnosis->severity == SEVERITY_PROBLEM) {
        name_problems(sources, source_count, diagnosis);
    } else if (driverless) {
        SAY(diagnosis->verdict, "Inconclusive. %s cannot be judged: %s.",
            driverless->name ? text_path_end(driverless->name).text : "This machine",
            driverless->model->driver_fault.cause);
    } else if (gpu_failed) {
        SAY(diagnosis->verdict, "Inconclusive. GPU %d could not be measured: %s.", doubtful->index,
            doubtful->gpu->status.fault.cause);
    } else if (doubtful) {
        explain_doubt(doubtful, diagnosis);
    } else if (diagnosis->incomplete) {
        SAY(diagnosis->verdict, "Inconclusive. What was demanded could not be tested.");
    } else if (count == 0) {
        SAY(diagnosis->verdict, "Inconclusive. There is no GPU to judge.");
    } else {
        diagnosis->healthy = true;
        SAY(diagnosis->verdict, "Healthy. %s.",
            (count == 1 ? label("%s", diagnosis->findings[0].title)
                        : label("Pinned copies are normal on each of %zu GPUs", count))
                .text);
    }
}
