#include "engine/os/windows/console.h"

#include "engine/os/windows/system.h"

#include <fcntl.h>
#include <io.h>

#define KEEP_WINDOW_NS (120 * NS_PER_S)

/* A process has one console. */
static struct {
    void (*_Atomic leave_screen)(void);
    UINT code_page;
    DWORD mode;
    bool has_mode;
} found;

void console_begin(void)
{
    /* A frame is written at once, so that it does not flicker. */
    static char buffer[MIB];
    for (int fd = STANDARD_INPUT; fd <= STANDARD_ERROR; fd++)
        _setmode(fd, _O_BINARY);
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    found.has_mode = GetConsoleMode(handle_of(STANDARD_OUTPUT), &found.mode);
    if (!found.has_mode)
        return;
    /* The code page is shared by a whole pipeline, so only its last command may change it. */
    found.code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    SetConsoleMode(handle_of(STANDARD_OUTPUT),
                   found.mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void console_on_restore(void (*leave_screen)(void))
{
    found.leave_screen = leave_screen;
}

void console_restore(void)
{
    void (*leave_screen)(void) = found.leave_screen;
    if (leave_screen)
        leave_screen();
    if (!found.has_mode)
        return;
    SetConsoleMode(handle_of(STANDARD_OUTPUT), found.mode);
    SetConsoleOutputCP(found.code_page);
}

/* A task that was scheduled has a window of its own too, so the wait has an end. */
static void await_key(void)
{
    HANDLE input = handle_of(STANDARD_INPUT);
    const ULONGLONG deadline_ms = GetTickCount64() + milliseconds_of(KEEP_WINDOW_NS);
    fputs("\nPress a key to close this window.\n", stderr);
    fflush(stderr);
    FlushConsoleInputBuffer(input);
    while (GetTickCount64() < deadline_ms) {
        INPUT_RECORD record;
        DWORD count = 0;
        if (WaitForSingleObject(input, 1000) != WAIT_TIMEOUT &&
            (!ReadConsoleInputW(input, &record, 1, &count) ||
             (record.EventType == KEY_EVENT && record.Event.KeyEvent.bKeyDown)))
            return;
    }
}

void console_end(bool keeps_window)
{
    DWORD processes[2];
    fflush(stdout);
    fflush(stderr);
    if (keeps_window && found.has_mode && file_is_terminal(STANDARD_INPUT) &&
        GetConsoleProcessList(processes, COUNT_OF(processes)) == 1)
        await_key();
    console_restore();
}
