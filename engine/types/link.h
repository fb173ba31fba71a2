/* PCIe links: how they are written, and the most that they can carry. */
#pragma once

#include "engine/base/fault.h"

enum { LINK_GEN_MAX = 6, LINK_WIDTH_MAX = 32 };
/* An idle link slows down to this generation or a lower one. */
enum { LINK_REST_GEN_MAX = 2 };

struct link {
    int32_t gen; /* 0 in either field means unknown */
    int32_t width;
};

/* From a speed in GT/s, as Linux and lspci give it. Unknown if there is no such link. */
struct link link_from_speed(double gt_per_s, int32_t width);
bool link_known(struct link link);
bool link_equal(struct link a, struct link b);
/* The best that both can do. An unknown one sets no limit. */
struct link link_lesser(struct link a, struct link b);
/* One way, after line encoding. NAN if unknown. */
double link_ceiling_gb_per_s(struct link link);

/* "Gen4 x16", the half of that which is known, or "unknown". */
struct label link_name(struct link link);
/* The same, saying where it falls short of `best`: "Gen3 of 4, x4 of x16". */
struct label link_name_against(struct link link, struct link best);
/* Reads gen3x16, 3.0x16, "PCIe 3 x16" and the like. */
bool link_parse(const char *text, struct link *link, struct fault *fault);
