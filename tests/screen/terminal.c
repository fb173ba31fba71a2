#include "tests/screen/terminal.h"

#include "engine/os/clock.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* It only turns a wait without end into a failed test. */
#define TIMEOUT_NS (30 * NS_PER_S)

static int note_property(VTermProp property, VTermValue *value, void *context)
{
    struct terminal *terminal = context;
    if (property == VTERM_PROP_ALTSCREEN)
        terminal->alternate = value->boolean;
    else if (property == VTERM_PROP_CURSORVISIBLE)
        terminal->cursor = value->boolean;
    else if (property == VTERM_PROP_MOUSE)
        terminal->mouse = value->number != VTERM_PROP_MOUSE_NONE;
    return 1;
}

static void become_job(int slave, const char *command)
{
    setpgid(0, 0);
    tcsetpgrp(slave, getpid());
    /* The tests themselves may have been started with signals ignored, as in the background. */
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(slave, fd);
    setenv("TERM", "xterm-256color", 1);
    setenv("LC_ALL", "C.UTF-8", 1);
    unsetenv("NO_COLOR");
    unsetenv("COLORTERM");
    unsetenv("XTERM_VERSION");
    unsetenv("STY");
    execl("/bin/sh", "sh", "-c", command, NULL);
    _exit(127);
}

/* Plays the shell's part: without a parent in its session, a job ignores Ctrl-Z. It passes no
 * hang-up on, so the job has to notice that for itself. */
static void lead_session(int slave, int reports, const char *command)
{
    setsid();
    ioctl(slave, TIOCSCTTY, 0);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const pid_t job = fork();
    if (job == 0)
        become_job(slave, command);
    int report = job;
    while (write(reports, &report, sizeof report) > 0 && waitpid(job, &report, WUNTRACED) == job)
        ;
    /* Otherwise children that the job has left running would be sent SIGHUP. */
    tcsetpgrp(slave, getpid());
    _exit(0);
}

struct terminal *terminal_start(const char *format, ...)
{
    static const VTermScreenCallbacks callbacks = {.settermprop = note_property};
    char command[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);

    struct terminal *terminal = allocate(1, sizeof *terminal);
    terminal->vterm = vterm_new(24, 80);
    vterm_set_utf8(terminal->vterm, 1);
    VTermScreen *screen = vterm_obtain_screen(terminal->vterm);
    vterm_screen_set_callbacks(screen, &callbacks, terminal);
    vterm_screen_enable_altscreen(screen, 1);
    vterm_screen_reset(screen, 1);

    int ends[2];
    assert_int_equal(chdir(scratch_folder()), 0);
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    assert_int_equal(
        openpty(&terminal->master, &terminal->slave, NULL, NULL, &(struct winsize){24, 80}), 0);
    tcgetattr(terminal->slave, &terminal->found);
    terminal->leader = fork();
    if (terminal->leader == 0) {
        close(terminal->master);
        lead_session(terminal->slave, ends[1], command);
    }
    close(ends[1]);
    terminal->reports = ends[0];
    assert_int_equal(read(ends[0], &terminal->job, sizeof terminal->job), sizeof terminal->job);
    return terminal;
}

void terminal_destroy(struct terminal *terminal)
{
    kill(terminal->leader, SIGKILL);
    waitpid(terminal->leader, NULL, 0);
    close(terminal->master);
    close(terminal->slave);
    close(terminal->reports);
    vterm_free(terminal->vterm);
    free(terminal);
}

void terminal_type(const struct terminal *terminal, const char *bytes)
{
    assert_int_equal(write(terminal->master, bytes, strlen(bytes)), strlen(bytes));
}

void terminal_paste(const struct terminal *terminal, const char *text)
{
    char bracket[16];
    vterm_keyboard_start_paste(terminal->vterm);
    const int start = (int)vterm_output_read(terminal->vterm, bracket, sizeof bracket);
    assert_true(dprintf(terminal->master, "%.*s%s", start, bracket, text) > 0);
    vterm_keyboard_end_paste(terminal->vterm);
    const int end = (int)vterm_output_read(terminal->vterm, bracket, sizeof bracket);
    assert_true(dprintf(terminal->master, "%.*s", end, bracket) >= 0);
}

