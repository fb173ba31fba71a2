#include "engine/model/cards.h"

#include <fnmatch.h>

/* No card has more lanes. */
enum { CARD_WIDTH_MAX = 16 };

/* The first match wins. Patterns are matched against the name with a space added at each end. */
static const struct {
    const char *pattern;
    struct card card;
} known_cards[] = {
    {"* G[HB][23]00 *", {ATTACHED_C2C, {0, 0}}},
    {"* GB10 *", {ATTACHED_INTEGRATED, {0, 0}}},
    {"*Tegra*", {ATTACHED_INTEGRATED, {0, 0}}},
    {"*Jetson*", {ATTACHED_INTEGRATED, {0, 0}}},
    {"* Xavier *", {ATTACHED_INTEGRATED, {0, 0}}},
    {"* Orin *", {ATTACHED_INTEGRATED, {0, 0}}},
    {"* Thor *", {ATTACHED_INTEGRATED, {0, 0}}},
    {"* H[128]00[ -]*", {ATTACHED_PCIE, {5, 16}}},
    {"* RTX 50[56]0 *", {ATTACHED_PCIE, {5, 8}}},
    {"* RTX 50[789]0 *", {ATTACHED_PCIE, {5, 16}}},
    {"* RTX 40[56]0 *", {ATTACHED_PCIE, {4, 8}}},
    {"* RTX 3050 *", {ATTACHED_PCIE, {4, 8}}},
    {"* RTX [34]0[6789]0 *", {ATTACHED_PCIE, {4, 16}}},
    {"* RTX A[456][05]00 *", {ATTACHED_PCIE, {4, 16}}},
    {"* A[18]00[ -]*", {ATTACHED_PCIE, {4, 16}}},
    {"* A[134]0[ G]*", {ATTACHED_PCIE, {4, 16}}},
    {"* L4[ 0]*", {ATTACHED_PCIE, {4, 16}}},
    {"* RTX 20[678]0 *", {ATTACHED_PCIE, {3, 16}}},
    {"* GTX 1[06][5678]0 *", {ATTACHED_PCIE, {3, 16}}},
    {"* GTX 9[5678]0 *", {ATTACHED_PCIE, {3, 16}}},
    {"* Tesla T4 *", {ATTACHED_PCIE, {3, 16}}},
    {"* GTX [245][5-9][05] *", {ATTACHED_PCIE, {2, 16}}},
};

struct card card_by_name(const char *name)
{
    const struct label padded = label(" %s ", name);
    for (size_t i = 0; i < COUNT_OF(known_cards); i++)
        if (fnmatch(known_cards[i].pattern, padded.text, FNM_CASEFOLD) == 0)
            return known_cards[i].card;
    return (struct card){ATTACHED_PCIE, {0, 0}};
}

static bool link_fits(struct link link, double gb_per_s)
{
    const double share = gb_per_s / link_ceiling_gb_per_s(link);
    return share >= NORMAL_SHARE && share <= NORMAL_SHARE_MAX;
}

struct link least_link_for(double gb_per_s)
{
    struct link min = {0, 0};
    /* The newest PCIe generation is rare, so it is tried only if no older link is fast enough. */
    for (struct link link = {1, 0}; link.gen <= LINK_GEN_MAX - link_known(min); link.gen++)
        for (link.width = 1; link.width <= CARD_WIDTH_MAX; link.width *= 2)
            if (link_ceiling_gb_per_s(link) >= gb_per_s &&
                !(link_ceiling_gb_per_s(link) >= link_ceiling_gb_per_s(min)))
                min = link;
    return min;
}

static struct label links_that_fit_both(double a_gb_per_s, double b_gb_per_s, struct link limit)
{
    const struct link max = link_lesser(limit, (struct link){LINK_GEN_MAX, CARD_WIDTH_MAX});
    struct label list = {""};
    struct label last = {""};
    for (struct link link = {1, 0}; link.gen <= max.gen; link.gen++) {
        for (link.width = 1; link.width <= max.width; link.width *= 2) {
            const bool far_fetched = link.gen == LINK_GEN_MAX && limit.gen != link.gen &&
                                     !last.text[0] && least_link_for(b_gb_per_s).gen != link.gen;
            if (far_fetched || !link_fits(link, a_gb_per_s) || !link_fits(link, b_gb_per_s))
                continue;
            if (last.text[0])
                text_join(list.text, sizeof list.text, ", ", last.text);
            last = link_name(link);
        }
    }
    text_join(list.text, sizeof list.text, " or ", last.text);
    return list;
}

struct label links_that_fit(double slower_gb_per_s, double faster_gb_per_s, struct link limit)
{
    const struct label both = links_that_fit_both(slower_gb_per_s, faster_gb_per_s, limit);
    return both.text[0] ? both : links_that_fit_both(faster_gb_per_s, faster_gb_per_s, limit);
}
