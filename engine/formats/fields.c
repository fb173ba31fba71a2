#include "engine/formats/fields.h"

#include "engine/types/link.h"
#include "engine/types/settings.h"

#include <math.h>
#include <string.h>

/* Above any real count or time, and low enough that sums of them cannot overflow. */
#define COUNT_MAX (INT64_C(1) << 56U)
#define NUMBER_MAX 1e18

static const struct field link_fields[] = {
    {"gen", FIELD_INT, offsetof(struct link, gen), sizeof(int32_t), 1, LINK_GEN_MAX},
    {"width", FIELD_INT, offsetof(struct link, width), sizeof(int32_t), 1, LINK_WIDTH_MAX},
    {NULL},
};

json_t *json_number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_index_or_null(int32_t index)
{
    return index >= 0 ? json_integer(index) : json_null();
}

json_t *json_set_members(uint64_t set)
{
    json_t *members = json_array();
    FOR_EACH_BIT (member, set)
        json_array_append_new(members, json_integer(member));
    return members;
}

static json_t *write_object(const struct field *fields, const void *from)
{
    json_t *object = json_object();
    fields_write(fields, from, object);
    return object;
}

static json_t *write_list(const struct field *field, const char *owner)
{
    const void *value = owner + field->offset;
    const uint64_t *numbers = value;
    json_t *list = json_array();
    if (field->type == FIELD_SET) {
        FOR_EACH_BIT (member, *numbers)
            json_array_append_new(list, field->choices
                                            ? json_string(NAME_OF(*field->choices, member))
                                            : json_integer(member));
    } else if (field->type == FIELD_COUNTS) {
        size_t count = field->size / sizeof *numbers;
        while (count > 0 && numbers[count - 1] == 0)
            count--;
        for (size_t i = 0; i < count; i++)
            json_array_append_new(list, json_integer((json_int_t)numbers[i]));
    } else {
        const int32_t *count = (const void *)(owner + field->count_offset);
        for (size_t i = 0; i < (size_t)*count; i++)
            json_array_append_new(
                list, write_object(field->fields,
                                   (const char *)value + i * field->size / (size_t)field->max));
    }
    return list;
}

static json_t *write_value(const struct field *field, const char *owner)
{
    const void *value = owner + field->offset;
    const int32_t *small = value;
    const int64_t *large = value;
    switch (field->type) {
    case FIELD_BOOL: return json_boolean(*(const bool *)value);
    case FIELD_INT: return *small == -1 ? json_null() : json_integer(*small);
    case FIELD_COUNT: return json_integer(*large);
    case FIELD_SIZE: return *large ? json_integer(*large) : json_null();
    case FIELD_NUMBER: return json_number_or_null(*(const double *)value);
    case FIELD_TEXT: return *(const char *)value ? json_string(value) : json_null();
    case FIELD_CHOICE: return json_string(NAME_OF(*field->choices, *small));
    case FIELD_LINK:
        return link_known(*(const struct link *)value) ? write_object(link_fields, value)
                                                       : json_null();
    case FIELD_NODE:
        return *small == NODE_UNKNOWN ? json_null() : json_string(node_name(*small).text);
    case FIELD_OBJECT: return write_object(field->fields, value);
    default: return write_list(field, owner);
    }
}

void fields_write(const struct field *fields, const void *from, json_t *object)
{
    for (const struct field *field = fields; field->size; field++) {
        if (field->name)
            json_object_set_new(object, field->name, write_value(field, from));
        else
            fields_write(field->fields, (const char *)from + field->offset, object);
    }
}

static bool read_whole(const json_t *json, int64_t min, int64_t max, int64_t *value)
{
    /* Some tools rewrite 64 as 64.0. */
    const double number = json_number_value(json);
    if (!json_is_number(json) || number != floor(number) || number < (double)min ||
        number > (double)max)
        return false;
    *value = json_is_integer(json) ? json_integer_value(json) : (int64_t)number;
    return true;
}

static int read_member(const struct field *field, const json_t *json)
{
    int64_t number = -1;
    if (field->choices)
        return json_is_string(json) ? vocabulary_find(field->choices, json_string_value(json)) : -1;
    read_whole(json, 0, 63, &number);
    return (int)number;
}

static bool read_list(const struct field *field, const json_t *list, char *owner,
                      struct fault *fault)
{
    void *value = owner + field->offset;
    const size_t count = json_array_size(list);
    const size_t max = field->type == FIELD_ARRAY ? (size_t)field->max
                       : field->type == FIELD_SET ? 64
                                                  : field->size / sizeof(uint64_t);
    bool good = json_is_array(list) && count <= max;
    /* An array's items keep the values that stand for unknown. */
    if (field->type != FIELD_ARRAY)
        memset(value, 0, field->size);
    for (size_t i = 0; good && i < count; i++) {
        const json_t *item = json_array_get(list, i);
        if (field->type == FIELD_ARRAY) {
            good = fields_read(field->fields, item, (char *)value + i * field->size / max, fault);
        } else if (field->type == FIELD_COUNTS) {
            good = read_whole(item, 0, COUNT_MAX, (int64_t *)value + i);
        } else {
            const int member = read_member(field, item);
            good = member >= 0;
            *(uint64_t *)value |= good ? BIT(member) : 0;
        }
    }
    if (good && field->type == FIELD_ARRAY)
        *(int32_t *)(void *)(owner + field->count_offset) = (int32_t)count;
    return good;
}

static bool read_value(const struct field *field, const json_t *json, char *owner,
                       struct fault *fault)
{
    void *value = owner + field->offset;
    int64_t whole = 0;
    switch (field->type) {
    case FIELD_BOOL: *(bool *)value = json_is_true(json); return json_is_boolean(json);
    case FIELD_INT:
        if (!read_whole(json, field->min, field->max, &whole))
            return false;
        *(int32_t *)value = (int32_t)whole;
        return true;
    case FIELD_COUNT:
    case FIELD_SIZE: return read_whole(json, field->min, COUNT_MAX, value);
    case FIELD_NUMBER:
        *(double *)value = json_number_value(json);
        return json_is_number(json) && *(double *)value >= 0 && *(double *)value <= NUMBER_MAX;
    case FIELD_TEXT:
        text_copy(value, field->size, json_is_string(json) ? json_string_value(json) : "");
        return json_is_string(json);
    case FIELD_CHOICE: *(int32_t *)value = read_member(field, json); return *(int32_t *)value >= 0;
    case FIELD_LINK: return fields_read(link_fields, json, value, fault);
    case FIELD_NODE:
        return json_is_string(json) && node_parse(json_string_value(json), value, fault);
    case FIELD_OBJECT: return fields_read(field->fields, json, value, fault);
    default: return read_list(field, json, owner, fault);
    }
}

bool fields_read(const struct field *fields, const json_t *object, void *to, struct fault *fault)
{
    if (!json_is_object(object))
        return fault_input(fault, "expected a JSON object");
    for (const struct field *field = fields; field->size; field++) {
        if (!field->name) {
            if (!fields_read(field->fields, object, (char *)to + field->offset, fault))
                return false;
            continue;
        }
        const json_t *json = json_object_get(object, field->name);
        if (json && !json_is_null(json) && !read_value(field, json, to, fault))
            return fault_input(fault, "\"%s\" has a value that it cannot have", field->name);
    }
    return true;
}
