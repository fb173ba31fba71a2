/* Events as JSON, in recordings and reports. A name here, once released, never changes. */
#pragma once

#include "engine/formats/fields.h"
#include "engine/types/event.h"

extern const struct vocabulary event_types;

/* Adds the fields that say how a result was copied. */
void copy_spec_write_fields(const struct copy_spec *spec, json_t *object);
/* Adds an event's own fields to an object. */
void event_write_fields(const struct event *event, json_t *object);
/* Reads an event of the given type from an object. Missing fields are set to unknown. */
bool event_read_fields(enum event_type type, const json_t *object, struct event *event,
                       struct fault *fault);

/* Later versions add memory kinds, engines, loads and experiments. If the object has one that this
 * version does not know, this names it, as "engine 'graph'". Otherwise it is empty. */
struct label event_unknown_setting(const json_t *object);
#define PASSED_OVER "what it holds for %s is left out, since this bwscope does not know that"

/* One line of a recording: the event's own fields, plus "event", "t_ns" and "gpu". */
json_t *event_to_json(const struct event *event);
/* An event of a type that this version does not know comes out as EVENT_TYPE_COUNT. */
bool event_from_json(const json_t *object, struct event *event, struct fault *fault);
