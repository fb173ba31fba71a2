/* Puts a trace's findings together, and says why if there is none. */
#include "engine/doctor/rules.h"
#include "engine/doctor/trace_gain.h"
#include "engine/doctor/trace_judging.h"

#include <inttypes.h>

#define IDLE_SHARE 0.2
/* Launches and the protocol put traffic on the link too, but never this much. */
#define UNSEEN_GB_PER_S 2.0
#define UNSEEN_RATIO 3.0

/* The line without a call of CUDA that the GPU waited for longest, or NULL. */
static const struct share *slowest_line(const struct traced_phase *phase, bool is_starved)
{
    const enum idle_cause cause = is_starved ? IDLE_STARVED : IDLE_CPU;
    const struct share *worst = NULL;
    FOR_EACH (const struct share, share, phase->shares, phase->share_count)
        if (share->key.place > 0 && share->idle_ns[cause] > (worst ? worst->idle_ns[cause] : 0))
            worst = share;
    return worst;
}

static void tell_fine(const struct judging *judging)
{
    const struct traced_phase *phase = judging->summary->main;
    const char *stretch = phase->phase.step_ns ? "loop" : "run";
    const struct share *unused = NULL;
    const double copying = copies_share(phase, &unused);
    const double idle = phase_share(phase, phase->phase.idle_ns);
    const bool is_starved = phase_is_starved(phase);
    const struct share *line = slowest_line(phase, is_starved);
    const struct process *rival = trace_rival(judging->trace, phase);
    const char *sits = rival ? "runs none of its work" : "sits idle";
    struct diagnosis *diagnosis = judging->diagnosis;
    struct finding *finding = add_finding(diagnosis, "copies-fine", phase->gpu);
    const char *advice = "Faster copies would gain little. To go further, profile its kernels.";
    SAY(finding->evidence, "The GPU %s for %s of the %s, and for %.1f%% it waits for copies.",
        rival ? "runs none of its work" : "is idle", format_share(idle).text, stretch,
        100 * copying);
    SAY(diagnosis->verdict, "Copies are not what holds the %s back.", stretch);
    if (line && (is_starved || idle >= IDLE_SHARE))
        finding->place = line->key.place;
    if (is_starved) {
        if (phase->phase.workers_percent)
            SAY(finding->evidence, " The DataLoader's workers are busy %d%% of the time.",
                phase->phase.workers_percent);
        SAY(finding->evidence, " With faster copies the loop would only wait longer for its data.");
        SAY(diagnosis->verdict, " The GPU %s %s of the time, and the data%s%s comes no faster.",
            sits, format_share(idle).text, line ? " for " : "",
            line ? place_name(judging->trace, finding->place).text : "");
        advice = phase->phase.uses_loader ? "Give the DataLoader more workers, or make each sample "
                                            "cheaper to load. Then trace it again."
                                          : "Speed up what it waits for, or run more of that side "
                                            "by side. Then trace it again.";
    } else if (idle >= IDLE_SHARE && phase->phase.fetching_percent >= 100 * idle / 2) {
        SAY(finding->evidence, " The DataLoader has no workers, and takes %d%% of the time itself.",
            phase->phase.fetching_percent);
        SAY(diagnosis->verdict,
            " But the GPU %s %s of the time, and the DataLoader has no workers.", sits,
            format_share(idle).text);
        advice = "Give the DataLoader some num_workers, so that it loads while the GPU works. Then "
                 "trace it again.";
    } else if (idle >= IDLE_SHARE && rival) {
        SAY(diagnosis->verdict,
            " But its work runs only %s of the time, on a GPU that %s uses too.",
            format_share(1 - idle).text, process_name(rival).text);
        advice =
            "Either its work waits for other programs' turns, or the CPU gives the GPU work too "
            "slowly. Trace it on a free GPU to learn which.";
    } else if (idle >= IDLE_SHARE) {
        SAY(diagnosis->verdict, " But the GPU sits idle %s of the time%s%s.",
            format_share(idle).text, line ? ", most of all while the CPU is at " : "",
            (finding->place ? place_name(judging->trace, finding->place).text : ""));
        advice =
            phase->phase.step_ns
                ? "The CPU gives the GPU work too slowly. Do less between launches, or launch less "
                  "often, with larger batches or a CUDA graph."
                : "Much of a short run is start-up. Trace a longer one to see its steps.";
    } else {
        SAY(diagnosis->verdict, " The GPU is at work %s of the time.", format_share(1 - idle).text);
    }
    diagnosis->healthy = true;
    finding_conclude(finding, SEVERITY_OK, "Copies are not what holds it back", advice);
}

static void add_remark(struct diagnosis *diagnosis, const char *text)
{
    APPEND(diagnosis->unchecked, diagnosis->unchecked_count, sentence("%s", text));
}

