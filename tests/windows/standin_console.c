/* A console on pipes, linked in place of kernel32's. What is written goes to standard output as it
 * is, and each change of mode goes to standard error as a line.
 *
 * Bytes on standard input are typed keys, but for these:
 *   0x80 COLUMNS ROWS    the window is resized
 *   0x81 X Y             the left button is pressed, as a record
 *   0x82 EVENT           a control event, such as 2 for closing the window
 *
 *   STANDIN_ALONE=1      no shell shares the console, as after a double click
 *   STANDIN_LEGACY=1     it knows no escape sequences */
#include "tests/driver/standin/standin.h"

#include <stdatomic.h>
#include <stdio.h>
#include <windows.h>

enum { QUEUE_MAX = 4096 };

static HANDLE input;
static INPUT_RECORD queue[QUEUE_MAX];
static atomic_uint queued, taken;
static atomic_int columns = 100, rows = 32;
static DWORD input_mode = 0x1f7, output_mode = 3;
static UINT code_page = 437;
static _Atomic PHANDLER_ROUTINE handler;

static BYTE next_byte(void)
{
    BYTE byte = 0;
    DWORD count = 0;
    if (!ReadFile(GetStdHandle(STD_INPUT_HANDLE), &byte, 1, &count, NULL) || !count)
        ExitThread(0);
    return byte;
}

static void add(INPUT_RECORD record)
{
    queue[queued % QUEUE_MAX] = record;
    queued++;
    SetEvent(input);
}

static DWORD WINAPI type_keys(void *unused)
{
    for (;;) {
        const BYTE byte = next_byte();
        if (byte == 0x80) {
            columns = next_byte();
            rows = next_byte();
            add((INPUT_RECORD){WINDOW_BUFFER_SIZE_EVENT});
        } else if (byte == 0x81) {
            const SHORT x = next_byte();
            add((INPUT_RECORD){
                MOUSE_EVENT, .Event.MouseEvent = {{x, next_byte()}, FROM_LEFT_1ST_BUTTON_PRESSED}});
        } else if (byte == 0x82) {
            handler(next_byte());
        } else {
            add((INPUT_RECORD){KEY_EVENT, .Event.KeyEvent = {TRUE, 1, .uChar.UnicodeChar = byte}});
            add((INPUT_RECORD){KEY_EVENT, .Event.KeyEvent = {FALSE, 1, .uChar.UnicodeChar = byte}});
        }
    }
    return 0;
}

__attribute__((constructor)) static void start(void)
{
    input = CreateEventW(NULL, TRUE, FALSE, NULL);
    CreateThread(NULL, 0, type_keys, NULL, 0, NULL);
}

static bool is_input(HANDLE handle)
{
    return handle == input || handle == GetStdHandle(STD_INPUT_HANDLE);
}

static BOOL tell(void)
{
    fprintf(stderr, "console: input %lx output %lx page %u\n", input_mode, output_mode, code_page);
    return fflush(stderr) == 0;
}

static HANDLE WINAPI open_input(LPCWSTR name, DWORD access, DWORD sharing,
                                SECURITY_ATTRIBUTES *security, DWORD how, DWORD flags, HANDLE like)
{
    return wcscmp(name, L"CONIN$") == 0 && access == (GENERIC_READ | GENERIC_WRITE)
               ? input
               : INVALID_HANDLE_VALUE;
}

static BOOL WINAPI get_mode(HANDLE handle, DWORD *mode)
{
    *mode = is_input(handle) ? input_mode : output_mode;
    return is_input(handle) || handle == GetStdHandle(STD_OUTPUT_HANDLE);
}

static BOOL WINAPI set_mode(HANDLE handle, DWORD mode)
{
    if (!is_input(handle) && mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING &&
        setting("STANDIN_LEGACY", 0))
        return FALSE;
    *(is_input(handle) ? &input_mode : &output_mode) = mode;
    return tell();
}

static UINT WINAPI get_page(void)
{
    return code_page;
}

static BOOL WINAPI set_page(UINT page)
{
    code_page = page;
    return tell();
}

/* The window shows a part of a longer buffer, as in the classic console. */
static BOOL WINAPI get_size(HANDLE handle, CONSOLE_SCREEN_BUFFER_INFO *info)
{
    *info = (CONSOLE_SCREEN_BUFFER_INFO){
        {(SHORT)columns, 9001}, .srWindow = {0, 50, (SHORT)(columns - 1), (SHORT)(49 + rows)}};
    return TRUE;
}

static BOOL WINAPI count_records(HANDLE handle, DWORD *count)
{
    ResetEvent(input);
    *count = queued - taken;
    if (*count)
        SetEvent(input);
    return is_input(handle);
}

static BOOL WINAPI read_records(HANDLE handle, INPUT_RECORD *records, DWORD room, DWORD *count)
{
    while (queued == taken)
        Sleep(1);
    *records = queue[taken++ % QUEUE_MAX];
    *count = 1;
    return is_input(handle);
}

static DWORD WINAPI list_processes(DWORD *ids, DWORD room)
{
    ids[0] = GetCurrentProcessId();
    return setting("STANDIN_ALONE", 0) ? 1 : 2;
}

static BOOL WINAPI set_handler(PHANDLER_ROUTINE routine, BOOL adds)
{
    handler = routine;
    return TRUE;
}

/* The program calls kernel32 through these pointers. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration
#define REPLACE(name, by) __typeof__(name) *replaced_##by __asm__("__imp_" #name) = by
REPLACE(CreateFileW, open_input);
REPLACE(GetConsoleMode, get_mode);
REPLACE(SetConsoleMode, set_mode);
REPLACE(GetConsoleOutputCP, get_page);
REPLACE(SetConsoleOutputCP, set_page);
REPLACE(GetConsoleScreenBufferInfo, get_size);
REPLACE(GetNumberOfConsoleInputEvents, count_records);
REPLACE(ReadConsoleInputW, read_records);
REPLACE(GetConsoleProcessList, list_processes);
REPLACE(SetConsoleCtrlHandler, set_handler);
