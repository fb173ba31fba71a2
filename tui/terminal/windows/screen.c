/* The console of Windows 10 and later. It speaks xterm's sequences both ways and has 24-bit colour,
 * so the painter draws on it, and its keys go to libtermkey as any terminal's do. */
#include "tui/terminal/screen.h"

#include "engine/os/clock.h"
#include "engine/os/library.h"
#include "engine/os/stop.h"
#include "engine/os/windows/console.h"
#include "engine/os/windows/system.h"
#include "tui/terminal/painter.h"

#include <signal.h>
#include <stdlib.h>

/* The alternate screen, with no cursor, and no wrapping, which would scroll at the last cell. */
#define TAKE "\033[?1049h\033[?25l\033[?7l" MOUSE_ON PASTE_ON
#define LEAVE PASTE_OFF MOUSE_OFF "\033[0m\033[?7h\033[?25h\033[?1049l"

/* It is global because a process has one console, and a crash's handler gets no argument. */
static struct {
    struct screen screen;
    struct painter painter;
    enum charset charset;
    HANDLE input;
    DWORD input_mode; /* as it was found */
} console;

/* Windows Terminal sets no variable when it stands in for the classic console, as after a double
 * click. But the console's window is then a hidden one of its own class. */
static bool is_pseudo_console(void)
{
    __typeof__(GetClassNameW) *get_class_name = NULL;
    wchar_t name[32] = L"";
    library_load("user32.dll", &(struct symbol){"GetClassNameW", 0}, 1, &get_class_name);
    return get_class_name && get_class_name(GetConsoleWindow(), name, COUNT_OF(name)) &&
           wcscmp(name, L"PseudoConsoleWindow") == 0;
}

/* The classic console's fonts have no braille. */
enum charset screen_charset(void)
{
    if (!file_is_terminal(STANDARD_OUTPUT))
        return CHARSET_ASCII;
    return getenv("WT_SESSION") || is_pseudo_console() ? CHARSET_UNICODE : CHARSET_CONSOLE;
}

static void give_back(void)
{
    DWORD written = 0;
    if (!console.screen.is_taken)
        return;
    console.screen.is_taken = false;
    WriteFile(handle_of(STANDARD_OUTPUT), LEAVE, sizeof LEAVE - 1, &written, NULL);
    SetConsoleMode(console.input, console.input_mode);
}

static LONG WINAPI on_crash(EXCEPTION_POINTERS *exception)
{
    (void)exception;
    console_restore();
    return EXCEPTION_CONTINUE_SEARCH;
}

/* The C library's abort would end the process without an exception. */
static void on_abort(int number)
{
    (void)number;
    __builtin_trap(); // NOLINT(bugprone-signal-handler,cert-sig30-c): it is one instruction
}

