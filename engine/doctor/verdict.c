#include "engine/doctor/verdict.h"

#include "engine/doctor/peer_range.h"
#include "engine/doctor/rules.h"
#include "engine/doctor/subject.h"

#include <inttypes.h>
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
    const double faster = rates_faster(subject->pinned);
    if (!fits.text[0] && faster >= TUNNEL_NORMAL_GB_PER_S && faster < 3)
        SAY(diagnosis->verdict,
            " That fits a Thunderbolt dock, or a slow %s; give --link for a verdict.",
            link_name(min).text);
    else if (fits.text[0])
        SAY(diagnosis->verdict, " That fits %s; give --link for a verdict.", fits.text);
    else if (link_known(min))
        SAY(diagnosis->verdict,
            " That fits no link well, and needs %s or more; give --link for a verdict.",
            link_name(min).text);
    else
        SAY(diagnosis->verdict, " No PCIe link is that fast.");
}

static void tell_peers(const struct subject *subject, struct peer_range range,
                       struct diagnosis *diagnosis)
{
    const struct label fits = links_that_fit(range.least_gb_per_s, range.most_gb_per_s,
                                             link_lesser(subject->card, subject->link));
    /* A copy through the host crosses two links, and pairs that differ much have unlike ones. */
    const bool one_link = range.direct && !range.both_ways &&
                          range.least_gb_per_s > normal_least_gb_per_s(range.most_gb_per_s);
    SAY(diagnosis->verdict, " %s", peer_range_text(range, subject->expected->unit).text);
    if (one_link && fits.text[0])
        SAY(diagnosis->verdict, ", which fits %s", fits.text);
    if (range.both_ways)
        SAY(diagnosis->verdict, ". Only one-way copies are judged, so include their matrices.");
    else if (one_link && !link_known(subject->link))
        SAY(diagnosis->verdict, ". Nothing in that is wrong by itself; give --link for a verdict.");
    else
        SAY(diagnosis->verdict,
            ". That depends on how they are joined, which bwscope peers shows.");
}

/* The first finding with one of these ids, or NULL. The list ends with NULL. */
static const struct finding *find_first(const struct diagnosis *diagnosis,
                                        const struct subject *subject, const char *const *ids)
{
    const struct finding *found = NULL;
    for (; *ids && !found; ids++)
        found = find(diagnosis, subject, *ids);
    return found;
}

static void explain_lack_of_rate(const struct subject *subject, const char *place,
                                 struct diagnosis *diagnosis)
{
    static const char *const reasons[] = {"other-load", "peer-slow", "small-transfers", "pageable",
                                          NULL};
    const struct finding *reason = find_first(diagnosis, subject, reasons);
    const struct peer_range peers = peer_range_of(subject->model);
    const struct link reading = subject->gpu->condition.link;
    const bool only_link = subject->model->result_count == 0 && (reading.gen || reading.width);
    const struct finding *narrow = find(diagnosis, subject, "link-narrow");
    SAY(diagnosis->verdict, "Inconclusive.");
    if (subject->unread_line)
        SAY(diagnosis->verdict,
            " The table at line %" PRId64 " does not say what was copied, so it was not read. Say "
            "what it is with --memory and --direction.",
            subject->unread_line);
    else if (reason)
        SAY(diagnosis->verdict, " %s%s.", reason->title, place);
    else if (!isnan(peers.most_gb_per_s))
        tell_peers(subject, peers, diagnosis);
    else if (only_link && subject->attachment != ATTACHED_PCIE)
        SAY(diagnosis->verdict,
            " A %s does not copy over that PCIe link, so the reading says nothing%s. bwscope "
            "doctor on that machine measures its copies.",
            gpu_short_name(&subject->gpu->info), place);
    else if (only_link && narrow)
        SAY(diagnosis->verdict,
            " %s%s, but no rate comes with it. bwscope doctor on that machine measures one.",
            narrow->title, place);
    else if (only_link)
        SAY(diagnosis->verdict,
            " The link reads %s%s, but no rate comes with it. bwscope doctor on that machine "
            "measures one.",
            link_name(reading).text, place);
    else if (find(diagnosis, subject, "overlap"))
        SAY(diagnosis->verdict, " %s%s, but no rate comes with that.",
            find(diagnosis, subject, "overlap")->title, place);
    else if (subject->unplain)
        SAY(diagnosis->verdict,
            " Its pinned copies%s are not plain ones (%s), so they are not judged. bwscope doctor "
            "on that machine measures plain ones.",
            place, copy_spec_notes(&subject->unplain->spec).text);
    else
        SAY(diagnosis->verdict, " There is no large pinned one-way copy to judge%s.", place);
}

