#include "engine/model/log.h"

#include "engine/model/explain.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With 64 GPUs in turn, a shift is found most of a minute after it happened. */
#define HELD_NS (120 * NS_PER_S)
/* Eight GPUs in turn take this long to each show a change. */
#define TOGETHER_NS (2 * NS_PER_S)
/* The settings that cut a shift's evidence short leave it unsettled for good. */
#define FINAL_AFTER_NS (5 * NS_PER_S)

static struct log_entry entry_of_marker(const struct marker *marker)
{
    struct log_entry entry = {marker->time_ns, marker->gpu};
    text_copy(entry.text, sizeof entry.text, marker->clause);
    return entry;
}

static struct log_entry entry_of_shifts(const struct shift *const *shifts, size_t count)
{
    struct log_entry entry = {shifts[0]->change.time_ns, shifts[0]->gpu, true, *shifts[0]};
    explain_shifts(shifts, count, entry.text, sizeof entry.text);
    return entry;
}

/* Keeps the newest first. When there is no room, the oldest is dropped. */
static void insert(struct log_entry *entries, size_t *count, size_t capacity,
                   struct log_entry entry)
{
    size_t place = 0;
    while (place < *count && entries[place].time_ns > entry.time_ns)
        place++;
    if (place == capacity)
        return;
    *count = MIN(*count + 1, capacity);
    memmove(entries + place + 1, entries + place, (*count - 1 - place) * sizeof *entries);
    entries[place] = entry;
}

/* Whether two entries say the same of different GPUs, but for the ids of processes and a few
 * points.
 */
static bool are_alike(const struct log_entry *a, const struct log_entry *b)
{
    const char *texts[] = {a->text, b->text};
    if (a->gpu < 0 || b->gpu < 0 || a->gpu == b->gpu ||
        llabs(a->time_ns - b->time_ns) > TOGETHER_NS)
        return false;
    while (*texts[0] && *texts[1]) {
        const size_t digits[] = {strspn(texts[0], "0123456789"), strspn(texts[1], "0123456789")};
        if (!digits[0] || !digits[1]) {
            if (*texts[0]++ != *texts[1]++)
                return false;
            continue;
        }
        const double first = strtod(texts[0], NULL);
        const double second = strtod(texts[1], NULL);
        const char after = texts[0][digits[0]];
        if (after != ')' && fabs(first - second) > (after == '%' ? 2 + first / 10 : 0))
            return false;
        texts[0] += digits[0];
        texts[1] += digits[1];
    }
    return *texts[0] == *texts[1];
}

/* Returns whether it became an entry of its own. */
static bool insert_or_join(struct log_entry *entries, size_t *count, size_t capacity,
                           struct log_entry entry)
{
    for (struct log_entry *other = entries; other < entries + *count; other++) {
        if (!are_alike(other, &entry) || bit_has(other->alike_gpus, entry.gpu))
            continue;
        entry.alike_gpus = other->alike_gpus | BIT(MAX(other->gpu, entry.gpu));
        entry.time_ns = other->time_ns;
        if (entry.gpu < other->gpu)
            *other = entry;
        other->alike_gpus = entry.alike_gpus;
        return false;
    }
    insert(entries, count, capacity, entry);
    return true;
}

/* Gathers the shifts that came with the one of this age, in the order of their directions. Returns
 * 0 if one of them is newer, since that one has gathered them already. */
static size_t gather_moment(const struct model *model, size_t age, const struct shift **moment)
{
    enum { REACH = 3 * GPU_MAX };
    const struct shift *shift = model_shift(model, age);
    const struct shift *by_direction[LIVE_DIRECTION_COUNT] = {NULL};
    const struct shift *other = NULL;
    by_direction[shift->direction] = shift;
    for (size_t i = age > REACH ? age - REACH : 0;
         i < age + REACH && (other = model_shift(model, i)); i++) {
        if (by_direction[other->direction] || !shifts_coincide(shift, other) ||
            !shift_is_worth_telling(other))
            continue;
        if (i < age)
            return 0;
        by_direction[other->direction] = other;
    }
    size_t count = 0;
    for (int i = 0; i < LIVE_DIRECTION_COUNT; i++)
        if (by_direction[i])
            moment[count++] = by_direction[i];
    return count;
}

static bool is_left_out(const struct model *model, const struct marker *marker)
{
    if (marker->kind == MARKER_VIEW)
        return true;
    const struct shift *shift = NULL;
    for (size_t age = 0;
         (shift = model_shift(model, age)) && shift->found_ns + FINAL_AFTER_NS >= marker->time_ns;
         age++)
        if (shift->blame.marker_ns == marker->time_ns)
            return true;
    return false;
}

size_t log_latest(const struct model *model, int64_t until_ns, struct log_entry *entries,
                  size_t capacity)
{
    size_t count = 0;
    const struct shift *shift = NULL;
    for (size_t age = 0; count < capacity && (shift = model_shift(model, age)); age++) {
        const struct shift *moment[LIVE_DIRECTION_COUNT];
        const size_t size = shift->change.time_ns <= until_ns && shift_is_worth_telling(shift)
                                ? gather_moment(model, age, moment)
                                : 0;
        if (size)
            insert_or_join(entries, &count, capacity, entry_of_shifts(moment, size));
    }
    const struct marker *marker = NULL;
    for (size_t age = 0, taken = 0; taken < capacity && (marker = model_marker(model, age));
         age++) {
        if (marker->time_ns <= until_ns && !is_left_out(model, marker))
            taken += insert_or_join(entries, &count, capacity, entry_of_marker(marker));
    }
    return count;
}

/* Moves one entry that can no longer change from the model to the reader. False if there is none.
 */
static bool take_final(struct log_reader *reader, const struct model *model, bool ended)
{
    const uint64_t markers = model->marker_count - MIN(reader->markers_taken, model->marker_count);
    const uint64_t shifts = model->shift_count - reader->shifts_taken;
    const struct marker *marker = markers ? model_marker(model, markers - 1) : NULL;
    const struct shift *shift = shifts ? model_shift(model, shifts - 1) : NULL;
    /* The newest marker is withdrawn if its settings are undone before a sample. */
    if (marker && (ended || markers > 1 || marker->time_ns < model->sampled_ns)) {
        insert(reader->held, &reader->count, LOG_HELD_MAX, entry_of_marker(marker));
        reader->markers_taken++;
        return true;
    }
    if (!shift ||
        !(ended || model->now_ns - shift->found_ns >= FINAL_AFTER_NS || shifts > SHIFT_MAX / 2))
        return false;
    if (shift_is_worth_telling(shift))
        insert(reader->held, &reader->count, LOG_HELD_MAX, entry_of_shifts(&shift, 1));
    reader->shifts_taken++;
    return true;
}

bool log_next(struct log_reader *reader, const struct model *model, bool ended,
              struct log_entry *entry)
{
    while (reader->count < LOG_HELD_MAX && take_final(reader, model, ended))
        continue;
    if (reader->count == 0 || !(ended || reader->count == LOG_HELD_MAX ||
                                model->now_ns - reader->held[reader->count - 1].time_ns > HELD_NS))
        return false;
    *entry = reader->held[--reader->count];
    return true;
}
