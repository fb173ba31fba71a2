#include "engine/doctor/trace_gain.h"

#include "engine/model/rivals.h"

#include <math.h>

#define PLAINLY_STARVED_SHARE 0.2
/* The share of its link's ceiling that a pinned copy usually reaches. */
#define USUAL_EFFICIENCY 0.85
/* A DataLoader pins a batch in up to this many times as long as its pageable copy took, since both
 * read memory that is new to the process. The most that an H100 machine showed was 2.0. */
#define PINNING_RATIO 2.0
/* The time around a loader's pageable copy goes to unmapping the worker's last batch. The thread
 * that pins the batches will do that too, and holds the loop up meanwhile, so only this part of it
 * is saved. H100 machines showed from none to a half. */
#define UNMAPPING_SAVED (1.0 / 3)
/* A pageable copy of a core's cache or more drives the program out of it, and the work that follows
 * takes longer by a part of the copy's own time, up to a limit. H100 machines showed from 0.3 to
 * 0.6 ms after copies of 3 ms. */
#define CORE_CACHE_BYTES (2 * MIB)
#define CACHE_REFILL_SHARE (1.0 / 6)
#define CACHE_REFILL_MAX_NS 4.5e5
/* That work may need no cache at all, and a gain must then still be close. */
#define CACHE_REFILL_GAIN_MAX 0.09
/* No gain is stated that may be further off than this. */
#define GAIN_ERROR_MAX 0.1
enum {
    WORKERS_IDLE_PERCENT = 50,
    WORKERS_BUSY_PERCENT = 85,
    SMALL_COPIES_MIN = 10,
    REPEATS_MIN = 3
};

/* Whether the data seems to set its pace, if only the share `counted` of its waits counts. */
static bool waits_for_data(const struct traced_phase *phase, double counted)
{
    const int32_t workers_percent = phase->phase.uses_loader ? phase->phase.workers_percent : 0;
    /* Taking a batch from workers means some waiting even if they have time to spare. */
    const bool have_time = workers_percent > 0 && workers_percent < WORKERS_IDLE_PERCENT;
    return phase->phase.step_ns && (workers_percent >= WORKERS_BUSY_PERCENT ||
                                    counted * phase_cause_share(phase, IDLE_STARVED) >=
                                        (have_time ? PLAINLY_STARVED_SHARE : STARVED_SHARE));
}

bool phase_is_starved(const struct traced_phase *phase)
{
    return waits_for_data(phase, fdim(1, (double)phase->phase.pauses_percent / 100));
}

/* What is wrong with how it copies or pins, or FLAW_COUNT. */
static enum flaw flaw_of(const struct model *model, const struct traced_phase *phase,
                         const struct share *share)
{
    const struct call_sums *sums = &share->sums;
    if (share->key.kind == CALL_PIN)
        return sums->repins >= REPEATS_MIN ? FLAW_REPINNING : FLAW_COUNT;
    if (share->key.kind != CALL_COPY || !sums->count)
        return FLAW_COUNT;
    if (sums->bytes / sums->count < SMALL_COPY_BYTES)
        return sums->count >= SMALL_COPIES_MIN && !share->key.in_graph ? FLAW_SMALL : FLAW_COUNT;
    if (share->key.direction == DIRECTION_D2D)
        return FLAW_COUNT;
    if (share->key.memory == HOST_MEMORY_PAGEABLE || share_is_staged(model->trace, phase, share))
        return FLAW_PAGEABLE;
    return share->key.memory == HOST_MEMORY_PINNED && 2 * sums->blocking > sums->count
               ? FLAW_BLOCKING
               : FLAW_HEAVY;
}

/* The part of the CPU's other work that goes to refilling its cache after a site's copies. All
 * sites together get at most half of that work. */
static double share_of_refilling(const struct traced_phase *phase, const struct share *share)
{
    const double copying = phase_share(phase, share->idle_ns[IDLE_CALL]);
    const double refills = (double)MIN(share->sums.count, share->sums.bytes / CORE_CACHE_BYTES);
    if (copying == 0 || refills == 0 || share->key.memory != HOST_MEMORY_PAGEABLE)
        return 0;
    const double own =
        fmin(CACHE_REFILL_SHARE * copying,
             refills * CACHE_REFILL_MAX_NS / (double)MAX(phase->phase.elapsed_ns, 1));
    const double all = fmin(phase_cause_share(phase, IDLE_CPU) / 2, CACHE_REFILL_GAIN_MAX);
    return fmin(own, all * copying / phase_cause_share(phase, IDLE_CALL));
}

/* A pinned copy takes time too, and as much of it will be in the way. */
static double gain_of_pinning(const struct model *model, const struct traced_phase *phase,
                              const struct share *share)
{
    const enum direction direction = share->key.direction;
    const double copying = phase_share(phase, share->idle_ns[IDLE_CALL]);
    double gb_per_s = trace_own_gb_per_s(model, phase->gpu, direction);
    if (isnan(gb_per_s) && bit_has(model->gpu_set, phase->gpu))
        gb_per_s = USUAL_EFFICIENCY * gpu_ceiling_gb_per_s(model->gpus[phase->gpu], direction);
    const double elapsed_ns = (double)MAX(phase->phase.elapsed_ns, 1);
    const double in_the_way = fmin(copying * elapsed_ns / (double)MAX(share->sums.copy_ns, 1), 1);
    const bool is_staged = share_is_staged(model->trace, phase, share);
    const double left =
        is_staged ? copying : in_the_way * (double)share->sums.bytes / gb_per_s / elapsed_ns;
    const double after =
        direction == DIRECTION_H2D ? phase_share(phase, share->idle_ns[IDLE_AFTER_WAIT]) : 0;
    const bool unmaps = phase->phase.uses_loader && !is_staged;
    const double staging =
        (unmaps ? UNMAPPING_SAVED : 1) * phase_share(phase, share->idle_ns[IDLE_STAGING]);
    return fmax(copying - fmax(left, 0), 0) + staging + after + share_of_refilling(phase, share);
}

