#include "engine/model/cards.h"

#include <string.h>

/* No card has more lanes. */
enum { CARD_WIDTH_MAX = 16 };

/* Patterns are matched against the name with a space added at each end, and | parts them. The first
 * row that matches wins, so a family's exceptions come before it. */
static const struct {
    struct card card;
    const char *patterns;
} known_cards[] = {
    {{ATTACHED_C2C}, "* G[HB][23]00 *"},
    {{ATTACHED_INTEGRATED}, "* GB10 *|*Tegra*|*Jetson*|* Xavier *|* Orin *|* Thor *"},
    /* Blackwell and Hopper */
    {{.link = {6, 16}}, "* B300[ -]*"},
    {{.link = {5, 8}}, "* RTX 50[56]0 *|* RTX PRO [12]000 *|* RTX PRO 500 *"},
    {{.link = {5, 16}}, "* RTX 50[789]0*|* RTX PRO *|* [BH][128]00[ -]*|* H20[ -]*"},
    /* Ada and Ampere */
    {{.link = {4, 4}}, "* RTX 2050 *|* RTX A500 *|* RTX 500 Ada *|* MX[45][57]0 *|* A16 *"},
    {{.link = {4, 8}},
     "* RTX 40[56]0 *|* RTX 3050 *|* RTX [12]000* Ada *|* RTX A400 *|* RTX A1000 *|* A2 *"},
    {{.link = {4, 16}}, "* RTX [34]0[6789]0*|* RTX * Ada *|* RTX A[2-6][05]00*|* A[18]00[ -]*"},
    {{.link = {4, 16}}, "* A[134]0[ GM-]*|* L[24][ -]*|* L[24]0[ S-]*"},
    /* Turing, Volta, Pascal, Maxwell and Kepler */
    {{.link = {3, 4}}, "* GT 1030 *|* MX[123][1-5]0 *"},
    {{.link = {3, 16}},
     "* RTX 20[678]0 *|* RTX [3-8]000 *|* T4[ G]*|* T[456][05]0 *|* T[12][02]00 *"},
    {{.link = {3, 16}},
     "* V100*|* GV100 *|* GP100 *|* P100[ -]*|* P10[246]-*|* P4 *|* P40 *|* P[1-6][0-9]00 *|* "
     "P[46][02]0 *"},
    {{.link = {3, 16}}, "* GTX 1[06][3-8]0 *|* GTX [679][4-9]0 *|* GTX [6-9][4-8][05]M*|* TITAN *"},
    {{.link = {3, 16}}, "* M[146]0 *|* M[2-6]000 *|* K[48]0[ cm]*|* K10*|* K[56][02]00 *"},
    {{.link = {2, 8}}, "* GT 7[123]0 *"},
    {{.link = {2, 16}}, "* K20[ cmX]*|* K[24][02]00 *|* K6[02]0 *"},
    /* Fermi and Tesla */
    {{.link = {2, 16}}, "* GT[XS] [245][4-9][05] *|* GT [2456][1-4]0 *|* 9[4-8]00 G*|* 8800 GT *"},
    {{.link = {2, 16}},
     "* Tesla [CMS][12]0[5-9][05]*|* Quadro FX [1-5][78]00 *|* Quadro [2-6]000 *"},
    {{.link = {1, 16}}, "* 8800 GTX *|* 8800 Ultra *|* 8[456]00 G*|* Tesla [CDS]870 *"},
};

static bool name_matches(const char *name, const char *patterns)
{
    const struct label padded = label(" %s ", name);
    for (const char *at = patterns; *at; at += *at == '|') {
        const int length = (int)strcspn(at, "|");
        if (text_match(padded.text, label("%.*s", length, at).text))
            return true;
        at += length;
    }
    return false;
}

struct card card_by_name(const char *name)
{
    struct card card = {ATTACHED_PCIE};
    for (size_t i = 0; i < COUNT_OF(known_cards); i++) {
        if (name_matches(name, known_cards[i].patterns)) {
            card = known_cards[i].card;
            break;
        }
    }
    card.laptop =
        name_matches(name, "*Laptop*|*Mobile*|*Max-Q Design*|* MX[0-9]*|* [0-9][0-9][05]M*");
    card.nvlink_host = name_matches(name, "* [PV]100-SXM2*");
    return card;
}

void card_correct(struct gpu_info *gpu)
{
    const struct card card = card_by_name(gpu->name);
    if (gpu->attachment == ATTACHED_PCIE)
        gpu->attachment = card.attachment;
    if (!link_known(card.link) || card.laptop)
        return;
    gpu->card_link.width = MIN(gpu->card_link.width, card.link.width);
    gpu->system_link.width = MIN(gpu->system_link.width, card.link.width);
}

/* Healthy pinned copies reach 68 to 91% in public reports. On Gen5 x16 the host is often the limit
 * instead: nvbandwidth gets 63% from sound H100s in virtual machines. */
double normal_least_gb_per_s(double ceiling_gb_per_s)
{
    const bool outruns_hosts = ceiling_gb_per_s > link_ceiling_gb_per_s((struct link){4, 16}) * 1.5;
    return (outruns_hosts ? 0.60 : 0.65) * ceiling_gb_per_s;
}

static bool link_fits(struct link link, double gb_per_s)
{
    const double ceiling = link_ceiling_gb_per_s(link);
    return gb_per_s >= normal_least_gb_per_s(ceiling) && gb_per_s <= NORMAL_SHARE_MAX * ceiling;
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
                                     least_link_for(b_gb_per_s).gen != link.gen;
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
