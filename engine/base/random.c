#include "engine/base/random.h"

/* The SplitMix64 generator. */
uint64_t random_next(uint64_t *state)
{
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30U) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27U) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31U;
}

double random_unit(uint64_t *state)
{
    return (double)(random_next(state) >> 11U) * 0x1p-53;
}

double random_normal(uint64_t *state)
{
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += random_unit(state);
    return 2 * sum - 3;
}
