/* The index is an open-addressed hash table that is at most half full. A slot holds a result's
 * position in the list plus one, or 0 if it is empty. The index is rebuilt when it would be more
 * than half full, and when results are removed. */
#include "engine/model/fold.h"

#include "engine/base/random.h"

#include <stdlib.h>
#include <string.h>

size_t model_result_room(const struct model *model)
{
    return (size_t)MAX(bit_count(model->gpu_set) * RESULTS_PER_GPU, RESULT_ROOM_MIN);
}

/* The slot that holds such a result, or the empty one where it would go. */
static uint32_t *slot_for(const struct model *model, int gpu, enum experiment experiment,
                          const struct copy_spec *spec)
{
    uint64_t key = spec->size_bytes;
    const int parts[] = {gpu, (int)experiment, (int)spec->direction, (int)spec->memory, spec->peer};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        key = key * 131 + (uint32_t)parts[i];
    for (uint64_t at = random_next(&key);; at++) {
        uint32_t *slot = &model->result_slots[at % model->result_slot_count];
        const struct gpu_result *row = *slot ? &model->results[*slot - 1] : NULL;
        if (!row || (row->gpu == gpu && row->result.experiment == experiment &&
                     copy_spec_equal(&row->result.spec, spec)))
            return slot;
    }
}

static void index_row(const struct model *model, size_t place)
{
    const struct gpu_result *row = &model->results[place];
    *slot_for(model, row->gpu, row->result.experiment, &row->result.spec) = (uint32_t)(place + 1);
}

static void index_all(struct model *model)
{
    free(model->result_slots);
    model->result_slot_count = 4 * model->result_count + 1;
    model->result_slots = allocate(model->result_slot_count, sizeof *model->result_slots);
    for (size_t place = 0; place < model->result_count; place++)
        index_row(model, place);
}

/* A result's position in the list, counted from 1; 0 if there is no such result. */
static size_t place_of(const struct model *model, int gpu, enum experiment experiment,
                       const struct copy_spec *spec)
{
    return model->result_count ? *slot_for(model, gpu, experiment, spec) : 0;
}

/* A result has the pace that was in force, so auto pace stands for either, the present one first.
 */
const struct result *model_result(const struct model *model, int gpu, enum experiment experiment,
                                  const struct copy_spec *spec)
{
    size_t place = place_of(model, gpu, experiment, spec);
    struct copy_spec paced = *spec;
    for (int i = 0; spec->pace == PACE_AUTO && !place && i < 2; i++) {
        paced.pace = (model_pace(model, gpu) == PACE_GENTLE) == !i ? PACE_GENTLE : PACE_FULL;
        place = place_of(model, gpu, experiment, &paced);
    }
    return place ? &model->results[place - 1].result : NULL;
}

/* Any direction's first sample may come first, but a report lists the directions in one order. */
static void order_directions(struct model *model, size_t place)
{
    const struct gpu_result row = model->results[place];
    uint32_t *slot = slot_for(model, row.gpu, row.result.experiment, &row.result.spec);
    struct copy_spec later = row.result.spec;
    for (later.direction = DIRECTION_D2D; later.direction > row.result.spec.direction;
         later.direction--) {
        uint32_t *other = slot_for(model, row.gpu, row.result.experiment, &later);
        if (!*other)
            continue;
        const uint32_t earlier = *other;
        model->results[*slot - 1] = model->results[earlier - 1];
        model->results[earlier - 1] = row;
        *other = *slot;
        *slot = earlier;
    }
}

void results_put(struct model *model, int gpu, const struct result *result)
{
    const size_t place = place_of(model, gpu, result->experiment, &result->spec);
    if (place) {
        model->results[place - 1].result = *result;
        return;
    }
    /* When the list is full, its oldest eighth is dropped at once, so that this is seldom
     * needed. */
    const size_t room = model_result_room(model);
    const bool full = model->result_count == room;
    if (full) {
        model->result_count -= room / 8;
        memmove(model->results, model->results + room / 8,
                model->result_count * sizeof *model->results);
        model->results_overflowed = true;
    }
    APPEND(model->results, model->result_count, (struct gpu_result){gpu, *result});
    if (full || 2 * model->result_count > model->result_slot_count)
        index_all(model);
    else
        index_row(model, model->result_count - 1);
    order_directions(model, model->result_count - 1);
}

void results_forget(struct model *model, enum experiment experiment)
{
    size_t kept = 0;
    for (size_t i = 0; i < model->result_count; i++)
        if (model->results[i].result.experiment != experiment)
            model->results[kept++] = model->results[i];
    model->result_count = kept;
    index_all(model);
}
