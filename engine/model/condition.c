
#include "engine/model/fold.h"

#include <math.h>

/* A slower link or a change in throttling counts only after this many readings in a row. A link
 * takes a moment to wake, and a throttle reason can flicker during a clock change. */
enum { LASTING_READINGS = 3 };
#define REPLAY_MARKER_EVERY_NS (10 * NS_PER_S)
/* Traffic above this share of the link's ceiling, while bwscope is not copying, means that another
 * program is at work. A desktop uses far less. */
#define BUSY_TRAFFIC_SHARE 0.15

/* Whether a slower link is more than one that is saving power. A link that rests drops its
 * generation, and wakes for our copies, which then go as fast as before. */
static bool is_awake(const struct gpu_model *gpu, const struct telemetry *now)
{
    const struct link best = link_lesser(gpu->info.system_link, gpu->info.card_link);
    const double ceiling = link_ceiling_gb_per_s(now->link);
    bool slowed = false;
    FOR_EACH_BIT (direction, DIRECTIONS_HOST)
        slowed |= gpu->rates[direction].gb_per_s < ceiling &&
                  gpu->rates[direction].gb_per_s > ceiling / 2 &&
                  gpu->rates[direction].peak_gb_per_s > 1.2 * ceiling;
    return now->activity == ACTIVITY_COPYING || slowed ||
           (now->link.gen >= CLAMP(best.gen, 2, 3) && now->link.width < gpu->condition.link.width);
}

static void follow_link(struct model *model, int index, const struct telemetry *now)
{
    struct gpu_model *gpu = model->gpus[index];
    struct condition *condition = &gpu->condition;
    const bool copying = now->activity == ACTIVITY_COPYING;
    const double ceiling = link_ceiling_gb_per_s(now->link);
    if (!link_known(now->link))
        return;
    if (!copying && !(link_ceiling_gb_per_s(condition->rest_link) <= ceiling))
        condition->rest_link = now->link;

    const bool slower = ceiling < link_ceiling_gb_per_s(condition->link);
    const bool faster = !slower && !link_equal(now->link, condition->link);
    if (!slower || is_awake(gpu, now))
        gpu->slower_link_readings = slower ? gpu->slower_link_readings + 1 : 0;
    const bool fell = slower && gpu->slower_link_readings >= LASTING_READINGS;
    if (fell || (faster && condition->link_fell)) {
        const struct label name = link_name(now->link);
        /* Saving power lowers the speed. Lanes that go missing alone are not explained by it. */
        const bool saving =
            fell && now->pstate >= PSTATE_SAVING_MIN && now->link.gen < condition->link.gen;
        markers_add(model, MARKER_LINK, index, name.text,
                    saving ? "the link slowed to %s to save power" : "the link retrained to %s",
                    name.text)
            ->worse = fell;
        condition->link_fell = fell;
        gpu->slower_link_readings = 0;
    }
    if (fell || faster)
        condition->link = now->link;
    if (copying || fell)
        condition->pstate = now->pstate;
    condition->link_confirmed = condition->link_confirmed || copying || fell;
}

uint64_t condition_throttles(const struct telemetry *now)
{
    const bool at_work =
        now->activity == ACTIVITY_COPYING || telemetry_use_percent(now) >= BUSY_PERCENT;
    const bool saves = now->on_battery || now->pstate >= PSTATE_SAVING_MIN;
    const uint64_t reasons = saves && now->temperature_c < COOL_BELOW_C
                                 ? now->throttles & ~BIT(THROTTLE_THERMAL)
                                 : now->throttles;
    return at_work || reasons != BIT(THROTTLE_POWER_CAP) ? reasons : 0;
}

static void follow_throttles(struct model *model, int index, const struct telemetry *now)
{
    struct gpu_model *gpu = model->gpus[index];
    /* A GPU at work often sits at its power cap, which slows neither its link nor its memory. */
    const bool throttled = (condition_throttles(now) & ~BIT(THROTTLE_POWER_CAP)) != 0;
    gpu->condition.throttled_readings += condition_throttles(now) != 0;
    gpu->condition.throttles |= condition_throttles(now);
    gpu->throttle_run = throttled == gpu->throttling ? 0 : gpu->throttle_run + 1;
    if (gpu->throttle_run < LASTING_READINGS)
        return;
    gpu->throttling = throttled;
    gpu->throttle_run = 0;
    markers_add(model, MARKER_THROTTLE, index, throttled ? "throttled" : "full speed",
                throttled ? "throttling began (%s)" : "throttling ended",
                throttles_name(now->throttles).text)
        ->worse = throttled;
}

static void follow_replays(struct model *model, int index, const struct telemetry *now)
{
    struct gpu_model *gpu = model->gpus[index];
    const double rise = fmod(now->replays - gpu->telemetry.replays + 0x1p32, 0x1p32);
    /* The 32-bit counter wraps. A jump of half its range or more is taken for a reset. */
    if (!(rise > 0 && rise < 0x1p31))
        return;
    gpu->condition.replay_rises++;
    gpu->condition.replays += (uint64_t)rise;
    if (!gpu->last_replay_ns || model->now_ns - gpu->last_replay_ns > REPLAY_MARKER_EVERY_NS)
        markers_add(model, MARKER_REPLAYS, index, "replays", "the link began to replay packets");
    gpu->last_replay_ns = model->now_ns;
}

static void follow_quiet(struct gpu_model *gpu, const struct telemetry *now, bool first)
{
    struct condition *condition = &gpu->condition;
    const double traffic = fmax(now->to_gpu_gb_per_s, now->from_gpu_gb_per_s);
    condition->quiet_utilisation_percent = now->utilisation_percent;
    if (!isnan(traffic))
        condition->quiet_traffic_gb_per_s = traffic;
    /* The first reading may still show a program that has just ended. */
    const bool doubtful = first && gpu->processes.known && gpu->processes.count == 0;
    const struct link best = link_lesser(gpu->info.system_link, gpu->info.card_link);
    condition->busy =
        (telemetry_use_percent(now) >= BUSY_PERCENT && !doubtful) ||
        condition->quiet_traffic_gb_per_s > BUSY_TRAFFIC_SHARE * link_ceiling_gb_per_s(best);
}

void condition_follow(struct model *model, int gpu, const struct telemetry *now)
{
    follow_link(model, gpu, now);
    follow_throttles(model, gpu, now);
    follow_replays(model, gpu, now);
    if (now->activity == ACTIVITY_QUIET)
        follow_quiet(model->gpus[gpu], now, model->now_ns < NS_PER_S || !model->ready);
    struct condition *condition = &model->gpus[gpu]->condition;
    condition->on_battery = now->on_battery;
    condition->link_errors = now->link_errors;
    if (isnan(condition->earlier_link_errors))
        condition->earlier_link_errors = now->link_errors;
    condition->readings++;
}

void condition_restart(struct condition *condition)
{
    const struct condition old = *condition;
    *condition = condition_unknown();
    condition->link = old.link;
    condition->rest_link = old.rest_link;
    condition->link_confirmed = old.link_confirmed;
    condition->link_fell = old.link_fell;
    condition->pstate = old.pstate;
}
