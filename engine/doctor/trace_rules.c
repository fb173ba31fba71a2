#include "engine/doctor/trace_judging.h"

#include "engine/doctor/rules.h"
#include "engine/doctor/trace_gain.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NOTABLE_SHARE 0.005
/* A finding that saves less of the whole run than these is only a note, or is left out. */
#define PROBLEM_RUN_SHARE 0.02
#define NOTE_RUN_SHARE 0.002
#define SLOW_START_NS (500 * NS_PER_MS)
#define SLOW_START_SHARE 0.2
enum { FINDINGS_MAX = 8 };

static const struct trace_rule {
    const char *id, *title;
    double min_share; /* of its phase */
    const char *fix;  /* as the subject of a sentence */
    enum severity severity;
} trace_rules[FLAW_COUNT] = {
    [FLAW_PAGEABLE] = {"pageable-copies", "Pageable copies hold the GPU up", 0.05,
                       "Pinning the data", SEVERITY_PROBLEM},
    [FLAW_SMALL] = {"small-copies", "Many small copies hold the GPU up", 0.05,
                    "Doing without the small copies", SEVERITY_PROBLEM},
    [FLAW_BLOCKING] = {"blocking-copies", "Pinned copies run while the GPU has no work", 0.05,
                       "Overlapping the copies", SEVERITY_PROBLEM},
    [FLAW_REPINNING] = {"repinning", "Memory is pinned and freed again and again", 0.03,
                        "Reusing the pinned memory", SEVERITY_PROBLEM},
    [FLAW_WAITS] = {"waits", "The GPU runs dry because the program waits for it", 0.05,
                    "Not waiting", SEVERITY_PROBLEM},
    [FLAW_HEAVY] = {"heavy-copies", "The GPU waits for copies that cannot be made much faster", 0.1,
                    "Doing without the copies", SEVERITY_NOTE},
    [FLAW_SLOW] = {"slow-copies", "Copies are now and then far slower than usual", 0.01,
                   "Evening out the copies", SEVERITY_NOTE},
};

/* The sites of one phase that have one flaw. */
struct flawed {
    const struct traced_phase *phase;
    enum flaw flaw;
    double gain;
    const struct share *worst;
    int sites;      /* those with a notable gain */
    bool is_spread; /* over more than one line */
};

static double saved_ns_of(const struct flawed *flawed)
{
    return flawed->gain * (double)flawed->phase->phase.elapsed_ns;
}

/* A loop is weighed against all loops, since a start-up does not grow with a longer run. */
static double working_ns(const struct trace_summary *summary, const struct traced_phase *phase)
{
    return (double)trace_run_ns(summary, phase, phase->phase.step_ns);
}

static struct flawed find_flawed(const struct model *model, const struct traced_phase *phase,
                                 enum flaw flaw)
{
    struct flawed flawed = {phase, flaw};
    const char *line = NULL;
    double most = 0;
    FOR_EACH (const struct share, share, phase->shares, phase->share_count) {
        const double gain = flaw_gain(model, phase, share, flaw);
        flawed.gain = fmin(flawed.gain + gain, phase_gain_limit(phase));
        flawed.worst = gain > most ? share : flawed.worst;
        flawed.sites += gain >= NOTABLE_SHARE;
        most = fmax(most, gain);
        if (gain >= NOTABLE_SHARE) {
            const char *name = trace_place(model->trace, share->key.place)->name;
            flawed.is_spread |= line && strcmp(line, name) != 0;
            line = name;
        }
    }
    return flawed;
}

struct finding *add_finding(struct diagnosis *diagnosis, const char *id, int gpu)
{
    APPEND(diagnosis->findings, diagnosis->finding_count,
           (struct finding){id, .gpu = gpu, .gpus = gpu < 0 ? 0 : BIT(gpu), .gain_percent = NAN});
    return &diagnosis->findings[diagnosis->finding_count - 1];
}

