#include "tui/terminal/keyboard.h"

#include <stdlib.h>
#include <string.h>
#include <termkey.h>

/* If the sequence that ends a paste is lost, the paste ends after this long without input. */
#define PASTE_TIMEOUT_NS (2 * NS_PER_S)

struct keyboard {
    TermKey *termkey;
    int64_t deadline_ns;
    int64_t pasting_until_ns;
};

/* With terminfo's key_mouse, termkey takes a modern mouse report for the old kind. */
static const char *hide_mouse_key(const char *name, const char *value, void *context)
{
    (void)context;
    return strcmp(name, "key_mouse") == 0 ? NULL : value;
}

struct keyboard *keyboard_create(const char *term, bool utf8)
{
    /* termkey is given no file descriptor, so it neither blocks nor writes to the terminal. */
    TermKey *termkey = termkey_new_abstract(
        term, TERMKEY_FLAG_NOTERMIOS | TERMKEY_FLAG_NOSTART | TERMKEY_FLAG_CONVERTKP |
                  (utf8 ? TERMKEY_FLAG_UTF8 : TERMKEY_FLAG_RAW));
    if (!termkey)
        return NULL;
    termkey_hook_terminfo_getstr(termkey, hide_mouse_key, NULL);
    if (!termkey_is_started(termkey))
        termkey_start(termkey);
    termkey_set_canonflags(termkey, TERMKEY_CANON_DELBS);
    struct keyboard *keyboard = allocate(1, sizeof *keyboard);
    *keyboard = (struct keyboard){termkey, NEVER};
    return keyboard;
}

void keyboard_destroy(struct keyboard *keyboard)
{
    if (keyboard)
        termkey_destroy(keyboard->termkey);
    free(keyboard);
}

size_t keyboard_room(struct keyboard *keyboard)
{
    const size_t room = termkey_get_buffer_remaining(keyboard->termkey);
    /* An endless escape sequence has filled the buffer: it is forced out as keys. */
    if (room == 0)
        keyboard->deadline_ns = 0;
    return room;
}

void keyboard_take(struct keyboard *keyboard, const char *bytes, size_t size_bytes)
{
    if (size_bytes > 0)
        termkey_push_bytes(keyboard->termkey, bytes, size_bytes);
}

static struct label key_name(const TermKeyKey *key)
{
    static const struct {
        TermKeySym symbol;
        const char *name;
    } names[] = {
        {TERMKEY_SYM_TAB, "Tab"},       {TERMKEY_SYM_ENTER, "Enter"},
        {TERMKEY_SYM_ESCAPE, "Escape"}, {TERMKEY_SYM_UP, "Up"},
        {TERMKEY_SYM_DOWN, "Down"},     {TERMKEY_SYM_LEFT, "Left"},
        {TERMKEY_SYM_RIGHT, "Right"},   {TERMKEY_SYM_PAGEUP, "PgUp"},
        {TERMKEY_SYM_PAGEDOWN, "PgDn"}, {TERMKEY_SYM_BACKSPACE, "Backspace"},
        {TERMKEY_SYM_KPENTER, "Enter"},
    };
    if (key->type == TERMKEY_TYPE_FUNCTION)
        return label("F%d", key->code.number);
    if (key->type == TERMKEY_TYPE_UNICODE && key->code.codepoint >= ' ' &&
        key->code.codepoint < 0x7f) {
        const int character = (int)key->code.codepoint;
        if (key->modifiers & TERMKEY_KEYMOD_CTRL)
            return character == 'j'   ? label("Enter")
                   : character == 'h' ? label("Backspace")
                                      : label("Ctrl-%c", ascii_upper((char)character));
        return character == ' ' ? label("Space") : label("%c", character);
    }
    for (size_t i = 0; key->type == TERMKEY_TYPE_KEYSYM && i < COUNT_OF(names); i++)
        if (names[i].symbol == key->code.sym)
            return label("%s%s", i == 0 && key->modifiers & TERMKEY_KEYMOD_SHIFT ? "Shift-" : "",
                         names[i].name);
    return (struct label){""};
}

static struct input interpret(TermKey *termkey, const TermKeyKey *key)
{
    enum { LEFT_BUTTON = 1, WHEEL_UP = 4, WHEEL_DOWN = 5 };
    struct input input = {INPUT_NONE, key_name(key)};
    TermKeyMouseEvent event = TERMKEY_MOUSE_UNKNOWN;
    int button = 0;
    if (input.key.text[0])
        input.kind = INPUT_KEY;
    if (termkey_interpret_mouse(termkey, key, &event, &button, &input.y, &input.x) !=
            TERMKEY_RES_KEY ||
        event != TERMKEY_MOUSE_PRESS)
        return input;
    if (button == WHEEL_UP || button == WHEEL_DOWN)
        return (struct input){INPUT_WHEEL, .y = button == WHEEL_UP ? 1 : -1};
    return (struct input){button == LEFT_BUTTON ? INPUT_CLICK : INPUT_NONE, .x = input.x - 1,
                          .y = input.y - 1};
}

/* Tracks the escape sequences that start and end a bracketed paste. True for a pasted key. */
static bool is_pasted(struct keyboard *keyboard, const TermKeyKey *key, int64_t now_ns)
{
    enum { PASTE_STARTS = 200, PASTE_ENDS = 201 };
    long arguments[16] = {0};
    size_t count = COUNT_OF(arguments);
    unsigned long command = 0;
    const bool tilde = termkey_interpret_csi(keyboard->termkey, key, arguments, &count, &command) ==
                           TERMKEY_RES_KEY &&
                       command == '~';
    const bool pasted =
        (tilde && arguments[0] == PASTE_STARTS) ||
        (now_ns < keyboard->pasting_until_ns && !(tilde && arguments[0] == PASTE_ENDS));
    keyboard->pasting_until_ns = pasted ? now_ns + PASTE_TIMEOUT_NS : 0;
    return pasted;
}

struct input keyboard_next(struct keyboard *keyboard, int64_t now_ns)
{
    struct input input = {INPUT_NONE};
    while (input.kind == INPUT_NONE) {
        TermKeyKey key;
        TermKeyResult result = termkey_getkey(keyboard->termkey, &key);
        if (result == TERMKEY_RES_AGAIN && now_ns >= keyboard->deadline_ns)
            result = termkey_getkey_force(keyboard->termkey, &key);
        const int64_t wait_ns = termkey_get_waittime(keyboard->termkey) * NS_PER_MS;
        keyboard->deadline_ns =
            result == TERMKEY_RES_AGAIN ? MIN(keyboard->deadline_ns, now_ns + wait_ns) : NEVER;
        if (result != TERMKEY_RES_KEY)
            break;
        input = interpret(keyboard->termkey, &key);
        if (is_pasted(keyboard, &key, now_ns))
            input.kind = input.kind == INPUT_KEY ? INPUT_PASTED : INPUT_NONE;
    }
    return input;
}

int64_t keyboard_deadline_ns(const struct keyboard *keyboard)
{
    return keyboard->deadline_ns;
}