void terminal_click(const struct terminal *terminal, int button, int x, int y)
{
    for (const char *end = "Mm"; *end; end++)
        assert_true(dprintf(terminal->master, "\033[<%d;%d;%d%c", button, x + 1, y + 1, *end) > 0);
}

void terminal_resize(struct terminal *terminal, int width, int height)
{
    vterm_set_size(terminal->vterm, height, width);
    ioctl(terminal->master, TIOCSWINSZ, &(struct winsize){height, width});
}

VTermScreenCell terminal_cell(const struct terminal *terminal, int x, int y)
{
    VTermScreenCell cell;
    vterm_screen_get_cell(vterm_obtain_screen(terminal->vterm), (VTermPos){y, x}, &cell);
    return cell;
}

/* libvterm corrupts a character that is split over two writes, so its start is held back. */
static size_t whole_characters(const char *bytes, size_t count)
{
    for (size_t back = 1; back <= MIN(count, 2); back++) {
        const unsigned char byte = (unsigned char)bytes[count - back];
        if (byte >= (back == 1 ? 0xc0 : 0xe0))
            return count - back;
    }
    return count;
}

/* Until the job falls quiet for a moment, which is at the end of a frame. */
static void take_output(struct terminal *terminal)
{
    for (int i = 0; i < 100 && poll(&(struct pollfd){terminal->master, POLLIN}, 1, 5) > 0; i++) {
        const ssize_t count = read(terminal->master, terminal->unread + terminal->unread_bytes,
                                   sizeof terminal->unread - terminal->unread_bytes);
        terminal->unread_bytes += (size_t)MAX(count, 0);
        const size_t whole = whole_characters(terminal->unread, terminal->unread_bytes);
        vterm_input_write(terminal->vterm, terminal->unread, whole);
        terminal->unread_bytes -= whole;
        memmove(terminal->unread, terminal->unread + whole, terminal->unread_bytes);
    }
    int width = 0;
    int height = 0;
    vterm_get_size(terminal->vterm, &height, &width);
    char *end = terminal->text;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            const uint32_t character = terminal_cell(terminal, x, y).chars[0];
            end += text_encode(character ? character : ' ', end);
        }
        *end++ = '\n';
    }
    *end = '\0';
}

const char *terminal_await(struct terminal *terminal, const char *text)
{
    const int64_t limit_ns = monotonic_ns() + TIMEOUT_NS;
    do
        take_output(terminal);
    while (!strstr(terminal->text, text) && monotonic_ns() < limit_ns);
    assert_contains(terminal->text, text);
    return terminal->text;
}

int terminal_await_job(struct terminal *terminal, bool reading)
{
    const int64_t limit_ns = monotonic_ns() + TIMEOUT_NS;
    while (poll(&(struct pollfd){terminal->reports, POLLIN}, 1, 5) == 0) {
        assert_true(monotonic_ns() < limit_ns);
        if (reading)
            take_output(terminal);
    }
    int status = -1;
    assert_int_equal(read(terminal->reports, &status, sizeof status), sizeof status);
    return status;
}

void terminal_assert_as_found(struct terminal *terminal)
{
    struct termios now = {0};
    take_output(terminal);
    tcgetattr(terminal->slave, &now);
    assert_memory_equal(&now, &terminal->found, sizeof now);
    assert_false(fcntl(terminal->slave, F_GETFL) & O_NONBLOCK);
    assert_false(terminal->alternate);
    assert_false(terminal->mouse);
    vterm_keyboard_start_paste(terminal->vterm);
    assert_int_equal(vterm_output_get_buffer_current(terminal->vterm), 0);
    assert_true(terminal->cursor);
}

void terminal_quit(struct terminal *terminal)
{
    terminal_type(terminal, "q");
    assert_int_equal(terminal_await_job(terminal, true), 0);
    terminal_assert_as_found(terminal);
    terminal_destroy(terminal);
}
