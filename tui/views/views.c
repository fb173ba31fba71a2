#include "tui/views/view.h"

#define X(name) &name##_view,
const struct view *const views[] = {VIEWS(X)};
#undef X
const int view_count = (int)COUNT_OF(views);
_Static_assert(COUNT_OF(views) <= 10, "each view has a digit for its key");

static bool shows_experiment(int index, const struct app *app)
{
    return views[index]->measures && views[index]->experiment == app->settings.experiment;
}

int view_index(const struct app *app)
{
    if (!views[app->view]->measures || shows_experiment(app->view, app))
        return app->view;
    for (int index = 0; index < view_count; index++)
        if (shows_experiment(index, app))
            return index;
    return app->view;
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
    return label("%d", views[index] == &trace_view ? 0 : index + 1);
}
