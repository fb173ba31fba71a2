#include "injection/budget.h"

#define MS UINT64_C(1000000)
#define RECORDS_PER_NS 35e-6
#define OWED_MAX 15000.0
/* A window is at least this long, unless fewer milliseconds hold enough records. */
#define WINDOW_MIN_NS (30 * MS)
#define WINDOW_RECORDS 4000.0
#define WINDOW_MAX_NS (2000 * MS)
#define BETWEEN_MIN_NS (700 * MS)
/* By then a window's records have been asked for. */
#define LATE_NS (100 * MS)
enum { BETWEEN_PER_WINDOW = 12 };

static void change(struct budget *budget, enum budget_state state, uint64_t now_ns)
{
    budget->state = state;
    budget->since_ns = now_ns;
    budget->owed = state == BUDGET_BETWEEN ? budget->owed : 0;
}

/* It goes by the rate of records in the last window, if there was one. */
static uint64_t least_window_ns(const struct budget *budget)
{
    const double enough_ns = (double)budget->window_ns * WINDOW_RECORDS / (budget->owed + 1);
    return budget->window_ns && enough_ns < (double)WINDOW_MIN_NS ? (uint64_t)enough_ns
                                                                  : WINDOW_MIN_NS;
}

static void look_between(struct budget *budget, uint64_t now_ns, struct budget_news news)
{
    const uint64_t passed_ns = now_ns - budget->since_ns;
    /* The clock's low digits vary the time between windows, which must not keep step with a loop.
     */
    const uint64_t due_ns = BETWEEN_MIN_NS + budget->since_ns % 997 * (MS / 2);
    const bool are_few = budget->owed < RECORDS_PER_NS * (double)budget->window_ns / 2;
    if (passed_ns >= LATE_NS && !news.are_awaited && !news.slow_loop &&
        (are_few || budget->spares_loop)) {
        change(budget, BUDGET_ALWAYS, now_ns);
    } else if (passed_ns >= due_ns && passed_ns >= BETWEEN_PER_WINDOW * budget->window_ns) {
        const uint64_t least_ns = least_window_ns(budget);
        change(budget, BUDGET_WINDOW, now_ns);
        budget->window_ns = news.wished_ns < least_ns ? least_ns : news.wished_ns;
        budget->window_ns = news.wished_ns > WINDOW_MAX_NS ? WINDOW_MAX_NS : budget->window_ns;
    }
}

bool budget_allows(struct budget *budget, uint64_t now_ns, struct budget_news news)
{
    const uint64_t passed_ns = now_ns - budget->since_ns;
    budget->owed += (double)news.records;
    if (budget->state == BUDGET_ALWAYS) {
        const double allowed = RECORDS_PER_NS * (double)passed_ns;
        budget->owed = budget->owed > allowed ? budget->owed - allowed : 0;
        budget->since_ns = now_ns;
        budget->window_ns = 0;
        budget->spares_loop = news.slow_loop;
        if (budget->owed > OWED_MAX || news.slow_loop)
            change(budget, BUDGET_BETWEEN, now_ns);
    } else if (budget->state == BUDGET_BETWEEN) {
        look_between(budget, now_ns, news);
    } else if (news.went_off || (!news.is_opening && passed_ns >= budget->window_ns)) {
        change(budget, BUDGET_BETWEEN, now_ns);
    } else if (news.is_opening) {
        budget->since_ns = now_ns;
    }
    return budget->state != BUDGET_BETWEEN;
}
