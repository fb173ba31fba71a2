#include "engine/doctor/trace_rules.h"

#include "engine/base/units.h"
#include "engine/doctor/rules.h"

#include <inttypes.h>
#include <math.h>

/* Below this size, the call costs more than the bytes. */
#define SMALL_BYTES (128 * KIB)
#define NOTABLE_SHARE 0.005
#define IDLE_BELOW_PERCENT 80.0

enum fault_of_site { PAGEABLE, SMALL, BLOCKING, REPINNING, HEAVY, SLOW, FAULT_OF_SITE_COUNT };

static const struct trace_rule {
    const char *id, *title;
    double min_share; /* of the program's time */
    const char *advice;
    const char *native_advice; /* NULL if it is the same as for Python */
} trace_rules[FAULT_OF_SITE_COUNT] = {
    [PAGEABLE] =
        {"pageable-copies", "Pageable copies", 0.05,
         "Keep that data in pinned memory. In PyTorch, give the DataLoader pin_memory=True or "
         "reuse a tensor made with pin_memory=True, and copy with non_blocking=True.",
         "Allocate that buffer once with cudaMallocHost, reuse it, and copy with cudaMemcpyAsync."},
    [SMALL] = {"small-copies", "Many small copies", 0.05,
               "Join them: stack the tensors and copy once, or keep them on the GPU. Call .item() "
               "or .cpu() only every so many steps.",
               "Pack them into one buffer and copy that, or keep the data on the GPU."},
    [BLOCKING] = {"blocking-copies", "Pinned copies that their caller waits for", 0.05,
                  "Copy the next batch with non_blocking=True on a second stream, while the GPU "
                  "works on this one.",
                  "Copy with cudaMemcpyAsync on a second stream while kernels run, and wait only "
                  "when the data is needed."},
    [REPINNING] = {"repinning", "Calls that pin and free memory again and again", 0.03,
                   "Pin one buffer before the loop, and reuse it."},
    [HEAVY] = {"heavy-copies", "Large copies that are well made", 0.2,
               "If they do not run beside kernels yet, put them on a second stream. Otherwise only "
               "fewer bytes help: a smaller type, or data that stays in place."},
    [SLOW] = {"slow-copies", "Copies that are now and then far slower than usual", 0.01,
              "Run bwscope latency with that --memory, --size and --direction, to see what they "
              "coincide with."},
};

static enum fault_of_site fault_of(const struct site *site, const struct call_sums *sums)
{
    if (site->kind == CALL_PIN)
        return sums->repeats >= 3 && sums->repeats >= sums->count / 2 ? REPINNING
                                                                      : FAULT_OF_SITE_COUNT;
    if (sums->bytes / MAX(sums->count, 1) < SMALL_BYTES)
        return sums->count >= 10 ? SMALL : FAULT_OF_SITE_COUNT;
    if (site->memory == HOST_MEMORY_PAGEABLE)
        return PAGEABLE;
    return site->memory == HOST_MEMORY_PINNED && 2 * sums->blocking > sums->count ? BLOCKING
                                                                                  : HEAVY;
}

/* The sites that a rule applies to. */
struct offence {
    double share;
    const struct site *worst;
    int sites; /* those that take a notable share */
};

static struct offence offence_of(const struct trace_summary *summary, enum fault_of_site fault)
{
    struct offence offence = {0};
    /* The same line on several GPUs is usually several processes side by side. */
    double by_gpu[GPU_MAX + 1] = {0};
    double worst_share = 0;
    for (size_t i = 0; i < summary->count && site_is_judged(summary->sites[i], summary); i++) {
        const struct site *site = summary->sites[i];
        const struct call_sums *sums = site_sums(site, summary);
        if (fault == SLOW ? sums->slow < 3 : fault_of(site, sums) != fault)
            continue;
        const double share =
            site_share(site, summary, fault == SLOW ? sums->slow_ns : sums_gain_ns(sums));
        by_gpu[site->gpu + 1] += share;
        offence.share = fmin(fmax(offence.share, by_gpu[site->gpu + 1]), 1);
        offence.worst = share > worst_share ? site : offence.worst;
        worst_share = fmax(worst_share, share);
        offence.sites += share >= NOTABLE_SHARE;
    }
    return offence;
}

static const char *stretch_of(const struct trace_summary *summary)
{
    return summary->has_loop ? "loop" : "run";
}

