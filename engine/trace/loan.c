#include "engine/trace/loan.h"

#include "engine/base/common.h"

/* A sample hits one hand-over in five to twenty. Copies of another size than the last that was
 * handed over are likely another line's, so they get less patience. */
enum { PATIENCE_SAME_SIZE = 24, PATIENCE_OTHER_SIZE = 2, PATIENCE_MAX = 256, PATIENCE_PER_GAP = 4 };
enum { AGREEING_MIN = 4 };

bool loan_asks(struct loan *loan, bool is_hand_over, uint64_t bytes)
{
    if (is_hand_over) {
        loan->patience = CLAMP(PATIENCE_PER_GAP * loan->unseen, loan->patience, PATIENCE_MAX);
        loan->unseen = 0;
        loan->handed_bytes = bytes;
        loan->agreeing = loan->is_guess ? 0 : loan->agreeing;
        loan->is_guess = false;
        return true;
    }
    const uint32_t least = bytes == loan->handed_bytes ? PATIENCE_SAME_SIZE : PATIENCE_OTHER_SIZE;
    loan->unseen = MIN(loan->unseen + 1, PATIENCE_MAX + 1);
    if (!loan->is_guess && (!loan->place || loan->unseen > MAX(loan->patience, least))) {
        loan->is_guess = true;
        loan->agreeing = 0;
    }
    return loan->is_guess;
}

enum loan_change loan_vote(struct loan *loan, bool agrees)
{
    if (!agrees && loan->agreeing <= 1) {
        loan->agreeing = 1;
        return loan->is_settled ? LOAN_MOVES : LOAN_WAS_WRONG;
    }
    loan->agreeing = MIN(loan->agreeing + (agrees ? 1 : -1), AGREEING_MIN);
    loan->is_settled |=
        loan->agreeing == AGREEING_MIN && (!loan->is_guess || loan->unseen > PATIENCE_MAX);
    return LOAN_STAYS;
}
