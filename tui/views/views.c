#include "tui/views/view.h"

#define X(name) &name##_view,
const struct view *const views[] = {VIEWS(X)};
#undef X
const int view_count = (int)COUNT_OF(views);
enum { DIGIT_VIEWS = 9, FIRST_FUNCTION_KEY = 5, LAST_FUNCTION_KEY = 12 };
_Static_assert(COUNT_OF(views) - 1 <= DIGIT_VIEWS + LAST_FUNCTION_KEY - FIRST_FUNCTION_KEY + 1,
               "each view has a key");

int view_index(const struct app *app)
{
    for (int index = 0; index < view_count; index++)
        if (views[index]->experiment == app->settings.experiment)
            return index;
    return 0;
}

const struct view *view_of(const struct app *app)
{
    return views[view_index(app)];
}

bool view_is_offered(const struct app *app, int index)
{
    return (views[index] == &trace_view) == (app->settings.experiment == EXPERIMENT_TRACE);
}

struct label view_key(int index)
{
    if (views[index] == &trace_view)
        return label("0");
    return index < DIGIT_VIEWS ? label("%d", index + 1)
                               : label("F%d", FIRST_FUNCTION_KEY + index - DIGIT_VIEWS);
}
