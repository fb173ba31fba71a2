/* Programs do the same with and without trace, on a terminal and off it. */
#include "engine/os/clock.h"
#include "tests/screen/terminal.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACE "env STANDIN_FREE_MIB=100 LD_LIBRARY_PATH=$BWSCOPE_STANDINS \"$BWSCOPE\" trace "
/* Counts the signals that it is sent. SIGRTMIN is passed on after any other, and ends it. */
#define COUNTER                                                                            \
    "exec python3 -c 'import signal as s\n"                                                \
    "s.pthread_sigmask(s.SIG_BLOCK, s.valid_signals())\nprint(\"counting\", flush=True)\n" \
    "while (n := s.sigwait(s.valid_signals())) != s.SIGRTMIN: print(\"got\", n.name, flush=True)'"

enum deed {
    TYPE,
    RESIZE,
    SIGNAL_PROCESS,
    SIGNAL_JOB,
    SIGNAL_ALL,
    SIGNAL_LEAVES,
    CONTINUE_ONCE_STOPPED
};

struct move {
    const char *awaited;
    enum deed deed;
    const char *keys;
    int number;
};

struct script {
    const char *name, *text;
    struct move moves[5];
    bool needs_terminal;
};

enum way { BARE, UNDER_SCREEN, WITHOUT_SCREEN, BARE_PIPED, PIPED };

/* The numbers of real-time signals are not constants. */
enum { LAST_SIGNAL = -1 };

static const struct script programs[] = {
    {"streams and status", "echo out; echo error >&2; printf 'no end'; exit 3"},
    {"a crash", "echo before; kill -SEGV $$"},
    {"a checkpoint",
     "trap 'sleep 0.2; echo saved; exit 5' TERM; echo working; while :; do sleep 0.02; done",
     {{"working", SIGNAL_PROCESS, .number = SIGTERM}}},
    {"an uncaught signal",
     "echo working; exec sleep 1000",
     {{"working", SIGNAL_JOB, .number = SIGUSR1}}},
    {"each signal once",
     COUNTER,
     {{"counting", SIGNAL_PROCESS, .number = SIGUSR1},
      {"got SIGUSR1", SIGNAL_JOB, .number = SIGTERM},
      {"got SIGTERM", SIGNAL_ALL, .number = SIGHUP},
      {"got SIGHUP", SIGNAL_PROCESS, .number = SIGABRT},
      {"got SIGABRT", SIGNAL_PROCESS, .number = LAST_SIGNAL}}},
    {"a signal by name, and then one to the job",
     COUNTER,
     {{"counting", SIGNAL_LEAVES, .number = SIGUSR1},
      {"got SIGUSR1", SIGNAL_JOB, .number = SIGUSR1},
      {"got SIGUSR1\ngot SIGUSR1", SIGNAL_PROCESS, .number = LAST_SIGNAL}}},
    {"a child that is left running",
     "(sleep 0.3; touch later) >/dev/null 2>&1 </dev/null & echo leaving"},
    {"the terminal's signals",
     COUNTER,
     {{"counting", TYPE, "\003"},
      {"got SIGINT", TYPE, "\034"},
      {"got SIGQUIT", TYPE, "\032"},
      {"got SIGTSTP", RESIZE},
      {"got SIGWINCH", SIGNAL_PROCESS, .number = LAST_SIGNAL}},
     true},
    {"Ctrl-C", "echo working; exec sleep 1000", {{"working", TYPE, "\003"}}, true},
    {"Ctrl-Z",
     "echo working; read line; echo \"read $line\"",
     {{"working", TYPE, "\032"}, {"", CONTINUE_ONCE_STOPPED}, {"continued", TYPE, "x\r"}},
     true},
    {"a password",
     "exec python3 -c 'import getpass; print(len(getpass.getpass()), \"letters\")'",
     {{"Password:", TYPE, "swordfish\r"}},
     true},
    {"line editing and the end of input",
     "echo listening; cat; echo ended",
     {{"listening", TYPE, "one\027tx\177wo\r"}, {"two\ntwo", TYPE, "\004"}},
     true},
    {"a new size", "stty size; read line; stty size", {{"50 80", RESIZE}, {"", TYPE, "\r"}}, true},
    {"raw keys",
     "modes=$(stty -g); stty raw -echo; echo raw; head -c 4 | od -An -to1; stty $modes",
     {{"raw", TYPE, "\r\023\003\032"}},
     true},
    {"modes", "stty -g | md5sum; test -t 0 -a -t 1 -a -t 2 && stty -echo", .needs_terminal = true},
    {"a shell with job control",
     "PS1='ready\\#> ' exec bash --norc --noediting",
     {{"ready1>", TYPE, "sh -c 'echo $((6 * 7)); read x; exit 6'\r"},
      {"42", TYPE, "\032"},
      {"ready2>", TYPE, "fg; exit\r"},
      {"exit\nsh -c", TYPE, "\r"}},
     true},
};

/* The screen from the program's first line on, without blanks at the ends of lines. */
static const char *printed(const struct terminal *terminal)
{
    static char text[sizeof terminal->text];
    const char *from = strstr(terminal->text, "started");
    char *to = text;
    for (; from && *from; from++)
        if (*from != ' ' || from[strspn(from, " ")] != '\n')
            *to++ = *from;
    while (to > text && to[-1] == '\n')
        to--;
    *to = '\0';
    return text;
}

