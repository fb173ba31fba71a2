#include "engine/types/link.h"

#include "engine/base/units.h"

#include <math.h>
#include <string.h>

struct link link_from_speed(double gt_per_s, int32_t width)
{
    static const double speeds[LINK_GEN_MAX] = {2.5, 5, 8, 16, 32, 64};
    for (int32_t gen = 1; gen <= LINK_GEN_MAX; gen++)
        if (gt_per_s == speeds[gen - 1] && width >= 1 && width <= LINK_WIDTH_MAX)
            return (struct link){gen, width};
    return (struct link){0, 0};
}

bool link_known(struct link link)
{
    return link.gen >= 1 && link.gen <= LINK_GEN_MAX && link.width >= 1;
}

bool link_equal(struct link a, struct link b)
{
    return a.gen == b.gen && a.width == b.width;
}

struct link link_lesser(struct link a, struct link b)
{
    if (!link_known(a) || !link_known(b))
        return link_known(a) ? a : b;
    return (struct link){MIN(a.gen, b.gen), MIN(a.width, b.width)};
}

double link_ceiling_gb_per_s(struct link link)
{
    /* 8b/10b encoding up to Gen2, 128b/130b up to Gen5, then 242 bytes of data in 256. */
    static const double per_lane[LINK_GEN_MAX] = {0.25,        0.5,         128.0 / 130,
                                                  256.0 / 130, 512.0 / 130, 8.0 * 242 / 256};
    return link_known(link) ? per_lane[link.gen - 1] * link.width : (double)NAN;
}

struct label link_name(struct link link)
{
    if (link_known(link))
        return label("Gen%d x%d", link.gen, link.width);
    return link.width ? label("x%d", link.width)
           : link.gen ? label("Gen%d", link.gen)
                      : label("unknown");
}

struct label link_name_against(struct link link, struct link best)
{
    if (!link_known(link))
        return link_name(link);
    const struct label gen = label(" of %d,", best.gen);
    const struct label width = label(" of x%d", best.width);
    return label("Gen%d%s x%d%s", link.gen, link.gen < best.gen ? gen.text : "", link.width,
                 link.width < best.width ? width.text : "");
}

bool link_parse(const char *text, struct link *link, struct fault *fault)
{
    static const char *const prefixes[] = {"pci", "express", "e", "gen"};
    const char *at = text;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *after = text_after(at + strspn(at, " -"), prefixes[i]);
        at = after ? after : at;
    }
    double gen = 0;
    struct link read = {0, 0};
    at = parse_decimal(at, &gen);
    at = at ? text_after(at, "x") : NULL;
    if (!at || gen != floor(gen) || gen < 1 || gen > LINK_GEN_MAX ||
        !text_to_int(at, 1, LINK_WIDTH_MAX, &read.width) || bit_count((uint64_t)read.width) != 1)
        return fault_input(fault,
                           "'%.40s' is not a link such as gen3x16, 4.0x8 or \"PCIe 5 x16\" "
                           "(generation 1 to 6; width 1, 2, 4, 8, 16 or 32)",
                           text);
    read.gen = (int32_t)gen;
    *link = read;
    return true;
}
