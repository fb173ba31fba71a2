/* Decides from samples which line of Python a copy by JAX's own thread belongs to, where the
 * library saw neither a hand-over nor a line that waited for it. That is so for pinned_host, for
 * asynchronous downloads, and for arrays in older versions of JAX.
 *
 * A hand-over such as device_put is short, so it is seldom sampled, and its line may move on while
 * it is read. An array that is passed straight to a jitted function has no hand-over to be seen at
 * all, but its line is the one that waits for the copy. So hand-overs vote, and the waiting line
 * does once they have stopped and it is no longer the one that waited for them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What samples tell of one copy. */
struct testimony {
    bool has_hand_over;
    int32_t waiting_place;
    uint64_t bytes;
    bool is_prompt; /* no sample came after the hand-over, so which line waits was not seen */
};

/* One serves the copies of one direction and about one size. Zeroed memory has seen none. */
struct loan {
    int32_t place;
    uint64_t asked_ns;         /* the time of the last sample that was counted */
    struct testimony backing;  /* the last that voted for its place */
    int agreeing;              /* votes for that place, less those for others */
    bool is_guess, is_firm;    /* waiting lines vote; enough of them have agreed */
    bool is_settled;           /* its earlier copies stay where they are */
    uint32_t unseen, patience; /* copies in a row that spoke against it; how many such are usual */
};

enum loan_change {
    LOAN_STAYS,
    LOAN_WAS_WRONG, /* the earlier copies belong to the voter's line too */
    LOAN_MOVES,     /* only the later ones do */
};

/* Counts a copy, and returns whether it has a vote. */
bool loan_asks(struct loan *loan, struct testimony copy);
enum loan_change loan_vote(struct loan *loan, struct testimony copy, bool agrees);
