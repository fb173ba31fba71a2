#include "engine/compare/compare.h"

#include "engine/base/units.h"
#include "engine/formats/fields.h"

#include <math.h>

static double number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) && json_number_value(value) >= 0 ? json_number_value(value)
                                                                  : (double)NAN;
}

static struct label text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return label("%s", text ? text : "");
}

static json_t *row_of(const char *measure, const json_t *site)
{
    return json_pack("{ss ss? ss? sn sn sn sn}", "measure", measure, "site",
                     site ? text_at(site, "site").text : NULL, "direction",
                     site ? text_at(site, "direction").text : NULL, "a", "b", "a_memory",
                     "b_memory");
}

/* A fix may change a site's memory, so that is no part of what makes two sites the same. */
static void add_sites(json_t *by_site, const json_t *trace, int side)
{
    static const char *const value_keys[] = {"a", "b"};
    static const char *const memory_keys[] = {"a_memory", "b_memory"};
    size_t index = 0;
    const json_t *item = NULL;
    json_array_foreach (json_object_get(trace, "sites"), index, item) {
        if (!json_is_true(json_object_get(item, "in_loop")) ||
            isnan(number_at(item, "step_idle_ns")))
            continue;
        const struct label key =
            label("%s %s", text_at(item, "direction").text, text_at(item, "site").text);
        if (!json_object_get(by_site, key.text))
            json_object_set_new(by_site, key.text, row_of("step_idle_ns", item));
        json_t *row = json_object_get(by_site, key.text);
        const double sum =
            fmax(number_at(row, value_keys[side]), 0) + number_at(item, "step_idle_ns");
        json_object_set_new(row, value_keys[side], json_number_or_null(sum));
        const struct label memory = json_is_true(json_object_get(item, "staged"))
                                        ? label("staged")
                                        : text_at(item, "memory");
        if (memory.text[0])
            json_object_set_new(row, memory_keys[side], json_string(memory.text));
    }
}

static struct sentence verdict_of(const double steps_ns[SIDE_COUNT], enum change change)
{
    const struct label a = format_duration(steps_ns[SIDE_A]);
    const struct label b = format_duration(steps_ns[SIDE_B]);
    const double percent = 100 * fabs(steps_ns[SIDE_B] / steps_ns[SIDE_A] - 1);
    if (change == CHANGE_UNJUDGED)
        return sentence("%s no steady step, so their speeds cannot be compared.",
                        steps_ns[SIDE_A] > 0   ? "B has"
                        : steps_ns[SIDE_B] > 0 ? "A has"
                                               : "A and B have");
    if (change == CHANGE_NOISE)
        return sentence("A step takes about as long in B as in A: %s and %s.", b.text, a.text);
    return sentence("B's step is %.0f%% %s: it takes %s, where A's takes %s.", percent,
                    change == CHANGE_FASTER ? "shorter" : "longer", b.text, a.text);
}

json_t *traces_compare(const json_t *const traces[SIDE_COUNT], double tolerance_percent)
{
    static const char *const loop_keys[] = {"step_ns", "idle_percent"};
    const json_t *loops[] = {json_object_get(traces[SIDE_A], "loop"),
                             json_object_get(traces[SIDE_B], "loop")};
    const double steps_ns[] = {number_at(loops[SIDE_A], "step_ns"),
                               number_at(loops[SIDE_B], "step_ns")};
    const double percent = 100 * (steps_ns[SIDE_B] / steps_ns[SIDE_A] - 1);
    enum change change = percent > 0 ? CHANGE_SLOWER : CHANGE_FASTER;
    if (!(steps_ns[SIDE_A] > 0 && steps_ns[SIDE_B] > 0))
        change = CHANGE_UNJUDGED;
    else if (fabs(percent) <= tolerance_percent)
        change = CHANGE_NOISE;
    json_t *rows = json_array();
    json_t *by_site = json_object();
    for (size_t i = 0; i < COUNT_OF(loop_keys); i++) {
        json_t *row = row_of(loop_keys[i], NULL);
        json_object_set_new(row, "a", json_number_or_null(number_at(loops[SIDE_A], loop_keys[i])));
        json_object_set_new(row, "b", json_number_or_null(number_at(loops[SIDE_B], loop_keys[i])));
        json_array_append_new(rows, row);
    }
    for (int side = 0; side < SIDE_COUNT; side++)
        add_sites(by_site, traces[side], side);
    const char *key = NULL;
    json_t *row = NULL;
    json_object_foreach (by_site, key, row)
        json_array_append(rows, row);
    json_decref(by_site);
    const bool is_shared = json_is_string(json_object_get(loops[SIDE_A], "shared_with")) ||
                           json_is_string(json_object_get(loops[SIDE_B], "shared_with"));
    return json_pack("{ss sb ss so sb so}", "verdict", verdict_of(steps_ns, change).text, "slower",
                     change == CHANGE_SLOWER, "change", NAME_OF(changes, change), "change_percent",
                     json_number_or_null(change == CHANGE_UNJUDGED ? (double)NAN : percent),
                     "shared", is_shared, "rows", rows);
}
