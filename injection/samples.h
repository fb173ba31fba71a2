/* Samples of where the Python threads that feed the GPU are. They show what kept it idle. */
#pragma once

#include <stdint.h>

/* Has the calling thread sampled from now until it ends. `state` is its state in Python. */
void samples_follow_thread(const void *state, uint32_t thread);
/* For the library's own thread. */
void samples_take(uint64_t now_ns);