static void cite_site(struct finding *finding, const struct model *model,
                      const struct trace_summary *summary, const struct offence *offence,
                      enum fault_of_site fault, enum rate_unit unit)
{
    const struct site *site = offence->worst;
    const struct call_sums *sums = site_sums(site, summary);
    const double own = trace_own_gb_per_s(model, site->gpu, site->direction);
    const double per_s = (double)sums->count * 1e9 / (double)summary->span_ns;
    SAY(finding->evidence, "%s made %" PRIu64 " ", site->name, sums->count);
    if (fault == REPINNING)
        SAY(finding->evidence, "calls that pin %s", site_sizes(site).text);
    else
        SAY(finding->evidence, "%s copies of %s", direction_title(site->direction),
            site_sizes(site).text);
    SAY(finding->evidence, " in the %s's %s", stretch_of(summary),
        format_duration((double)summary->span_ns).text);
    if (fault == SLOW)
        SAY(finding->evidence, ", and %" PRIu64 " of them took %s longer than usual, on average",
            sums->slow, format_duration((double)sums->slow_ns / (double)sums->slow).text);
    else if (fault == SMALL || fault == REPINNING)
        SAY(finding->evidence, ": %.0f a second, at %s each", per_s,
            format_duration((double)sums_gain_ns(sums) / (double)MAX(sums->count, 1)).text);
    else if (sums->copy_ns)
        SAY(finding->evidence, ". They ran at %s%s",
            format_rate((double)sums->bytes / (double)sums->copy_ns, unit).text,
            fault == PAGEABLE && !isnan(own)
                ? label(", where pinned copies reach %s", format_rate(own, unit).text).text
                : "");
    SAY(finding->evidence, ".%s",
        offence->sites > 1
            ? label(" There %s %d more such site%s.", offence->sites > 2 ? "are" : "is",
                    offence->sites - 1, offence->sites > 2 ? "s" : "")
                  .text
            : "");
    SAY(finding->expected, "A fix saves at most %.0f%% of the %s's time%s.", 100 * offence->share,
        stretch_of(summary),
        fault == SMALL ? " inside CUDA, and perhaps more in the code around each call" : "");
}

static struct finding *add_finding(struct diagnosis *diagnosis, const char *id, int gpu)
{
    diagnosis->findings =
        grow(diagnosis->findings, diagnosis->finding_count, sizeof *diagnosis->findings);
    struct finding *finding = &diagnosis->findings[diagnosis->finding_count++];
    *finding = (struct finding){id, .gpu = gpu, .gpus = gpu < 0 ? 0 : BIT(gpu)};
    return finding;
}

static void tell_offence(struct diagnosis *diagnosis, const struct model *model,
                         const struct trace_summary *summary, const struct offence *offence,
                         enum fault_of_site fault, enum rate_unit unit)
{
    const struct trace_rule *rule = &trace_rules[fault];
    struct finding *finding = add_finding(diagnosis, rule->id, offence->worst->gpu);
    cite_site(finding, model, summary, offence, fault, unit);
    finding_conclude(finding, fault == HEAVY || fault == SLOW ? SEVERITY_NOTE : SEVERITY_PROBLEM,
                     label("%s %s %.0f%% of the %s", rule->title, fault == SLOW ? "add" : "take",
                           100 * offence->share, stretch_of(summary))
                         .text,
                     !rule->native_advice || text_find(offence->worst->name, ".py:")
                         ? rule->advice
                         : rule->native_advice);
    if (!diagnosis->verdict[0])
        SAY(diagnosis->verdict, "%s, %s %s.", finding->title, offence->sites > 1 ? "most at" : "at",
            offence->worst->name);
    diagnosis->severity = MAX(diagnosis->severity, finding->severity);
}

static void tell_fine(struct diagnosis *diagnosis, const struct trace_summary *summary,
                      double share)
{
    const double busy_percent = summary->utilisation_percent;
    const bool idle = busy_percent < IDLE_BELOW_PERCENT;
    struct finding *finding = add_finding(diagnosis, "copies-fine", summary->gpu);
    SAY(finding->evidence,
        "Copies take at most %.1f%% of the %s's time, and it waits for the GPU for %.0f%%.",
        100 * share, stretch_of(summary), 100 * summary->waiting_share);
    if (!isnan(busy_percent))
        SAY(finding->evidence, " The GPU was busy for %.0f%% of it.", busy_percent);
    finding_conclude(finding, SEVERITY_OK, "Copies are not what holds it back",
                     idle ? "Look at what the CPU does between steps. If that is loading data, use "
                            "more workers or prefetch."
                          : "Faster copies would gain little. To go further, profile its kernels.");
    SAY(diagnosis->verdict, "%s: they take at most %.1f%% of the %s.", finding->title, 100 * share,
        stretch_of(summary));
    if (idle)
        SAY(diagnosis->verdict, " But the GPU sits idle %.0f%% of the time.", 100 - busy_percent);
}