static void cite_calls(const struct judging *judging, struct finding *finding,
                       const struct traced_phase *phase, const struct share *share)
{
    const struct call_sums *sums = &share->sums;
    const struct label size = format_amount(sums->bytes / MAX(sums->count, 1));
    finding->place = share->key.place;
    SAY(finding->evidence, "%s ", place_name(judging->trace, finding->place).text);
    if (share->key.kind == CALL_WAIT)
        SAY(finding->evidence, "waited for the GPU %" PRIu64 " times", sums->count);
    else if (share->key.kind == CALL_PIN)
        SAY(finding->evidence, "pinned %s %" PRIu64 " times", size.text, sums->count);
    else
        SAY(finding->evidence, "%s %" PRIu64 " %s cop%s of %s",
            share->key.in_graph ? "launched a graph that made" : "made", sums->count,
            direction_title(share->key.direction), sums->count == 1 ? "y" : "ies", size.text);
    const struct site *site = share_site(judging->trace, phase, share);
    if (site && share->key.kind == CALL_COPY && site->smallest_bytes != site->largest_bytes)
        SAY(finding->evidence, " on average");
    if (phase->phase.step_ns)
        SAY(finding->evidence, " in %" PRIu64 " steps.", phase->phase.steps);
    else
        SAY(finding->evidence, " in %s.", format_duration((double)phase->phase.elapsed_ns).text);
}

static void cite_flaw(const struct judging *judging, struct finding *finding,
                      const struct flawed *flawed)
{
    const struct share *share = flawed->worst;
    const struct call_sums *sums = &share->sums;
    const double own = trace_own_gb_per_s(judging->model, flawed->phase->gpu, share->key.direction);
    const struct place *place = trace_place(judging->trace, share->key.place);
    cite_calls(judging, finding, flawed->phase, share);
    if (flawed->flaw == FLAW_SLOW) {
        SAY(finding->evidence, " %" PRIu64 " of them took %s longer than usual, on average.",
            sums->slow, format_duration((double)sums->excess_ns / (double)sums->slow).text);
    } else if (flawed->flaw == FLAW_WAITS) {
        SAY(finding->evidence,
            " The GPU then had none of the program's work queued, while the CPU went on.");
    } else if (share_is_staged(judging->model->trace, flawed->phase, share)) {
        SAY(finding->evidence,
            " They are pinned, but the data first goes through the framework's own buffer, "
            "which holds the program up for %s of the time.",
            format_share(phase_share(flawed->phase, share->idle_ns[IDLE_STAGING])).text);
    } else if (flawed->flaw != FLAW_SMALL && sums->copy_ns) {
        SAY(finding->evidence, " They ran at %s",
            format_rate(call_sums_gb_per_s(sums), judging->unit).text);
        if (flawed->flaw == FLAW_PAGEABLE && !isnan(own))
            SAY(finding->evidence, ", where pinned copies reach %s",
                format_rate(own, judging->unit).text);
        SAY(finding->evidence, ".");
    }
    /* A line that made the call itself has the library's frames below it. */
    if (place->framework == FRAMEWORK_JAX && place->depth == 1 && share->key.kind == CALL_COPY &&
        sums->bytes / MAX(sums->count, 1) >= SMALL_COPY_BYTES)
        SAY(finding->evidence, " JAX copies on a thread of its own, so the line is inferred.");
    if (flawed->sites > 1)
        SAY(finding->evidence, " There %s %d more such site%s.", flawed->sites > 2 ? "are" : "is",
            flawed->sites - 1, flawed->sites > 2 ? "s" : "");
}

/* "make a step 28% shorter, from 63 ms to 45 ms" */
static struct sentence gain_in_words(const struct judging *judging, const struct flawed *flawed)
{
    const struct phase *phase = &flawed->phase->phase;
    const double before_ns = (double)(phase->step_ns ? phase->step_ns : phase->elapsed_ns);
    return sentence("make %s %.0f%% shorter, from %s to %s",
                    phase->step_ns
                        ? "a step"
                        : phase_name(judging->trace, judging->summary, flawed->phase).text,
                    100 * flawed->gain, format_duration(before_ns).text,
                    format_duration(before_ns * (1 - flawed->gain)).text);
}

