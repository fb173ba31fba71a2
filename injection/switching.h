/* Turns CUPTI's records on and off.
 *
 * CUPTI does not bear that while a thread launches or copies. Version 13.0 then finishes no more
 * records and leaks each one, and earlier ones can deadlock. So a switch is only asked for. One
 * of the program's threads makes it, as it enters such a call while no other is in one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts with both kinds on. */
bool switching_start(void);
void switching_ask(bool kernels, bool copies);
/* Adds copies to what was asked for, in time for a call that is about to enter. */
void switching_ask_copies(void);
/* These go around each call that makes records, and around each capture of a graph. */
void switching_enter(void);
void switching_leave(void);
/* Turns both kinds off for good. It waits a moment for calls in progress, and no longer. */
void switching_stop(void);

bool switching_has_kernels(void);
/* Whether they have been asked for, and are not on yet. */
bool switching_awaits_kernels(void);
/* When kernels were last switched off. */
uint64_t switching_off_ns(void);
