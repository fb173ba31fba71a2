/* The PCIe tree from the CPUs down to the GPUs, as lines to show. */
#pragma once

#include "engine/model/model.h"

struct tree_line {
    struct label branches; /* the drawing to the left of the name */
    struct label name;
    uint64_t gpu;   /* the set of the one GPU that this line is, or 0 */
    bool narrowest; /* this link is slower than what the devices below it could use */
};
enum { TREE_MAX_LINES = GPU_MAX * (HOP_MAX + 1) };

/* Returns how many lines there are. */
size_t topology_tree(const struct model *model, struct tree_line lines[static TREE_MAX_LINES]);
