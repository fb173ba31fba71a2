/* The "GPU Link Info" of nvidia-smi -q. Its maximum generation is that of card and port together,
 * and its maximum width the card's alone. */
#include "engine/import/paste.h"

#include <string.h>

/* What follows "NAME :", or NULL. */
static const char *value_of(const char *line, const char *name)
{
    const char *rest = text_after(line, name);
    rest = rest ? rest + strspn(rest, " ") : "";
    return *rest == ':' ? rest + 1 + strspn(rest + 1, " ") : NULL;
}

/* A width ends in x, which also shows that it was not cut short. Anything else, such as N/A, is 0.
 */
static int32_t number_in(const char *value, bool width)
{
    const size_t digits = strspn(value, "0123456789");
    int32_t number = 0;
    if (text_same(value + digits, width ? "x" : ""))
        text_to_int(label("%.*s", (int)digits, value).text, 1,
                    width ? LINK_WIDTH_MAX : LINK_GEN_MAX, &number);
    return number;
}

static bool read_figure(struct smi_section *smi, const char *line)
{
    struct link_reading *reading = &smi->reading;
    const bool width = smi->part == SMI_WIDTH;
    int32_t unused = 0;
    const struct {
        const char *name;
        int32_t *number;
    } figures[] = {
        {"Max", width ? &reading->info.system_link.width : &reading->info.system_link.gen},
        {"Current", width ? &reading->now.width : &reading->now.gen},
        {"Device Max", width ? &unused : &reading->info.card_link.gen},
        {"Device Current", &unused},
        {"Host Max", &unused},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const char *value = value_of(line, figures[i].name);
        if (value) {
            *figures[i].number = number_in(value, width);
            return true;
        }
    }
    return false;
}

static void close_section(struct paste *paste)
{
    struct smi_section *smi = &paste->smi;
    struct link_reading *reading = &smi->reading;
    if (smi->part == SMI_OUTSIDE)
        return;
    reading->format = &smi_format;
    reading->info.card_link.width = reading->info.system_link.width;
    if (reading->now.gen || reading->now.width)
        paste_add_link(paste, reading);
    else
        paste_remark(paste, reading->line,
                     "this link has no Current generation or width, and was not read");
    *smi = (struct smi_section){SMI_OUTSIDE, {.info = gpu_info_unknown()}};
}

static bool read_line(struct paste *paste, const char *line)
{
    struct smi_section *smi = &paste->smi;
    const bool generation = text_same(line, "PCIe Generation");
    const bool width = text_same(line, "Link Width");
    if (text_same(line, "GPU Link Info") || (generation && smi->part != SMI_LINK) ||
        (width && (smi->part == SMI_OUTSIDE || smi->part == SMI_WIDTH))) {
        close_section(paste);
        smi->part = SMI_LINK;
        smi->reading.line = paste->line;
    }
    if (smi->part != SMI_OUTSIDE && (generation || width))
        smi->part = generation ? SMI_GENERATION : SMI_WIDTH;
    else if (!text_same(line, "GPU Link Info") &&
             !(smi->part >= SMI_GENERATION && read_figure(smi, line)))
        close_section(paste);
    if (smi->part != SMI_OUTSIDE)
        return true;
    if (text_after(line, "NVIDIA-SMI has failed") || text_after(line, "Failed to initialize NVML"))
        paste_remark(paste, paste->line, "nvidia-smi could not use the driver, so it read no link");
    if (text_after(line, "Unable to determine the device handle"))
        paste_remark(paste, paste->line,
                     "nvidia-smi has lost a GPU: look for Xid errors in the kernel's log");
    const char *name = value_of(line, "Product Name");
    const char *address =
        value_of(line, "Bus Id") ? value_of(line, "Bus Id") : text_after(line, "GPU ");
    if (name)
        text_copy(smi->reading.info.name, sizeof smi->reading.info.name, name);
    if (address)
        paste_address(address, &smi->reading.info);
    return false;
}

const struct paste_format smi_format = {read_line, close_section};
