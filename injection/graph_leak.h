/* Keeps CUPTI 13.0 to 13.3 from leaking.
 *
 * Once a thread has instantiated or updated a graph, these versions lose 32 bytes for each kernel
 * that it launches, with or without records, and even after unsubscribing. So a deputy, which
 * launches nothing, makes those calls. The program's own call is then cancelled: it goes on with
 * null arguments, fails at once, and is given the deputy's result.
 *
 * The driver logs that failure, so nothing is cancelled while CUDA_LOG_FILE asks for its log. */
#pragma once

#include "injection/cupti_api.h"

void graph_leak_prepare(void);
/* Whether graph_leak_on_call needs this call. Ask once for each, before its callback is enabled. */
bool graph_leak_watch(uint32_t id, const char *name);
/* Takes both moments of any call, on any thread. */
void graph_leak_on_call(uint32_t id, const struct call_info *info);
/* What its deputy has added to the calling thread's calls since it last asked. */
uint32_t graph_leak_take_cost_ns(void);
/* Counts a launch by the calling thread, and tells of the leak if it could not be avoided. */
void graph_leak_count_launch(void);
/* Waits until no call is cancelled and still lacks its result. None is cancelled afterwards. */
void graph_leak_stop(void);
