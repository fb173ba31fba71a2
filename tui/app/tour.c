#include "tui/app/tour.h"

static const struct stop {
    int seconds; /* 0 for the last, which stays */
    const char *caption;
    struct settings settings; /* what differs from the defaults */
    bool shows_all_gpus;
} stops[] = {
    {8,
     "bwscope copies to, from and within a GPU, and draws the rates live. This is ordinary "
     "pageable memory.",
     {.memory = MEMORY_PAGEABLE}},
    {9,
     "Pinned memory lets the GPU fetch the bytes itself. The dotted line is the most that the link "
     "can carry.",
     {0}},
    {8,
     "Small copies are mostly overhead: at 16 KiB, much of the link stands idle.",
     {.size_bytes = 16 * KIB}},
    {8,
     "One batch call for a thousand such pieces wins most of it back.",
     {.size_bytes = 16 * KIB, .engine = ENGINE_BATCH}},
    {7, "Back to large copies. Now watch D2D as another process starts.", {0}},
    {11,
     "Its kernels share the GPU's time, which halves D2D. The link has engines of its own, and "
     "holds.",
     {.load = LOAD_COMPUTE}},
    {11,
     "A game takes the GPU once a frame. Stalls times every 0.1 ms of copying, and shows each "
     "frame as a gap.",
     {.experiment = EXPERIMENT_STALLS, .load = LOAD_GAME}},
    {12, "Ranking tries every way to copy, and sorts them.", {.experiment = EXPERIMENT_RANKING}},
    {10,
     "Sizes shows how large a copy has to be to fill the link.",
     {.experiment = EXPERIMENT_SIZES}},
    {11,
     "Latency times single copies. On this GPU one in a hundred is slow, which a mean would hide.",
     {.experiment = EXPERIMENT_LATENCY,
      .size_bytes = 4 * MIB,
      .directions = BIT(DIRECTION_H2D),
      .gpu = 2}},
    {8, "Split over streams, a copy hides behind the kernel.", {.experiment = EXPERIMENT_OVERLAP}},
    {7,
     "But not from pageable memory, where each copy blocks its caller.",
     {.experiment = EXPERIMENT_OVERLAP, .memory = MEMORY_PAGEABLE}},
    {9,
     "Host asks whether the machine's own memory can feed a link.",
     {.experiment = EXPERIMENT_HOST}},
    {12,
     "Peers shows that two of these GPUs share one link, and get half of it when they copy "
     "together.",
     {.experiment = EXPERIMENT_PEERS}},
    {10, "One card has lost three quarters of its lanes. Live says so at once.", {.gpu = 3}, true},
    {16, "Doctor says what is wrong, and what to do about it.", {.experiment = EXPERIMENT_DOCTOR}},
    {0,
     "That is the tour. Press q, then type bwscope for your own GPU, or bwscope trace -- PROGRAM "
     "for your own copies.",
     {0},
     true},
};

int tour_length(void)
{
    return (int)COUNT_OF(stops);
}

const char *tour_caption(const struct tour *tour)
{
    return stops[tour->stop].caption;
}

void tour_move(struct app *app, int delta)
{
    struct tour *tour = &app->tour;
    tour->stop = (tour->stop + delta + tour_length()) % tour_length();
    tour->began_ns = app->feed.model.now_ns;
    const struct settings *wanted = &stops[tour->stop].settings;
    struct settings *settings = &app->settings;
    *settings = settings_default();
    settings->experiment = wanted->experiment;
    settings->memory = wanted->memory;
    settings->engine = wanted->engine;
    settings->load = wanted->load;
    settings->gpu = wanted->gpu;
    app->alone = !stops[tour->stop].shows_all_gpus;
    if (wanted->size_bytes)
        settings->size_bytes = wanted->size_bytes;
    if (wanted->directions)
        settings->directions = wanted->directions;
    app->cursor_ns = -1;
    app->scroll = 0;
    app_apply(app);
}

void tour_begin(struct app *app)
{
    app->tour = (struct tour){.on = true, .speed = 1};
    tour_move(app, 0);
}

void tour_update(struct app *app)
{
    const struct tour *tour = &app->tour;
    if (tour->on && !tour->held && stops[tour->stop].seconds &&
        (double)(app->feed.model.now_ns - tour->began_ns) * tour->speed >=
            stops[tour->stop].seconds * 1e9)
        tour_move(app, 1);
}
