/* One GPU as the rules see it: the few rates that may be judged, picked from all of a model's
 * results, and the link to judge them by. A rate that is missing is NAN, so that every comparison
 * with it is false and no rule fires on what was not measured. */
#pragma once

#include "engine/doctor/doctor.h"
#include "engine/model/cards.h"

/* Indexed by DIRECTION_H2D and DIRECTION_D2H. */
enum { HOST_DIRECTION_COUNT = 2 };
struct rates {
    double gb_per_s[HOST_DIRECTION_COUNT];
};

/* What the machine's owner can do about its hardware. */
enum chassis { CHASSIS_DESKTOP, CHASSIS_LAPTOP, CHASSIS_GUEST };

struct subject {
    const struct model *model;
    const struct gpu_model *gpu;
    const struct expectations *expected;
    int32_t source, index;
    bool typed; /* its one rate was typed, and has no direction */

    const char *origin; /* this and the next are its struct named_model's */
    int64_t unread_line;

    enum chassis chassis;
    enum attachment attachment;
    bool nvlink_host; /* its rates show that it reaches the host by NVLink */
    struct link card; /* the best link that the card supports */
    struct link link; /* as read or, failing that, as the user states it */
    bool link_read;
    int hop;          /* the hop above the slot that really limits copies, or -1 */
    struct link path; /* that hop's link, or else `link`; unknown in a tunnel */
    bool tunnelled;   /* by Thunderbolt or USB4 */
    bool saving;      /* it stayed at a low performance state while copying */

    enum load_kind own_load; /* bwscope's own, if it ran beside the copies */
    /* Other programs use it. Pinned rates that are normal all the same are kept, with the pageable
     * ones, and every other rate below is NAN. */
    bool busy;
    bool by_kernel; /* the pinned rates are a kernel's, which can be low on a sound link */
    struct rates pinned, pageable, far, together; /* large, one way, at full pace, unloaded */
    bool pinned_is_far;                           /* there were no copies from the near node */
    bool maybe_far; /* there are several NUMA nodes, and it is unknown which the copies used */
    struct rates pageable_best;       /* their 95th percentiles, or else the same */
    const struct result *d2d, *small; /* each may be NULL */
    const struct result *unplain;     /* a large pinned copy that cannot be judged; may be NULL */
    const struct result *peer;        /* its slowest one-way copy to another GPU; may be NULL */
    const struct subject *receiver;   /* of `peer`; may be NULL */
    double host_gb_per_s;
    double node_together_gb_per_s; /* of all GPUs on its node at once, in the faster direction */

    struct rates siblings; /* the usual pinned rates of GPUs of its name */
    size_t sibling_count;
    double run_spread; /* by what share the fastest run of such a card and link beats the slowest */
    double usual_host_gb_per_s; /* of machines with its CPU */

    struct label normal_for; /* the link that check_healthy found pinned copies to fit */
    bool explained;          /* an earlier finding accounts for slow pinned copies */
    bool healthy;
};

/* One subject for each GPU of each model, in that order. The caller frees the array. */
struct subject *subjects_create(const struct named_model *sources, size_t source_count,
                                const struct expectations *expected, size_t *count);

double rates_slower(struct rates rates);
double rates_faster(struct rates rates);
/* The direction in which `rates` is the least share of `reference`; that share may be NAN. */
enum direction rates_worst_direction(struct rates rates, struct rates reference, double *share);

/* The slower pinned direction's share of what the path can carry. */
double subject_share(const struct subject *subject);
/* The share from which that is normal. */
double subject_normal_share(const struct subject *subject);
/* Whether the pinned rates are more than a link can carry. */
bool subject_outruns(const struct subject *subject, struct link link);
/* Whether one direction is below normal while the other shows that the link is sound. */
bool subject_is_slow_one_way(const struct subject *subject);
/* Whether its slot, or what lies above that, leaves the card a quarter or less, on a machine whose
 * owner can give it another. */
bool subject_is_held_back(const struct subject *subject);
bool subject_differs_between_runs(const struct subject *subject);
/* For a fault that rests on how Linux's driver is known to behave: a note under Windows. */
enum severity subject_severity_by_norms(const struct subject *subject);
/* One of two pieces of advice, by the system that its machine runs. */
const char *subject_advice(const struct subject *subject, const char *on_linux,
                           const char *on_windows);
/* A rate in the user's unit: "24.1 GB/s". */
struct label subject_rate(const struct subject *subject, double gb_per_s);
/* Whether --min-rate, or --link, was demanded and cannot be tested in full. */
bool subject_escapes_min_rate(const struct subject *subject);
bool subject_escapes_link(const struct subject *subject);
/* Whether --expect-gpus counts on GPUs that nobody asked whether they still answer. */
bool machine_escapes_gpu_count(const struct model *model, const struct expectations *expected);
/* "Pinned copies reach 44.1 GB/s H2D and 49.1 GB/s D2H" */
struct label subject_pinned_text(const struct subject *subject);
/* The links that its pinned rates fit, within what the card and the slot can have. */
struct label subject_fits(const struct subject *subject);

/* The usual rates among GPUs of one name and hosts with one CPU, for finding the odd one out.
 * It fills in each subject's `siblings`, `sibling_count` and `usual_host_gb_per_s`. */
void siblings_find(struct subject *subjects, size_t count);

/* Works out the way from the GPU to the host, once its pinned rates have been picked. */
void path_trace(struct subject *subject);
/* Whether the port that the card sits in was read. A guest's ports are made up. */
bool path_has_real_port(const struct subject *subject);
/* The link that the card's name promises. A laptop's name gives no width, so for one it is the
 * wider or the narrower wiring, whichever this rate calls for. */
struct link path_card_link_for(const struct subject *subject, double gb_per_s);
