/* Matches the links that nvidia-smi or lspci printed with the GPUs that have rates. */
#include "engine/import/paste.h"
#include "engine/model/cards.h"

#include <string.h>

static bool of_one_device(const struct link_reading *a, const struct link_reading *b)
{
    return a->info.pci[0] && b->info.pci[0] ? strcmp(a->info.pci, b->info.pci) == 0
                                            : a->place && a->place == b->place;
}

/* A device that was read twice was most often read at rest and under load, so its faster reading is
 * kept. At one speed the narrower is kept, which hides no fault. */
static void merge_repeats(struct paste *paste)
{
    int kept = 0;
    FOR_EACH (const struct link_reading, it, paste->links, paste->link_count) {
        struct link_reading *same = paste->links;
        while (same < paste->links + kept && !of_one_device(same, it))
            same++;
        if (same == paste->links + kept)
            paste->links[kept++] = *it;
        else if (it->now.gen != same->now.gen ? it->now.gen > same->now.gen
                                              : it->now.width < same->now.width)
            *same = *it;
    }
    paste->link_count = kept;
}

void paste_add_link(struct paste *paste, const struct link_reading *reading)
{
    if (paste->link_count == GPU_MAX)
        merge_repeats(paste);
    if (paste->link_count < GPU_MAX)
        paste->links[paste->link_count++] = *reading;
    else
        paste_remark(paste, reading->line,
                     "there are more than %d links, and this one was not read", GPU_MAX);
}

static bool read_alike(const struct link_reading *a, const struct link_reading *b)
{
    return link_equal(a->now, b->now) && link_equal(a->info.card_link, b->info.card_link) &&
           link_equal(a->info.system_link, b->info.system_link);
}

static bool all_read_alike(const struct paste *paste)
{
    bool alike = true;
    for (int i = 1; i < paste->link_count; i++)
        alike &= read_alike(&paste->links[0], &paste->links[i]);
    return alike;
}

static void give_link(const struct paste *paste, struct gpu_model *gpu,
                      const struct link_reading *reading)
{
    if (!gpu->info.name[0])
        text_copy(gpu->info.name, sizeof gpu->info.name,
                  reading->info.name[0] ? reading->info.name : paste->unlinked_card.text);
    gpu->info.card_link = reading->info.card_link;
    gpu->info.system_link = reading->info.system_link;
    /* Some cards lower even their advertised speed at rest. */
    if (link_known(gpu->info.card_link))
        gpu->info.card_link.gen =
            MAX(gpu->info.card_link.gen, card_by_name(gpu->info.name).link.gen);
    card_correct(&gpu->info);
    gpu->condition.link = reading->now;
    gpu->condition.width_downgraded = reading->narrowed;
    gpu->condition.speed_downgraded = reading->slowed;
}

/* The tools number GPUs differently, so a reading is a GPU's only by its address, or if there are
 * enough readings and they are all the same. NULL if none is. */
static const struct link_reading *reading_for(const struct paste *paste, const struct model *model,
                                              const struct gpu_info *gpu)
{
    const struct link_reading *found = NULL;
    bool addressed = false;
    FOR_EACH (const struct link_reading, it, paste->links, paste->link_count) {
        addressed |= gpu->pci[0] && it->info.pci[0];
        if (!gpu->pci[0] || strcmp(it->info.pci, gpu->pci) != 0)
            continue;
        if (found && !read_alike(found, it))
            return NULL;
        found = it;
    }
    const struct link_reading *first = paste->links;
    const struct link ours = card_by_name(gpu->name).link;
    const struct link theirs = card_by_name(first->info.name).link;
    const bool other_card = link_known(ours) && link_known(theirs) && !link_equal(ours, theirs);
    const bool enough =
        paste->link_count >= MAX(bit_count(model->gpu_set), bit_next(model->gpu_set, 0) + 1);
    return addressed ? found : enough && !other_card && all_read_alike(paste) ? first : NULL;
}

static void make_run_of_links(struct paste *paste)
{
    merge_repeats(paste);
    const struct link_reading *first = paste->links;
    const bool anonymous =
        !first->info.pci[0] && !first->place && !link_known(first->info.system_link);
    if (anonymous && !all_read_alike(paste)) {
        paste_remark(paste, first->line,
                     "these links differ, and no line says which is a GPU's: include each device's "
                     "first line");
        return;
    }
    paste->line = first->line;
    uint64_t places = 0;
    for (int i = 0; i < paste->link_count; i++)
        places |= paste->links[i].place ? BIT(paste->links[i].place - 1) : 0;
    const bool all_placed = bit_count(places) == paste->link_count;
    /* Without the devices' first lines, a repeat is most often the card's own audio function. */
    for (int i = 0; i < (anonymous ? 1 : paste->link_count); i++) {
        const int32_t index = all_placed ? paste->links[i].place - 1 : i;
        paste->gpus[index] = paste->links[i].info;
        struct model *model = paste_run_with(paste, index);
        if (model)
            give_link(paste, model->gpus[index], &paste->links[i]);
    }
}

/* Without addresses, two tools' readings of one GPU would pass for those of two GPUs. */
static void keep_what_can_be_matched(struct paste *paste)
{
    const struct link_reading *const end = paste->links + paste->link_count;
    const struct link_reading *chosen = paste->links;
    for (const struct link_reading *it = paste->links; it < end; it++)
        chosen = it->info.pci[0] && !chosen->info.pci[0] ? it : chosen;
    const struct paste_format *format = chosen->format;
    paste->link_count = 0;
    for (const struct link_reading *it = paste->links; it < end; it++)
        if (it->info.pci[0] || it->format == format)
            paste->links[paste->link_count++] = *it;
        else
            paste_remark(
                paste, it->line,
                "this link has no PCI address to match it with the other tool's, so it was "
                "not used");
}

/* A guest may have its GPU at any address, so these are dropped only beside a card's. */
static void drop_ports(struct paste *paste)
{
    const struct link_reading *const end = paste->links + paste->link_count;
    bool has_card = false;
    for (const struct link_reading *it = paste->links; it < end; it++)
        has_card |= it->info.pci[0] && !it->maybe_port;
    paste->link_count = 0;
    for (const struct link_reading *it = paste->links; it < end; it++)
        if (!has_card || !it->maybe_port)
            paste->links[paste->link_count++] = *it;
}

void paste_attach_links(struct paste *paste)
{
    if (paste->link_count == 0)
        return;
    drop_ports(paste);
    keep_what_can_be_matched(paste);
    if (paste->runs->count == paste->first_run) {
        make_run_of_links(paste);
        return;
    }
    bool used = false;
    for (size_t i = paste->first_run; i < paste->runs->count; i++) {
        const struct model *model = paste->runs->items[i].model;
        FOR_EACH_BIT (index, model->gpu_set) {
            struct gpu_model *gpu = model->gpus[index];
            const struct link_reading *reading =
                gpu->info.uuid[0] ? NULL : reading_for(paste, model, &gpu->info);
            if (reading)
                give_link(paste, gpu, reading);
            used |= reading != NULL;
        }
    }
    if (!used)
        paste_remark(paste, paste->links[0].line,
                     "nothing says which GPU's rates go with this link, so it was not used: give "
                     "it with --link");
}
