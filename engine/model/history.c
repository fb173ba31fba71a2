#include "engine/model/history.h"

#include <math.h>

enum { FINE_BUCKETS = 6000, COARSE_BUCKETS = 3660 };

struct bucket {
    float weighted_sum, weight, low, high;
};

struct tier {
    int64_t width_ns, count;
    int64_t newest; /* the bucket's number since time zero */
    struct bucket *buckets;
};

struct history {
    struct tier tiers[2];
    struct bucket buckets[FINE_BUCKETS + COARSE_BUCKETS];
};

struct history *history_create(void)
{
    struct history *history = allocate(1, sizeof *history);
    history->tiers[0] = (struct tier){HISTORY_FINE_NS, FINE_BUCKETS, 0, history->buckets};
    history->tiers[1] = (struct tier){NS_PER_S, COARSE_BUCKETS, 0, history->buckets + FINE_BUCKETS};
    return history;
}

static int64_t oldest_of(const struct tier *tier)
{
    return MAX(tier->newest - tier->count + 1, 0);
}

static void tier_add(struct tier *tier, int64_t from_ns, int64_t to_ns, float value)
{
    const int64_t last = (to_ns - 1) / tier->width_ns;
    for (int64_t i = MAX(tier->newest + 1, last - tier->count + 1); i <= last; i++)
        tier->buckets[i % tier->count] = (struct bucket){0};
    tier->newest = MAX(tier->newest, last);
    for (int64_t i = MAX(from_ns / tier->width_ns, oldest_of(tier)); i <= last; i++) {
        struct bucket *bucket = &tier->buckets[i % tier->count];
        const float weight =
            (float)(MIN(to_ns, (i + 1) * tier->width_ns) - MAX(from_ns, i * tier->width_ns));
        bucket->low = bucket->weight > 0 ? fminf(bucket->low, value) : value;
        bucket->high = fmaxf(bucket->high, value);
        bucket->weighted_sum += value * weight;
        bucket->weight += weight;
    }
}

void history_add(struct history *history, int64_t from_ns, int64_t to_ns, double value)
{
    from_ns = MAX(from_ns, 0);
    for (size_t i = 0; from_ns < to_ns && i < COUNT_OF(history->tiers); i++)
        tier_add(&history->tiers[i], from_ns, to_ns, (float)value);
}

struct history_point history_read(const struct history *history, int64_t from_ns, int64_t to_ns)
{
    struct history_point point = {NAN, NAN, NAN};
    if (!history || to_ns <= 0)
        return point;
    const struct tier *tier = &history->tiers[0];
    if (to_ns - from_ns >= NS_PER_S || MAX(from_ns, 0) / tier->width_ns < oldest_of(tier))
        tier++;
    double sum = 0;
    double weight = 0;
    const int64_t last = MIN((to_ns - 1) / tier->width_ns, tier->newest);
    for (int64_t i = MAX(from_ns / tier->width_ns, oldest_of(tier)); i <= last; i++) {
        const struct bucket *bucket = &tier->buckets[i % tier->count];
        sum += (double)bucket->weighted_sum;
        weight += (double)bucket->weight;
        if (bucket->weight > 0) {
            point.low = fmin(point.low, (double)bucket->low);
            point.high = fmax(point.high, (double)bucket->high);
        }
    }
    if (weight > 0)
        point.mean = sum / weight;
    return point;
}