static double unbounded_gain(const struct model *model, const struct traced_phase *phase,
                             const struct share *share, enum flaw flaw)
{
    const double in_call = phase_share(phase, share->idle_ns[IDLE_CALL]);
    const double own = in_call + phase_share(phase, share->idle_ns[IDLE_STAGING]);
    const double working = 1 - phase_share(phase, phase->phase.idle_ns);
    enum flaw found = flaw_of(model, phase, share);
    if (isnan(own))
        return 0;
    if (flaw == FLAW_WAITS)
        return found == FLAW_PAGEABLE && share->key.direction == DIRECTION_H2D
                   ? 0
                   : phase_share(phase, share->idle_ns[IDLE_AFTER_WAIT]);
    if (flaw == FLAW_SLOW)
        return share->sums.slow < REPEATS_MIN
                   ? 0
                   : fmin(in_call, phase_share(phase, share->sums.excess_ns));
    /* A copy can hide only behind work that the GPU has. */
    if (found == FLAW_BLOCKING && working < own / 2)
        found = FLAW_HEAVY;
    /* Where pinning would change little, the bytes themselves are the cost. */
    if ((found == FLAW_PAGEABLE && gain_of_pinning(model, phase, share) < own / 4) ||
        (found == FLAW_COUNT && site_copies_host(&share->key)))
        found = FLAW_HEAVY;
    if (found != flaw)
        return 0;
    if (flaw == FLAW_PAGEABLE)
        return gain_of_pinning(model, phase, share);
    return flaw == FLAW_BLOCKING ? fmin(own, working) : own;
}

double phase_gain_limit(const struct traced_phase *phase)
{
    return phase->phase.uses_loader ? 1 - phase->phase.workers_percent / 100.0 : 1;
}

double flaw_gain(const struct model *model, const struct traced_phase *phase,
                 const struct share *share, enum flaw flaw)
{
    return fmin(unbounded_gain(model, phase, share, flaw), phase_gain_limit(phase));
}

double share_gain(const struct model *model, const struct traced_phase *phase,
                  const struct share *share)
{
    double gain = 0;
    for (int flaw = 0; flaw < FLAW_SLOW && !phase_is_starved(phase); flaw++)
        gain += flaw_gain(model, phase, share, (enum flaw)flaw);
    return fmin(gain, phase_gain_limit(phase));
}

bool share_is_loaders(const struct model *model, const struct traced_phase *phase,
                      const struct share *share)
{
    const struct place *place = trace_place(model->trace, share->key.place);
    return phase->phase.uses_loader && share->key.direction == DIRECTION_H2D &&
           place->framework == FRAMEWORK_PYTORCH && !place->moves_weights;
}

/* Whether a step could stay much longer than expected, because pinning its batch takes time. */
static bool loader_may_set_pace(const struct model *model, const struct traced_phase *phase)
{
    double gain = 0;
    double reading = 0;
    FOR_EACH (const struct share, share, phase->shares, phase->share_count) {
        if (!share_is_loaders(model, phase, share) || flaw_of(model, phase, share) != FLAW_PAGEABLE)
            continue;
        gain += flaw_gain(model, phase, share, FLAW_PAGEABLE);
        reading += share_is_staged(model->trace, phase, share)
                       ? phase_share(phase, share->idle_ns[IDLE_STAGING])
                       : (double)share->sums.copy_ns / (double)MAX(phase->phase.elapsed_ns, 1);
    }
    const double least = phase->phase.fetching_percent ? 0 : fdim(1, PINNING_RATIO * reading);
    return fmin(gain, phase_gain_limit(phase)) - least > GAIN_ERROR_MAX;
}

const char *gain_doubt(const struct model *model, const struct traced_phase *phase,
                       const struct share *share, enum flaw flaw, double gain)
{
    /* Pinning a buffer costs more than one copy from it saves. */
    if (flaw == FLAW_PAGEABLE && !phase->phase.step_ns)
        return "Pinning pays only if the buffer is used again, so the gain is not known.";
    if (trace_rival(model->trace, phase))
        return "Another program takes turns on this GPU, and may take the time that is saved, so "
               "the gain is not known.";
    if (gain > NEARLY_ALL)
        return "They take nearly all of the time, so the gain depends on what takes their place.";
    if (waits_for_data(phase, 1))
        return "The loop now and then pauses for data. If that is prepared meanwhile, quicker "
               "steps "
               "would only lengthen the pauses, so the gain is not known.";
    if (flaw != FLAW_PAGEABLE || !share_is_loaders(model, phase, share) ||
        !loader_may_set_pace(model, phase))
        return NULL;
    return phase->phase.fetching_percent
               ? "The DataLoader has no workers, so the thread that reads it would also pin each "
                 "batch. The gain is not known."
               : "One thread of the DataLoader pins every batch, and may then set the pace, so the "
                 "gain is not known.";
}
