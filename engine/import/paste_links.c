/* Matches the links that nvidia-smi or lspci printed with the GPUs that have rates. */
#include "engine/import/paste.h"
#include "engine/model/cards.h"

#include <string.h>

void paste_add_link(struct paste *paste, const struct link_reading *reading)
{
    if (paste->link_count < GPU_MAX)
        paste->links[paste->link_count++] = *reading;
    else
        paste_remark(
            paste, reading->line,
            label("there are more than %d links, and this one was not read", GPU_MAX).text);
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

static void give_link(struct gpu_model *gpu, const struct link_reading *reading)
{
    if (!gpu->info.name[0])
        text_copy(gpu->info.name, sizeof gpu->info.name, reading->info.name);
    gpu->info.card_link = reading->info.card_link;
    gpu->info.system_link = reading->info.system_link;
    /* Some cards lower even their advertised speed at rest. */
    if (link_known(gpu->info.card_link))
        gpu->info.card_link.gen =
            MAX(gpu->info.card_link.gen, card_by_name(gpu->info.name).link.gen);
    card_correct(&gpu->info);
    gpu->condition.link = reading->now;
}

/* The tools number GPUs differently, so a reading is a GPU's only by its address, or if there are
 * enough readings and they are all the same. NULL if none is. */
static const struct link_reading *reading_for(const struct paste *paste, const struct model *model,
                                              const struct gpu_info *gpu)
{
    const struct link_reading *found = NULL;
    bool addressed = false;
    for (const struct link_reading *it = paste->links; it < paste->links + paste->link_count;
         it++) {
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

/* A device that was read twice was most often read at rest and under load, so its faster reading is
 * kept. At one speed the narrower is kept, which hides no fault. */
static void merge_repeats(struct paste *paste)
{
    int kept = 0;
    for (const struct link_reading *it = paste->links; it < paste->links + paste->link_count;
         it++) {
        struct link_reading *same = paste->links;
        while (same < paste->links + kept &&
               !(it->info.pci[0] && strcmp(same->info.pci, it->info.pci) == 0))
            same++;
        if (same == paste->links + kept)
            paste->links[kept++] = *it;
        else if (it->now.gen != same->now.gen ? it->now.gen > same->now.gen
                                              : it->now.width < same->now.width)
            *same = *it;
    }
    paste->link_count = kept;
}

static void make_run_of_links(struct paste *paste)
{
    merge_repeats(paste);
    const struct link_reading *first = paste->links;
    const bool anonymous = !first->info.pci[0] && !link_known(first->info.system_link);
    if (anonymous && !all_read_alike(paste)) {
        paste_remark(paste, first->line,
                     "these links differ, and no line says which is a GPU's: include each device's "
                     "first line");
        return;
    }
    paste->line = first->line;
    /* Without the devices' first lines, a repeat is most often the card's own audio function. */
    for (int i = 0; i < (anonymous ? 1 : paste->link_count); i++) {
        paste->gpus[i] = paste->links[i].info;
        struct model *model = paste_run_with(paste, i);
        if (model)
            give_link(model->gpus[i], &paste->links[i]);
    }
}

void paste_attach_links(struct paste *paste)
{
    if (paste->link_count == 0)
        return;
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
                give_link(gpu, reading);
            used |= reading != NULL;
        }
    }
    if (!used)
        paste_remark(paste, paste->links[0].line,
                     "nothing says which GPU's rates go with this link, so it was not used: give "
                     "it with --link");
}
