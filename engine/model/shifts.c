#include "engine/model/shifts.h"

#include "engine/model/fold.h"

#include <math.h>
#include <stdlib.h>

#define SETTLES_AFTER_NS (2 * NS_PER_S)
#define NEWS_NS (30 * NS_PER_S)
/* On a host with busy neighbours, an idle link's rate moves by 3% from block to block, and by a
 * third within seconds. A shift needs so many times that noise on top of a fifth. */
#define CAUSELESS_NOISE_MULTIPLE 6.0
#define LIKELY_NOISE_MULTIPLE 3.0
#define SAME_MOMENT_NS NS_PER_S

static struct shift *shift_at(const struct model *model, size_t age)
{
    return age < MIN(model->shift_count, SHIFT_MAX)
               ? &model->shifts[(model->shift_count - 1 - age) % SHIFT_MAX]
               : NULL;
}

const struct shift *model_shift(const struct model *model, size_t age)
{
    return shift_at(model, age);
}

static struct shift *latest_of(const struct model *model, int gpu, enum direction direction)
{
    const uint64_t number = model->gpus[gpu]->rates[direction].shift_number;
    return number ? shift_at(model, model->shift_count - number) : NULL;
}

void shifts_add(struct model *model, int gpu, enum direction direction,
                const struct level_change *change)
{
    struct live_rate *rates = model->gpus[gpu]->rates;
    struct shift *previous = latest_of(model, gpu, direction);
    if (previous)
        previous->settled = true;
    if (!model->shifts)
        model->shifts = allocate(SHIFT_MAX, sizeof *model->shifts);
    struct shift *shift = &model->shifts[model->shift_count++ % SHIFT_MAX];
    *shift = (struct shift){gpu, direction, *change, model->now_ns};
    for (int i = 0; i < LIVE_DIRECTION_COUNT; i++)
        shift->before_gb_per_s[i] =
            rates[i].levels.restarted_ns == change->time_ns
                ? rates[i].restarted_from_gb_per_s
                : levels_at(&rates[i].levels, change->time_ns - change->uncertainty_ns,
                            LEVEL_LONGEST / 2);
    rates[direction].shift_number = model->shift_count;
    shift->blame = blame_for(model, shift);
}

/* Whether a rate is near enough to a step's new level for the step's size to be true of it. */
static bool stays_at(const struct level_change *change, double gb_per_s)
{
    const double ratio = fabs(log(change->after_gb_per_s / change->before_gb_per_s));
    return fabs(log(gb_per_s / change->after_gb_per_s)) < fmax(0.1, ratio / 4);
}

void shifts_revisit(struct model *model, int gpu)
{
    for (int direction = 0; direction < LIVE_DIRECTION_COUNT; direction++) {
        struct shift *shift = latest_of(model, gpu, (enum direction)direction);
        if (!shift || shift->settled)
            continue;
        const struct levels *levels = &model->gpus[gpu]->rates[direction].levels;
        const double level = levels_at(levels, NEVER, LEVEL_LONGEST);
        if (stays_at(&shift->change, level) &&
            stays_at(&shift->change, levels_at(levels, NEVER, 2)))
            shift->change.after_gb_per_s = level;
        shift->blame = blame_for(model, shift);
        shift->settled = model->now_ns - shift->found_ns >= SETTLES_AFTER_NS;
    }
}

double shift_percent(const struct shift *shift)
{
    return 100 * (shift->change.after_gb_per_s / shift->change.before_gb_per_s - 1);
}

bool shift_is_worth_telling(const struct shift *shift)
{
    const struct blame *blame = &shift->blame;
    const double change = fabs(log(shift->change.after_gb_per_s / shift->change.before_gb_per_s));
    const double wander = shift->direction == DIRECTION_D2D
                              ? 0
                              : shift->change.noise * (blame->likely ? LIKELY_NOISE_MULTIPLE
                                                                     : CAUSELESS_NOISE_MULTIPLE);
    return (blame->cause != CAUSE_NONE && !blame->likely) ||
           (fabs(shift_percent(shift)) >= 19.5 && change >= log(1.195) + wander);
}

const struct shift *shift_in_force(const struct model *model, int gpu, enum direction direction)
{
    const struct shift *shift = latest_of(model, gpu, direction);
    const struct levels *levels = &model->gpus[gpu]->rates[direction].levels;
    if (!shift || model->now_ns - shift->found_ns > NEWS_NS || !shift_is_worth_telling(shift) ||
        model->gpus[gpu]->status.state == GPU_FAILED)
        return NULL;
    const struct level_change *change = &shift->change;
    const double last = levels_at(levels, NEVER, 2);
    const bool going_back =
        fabs(log(last / change->before_gb_per_s)) < fabs(log(last / change->after_gb_per_s));
    return stays_at(change, levels_at(levels, NEVER, LEVEL_LONGEST / 2)) && !going_back ? shift
                                                                                        : NULL;
}

bool shifts_coincide(const struct shift *a, const struct shift *b)
{
    return a->gpu == b->gpu &&
           llabs(a->change.time_ns - b->change.time_ns) <=
               SAME_MOMENT_NS + MAX(a->change.uncertainty_ns, b->change.uncertainty_ns);
}
