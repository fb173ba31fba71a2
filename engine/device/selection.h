/* Which GPUs --gpu means. */
#pragma once

#include "engine/device/device.h"

/* `list` holds indices, PCI addresses or UUIDs (or their beginnings); NULL or "all" is every GPU.
 */
bool select_gpus(const struct inventory *inventory, const char *list, uint64_t *set,
                 struct fault *fault);
/* Whether a list could name GPUs at all, before any is known. */
bool selection_is_well_formed(const char *list, struct fault *fault);