static void add_remark(struct diagnosis *diagnosis, const char *text)
{
    diagnosis->unchecked =
        grow(diagnosis->unchecked, diagnosis->unchecked_count, sizeof *diagnosis->unchecked);
    text_copy(diagnosis->unchecked[diagnosis->unchecked_count++].text,
              sizeof diagnosis->unchecked->text, text);
}

static const char *why_no_copies(const struct program *program, uint64_t blinding)
{
    const bool runs = program->exit_status < 0;
    if (!program->began_ns)
        return "The program has not started.";
    if (blinding)
        return "The program's copies could not be seen.";
    if (!program->processes)
        return runs ? "The program has not used CUDA so far."
                    : "No use of CUDA was seen. bwscope cannot see into a container, or past sudo "
                      "and the like, which clear the environment.";
    return runs ? "The program has made no copy so far."
                : "The program used CUDA, but made no copy that can be seen.";
}

static bool has_copies(const struct trace_summary *summary)
{
    for (size_t i = 0; i < summary->count; i++)
        if (summary->sites[i]->kind == CALL_COPY)
            return true;
    return false;
}

static void tell_unseen(struct diagnosis *diagnosis, const struct program *program, const char *why)
{
    SAY(diagnosis->verdict, "%s", why);
    if (program->exit_status < 0 || (!program->processes && !program->troubles))
        return;
    struct finding *finding = add_finding(diagnosis, "copies-unseen", -1);
    SAY(finding->evidence, "%s", why);
    finding_conclude(finding, SEVERITY_NOTE, "Too little was seen for a verdict",
                     "bwscope --pace watch shows all traffic on the link, whatever makes it.");
}

void trace_judge(const struct model *model, const struct trace_summary *summary,
                 enum rate_unit unit, struct diagnosis *diagnosis)
{
    const struct program *program = &model->trace->program;
    const uint64_t blinding =
        program->troubles & ~(BIT(TROUBLE_UNKNOWN_PYTHON) | BIT(TROUBLE_CUT_SHORT));
    struct offence offences[FAULT_OF_SITE_COUNT];
    uint64_t due = 0;
    double share = 0;
    for (int fault = 0; fault < FAULT_OF_SITE_COUNT; fault++) {
        offences[fault] = offence_of(summary, (enum fault_of_site)fault);
        due |= offences[fault].share >= trace_rules[fault].min_share ? BIT(fault) : 0;
        share += fault == SLOW ? 0 : offences[fault].share;
    }
    while (due) {
        int worst = bit_next(due, 0);
        FOR_EACH_BIT (fault, due)
            worst = offences[fault].share > offences[worst].share ? fault : worst;
        tell_offence(diagnosis, model, summary, &offences[worst], (enum fault_of_site)worst, unit);
        due &= ~BIT(worst);
    }
    if (!diagnosis->finding_count && !has_copies(summary))
        tell_unseen(diagnosis, program, why_no_copies(program, blinding));
    else if (!diagnosis->finding_count && (blinding || program->dropped))
        tell_unseen(diagnosis, program,
                    "The copies that were seen cost little, but some were not seen.");
    else if (!diagnosis->finding_count && program->exit_status > 0)
        SAY(diagnosis->verdict,
            "The program did not end well, so there is no verdict. Until then, copies took at most "
            "%.1f%% of the %s.",
            100 * fmax(share, summary->copying_share), stretch_of(summary));
    else if (!diagnosis->finding_count && !summary->has_loop && program->exit_status < 0)
        SAY(diagnosis->verdict,
            "There is no steady loop yet. So far, copies take at most %.1f%% of the run.",
            100 * fmax(share, summary->copying_share));
    else if (!diagnosis->finding_count)
        tell_fine(diagnosis, summary, fmax(share, summary->copying_share));
    FOR_EACH_BIT (trouble, program->troubles)
        add_remark(diagnosis, HELP_OF(troubles, trouble));
    if (program->dropped)
        add_remark(diagnosis, label("%" PRIu64 " records were dropped, because they came too fast.",
                                    program->dropped)
                                  .text);
    if (summary->count && !summary->has_loop)
        add_remark(diagnosis,
                   "No steady loop was seen, so the whole run is judged, start-up included.");
    if (program->processes && !blinding)
        add_remark(diagnosis, "Not seen: NCCL's transfers, kernels that copy or "
                              "read host memory themselves, and managed memory's migrations.");
}