struct screen *screen_create(bool beside_program, struct fault *fault)
{
    (void)beside_program;
    const char *no_colour = getenv("NO_COLOR");
    /* Standard input may be a recording, so keys come from the console itself. */
    console.input = CreateFileW(L"CONIN$", GENERIC_READ | GENERIC_WRITE,
                                FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    if (!file_takes_escapes(STANDARD_OUTPUT) ||
        !GetConsoleMode(console.input, &console.input_mode)) {
        fault_set(fault, FAULT_INPUT,
                  "Turn off \"Use legacy console\" in its properties, or use 'bwscope measure'.",
                  "this console knows no escape sequences, so the explorer cannot draw");
        return NULL;
    }
    console.screen = (struct screen){.term = {"xterm-256color"}};
    console.painter.is_colourless = no_colour && no_colour[0];
    /* These two are reported only if the last program has set them, and are on by default. */
    if (!(console.input_mode & ENABLE_EXTENDED_FLAGS))
        console.input_mode |= ENABLE_EXTENDED_FLAGS | ENABLE_QUICK_EDIT_MODE | ENABLE_INSERT_MODE;
    console.charset = screen_charset();
    console_on_restore(give_back);
    SetUnhandledExceptionFilter(on_crash);
    signal(SIGABRT, on_abort);
    stop_catch_signals();
    return &console.screen;
}

void screen_destroy(struct screen *screen)
{
    screen_leave(screen);
    painter_forget(&console.painter);
    CloseHandle(console.input);
}

/* The classic console tells only of changes to its buffer, so the window is asked each time. */
static void follow_size(struct screen *screen)
{
    CONSOLE_SCREEN_BUFFER_INFO info;
    if (!GetConsoleScreenBufferInfo(handle_of(STANDARD_OUTPUT), &info))
        info.srWindow = (SMALL_RECT){0, 0, 79, 23};
    screen->width = MIN(info.srWindow.Right - info.srWindow.Left + 1, CANVAS_MAX_COLUMNS);
    screen->height = MIN(info.srWindow.Bottom - info.srWindow.Top + 1, CANVAS_MAX_ROWS);
}

/* Without processed input, Ctrl-C is a key. Without quick edit, clicks come here. */
void screen_take(struct screen *screen)
{
    SetConsoleMode(console.input, ENABLE_VIRTUAL_TERMINAL_INPUT | ENABLE_WINDOW_INPUT |
                                      ENABLE_MOUSE_INPUT | ENABLE_EXTENDED_FLAGS);
    screen->is_taken = true;
    fputs(TAKE, stdout);
    fflush(stdout);
    follow_size(screen);
    painter_forget(&console.painter);
}

void screen_leave(struct screen *screen)
{
    (void)screen;
    fflush(stdout);
    give_back();
}

/* Windows has no jobs to suspend. */
bool screen_suspend(struct screen *screen)
{
    (void)screen;
    return false;
}

void screen_use_theme(struct screen *screen, const struct theme *theme)
{
    (void)screen;
    (void)theme;
    painter_forget(&console.painter);
}

bool screen_is_ready(struct screen *screen)
{
    return screen->is_taken;
}

void screen_show(struct screen *screen, const struct canvas *canvas, const struct theme *theme)
{
    (void)screen;
    painter_show(&console.painter, canvas, theme, console.charset, stdout);
}

/* Consoles from before 2020 give the mouse as records, which are put as xterm would send them. */
static struct label bytes_of_mouse(const MOUSE_EVENT_RECORD *mouse)
{
    enum { LEFT_BUTTON = 0, WHEEL_UP = 64, WHEEL_DOWN = 65 };
    const bool is_click = (mouse->dwEventFlags == 0 || mouse->dwEventFlags == DOUBLE_CLICK) &&
                          mouse->dwButtonState == FROM_LEFT_1ST_BUTTON_PRESSED;
    if (!is_click && mouse->dwEventFlags != MOUSE_WHEELED)
        return (struct label){""};
    const int wheel = (SHORT)HIWORD(mouse->dwButtonState) > 0 ? WHEEL_UP : WHEEL_DOWN;
    return label("[<%d;%d;%dM", is_click ? LEFT_BUTTON : wheel, mouse->dwMousePosition.X + 1,
                 mouse->dwMousePosition.Y + 1);
}

/* No key of bwscope's lies outside ASCII. */
static size_t take_record(const INPUT_RECORD *record, char *keys, size_t room)
{
    const KEY_EVENT_RECORD *key = &record->Event.KeyEvent;
    if (record->EventType == WINDOW_BUFFER_SIZE_EVENT)
        painter_forget(&console.painter);
    if (record->EventType == MOUSE_EVENT && bytes_of_mouse(&record->Event.MouseEvent).text[0])
        return (size_t)snprintf(keys, room, "\033%s",
                                bytes_of_mouse(&record->Event.MouseEvent).text);
    if (record->EventType != KEY_EVENT || !key->bKeyDown || !key->uChar.UnicodeChar ||
        key->uChar.UnicodeChar > 0x7f)
        return 0;
    *keys = (char)key->uChar.UnicodeChar;
    return 1;
}

/* The console also tells of keys that go up and of each move of the mouse, which need no frame. */
size_t screen_wait(struct screen *screen, int64_t timeout_ns, char *keys, size_t room)
{
    enum { RECORD_MAX_BYTES = 24 };
    const int64_t deadline_ns = monotonic_ns() + timeout_ns;
    size_t count = 0;
    do {
        DWORD waiting = 0;
        WaitForSingleObject(console.input, milliseconds_of(deadline_ns - monotonic_ns()));
        screen->has_ended =
            !GetNumberOfConsoleInputEvents(console.input, &waiting) || stop_was_asked();
        for (; waiting > 0 && count + RECORD_MAX_BYTES <= room; waiting--) {
            INPUT_RECORD record;
            DWORD read = 0;
            if (ReadConsoleInputW(console.input, &record, 1, &read) && read)
                count += take_record(&record, keys + count, room - count);
        }
    } while (!count && !screen->has_ended && console.painter.shown && monotonic_ns() < deadline_ns);
    follow_size(screen);
    return count;
}
