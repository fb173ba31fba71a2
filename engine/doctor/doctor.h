/* Judges results: is this normal, and if not, why? Pure functions of a model. */
#pragma once

#include "engine/base/units.h"
#include "engine/model/model.h"

enum severity { SEVERITY_OK, SEVERITY_NOTE, SEVERITY_PROBLEM, SEVERITY_COUNT };
extern const struct vocabulary severities;

struct finding {
    const char *id;
    enum severity severity;
    int32_t source;     /* which of the judged models; -1 for all */
    int32_t gpu;        /* -1 for the machine, or for several GPUs */
    uint64_t gpus;      /* every GPU that it holds for; the evidence is the first one's */
    char title[96];     /* in plain words: "The link is narrower than it should be" */
    char evidence[480]; /* in numbers */
    char expected[160]; /* the range to expect; may be empty */
    char advice[280];   /* one next step */
    /* These two are a trace's. */
    int32_t place;
    double gain_percent; /* of its phase's time; NAN if it is not known */
};

/* What the user says there should be. Zeroed memory expects nothing. */
struct expectations {
    struct link link;
    int32_t gpus;
    double min_gb_per_s;
    enum rate_unit unit; /* in which the findings give rates */
};

struct diagnosis {
    enum severity severity; /* the worst */
    bool healthy;           /* every GPU was judged, and found well */
    bool incomplete;        /* a GPU could not be measured, or a demand could not be tested */
    char verdict[320];
    struct finding *findings; /* problems first, then ok, then notes */
    size_t finding_count;
    struct sentence *unchecked; /* what could not be checked, and why */
    size_t unchecked_count;
};

/* Given several models, it also names any GPU or host that is slower than others of its kind. */
void doctor_judge(const struct named_model *sources, size_t count,
                  const struct expectations *expected, struct diagnosis *diagnosis);
/* Judges one typed rate as a large one-way copy. */
void doctor_judge_rate(double gb_per_s, const struct copy_hints *hints,
                       const struct expectations *expected, struct diagnosis *diagnosis);
/* Safe on zeroed memory. */
void diagnosis_finish(struct diagnosis *diagnosis);

/* What a finding is about: "GPU 1", "node7.txt, GPUs 0-3". Empty if there is only one thing that it
 * could be about. */
struct label finding_place(const struct finding *finding, const struct named_model *sources,
                           size_t count);
