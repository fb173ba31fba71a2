/* Guesses at a PCIe link that could not be read, from the card's name or from a measured rate. */
#pragma once

#include "engine/types/hardware.h"

/* Shares of a link's ceiling. The normal range runs from normal_least_gb_per_s to the first. */
#define NORMAL_SHARE_MAX 0.95
#define PROBLEM_SHARE 0.55
/* A Thunderbolt or USB4 port of 40 Gb/s carries 2.4 to 3.3 GB/s, so this much is normal for one. */
#define TUNNEL_NORMAL_GB_PER_S 2.0

struct card {
    enum attachment attachment;
    struct link link; /* the card's best link; unknown if its name is not in the table */
    bool laptop;      /* it is soldered in, and may be wired with half of its lanes */
    bool nvlink_host; /* it was also built into machines whose CPUs have NVLink */
};

struct card card_by_name(const char *name);
/* Puts right what the driver is known to tell wrongly of some cards: an old one has no call for
 * NVLink-C2C, and a card with 8 lanes may advertise 16. */
void card_correct(struct gpu_info *gpu);

/* The lowest pinned rate that is normal for a link with this ceiling each way. */
double normal_least_gb_per_s(double ceiling_gb_per_s);
/* The slowest link that can carry this rate; unknown if none can. */
struct link least_link_for(double gb_per_s);
/* "Gen3 x16, Gen4 x8 or Gen5 x4": the links within `limit` for which both rates are normal or,
 * failing that, the faster one. Empty if there are none. */
struct label links_that_fit(double slower_gb_per_s, double faster_gb_per_s, struct link limit);