static void await_printed(struct terminal *terminal, const char *text)
{
    const int64_t limit_ns = monotonic_ns() + 30 * NS_PER_S;
    do
        terminal_await(terminal, "");
    while (!strstr(printed(terminal), text) && monotonic_ns() < limit_ns);
    assert_contains(printed(terminal), text);
}

static void await_foreground_again(struct terminal *terminal, enum way way)
{
    const int64_t limit_ns = monotonic_ns() + 30 * NS_PER_S;
    struct termios modes = terminal->found;
    assert_true(WIFSTOPPED(terminal_await_job(terminal, true)));
    terminal_assert_as_found(terminal);
    assert_true(dprintf(terminal->slave, "continued\n") > 0);
    kill(-terminal->job, SIGCONT);
    /* Keys that come before it has the terminal back are echoed twice. */
    while (way == UNDER_SCREEN && modes.c_lflag & ECHO && monotonic_ns() < limit_ns)
        tcgetattr(terminal->slave, &modes);
}

static void make_move(struct terminal *terminal, const struct move *move, enum way way)
{
    const int number = move->number == LAST_SIGNAL ? SIGRTMIN : move->number;
    await_printed(terminal, move->awaited);
    if (move->deed == TYPE)
        terminal_type(terminal, move->keys);
    if (move->deed == RESIZE)
        terminal_resize(terminal, 90, 50);
    if (move->deed == SIGNAL_PROCESS || move->deed == SIGNAL_JOB)
        kill(move->deed == SIGNAL_JOB ? -terminal->job : terminal->job, number);
    /* As systemd and Slurm do, this goes to every process that descends from the job. */
    if (move->deed == SIGNAL_ALL)
        assert_run(0, "",
                   "all() { echo $1; for child in $(cat /proc/$1/task/*/children); do all $child; "
                   "done; }; kill -%d $(all %d)",
                   number, (int)terminal->job);
    if (move->deed == SIGNAL_LEAVES)
        assert_run(0, "",
                   "leaves() { set -- $1 $(cat /proc/$1/task/*/children); test $2 || echo $1; "
                   "shift; for child; do leaves $child; done; }; kill -%d $(leaves %d)",
                   number, (int)terminal->job);
    if (move->deed == CONTINUE_ONCE_STOPPED)
        await_foreground_again(terminal, way);
}

struct behaviour {
    char text[2048];
    int status;
    struct termios modes;
};

static struct behaviour observe(const struct script *program, enum way way)
{
    static const char *const starts[] = {
        [BARE] = "exec ",
        [UNDER_SCREEN] = "exec " TRACE "--output /dev/null -- ",
        [WITHOUT_SCREEN] = "exec " TRACE "--format json --output /dev/null -- ",
        [BARE_PIPED] = "exec </dev/null >pipe 2>&1 ",
        [PIPED] = "exec </dev/null >pipe 2>&1 " TRACE "--output /dev/null -- "};
    char script[1024];
    snprintf(script, sizeof script, "echo started; until test -e go; do sleep 0.01; done\n%s\n",
             program->text);
    scratch_write("program", script);
    assert_run(0, "", "rm -f go later pipe; mkfifo pipe");
    struct terminal *terminal = terminal_start(
        "%s%ssh program", way >= BARE_PIPED ? "setsid -f flock read cat pipe; " : "", starts[way]);
    terminal_resize(terminal, 80, 50);
    terminal_await(terminal, "started");
    if (way == UNDER_SCREEN) {
        terminal_type(terminal, "q");
        terminal_await(terminal, "\nstarted");
    }
    scratch_write("go", "");
    for (size_t i = 0; i < COUNT_OF(program->moves) && program->moves[i].awaited; i++)
        make_move(terminal, &program->moves[i], way);
    struct behaviour behaviour = {.status = terminal_await_job(terminal, true)};
    /* The pipe's reader holds the lock until it has passed everything on. */
    assert_run(0, "", "flock read true");
    if (strstr(script, "later"))
        assert_run(0, "", "timeout 30 sh -c 'until test -e later; do sleep 0.01; done'");
    terminal_await(terminal, "");
    snprintf(behaviour.text, sizeof behaviour.text, "%.2000s", printed(terminal));
    tcgetattr(terminal->slave, &behaviour.modes);
    terminal_destroy(terminal);
    return behaviour;
}

static void assert_alike(const struct behaviour *bare, struct behaviour traced)
{
    assert_string_equal(traced.text, bare->text);
    assert_int_equal(traced.status, bare->status);
    assert_memory_equal(&traced.modes, &bare->modes, sizeof bare->modes);
}

static void it_does_the_same(void **state)
{
    const struct script *program = *state;
    struct behaviour bare = observe(program, BARE);
    assert_alike(&bare, observe(program, UNDER_SCREEN));
    assert_alike(&bare, observe(program, WITHOUT_SCREEN));
    if (program->needs_terminal)
        return;
    bare = observe(program, BARE_PIPED);
    assert_alike(&bare, observe(program, PIPED));
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(programs)];
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        tests[i] = (struct CMUnitTest){programs[i].name, it_does_the_same,
                                       .initial_state = (void *)&programs[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
