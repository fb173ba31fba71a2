#include "engine/trace/loan.h"

#include "engine/base/common.h"

/* A sample hits one hand-over in five to twenty. Copies of another size than the last that was
 * handed over are likely another line's, so they get less patience. */
enum { PATIENCE_SAME_SIZE = 24, PATIENCE_OTHER_SIZE = 2, PATIENCE_MAX = 256, PATIENCE_PER_GAP = 4 };
enum { AGREEING_MIN = 4 };

bool loan_asks(struct loan *loan, struct testimony copy)
{
    const bool waits_alike = copy.waiting_place == loan->backing.waiting_place;
    if (copy.has_hand_over) {
        /* A copy that is unlike the earlier ones says nothing against the guess for those. */
        const bool is_alike = copy.is_prompt ? copy.bytes == loan->backing.bytes : waits_alike;
        loan->is_settled |= loan->is_firm && !is_alike;
        loan->patience = CLAMP(PATIENCE_PER_GAP * loan->unseen, loan->patience, PATIENCE_MAX);
        loan->unseen = 0;
        loan->agreeing = loan->is_guess ? 0 : loan->agreeing;
        loan->is_guess = loan->is_firm = false;
        return true;
    }
    const uint32_t least =
        copy.bytes == loan->backing.bytes ? PATIENCE_SAME_SIZE : PATIENCE_OTHER_SIZE;
    loan->unseen = waits_alike && !loan->is_guess ? 0 : MIN(loan->unseen + 1, PATIENCE_MAX);
    if (!loan->is_guess && (!loan->place || loan->unseen >= MAX(loan->patience, least + 1))) {
        loan->is_guess = true;
        loan->agreeing = 0;
    }
    return loan->is_guess;
}

enum loan_change loan_vote(struct loan *loan, struct testimony copy, bool agrees)
{
    if (!agrees && loan->agreeing > 1) {
        loan->agreeing--;
        return LOAN_STAYS;
    }
    loan->backing = copy;
    if (!agrees) {
        loan->agreeing = 1;
        loan->is_settled |= loan->is_firm;
        return loan->is_settled ? LOAN_MOVES : LOAN_WAS_WRONG;
    }
    loan->agreeing = MIN(loan->agreeing + 1, AGREEING_MIN);
    if (loan->agreeing == AGREEING_MIN) {
        loan->is_firm = loan->is_guess;
        loan->is_settled |= !loan->is_guess || loan->unseen == PATIENCE_MAX;
    }
    return LOAN_STAYS;
}
