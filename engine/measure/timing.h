/* Queues copies, times them, and sends the times as samples, as the top of timing.c explains. */
#pragma once

#include "engine/measure/sampler.h"

/* Whether this GPU runs H2D and D2H at once, on streams 0 and 1. */
bool runs_both_ways(const struct task *task);

/* Whether another GPU's copies are meant to run beside these. */
bool has_partner(const struct task *task);

bool needs_host_clock(const struct task *task, enum direction direction);

/* Sends a sample. When both ways run at once, each D2H sample is followed by a BOTH sample, whose
 * rate is the sum of the latest H2D and D2H rates. */
void send_sample(struct sampler *sampler, const struct task *task, struct sample sample);

/* Queues enough copies to bring the direction's sample up to `sample_ns`, then a timestamp. If that
 * needs over 256 calls or 50 ms, the sample continues in the next segment, unless it is a burst. */
const struct segment *queue_segment(struct sampler *sampler, struct task *task, int stream,
                                    enum direction direction, int64_t sample_ns);

/* Waits for a chain's oldest segment, and adds its bytes and time to its direction's sample. */
struct segment finish_segment(struct sampler *sampler, struct device *device, int stream);

/* Finishes a chain's oldest segment, and sends its direction's sample if that is now complete. If
 * `counts` is false or the segment may have run alone, the sample so far is discarded. */
void harvest(struct sampler *sampler, struct task *task, int stream, bool counts);

/* Whether this thread was held up for so long that the GPU has finished all that was queued. A
 * segment added to the chain now would be charged for the idle time, so the caller empties the
 * chain and starts a new one. Segments planned to take 2 ms or less are not tested. */
bool ran_dry(const struct chain *chain, struct device *device);

/* Takes one sample by the host's clock, and returns how long it took. A copy call can return before
 * the data lands, so the clock stops only once the streams are empty. */
int64_t time_by_host(struct sampler *sampler, struct task *task, int64_t sample_ns);
