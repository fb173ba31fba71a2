#include "engine/doctor/peer_range.h"

#include <math.h>

static struct peer_range range_of(const struct model *model, bool both_ways)
{
    struct peer_range range = {NAN, NAN, both_ways, true};
    for (size_t i = 0; i < model->result_count; i++) {
        const struct gpu_result *row = &model->results[i];
        const struct copy_spec *spec = &row->result.spec;
        if (spec->direction != DIRECTION_PEER || spec->both_ways != both_ways)
            continue;
        range.least_gb_per_s = fmin(range.least_gb_per_s, row->result.gb_per_s);
        range.most_gb_per_s = fmax(range.most_gb_per_s, row->result.gb_per_s);
        range.direct &= bit_has(model->gpus[row->gpu]->info.peers, spec->peer);
    }
    return range;
}

struct peer_range peer_range_of(const struct model *model)
{
    const struct peer_range one_way = range_of(model, false);
    return isnan(one_way.most_gb_per_s) ? range_of(model, true) : one_way;
}

struct label peer_range_text(struct peer_range range, enum rate_unit unit)
{
    const bool spread = range.most_gb_per_s > 1.02 * range.least_gb_per_s;
    return label("Copies between GPUs reach %s%s %s",
                 spread ? label("%s to ", format_rate_number(range.least_gb_per_s, unit).text).text
                        : "",
                 format_rate(range.most_gb_per_s, unit).text,
                 range.both_ways ? "each way, both ways at once" : "one way");
}
