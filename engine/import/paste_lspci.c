/* The LnkCap and LnkSta lines of lspci -vv, with the line that names their device if it is there.
 */
#include "engine/base/units.h"
#include "engine/import/paste.h"

#include <math.h>
#include <string.h>

/* "Port #0, Speed 16GT/s, Width x16, ..." Unknown if a part is missing, or may be cut short. */
static struct link link_in(const char *text, bool is_cut)
{
    const char *speed = text_find(text, "Speed ");
    const char *width = text_find(text, "Width x");
    double gt_per_s = 0;
    double lanes = 0;
    const char *unit = speed ? parse_decimal(speed + strlen("Speed "), &gt_per_s) : NULL;
    if (!unit || !text_after(unit, "GT/s") || !width ||
        !parse_decimal(width + strlen("Width x"), &lanes) || lanes != floor(lanes) ||
        lanes > LINK_WIDTH_MAX || (is_cut && text_same(width, "Width x1")))
        return (struct link){0, 0};
    return link_from_speed(gt_per_s, (int32_t)lanes);
}

/* "AD102 [GeForce RTX 4090] [10de:2684] (rev a1)" has the card's name in its first brackets. */
static void name_device(struct lspci_device *device, const char *line)
{
    const char *maker = text_find(line, "NVIDIA Corporation");
    const bool gpu =
        maker && (text_find(line, "VGA compatible controller") || text_find(line, "3D controller"));
    const char *name = gpu ? strchr(maker, '[') : NULL;
    device->kind = gpu ? LSPCI_GPU : LSPCI_OTHER;
    /* lspci's list of names lacks the GB10. */
    if (gpu && text_find(maker, "2e12"))
        text_copy(device->reading.info.name, sizeof device->reading.info.name, "NVIDIA GB10");
    else if (name && !text_after(name, "[10de"))
        text_format(device->reading.info.name, sizeof device->reading.info.name, "%.*s",
                    (int)strcspn(name + 1, "]"), name + 1);
}

/* "lspci -vv -s 81:00.0" names the device whose lines follow. */
static void read_command(struct lspci_device *device, const char *line)
{
    struct gpu_info named = gpu_info_unknown();
    const char *option = text_find(line, "lspci");
    while (option && (option = strstr(option + 1, " -"))) {
        const char *end = option + 2 + strspn(option + 2, "nvxDPs");
        if (end[-1] == 's' && paste_address(end + strspn(end, " "), &named)) {
            device->kind = LSPCI_UNNAMED;
            device->reading.info = named;
        }
    }
}

static void read_status(struct paste *paste, const char *text)
{
    struct lspci_device *device = &paste->lspci;
    struct link_reading *reading = &device->reading;
    const char *downgraded = text_find(text, "(downgraded)");
    const char *width = text_find(text, "Width");
    reading->line = paste->line;
    reading->format = &lspci_format;
    reading->now = link_in(text, paste->line_is_cut);
    reading->narrowed = width && text_find(width, "(downgraded)");
    reading->slowed = width && downgraded && downgraded < width;
    reading->maybe_port = device->kind == LSPCI_UNNAMED && reading->info.pci[0] &&
                          !strstr(reading->info.pci, ":00.0");
    if (link_known(reading->now))
        paste_add_link(paste, reading);
    else
        paste_remark(paste, paste->line,
                     "this link's speed or width is unknown or cut short, and it was not read");
    *device =
        (struct lspci_device){LSPCI_UNNAMED, {.info = gpu_info_unknown()}, device->other_line};
}

static bool read_line(struct paste *paste, const char *line)
{
    struct lspci_device *device = &paste->lspci;
    struct link_reading *reading = &device->reading;
    struct gpu_info named = gpu_info_unknown();
    const char *best = text_after(line, "LnkCap:");
    const char *now = text_after(line, "LnkSta:");
    /* A script may put a word before the address. */
    struct label word;
    const char *after_address = paste_address(line, &named);
    if (!after_address && text_find(line, " controller"))
        after_address = paste_address(paste_next_word(line, &word), &named);
    if (after_address && *after_address == ' ' && strchr(after_address, ':')) {
        reading->info = named;
        name_device(device, line);
    } else if (text_after(line, "Capabilities: <access denied>") && device->kind != LSPCI_OTHER) {
        paste_remark(paste, paste->line, "lspci shows a link only to root: run it with sudo");
    } else if (best) {
        reading->info.card_link = link_in(best, paste->line_is_cut);
    } else if (now && device->kind == LSPCI_OTHER) {
        device->other_line = device->other_line ? device->other_line : paste->line;
    } else if (now) {
        read_status(paste, now);
    } else if (text_after(line, "Capabilities:") &&
               (text_find(line, " Root Port") || text_find(line, "stream Port"))) {
        device->kind = LSPCI_OTHER;
    } else {
        read_command(device, line);
    }
    return best || now;
}

static void finish(struct paste *paste)
{
    if (paste->lspci.other_line && paste->link_count == 0)
        paste_remark(paste, paste->lspci.other_line,
                     "this link is not an NVIDIA GPU's, and was not read");
}

const struct paste_format lspci_format = {read_line, finish};
