#include "engine/model/topology.h"

#include <string.h>

struct tree {
    const struct model *model;
    struct tree_line *lines;
    size_t count;
};

/* The index in `hops` of the hop `depth` levels below the CPU. It is 0 or less once only the GPU's
 * own link is left. */
static int hop_at(const struct gpu_info *gpu, int depth)
{
    return gpu->hop_count - 1 - depth;
}

/* The GPUs in `set` that share their hop at this depth with the first GPU in `set`. */
static uint64_t first_branch(const struct model *model, uint64_t set, int depth)
{
    const struct gpu_info *first = &model->gpus[bit_next(set, 0)]->info;
    uint64_t branch = BIT(bit_next(set, 0));
    FOR_EACH_BIT (index, hop_at(first, depth) > 0 ? set : 0) {
        const struct gpu_info *gpu = &model->gpus[index]->info;
        if (hop_at(gpu, depth) > 0 &&
            strcmp(gpu->hops[hop_at(gpu, depth)].pci, first->hops[hop_at(first, depth)].pci) == 0)
            branch |= BIT(index);
    }
    return branch;
}

static void describe(const struct model *model, uint64_t branch, int depth, struct tree_line *line)
{
    const int first = bit_next(branch, 0);
    const struct gpu_model *gpu = model->gpus[first];
    const int hop = hop_at(&gpu->info, depth);
    const int narrowest = gpu_narrowest_hop(&gpu->info, gpu_link(gpu));
    line->gpu = hop <= 0 ? branch & -branch : 0;
    if (hop <= 0) {
        line->name = label("GPU %d  %s  %s", first, gpu_short_name(&gpu->info),
                           gpu_attachment_name(gpu).text);
        line->narrowest = narrowest < 0 && link_ceiling_gb_per_s(gpu_link(gpu)) <
                                               link_ceiling_gb_per_s(gpu->info.card_link);
        return;
    }
    double below = 0;
    FOR_EACH_BIT (index, branch)
        below += gpu_ceiling_gb_per_s(model->gpus[index], DIRECTION_H2D);
    const struct hop *port = &gpu->info.hops[hop];
    const struct label sharers = label(", shared by %d GPUs", bit_count(branch));
    line->name = label("%s  %s%s", port->pci, link_name(port->link).text,
                       bit_count(branch) > 1 ? sharers.text : "");
    line->narrowest =
        narrowest == hop || (bit_count(branch) > 1 && below > link_ceiling_gb_per_s(port->link));
}

static void add_branches(struct tree *tree, uint64_t set, int depth, const char *indent)
{
    while (set) {
        const uint64_t branch = first_branch(tree->model, set, depth);
        set &= ~branch;
        struct tree_line *line = &tree->lines[tree->count++];
        line->branches = label("%s%s ", indent, set ? "├─" : "╰─");
        describe(tree->model, branch, depth, line);
        if (hop_at(&tree->model->gpus[bit_next(branch, 0)]->info, depth) > 0)
            add_branches(tree, branch, depth + 1, label("%s%s  ", indent, set ? "│" : " ").text);
    }
}

size_t topology_tree(const struct model *model, struct tree_line lines[static TREE_MAX_LINES])
{
    struct tree tree = {model, lines, 0};
    for (int node = NODE_UNKNOWN; node < NODE_MAX; node++) {
        uint64_t set = 0;
        bool hidden = false;
        FOR_EACH_BIT (index, model->gpu_set) {
            const struct gpu_info *gpu = &model->gpus[index]->info;
            set |= gpu->node == node ? BIT(index) : 0;
            hidden = hidden ||
                     (gpu->node == node && gpu->attachment == ATTACHED_PCIE && gpu->hop_count == 0);
        }
        if (!set)
            continue;
        lines[tree.count++] = (struct tree_line){
            .name = label("CPU%s%s", node < 0 ? "" : label(", node %d", node).text,
                          hidden ? " (any bridges are hidden from this machine)" : "")};
        add_branches(&tree, set, 0, "");
    }
    return tree.count;
}
