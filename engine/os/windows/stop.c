#include "engine/os/stop.h"

#include "engine/os/windows/console.h"
#include "engine/os/windows/system.h"

#include <stdatomic.h>

/* This is global because the console's events are delivered to the whole process. */
static atomic_bool catching, asked;

/* It runs on a thread of its own. A second Ctrl-C ends the process, in case its output is stalled.
 */
static BOOL WINAPI on_event(DWORD event)
{
    const bool again = atomic_exchange(&asked, true);
    const bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    if (!catching || (is_key && again)) {
        console_restore();
        TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT);
    }
    if (is_key)
        return TRUE;
    /* The window is closing. Windows ends the process once this returns, or after five seconds, so
     * the main thread is given that time to finish its files. */
    Sleep(INFINITE);
    return TRUE;
}

void console_catch_events(void)
{
    SetConsoleCtrlHandler(on_event, TRUE);
}

void stop_catch_signals(void)
{
    catching = true;
}

bool stop_was_asked(void)
{
    return asked;
}