static void remark_on_sharing(const struct judging *judging)
{
    const struct process *rival = trace_rival(judging->trace, judging->summary->main);
    if (rival)
        add_remark(
            judging->diagnosis,
            sentence("%s used the GPU too, so the times include waits for other programs' turns.",
                     process_name(rival).text)
                .text);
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

static bool has_copies(const struct trace *trace)
{
    for (size_t i = 0; i < trace->site_count; i++)
        if (trace->sites[i].key.kind == CALL_COPY)
            return true;
    return false;
}

/* Whether the link of the program's GPU carried far more than the copies that were seen. */
static bool link_carried_more(const struct trace *trace, const struct traced_phase *phase)
{
    double seen_bytes = 0;
    for (size_t i = 0; i < trace->site_count; i++)
        if (trace->sites[i].key.kind == CALL_COPY && trace->sites[i].key.direction != DIRECTION_D2D)
            seen_bytes += (double)trace->sites[i].sums.bytes;
    return phase->gpu >= 0 && phase->phase.elapsed_ns >= NS_PER_S &&
           trace->link_bytes[phase->gpu] >
               UNSEEN_RATIO * seen_bytes +
                   UNSEEN_GB_PER_S *
                       (double)(trace->link_read_ns[phase->gpu] - trace->program.began_ns);
}

/* It is empty if nothing was missed. */
static struct sentence what_was_missed(const struct judging *judging)
{
    const struct trace_summary *summary = judging->summary;
    for (size_t i = 0; i < summary->phase_count; i++) {
        const struct share *share = missed_in(summary, summary->phases[i]);
        if (share)
            return sentence("The copies at %s held their thread for %s while kernels got no "
                            "records, so what they cost the GPU is not known.",
                            place_name(judging->trace, share->key.place).text,
                            format_duration((double)share->unseen_ns).text);
    }
    return (struct sentence){""};
}

static void tell_unseen(const struct judging *judging, const char *why, const char *advice)
{
    struct diagnosis *diagnosis = judging->diagnosis;
    const struct program *program = &judging->trace->program;
    SAY(diagnosis->verdict, "%s", why);
    if (program->exit_status < 0 || (!program->processes && !program->troubles))
        return;
    struct finding *finding = add_finding(diagnosis, "copies-unseen", -1);
    SAY(finding->evidence, "%s", why);
    finding_conclude(finding, SEVERITY_NOTE, "Too little was seen for a verdict", advice);
}

/* Says why there is no finding. */
static void tell_nothing_wrong(const struct judging *judging, uint64_t blinding, const char *missed)
{
    const struct program *program = &judging->trace->program;
    const struct trace_summary *summary = judging->summary;
    struct diagnosis *diagnosis = judging->diagnosis;
    const char *advice =
        trace_is_of_release_1_1(judging->trace)
            ? "Release 1.1 recorded this. Trace the program again."
            : "bwscope --pace watch shows all traffic on the link, whatever makes it.";
    if (!has_copies(judging->trace))
        tell_unseen(judging, why_no_copies(program, blinding), advice);
    else if (summary->has_only_sums)
        tell_unseen(judging,
                    "There are only sums of its calls, which cannot say what a fix would gain.",
                    advice);
    else if (blinding || program->dropped)
        tell_unseen(judging,
                    "No fix was found for the copies that were seen, but some were not seen.",
                    advice);
    else if (program->exit_status > 0)
        SAY(diagnosis->verdict, "The program did not end well, so there is no verdict.");
    else if (!summary->loop && program->exit_status < 0)
        SAY(diagnosis->verdict, "No steady loop has been found yet.");
    else if (!summary->main || !summary->main->phase.observed_ns)
        tell_unseen(judging, "Too few of its kernels were recorded to say when the GPU stood idle.",
                    advice);
    else if (missed[0])
        tell_unseen(judging, missed, "Trace a run in which they come more often.");
    else if (link_carried_more(judging->trace, summary->main))
        tell_unseen(
            judging,
            "The copies that were seen cost little, but the link carried far more than those.",
            advice);
    else
        tell_fine(judging);
}

void trace_judge(const struct model *model, const struct trace_summary *summary,
                 enum rate_unit unit, struct diagnosis *diagnosis)
{
    const struct judging judging = {model, model->trace, summary, unit, diagnosis};
    const struct program *program = &model->trace->program;
    const uint64_t blinding =
        program->troubles &
        ~(BIT(TROUBLE_UNKNOWN_PYTHON) | BIT(TROUBLE_CUT_SHORT) | BIT(TROUBLE_CUPTI_LEAKS));
    const bool start_is_slow = !summary->loop && tell_slow_start(&judging);
    const bool loop_is_flawed = tell_flaws(&judging, start_is_slow);
    if (summary->loop)
        tell_slow_start(&judging);
    const struct sentence missed = what_was_missed(&judging);
    if (diagnosis->finding_count && missed.text[0])
        add_remark(diagnosis, missed.text);
    if (!diagnosis->finding_count)
        tell_nothing_wrong(&judging, blinding, missed.text);
    else if (summary->loop && !loop_is_flawed && !blinding && !program->dropped &&
             program->exit_status <= 0 && !missed_in(summary, summary->loop))
        SAY(diagnosis->verdict, " Copies do not hold back %s.",
            phase_name(model->trace, summary, summary->loop).text);
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        diagnosis->severity = MAX(diagnosis->severity, diagnosis->findings[i].severity);
    FOR_EACH_BIT (trouble, program->troubles)
        add_remark(diagnosis, HELP_OF(troubles, trouble));
    if (program->dropped)
        add_remark(diagnosis, label("%" PRIu64 " records were dropped, because they came too fast.",
                                    program->dropped)
                                  .text);
    remark_on_sharing(&judging);
    if (summary->main && !summary->loop)
        add_remark(diagnosis,
                   "No steady loop was seen, so the whole run is judged, start-up included.");
    if (program->processes && !blinding)
        add_remark(diagnosis, "Not seen: NCCL's transfers, kernels that copy or "
                              "read host memory themselves, and managed memory's migrations.");
}
