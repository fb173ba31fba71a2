/* Decides which line of Python a copy by JAX's own thread belongs to.
 *
 * A hand-over such as device_put is short, so it is seldom sampled, and its line may move on while
 * it is read. An array that is passed straight to a jitted function has no hand-over to be seen at
 * all, but its line is the one that waits for the copy. So hand-overs vote while they keep coming,
 * and otherwise the waiting line does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One serves the copies of one direction and about one size. Zeroed memory has seen none. */
struct loan {
    int32_t place;
    uint64_t asked_ns; /* the time of the last sample that was counted */
    int agreeing;      /* votes for that place, less those for others */
    bool is_guess;     /* the last vote was a waiting line's */
    bool is_settled;
    uint64_t handed_bytes;     /* the size of the last copy whose hand-over was seen */
    uint32_t unseen, patience; /* sampled copies since then; how many such are usual */
};

enum loan_change {
    LOAN_STAYS,
    LOAN_WAS_WRONG, /* the earlier copies belong to the voter's line too */
    LOAN_MOVES,     /* only the later ones do */
};

/* Counts a copy during which its program was sampled. Returns whether that sample has a vote. */
bool loan_asks(struct loan *loan, bool is_hand_over, uint64_t bytes);
enum loan_change loan_vote(struct loan *loan, bool agrees);