/* Why a GPU without a problem is still not known to be healthy. */
static void explain_doubt(const struct subject *subject, const char *place,
                          struct diagnosis *diagnosis)
{
    static const char *const obstacles[] = {"confidential", "above-link", NULL};
    static const char *const notes[] = {"slower-than-siblings", "below-link", "host-memory",
                                        "far-numa", NULL};
    static const char *const excuses[] = {"other-load", "power-saving", "jitter", "upstream-limit",
                                          NULL};
    const struct label where = place[0] ? label(" (%s)", place) : (struct label){""};
    if (isnan(rates_faster(subject->pinned))) {
        explain_lack_of_rate(subject, where.text, diagnosis);
        return;
    }
    const struct finding *reason = find_first(diagnosis, subject, obstacles);
    const struct finding *note = reason ? NULL : find_first(diagnosis, subject, notes);
    if (!reason)
        reason = note || !subject->explained ? note : find_first(diagnosis, subject, excuses);
    /* Only rates that were held against a known link, and fell a little short, have been judged. */
    SAY(diagnosis->verdict, "%s. %s%s.",
        note && link_known(subject->path) ? "No problem found" : "Inconclusive",
        reason ? reason->title : subject_pinned_text(subject).text, where.text);
    if (subject->by_kernel)
        SAY(diagnosis->verdict,
            " A kernel's copies can be slow on a sound link, so measure the copy engine's.");
    else if (!link_known(subject->link) && subject->attachment == ATTACHED_PCIE &&
             !subject->explained && !subject_is_slow_one_way(subject))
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

/* How much there is to tell of a GPU that is not known to be healthy. */
static int rank_of_doubt(const struct subject *subject)
{
    const struct link reading = subject->gpu->condition.link;
    return !isnan(rates_faster(subject->pinned)) ? 2
           : (link_known(reading) && reading.width < subject->card.width) ||
                   subject->gpu->condition.width_downgraded
               ? 1
               : 0;
}

/* The GPU that the verdict is about: a failed one, or else one that is not known to be healthy. Or
 * NULL. */
static const struct subject *first_in_doubt(const struct subject *subjects, size_t count)
{
    const struct subject *doubtful = NULL;
    for (size_t i = 0; i < count; i++) {
        if (subjects[i].gpu->status.state == GPU_FAILED)
            return &subjects[i];
        if (!subjects[i].healthy &&
            (!doubtful || rank_of_doubt(&subjects[i]) > rank_of_doubt(doubtful)))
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

static void tell_health(const struct subject *subjects, size_t count, struct diagnosis *diagnosis)
{
    size_t pinned = 0;
    for (size_t i = 0; i < count; i++)
        pinned += isnan(rates_faster(subjects[i].pinned)) ? 0U : 1U;
    const char *what = pinned == count ? "Pinned copies"
                       : pinned        ? "Copies"
                                       : "Copies between GPUs";
    /* Several runs may be of one GPU, so their GPUs are not counted. */
    const int32_t runs = subjects[count - 1].source + 1;
    const struct subject *uneven = subjects;
    for (size_t i = 0; i < count; i++)
        uneven = subjects[i].run_spread > uneven->run_spread ? &subjects[i] : uneven;
    SAY(diagnosis->verdict, "Healthy%s. %s.",
        subject_differs_between_runs(uneven)
            ? label(", but the runs differ by %.0f%%", 100 * uneven->run_spread).text
            : "",
        count == 1 ? find(diagnosis, subjects, "healthy")->title
        : runs > 1 ? label("%s are normal in each of %d runs", what, runs).text
                   : label("%s are normal on each of %zu GPUs", what, count).text);
    const struct finding *saving = find(diagnosis, subjects, "power-saving");
    if (saving)
        SAY(diagnosis->verdict, " %s, though.", saving->title);
}

/* The slowest GPU whose copies are normal for a link that wastes the card, or NULL. */
static const struct subject *most_held_back(const struct subject *subjects, size_t count)
{
    const struct subject *slowest = NULL;
    FOR_EACH (const struct subject, it, subjects, count)
        if (it->healthy && subject_is_held_back(it) && !isnan(rates_faster(it->pinned)) &&
            (!slowest || rates_faster(it->pinned) < rates_faster(slowest->pinned)))
            slowest = it;
    return slowest;
}

static void tell_held_back(const struct subject *subject, const char *place,
                           struct diagnosis *diagnosis)
{
    const char *cause = subject->tunnelled            ? "its dock"
                        : subject->hop >= 0           ? "a hop above its slot"
                        : path_has_real_port(subject) ? "its slot"
                                                      : "its link";
    SAY(diagnosis->verdict,
        "Held back by %s%s. Copies reach %s, which is normal for %s, but the card can do %s, whose "
        "ceiling is %s.",
        cause, place[0] ? label(" (%s)", place).text : "",
        subject_rate(subject, rates_faster(subject->pinned)).text, subject->normal_for.text,
        link_name(subject->card).text,
        subject_rate(subject, link_ceiling_gb_per_s(subject->card)).text);
}

void verdict_write(const struct named_model *sources, size_t source_count,
                   const struct subject *subjects, size_t count, struct diagnosis *diagnosis)
{
    const struct subject *doubtful = first_in_doubt(subjects, count);
    const struct named_model *driverless = first_without_driver(sources, source_count);
    const struct subject *held_back = most_held_back(subjects, count);
    const bool gpu_failed = doubtful && doubtful->gpu->status.state == GPU_FAILED;
    diagnosis->incomplete |= driverless || gpu_failed;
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
    } else if (held_back && !diagnosis->incomplete) {
        const struct finding about = {.source = held_back->source, .gpus = BIT(held_back->index)};
        tell_held_back(held_back, finding_place(&about, sources, source_count).text, diagnosis);
    } else if (doubtful) {
        const struct finding about = {.source = doubtful->source, .gpus = BIT(doubtful->index)};
        explain_doubt(doubtful, finding_place(&about, sources, source_count).text, diagnosis);
    } else if (diagnosis->incomplete) {
        SAY(diagnosis->verdict, "Inconclusive. What was demanded could not be tested.");
    } else if (count == 0) {
        SAY(diagnosis->verdict, "Inconclusive. There is no GPU to judge.");
    } else {
        diagnosis->healthy = true;
        tell_health(subjects, count, diagnosis);
    }
}
