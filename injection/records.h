/* CUPTI's records of copies and kernels. One thread at a time calls these. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts with both kinds on. */
bool records_start(void);
void records_switch(bool kernels, bool copies);
/* Puts those that are complete into the ring, or with `all` every one. Returns how many. */
uint64_t records_collect(bool all);
