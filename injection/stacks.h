/* Where a thread is, as entries of the shared tables. bwscope gives them names. */
#pragma once

#include "injection/area.h"

enum python { PYTHON_ABSENT, PYTHON_UNKNOWN, PYTHON_KNOWN };

/* Call these once, first. The first backtrace loads a library, which is not safe in the middle of
 * the program's calls. */
enum python python_prepare(void);
void native_prepare(void);

/* The calling thread's state in Python, or NULL. */
const void *python_thread(void);
/* Writes a thread's frames and returns how many. One thread at a time may read another's. */
uint16_t python_frames(const void *thread, bool is_own, uint16_t frames[static WIRE_DEPTH]);

/* The calling thread's stack outside of CUDA's own libraries, with the thread's name last. */
uint16_t native_stack(void);
/* The file of the innermost of those frames, WIRE_FILES if it has none, or 0 during a fork. */
uint16_t native_caller(void);

/* Samples of where the Python threads are show what kept the GPU idle. This has the calling thread
 * sampled from now until it ends. `state` is its state in Python. */
void samples_follow_thread(const void *state, uint32_t thread);
/* For the library's own thread. */
void samples_take(uint64_t now_ns);
/* For JAX's own thread, as it begins a copy that a line of Python may be waiting for. */
void samples_glimpse(const struct wire_span *copy, uint64_t now_ns);
