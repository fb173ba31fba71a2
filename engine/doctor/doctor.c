#include "engine/doctor/doctor.h"

#include "engine/doctor/rules.h"
#include "engine/doctor/verdict.h"

#include <stdlib.h>
#include <string.h>

static const struct term severity_terms[SEVERITY_COUNT] = {
    [SEVERITY_OK] = {"ok", NULL},
    [SEVERITY_NOTE] = {"note", NULL},
    [SEVERITY_PROBLEM] = {"problem", NULL},
};
const struct vocabulary severities = VOCABULARY(severity_terms);

static void add(struct diagnosis *diagnosis, const struct finding *finding)
{
    APPEND(diagnosis->findings, diagnosis->finding_count, *finding);
    diagnosis->severity = MAX(diagnosis->severity, finding->severity);
}

/* Adds the finding's GPU to an earlier finding with the same title and advice, searching from index
 * `first`. Returns false if there is none. */
static bool merge(struct diagnosis *diagnosis, size_t first, const struct finding *finding)
{
    for (size_t i = first; i < diagnosis->finding_count; i++) {
        struct finding *earlier = &diagnosis->findings[i];
        if (strcmp(earlier->title, finding->title) == 0 &&
            strcmp(earlier->advice, finding->advice) == 0) {
            earlier->gpus |= finding->gpus;
            earlier->gpu = -1;
            return true;
        }
    }
    return false;
}

/* Runs a rule on the GPUs of one machine. */
static void apply(const struct rule *rule, struct subject *subjects, size_t count,
                  struct diagnosis *diagnosis)
{
    const size_t first = diagnosis->finding_count;
    for (size_t i = 0; i < count; i++) {
        struct finding finding = {.id = rule->id, .source = subjects[i].source, .gpu = -1};
        if (rule->scope != SCOPE_MACHINE) {
            finding.gpu = subjects[i].index;
            finding.gpus = BIT(finding.gpu);
        }
        if (!rule->check(&subjects[i], &finding))
            continue;
        subjects[i].healthy = rule == &healthy_rule;
        const bool its_own = rule->scope == SCOPE_GPU && finding.severity == SEVERITY_PROBLEM;
        if (its_own || !merge(diagnosis, first, &finding))
            add(diagnosis, &finding);
    }
}

static void judge_machine(const struct model *model, int32_t source,
                          const struct expectations *expected, struct subject *subjects,
                          struct diagnosis *diagnosis)
{
    const size_t count = (size_t)bit_count(model->gpu_set);
    const size_t first = diagnosis->finding_count;
    struct finding corrupt = {.id = "corrupt", .source = source, .gpu = -1};
    if (check_corrupt_run(model, &corrupt))
        add(diagnosis, &corrupt);
    for (size_t i = 0; i < rule_count; i++)
        apply(&rules[i], subjects, count, diagnosis);
    struct finding missing = {.id = "expectation", .source = source, .gpu = -1};
    if (check_gpu_count(model, subjects, expected, &missing))
        add(diagnosis, &missing);
    for (size_t i = first; i < diagnosis->finding_count; i++)
        if (diagnosis->findings[i].severity == SEVERITY_PROBLEM)
            return;
    apply(&healthy_rule, subjects, count, diagnosis);
}

/* Keeps the rules' order within each severity. */
static void put_in_order(struct diagnosis *diagnosis)
{
    static const enum severity order[] = {SEVERITY_PROBLEM, SEVERITY_OK, SEVERITY_NOTE};
    struct finding *sorted = allocate(diagnosis->finding_count, sizeof *sorted);
    size_t count = 0;
    for (size_t rank = 0; rank < COUNT_OF(order); rank++)
        for (size_t i = 0; i < diagnosis->finding_count; i++)
            if (diagnosis->findings[i].severity == order[rank])
                sorted[count++] = diagnosis->findings[i];
    free(diagnosis->findings);
    diagnosis->findings = sorted;
}

static void judge(const struct named_model *sources, size_t source_count, bool typed,
                  const struct expectations *expected, struct diagnosis *diagnosis)
{
    *diagnosis = (struct diagnosis){SEVERITY_OK};
    size_t count = 0;
    struct subject *subjects = subjects_create(sources, source_count, expected, &count);
    for (size_t i = 0; i < count; i++) {
        subjects[i].typed = typed;
        unchecked_list(&subjects[i], sources, source_count, diagnosis);
    }
    for (size_t i = 0, first = 0; i < source_count; i++) {
        diagnosis->incomplete |= machine_escapes_gpu_count(sources[i].model, expected);
        unchecked_list_machine(&sources[i], expected, diagnosis);
        judge_machine(sources[i].model, (int32_t)i, expected, subjects + first, diagnosis);
        first += (size_t)bit_count(sources[i].model->gpu_set);
    }
    put_in_order(diagnosis);
    verdict_write(sources, source_count, subjects, count, diagnosis);
    free(subjects);
}

void doctor_judge(const struct named_model *sources, size_t count,
                  const struct expectations *expected, struct diagnosis *diagnosis)
{
    judge(sources, count, false, expected, diagnosis);
}

void doctor_judge_rate(double gb_per_s, const struct copy_hints *hints,
                       const struct expectations *expected, struct diagnosis *diagnosis)
{
    struct settings settings = settings_default();
    settings.memory = hints->has_memory ? hints->memory : MEMORY_PINNED;
    struct result result = result_unknown(
        EXPERIMENT_LIVE,
        copy_spec_from(&settings, hints->has_direction ? hints->direction : DIRECTION_H2D));
    result.gb_per_s = gb_per_s;
    struct model *model = allocate(1, sizeof *model);
    model_init(model, false);
    model_fold(model, &(struct event){.type = EVENT_GPU, .info = gpu_info_unknown()});
    model_fold(model, &(struct event){.type = EVENT_RESULT, .result = result});
    judge(&(struct named_model){NULL, model}, 1, true, expected, diagnosis);
    model_finish(model);
    free(model);
}

void diagnosis_finish(struct diagnosis *diagnosis)
{
    free(diagnosis->findings);
    free(diagnosis->unchecked);
    *diagnosis = (struct diagnosis){SEVERITY_OK};
}
