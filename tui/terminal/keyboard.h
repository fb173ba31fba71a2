/* Keys and the mouse. libtermkey is used here and nowhere else. */
#pragma once

#include "engine/base/text.h"

enum input_kind { INPUT_NONE, INPUT_KEY, INPUT_PASTED, INPUT_CLICK, INPUT_WHEEL };

struct input {
    enum input_kind kind;
    struct label key; /* spelled as in actions.h; a paste comes as the keys that would type it */
    int x, y;         /* of a click, from 0; for the wheel, y is 1 for up and -1 for down */
};

struct keyboard;

/* `term` names a terminfo entry. NULL on failure. */
struct keyboard *keyboard_create(const char *term, bool utf8);
void keyboard_destroy(struct keyboard *keyboard);
/* How many of the terminal's bytes it can take now. */
size_t keyboard_room(struct keyboard *keyboard);
void keyboard_take(struct keyboard *keyboard, const char *bytes, size_t size_bytes);
/* The next input, or INPUT_NONE. An Escape byte may start a sequence, so it counts as the Escape
 * key only if nothing follows it within a short timeout. */
struct input keyboard_next(struct keyboard *keyboard, int64_t now_ns);
/* When that timeout ends and keyboard_next should be called again, or NEVER. */
int64_t keyboard_deadline_ns(const struct keyboard *keyboard);
