/* bwscope peers: rates between GPUs, and the PCIe tree. */
#include "cli/options.h"
#include "cli/print/rates.h"
#include "engine/model/topology.h"

#include <stdio.h>

void print_peers(const struct model *model, enum rate_unit unit)
{
    struct tree_line lines[TREE_MAX_LINES];
    const size_t count = topology_tree(model, lines);
    print_rates(model, unit);
    putchar('\n');
    for (size_t i = 0; i < count; i++)
        printf("%s%s%s\n", lines[i].branches.text, lines[i].name.text,
               lines[i].narrowest ? "  ◀ narrowest" : "");
}