static void tell_flawed(const struct judging *judging, const struct flawed *flawed)
{
    struct diagnosis *diagnosis = judging->diagnosis;
    const struct trace_rule *rule = &trace_rules[flawed->flaw];
    const struct traced_phase *phase = flawed->phase;
    const struct label site = place_name(judging->trace, flawed->worst->key.place);
    /* Each process of a job finds the same, and so does a warm-up. */
    FOR_EACH (struct finding, told, diagnosis->findings, diagnosis->finding_count)
        if (told->id == rule->id &&
            strcmp(place_name(judging->trace, told->place).text, site.text) == 0) {
            told->gpus |= phase->gpu < 0 ? 0 : BIT(phase->gpu);
            return;
        }
    struct finding *finding = add_finding(diagnosis, rule->id, phase->gpu);
    const char *doubt =
        gain_doubt(judging->model, phase, flawed->worst, flawed->flaw, flawed->gain);
    const bool is_slight =
        (flawed->flaw == FLAW_PAGEABLE && !phase->phase.step_ns) ||
        saved_ns_of(flawed) < PROBLEM_RUN_SHARE * working_ns(judging->summary, phase);
    const char *elsewhere = flawed->is_spread ? " and elsewhere" : "";
    cite_flaw(judging, finding, flawed);
    finding_conclude(finding, is_slight ? SEVERITY_NOTE : rule->severity, rule->title,
                     flaw_advice(judging->model, phase, flawed->worst, flawed->flaw).text);
    if (doubt) {
        SAY(finding->expected, "%s", doubt);
        if (diagnosis->verdict[0])
            return;
        if (flawed->flaw == FLAW_PAGEABLE)
            SAY(diagnosis->verdict, "Pageable copies at %s%s hold up %s.", site.text, elsewhere,
                phase->phase.step_ns ? "the loop"
                                     : phase_name(judging->trace, judging->summary, phase).text);
        else if (flawed->gain > NEARLY_ALL)
            SAY(diagnosis->verdict, "The GPU does next to nothing but wait for %s%s.", site.text,
                elsewhere);
        else
            SAY(diagnosis->verdict, "%s, at %s%s.", rule->title, site.text, elsewhere);
        return;
    }
    finding->gain_percent = 100 * flawed->gain;
    SAY(finding->expected, "%s would %s.", rule->fix, gain_in_words(judging, flawed).text);
    if (!diagnosis->verdict[0])
        SAY(diagnosis->verdict, "%s %sat %s%s would %s.", rule->fix,
            flawed->worst->key.in_graph ? "in the graph " : "", site.text, elsewhere,
            gain_in_words(judging, flawed).text);
}

double copies_share(const struct traced_phase *phase, const struct share **worst)
{
    int64_t sum_ns = 0;
    int64_t most_ns = -1;
    FOR_EACH (const struct share, share, phase->shares, phase->share_count) {
        if (share->key.kind != CALL_COPY)
            continue;
        const int64_t own_ns = share->idle_ns[IDLE_CALL] + share->idle_ns[IDLE_STAGING];
        sum_ns = MIN(sum_ns + own_ns, NEVER);
        *worst = own_ns > most_ns ? share : *worst;
        most_ns = MAX(most_ns, own_ns);
    }
    return phase_share(phase, sum_ns);
}

/* Loading is a finding from this long up. */
static double slow_start_ns(const struct trace_summary *summary, const struct traced_phase *phase)
{
    return fmax(SLOW_START_NS, SLOW_START_SHARE * (double)trace_run_ns(summary, phase, false));
}

/* A loop's own copies are no loading, though a few passes of warm-up make them before it. */
static bool comes_again(const struct traced_phase *loop, const struct share *share)
{
    FOR_EACH (const struct share, own, loop->shares, loop->share_count)
        if (site_keys_equal(&own->key, &share->key) && own->sums.bytes > share->sums.bytes)
            return true;
    return false;
}

