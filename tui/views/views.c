#include "tui/views/view.h"

const struct view views[EXPERIMENT_COUNT] = {
    [EXPERIMENT_LIVE] = {"Live", live_draw, true, "m+delpna",
                         "b baseline · ← → history · z zoom · i details", .has_panels = true},
    [EXPERIMENT_SIZES] = {"Sizes", sizes_draw, true, "mdexl",
                          "← → read a size · Enter takes it to Live", .has_panels = true},
    [EXPERIMENT_LATENCY] = {"Latency", latency_draw, true, "m+del",
                            "Single copies, from the call until the wait returns",
                            .has_panels = true},
    [EXPERIMENT_OVERLAP] = {"Overlap", overlap_draw, true, "m+]l",
                            "Expected: the longer, plus the shorter over the streams",
                            .has_panels = true},
    [EXPERIMENT_HOST] = {"Host", host_draw, false, "+l",
                         "STREAM counts bytes read and bytes written"},
    [EXPERIMENT_PEERS] = {"Peers", peers_draw, true, "+l", "Pinned copies by DMA"},
    [EXPERIMENT_DOCTOR] = {"Doctor", doctor_draw, true, "+l", "Ctrl-R examines again"},
};
