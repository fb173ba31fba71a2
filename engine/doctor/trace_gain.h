/* What is wrong with a site's calls in a phase, and what mending it would gain. */
#pragma once

#include "engine/model/model.h"
#include "engine/model/trace_summary.h"

/* What is left of a step that shrinks by more than this was not seen. */
#define NEARLY_ALL 0.97

enum flaw {
    FLAW_PAGEABLE,
    FLAW_SMALL,
    FLAW_BLOCKING,
    FLAW_REPINNING,
    FLAW_WAITS,
    FLAW_HEAVY,
    FLAW_SLOW,
    FLAW_COUNT
};

/* The share of the phase's time that the flaw's advice is expected to save. 0 if the site does not
 * have that flaw. */
double flaw_gain(const struct model *model, const struct traced_phase *phase,
                 const struct share *share, enum flaw flaw);
/* The same for all of a site's flaws. */
double share_gain(const struct model *model, const struct traced_phase *phase,
                  const struct share *share);
/* Why such a gain cannot be stated, as a sentence, or NULL if it can. */
const char *gain_doubt(const struct model *model, const struct traced_phase *phase,
                       const struct share *share, enum flaw flaw, double gain);
/* Whether the site may be uploading the batches of PyTorch's DataLoader. */
bool share_is_loaders(const struct model *model, const struct traced_phase *phase,
                      const struct share *share);
/* The most that a step can shrink before its loader's workers cannot keep up. */
double phase_gain_limit(const struct traced_phase *phase);
/* Whether another thread or process sets the pace, so that no fix to a copy would change it. */
bool phase_is_starved(const struct traced_phase *phase);
/* What to do about a flaw, in the terms of the site's own framework. */
struct sentence flaw_advice(const struct model *model, const struct traced_phase *phase,
                            const struct share *share, enum flaw flaw);
