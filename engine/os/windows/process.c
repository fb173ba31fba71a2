#include "engine/os/process.h"

#include "engine/base/text.h"
#include "engine/os/stop.h"
#include "engine/os/windows/console.h"
#include "engine/os/windows/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char process_caveat[] = "\nThis build for Windows is a preview: it has run only under Wine.";
const char shell_quote = '"';

/* The C library's own way to the command line, which also expands * and ? as a shell would. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
int __wgetmainargs(int *count, wchar_t ***words, wchar_t ***variables, int expands, int *mode);

/* Whether it was started by its icon under another name, and so prints and ends. */
static bool prints_and_ends;

/* The words that `main` gets are in the system's old code page, which lacks most scripts. */
int process_run(int count, char **words, int (*main)(int count, char **words))
{
    wchar_t **wide = NULL;
    wchar_t **variables = NULL;
    __wgetmainargs(&count, &wide, &variables, true, &(int){0});
    words = allocate((size_t)count + 1, sizeof *words);
    for (int i = 0; i < count; i++) {
        const size_t capacity = 3 * wcslen(wide[i]) + 1;
        words[i] = allocate(capacity, 1);
        wide_to_utf8(wide[i], words[i], capacity);
    }
    /* The program goes by its bare name, as on other systems. */
    while (count > 0 && strpbrk(words[0], "\\/"))
        words[0] = strpbrk(words[0], "\\/") + 1;
    char *extension = count > 0 ? strrchr(words[0], '.') : NULL;
    if (extension && text_same(extension, ".exe"))
        *extension = '\0';
    prints_and_ends = count == 1 && !text_after(words[0], "bwscope");
    /* A missing library is an error to report, not one for a dialog. */
    SetErrorMode(SEM_FAILCRITICALERRORS);
    console_catch_events();
    console_begin();
    process_end(main(count, words));
}

/* Ending in the usual way would run the driver's code, in which a thread may be stuck. */
_Noreturn void process_end(int status)
{
    console_end((status != 0 || prints_and_ends) && !stop_was_asked());
    TerminateProcess(GetCurrentProcess(), (UINT)status);
    _Exit(status);
}

int32_t process_id(void)
{
    return (int32_t)GetCurrentProcessId();
}

/* Windows knows a process only by its file. */
void process_set_name(const char *name)
{
    (void)name;
}

void process_default_variable(const char *name, const char *value)
{
    if (!getenv(name))
        _putenv_s(name, value);
}

/* Backslashes count double before a quote, and so before the one that ends a word. */
static void append_quoted(char *line, size_t capacity, const char *word)
{
    text_append(line, capacity, "%s\"", line[0] ? " " : "");
    for (; *word; word++) {
        const char after = word[strspn(word, "\\")];
        const bool escaped = *word == '"' || (*word == '\\' && (after == '"' || !after));
        const size_t used = MIN(strlen(line), capacity - 3);
        snprintf(line + used, 3, "%s%c", escaped ? "\\" : "", *word);
    }
    snprintf(line + MIN(strlen(line), capacity - 2), 2, "\"");
}

/* Runs this program again. NULL on failure. */
static HANDLE start_again(char **words, DWORD flags, STARTUPINFOW *streams, int32_t *pid)
{
    char line[PATH_BYTES] = "";
    for (; *words; words++)
        append_quoted(line, sizeof line, *words);
    struct wide command = wide_from(line);
    struct wide program = {L""};
    PROCESS_INFORMATION started;
    GetModuleFileNameW(NULL, program.text, COUNT_OF(program.text));
    if (!CreateProcessW(program.text, command.text, NULL, NULL, TRUE, flags, NULL, NULL, streams,
                        &started)) {
        errno = GetLastError() == ERROR_FILE_NOT_FOUND ? ENOENT : EACCES;
        return NULL;
    }
    CloseHandle(started.hThread);
    *pid = (int32_t)started.dwProcessId;
    return started.hProcess;
}

/* A process cannot be replaced, and the shell would take the console if this one ended. So it
 * waits. */
void process_restart(char **words)
{
    HANDLE successor =
        start_again(words, 0, &(STARTUPINFOW){.cb = sizeof(STARTUPINFOW)}, &(int32_t){0});
    if (!successor)
        return;
    DWORD status = 0;
    SetConsoleCtrlHandler(NULL, TRUE);
    WaitForSingleObject(successor, INFINITE);
    GetExitCodeProcess(successor, &status);
    process_end((int)status);
}

struct tethered {
    HANDLE process, beats, complaints;
};

static void release(struct tethered *child)
{
    const HANDLE handles[] = {child->process, child->beats, child->complaints};
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        if (handles[i])
            CloseHandle(handles[i]);
    free(child);
}

/* It gets no window, so that the console's Ctrl-C is for its parent alone. */
struct tethered *tethered_start(char **words, int32_t *pid)
{
    struct tethered *child = allocate(1, sizeof *child);
    STARTUPINFOW streams = {.cb = sizeof streams, .dwFlags = STARTF_USESTDHANDLES};
    errno = EMFILE;
    if (CreatePipe(&streams.hStdInput, &child->beats, NULL, 0)) {
        if (CreatePipe(&child->complaints, &streams.hStdError, NULL, 0)) {
            streams.hStdOutput = streams.hStdError;
            SetHandleInformation(streams.hStdInput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
            SetHandleInformation(streams.hStdError, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
            SetNamedPipeHandleState(child->beats, &(DWORD){PIPE_NOWAIT}, NULL, NULL);
            child->process = start_again(words, CREATE_NO_WINDOW, &streams, pid);
            CloseHandle(streams.hStdError);
        }
        CloseHandle(streams.hStdInput);
    }
    if (child->process)
        return child;
    release(child);
    return NULL;
}

/* The complaint may come a byte at a time. It is read once the child has ended, as it then does. */
bool tethered_beat(struct tethered *child, char *complaint, size_t capacity)
{
    DWORD count = 0;
    if (WaitForSingleObject(child->process, 0) == WAIT_TIMEOUT) {
        WriteFile(child->beats, "", 1, &count, NULL);
        return true;
    }
    PeekNamedPipe(child->complaints, complaint, (DWORD)capacity, &count, NULL, NULL);
    return false;
}

void tethered_kill(struct tethered *child)
{
    TerminateProcess(child->process, 1);
}

bool tethered_reap(struct tethered *child, bool for_good)
{
    const bool gone = for_good || WaitForSingleObject(child->process, 0) != WAIT_TIMEOUT;
    if (gone)
        release(child);
    return gone;
}
