#include "engine/device/selection.h"

#include <stdlib.h>
#include <string.h>

/* Reads [domain:]bus:device[.function] into one number; -1 if it is no such thing. */
static int64_t pci_number(const char *text)
{
    if (text[strspn(text, "0123456789abcdefABCDEF:.")] || !strchr(text, ':') || strlen(text) > 16)
        return -1;
    uint64_t number = 0;
    char *end = NULL;
    for (;; text = end + 1) {
        number = number << 8U | strtoul(text, &end, 16);
        if (end == text)
            return -1;
        if (*end != ':')
            break;
    }
    return (int64_t)((number << 8U | (*end == '.' ? strtoul(end + 1, NULL, 16) : 0)) & INT64_MAX);
}

static bool is_uuid(const char *text)
{
    return (text_after(text, "GPU-") || text_after(text, "MIG-")) && strlen(text) > 4;
}

bool selection_is_well_formed(const char *list, struct fault *fault)
{
    int32_t index = 0;
    for (struct label item; text_next_item(&list, &item);)
        if (!text_same(item.text, "all") && !text_to_int(item.text, 0, INT32_MAX, &index) &&
            pci_number(item.text) < 0 && !is_uuid(item.text))
            return fault_input(fault, "'%s' is not all, an index, a PCI address or a UUID",
                               item.text);
    return true;
}

static uint64_t matches(const struct inventory *inventory, const char *item)
{
    uint64_t set = 0;
    for (int gpu = 0; gpu < inventory->machine.gpu_count; gpu++) {
        const struct gpu_info *info = &inventory->gpus[gpu];
        int32_t index = -1;
        if (text_same(item, "all") || text_to_int(item, gpu, gpu, &index) ||
            (pci_number(item) >= 0 && pci_number(item) == pci_number(info->pci)) ||
            (is_uuid(item) && text_after(info->uuid, item)))
            set |= BIT(gpu);
    }
    return set;
}

bool select_gpus(const struct inventory *inventory, const char *list, uint64_t *set,
                 struct fault *fault)
{
    const int count = inventory->machine.gpu_count;
    uint64_t chosen = 0;
    list = list ? list : "all";
    for (struct label item; text_next_item(&list, &item);) {
        const uint64_t found = matches(inventory, item.text);
        if (!found)
            return fault_set(fault, FAULT_INPUT, "nvidia-smi -L lists the GPUs.",
                             "there is no GPU '%s': this machine has %s", item.text,
                             count == 1 ? "only GPU 0" : label("GPUs 0 to %d", count - 1).text);
        if (is_uuid(item.text) && bit_count(found) > 1)
            return fault_input(fault, "more than one GPU's UUID begins with '%s'", item.text);
        chosen |= found;
    }
    *set = chosen;
    return true;
}
