/* CUPTI's records of copies and kernels. One thread at a time calls these. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool records_start(void);
/* Whether CUPTI holds so many records that no more should be made. */
bool records_are_piling_up(void);
/* Whether some of the last window's have not been collected yet. */
bool records_are_awaited(void);
/* Puts those that are complete into the ring, or with `all` every one. Returns how many. */
uint64_t records_collect(bool all);
