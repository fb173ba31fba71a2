#include "engine/doctor/subject.h"

#include <math.h>

/* Even at 80 Gb/s, a tunnel carries less than this. */
#define TUNNEL_MAX_GB_PER_S 7.0

bool path_has_real_port(const struct subject *subject)
{
    return subject->gpu->info.hop_count > 0 && !subject->model->machine.virtual_machine;
}

struct link path_card_link_for(const struct subject *subject, double gb_per_s)
{
    /* NVML's best generation follows the slot, but some cards lower it at rest too. */
    const struct link in_slot = link_lesser(subject->card, subject->gpu->info.system_link);
    const struct link best =
        in_slot.gen > LINK_REST_GEN_MAX && !(gb_per_s > link_ceiling_gb_per_s(in_slot))
            ? in_slot
            : subject->card;
    const struct link half = {best.gen, best.width / 2};
    const bool halved = subject->chassis == CHASSIS_LAPTOP && best.width == 16 &&
                        !(gb_per_s > link_ceiling_gb_per_s(half));
    return halved ? half : best;
}

/* Thunderbolt and USB4 ports report a link that they do not have, most often Gen1. */
static bool is_tunnelled(const struct subject *subject, double faster_gb_per_s)
{
    const struct gpu_info *info = &subject->gpu->info;
    bool made_up = false;
    FOR_EACH (const struct hop, hop, info->hops, info->hop_count)
        made_up |= hop->link.gen == 1 && faster_gb_per_s > link_ceiling_gb_per_s(hop->link);
    return path_has_real_port(subject) && faster_gb_per_s < TUNNEL_MAX_GB_PER_S &&
           (made_up || (info->removable && subject->link.width <= 4));
}

static void find_card(struct subject *subject, const struct card *named, double faster_gb_per_s)
{
    const struct gpu_info *info = &subject->gpu->info;
    subject->card = info->card_link;
    if (link_known(subject->card))
        return;
    /* NVML's best width is the card's own. */
    if (link_known(info->system_link))
        subject->card =
            (struct link){MAX(info->system_link.gen, named->link.gen), info->system_link.width};
    else if (!(faster_gb_per_s > link_ceiling_gb_per_s(named->link)))
        subject->card = named->link;
}

void path_trace(struct subject *subject)
{
    const struct gpu_info *info = &subject->gpu->info;
    const struct machine_info *machine = &subject->model->machine;
    const struct condition *condition = &subject->gpu->condition;
    const struct card named = card_by_name(info->name);
    const double faster = rates_faster(subject->pinned);
    /* Whoever runs WSL2 owns the machine around it. */
    subject->chassis = machine->virtual_machine && !machine->wsl ? CHASSIS_GUEST
                       : named.laptop || condition->on_battery   ? CHASSIS_LAPTOP
                                                                 : CHASSIS_DESKTOP;
    subject->saving = condition->pstate >= PSTATE_SAVING_MIN || condition->on_battery;
    subject->nvlink_host = named.nvlink_host && faster > 1.5 * link_ceiling_gb_per_s(named.link);
    subject->attachment = subject->nvlink_host ? ATTACHED_C2C : info->attachment;
    subject->hop = -1;
    if (subject->attachment != ATTACHED_PCIE)
        return;
    subject->link = gpu_link(subject->gpu);
    subject->link_read = link_known(subject->link);
    if (!subject->link_read)
        subject->link = subject->expected->link;
    find_card(subject, &named, faster);
    subject->tunnelled = is_tunnelled(subject, faster);
    if (subject->tunnelled)
        return;
    subject->path = subject->link;
    /* Virtual bridges report made-up links, so a hop is ignored if copies are faster than its link
     * could carry. */
    const int hop = gpu_narrowest_hop(info, subject->link);
    if (hop >= 0 && !(faster > link_ceiling_gb_per_s(info->hops[hop].link))) {
        subject->hop = hop;
        subject->path = info->hops[hop].link;
    }
}