bool tell_slow_start(const struct judging *judging)
{
    const struct trace_summary *summary = judging->summary;
    for (size_t i = 0; i < summary->phase_count; i++) {
        const struct traced_phase *phase = summary->phases[i];
        const struct share *worst = NULL;
        const double copying_ns = copies_share(phase, &worst) * (double)phase->phase.elapsed_ns;
        const double run_ns = (double)trace_run_ns(summary, phase, false);
        if (phase->phase.step_ns || !worst || worst->key.direction != DIRECTION_H2D ||
            !(copying_ns >= slow_start_ns(summary, phase)) ||
            (summary->loop && (phase->phase.began_ns > summary->loop->phase.began_ns ||
                               comes_again(summary->loop, worst))))
            continue;
        struct finding *finding = add_finding(judging->diagnosis, "slow-start", phase->gpu);
        cite_calls(judging, finding, phase, worst);
        SAY(finding->evidence, " The GPU waited %s for copies outside any loop.",
            format_duration(copying_ns).text);
        SAY(finding->expected,
            "What a fix would gain depends on where the data is read from, which was not seen.");
        finding_conclude(finding, SEVERITY_PROBLEM, "Loading takes much of the run",
                         "Keep the process alive between jobs, or load less: a smaller type, or "
                         "only what is used.");
        SAY(judging->diagnosis->verdict, "%sLoading at %s takes %s of the %s since CUDA started.",
            judging->diagnosis->verdict[0] ? " " : "",
            (finding->place ? place_name(judging->trace, finding->place).text : ""),
            format_duration(copying_ns).text, format_duration(run_ns).text);
        return true;
    }
    return false;
}

static int by_saving(const void *first, const void *second)
{
    const struct flawed *a = first;
    const struct flawed *b = second;
    if (!a->phase->phase.step_ns != !b->phase->phase.step_ns)
        return a->phase->phase.step_ns ? -1 : 1;
    if (trace_rules[a->flaw].severity != trace_rules[b->flaw].severity)
        return (int)trace_rules[b->flaw].severity - (int)trace_rules[a->flaw].severity;
    if (saved_ns_of(a) != saved_ns_of(b))
        return saved_ns_of(a) < saved_ns_of(b) ? 1 : -1;
    return a->flaw != b->flaw ? (int)a->flaw - (int)b->flaw
                              : a->phase->phase.number - b->phase->phase.number;
}

/* A finding must save this much of the run. */
static double least_saving_ns(const struct trace_summary *summary, const struct traced_phase *phase)
{
    return (phase->phase.step_ns ? NOTE_RUN_SHARE : trace_rules[FLAW_PAGEABLE].min_share) *
           working_ns(summary, phase);
}

/* A start-up is judged by how long it takes, unless it is all there is. */
bool tell_flaws(const struct judging *judging, bool start_is_slow)
{
    const struct trace_summary *summary = judging->summary;
    struct flawed *all = allocate(summary->phase_count * FLAW_COUNT + 1, sizeof *all);
    size_t count = 0;
    bool loop_is_flawed = false;
    for (size_t i = 0; i < summary->phase_count; i++) {
        const struct traced_phase *phase = summary->phases[i];
        if (phase_is_starved(phase) ||
            (phase_is_start_up(summary, phase) && (summary->loop || start_is_slow)))
            continue;
        const double least_ns = least_saving_ns(summary, phase);
        for (int flaw = 0; flaw < FLAW_COUNT; flaw++) {
            all[count] = find_flawed(judging->model, phase, (enum flaw)flaw);
            const bool is_due = all[count].gain >= trace_rules[flaw].min_share &&
                                saved_ns_of(&all[count]) >= least_ns;
            loop_is_flawed |= is_due && phase == summary->loop;
            count += is_due;
        }
    }
    qsort(all, count, sizeof *all, by_saving);
    for (size_t i = 0; i < count && judging->diagnosis->finding_count < FINDINGS_MAX; i++)
        tell_flawed(judging, &all[i]);
    free(all);
    return loop_is_flawed;
}

const struct share *missed_in(const struct trace_summary *summary, const struct traced_phase *phase)
{
    const double least_ns =
        summary->loop && phase_is_start_up(summary, phase)
            ? slow_start_ns(summary, phase)
            : fmax(least_saving_ns(summary, phase),
                   trace_rules[FLAW_PAGEABLE].min_share * (double)phase->phase.elapsed_ns);
    FOR_EACH (const struct share, share, phase->shares, phase->share_count)
        if ((double)share->unseen_ns > least_ns)
            return share;
    return NULL;
}
