#include "cli/help.h"
#include "cli/print/output.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* bandwidthTest takes flags that bwscope's parser would refuse, so it is detected before
 * parsing. */
static bool is_bandwidthtest(int count, char **words)
{
    const char *name = commands[COMMAND_BANDWIDTHTEST].name;
    int first = 1;
    while (first < count && words[first][0] == '-')
        first++;
    return strcmp(basename(words[0]), name) == 0 ||
           (first < count && text_same(words[first], name));
}

static int run(int count, char **words)
{
    struct options *options = allocate(1, sizeof *options);
    struct fault fault = {FAULT_NONE};
    int status = EXIT_DONE;
    if (!options_parse(options, count, words, &fault)) {
        print_fault(&fault);
        status = EXIT_USAGE;
    } else if (options->help) {
        print_help(options->command);
    } else if (options->version) {
        puts("bwscope " BWSCOPE_VERSION);
    } else if (options->demo && text_same(options->demo, "list")) {
        print_scenarios();
    } else if (!commands[options->command].run) {
        print_warning("bandwidthTest takes its own flags, after its name");
        status = EXIT_USAGE;
    } else {
        status = commands[options->command].run(options);
    }
    free(options);
    return status;
}

/* Whether the reader of standard output has gone, as when it is piped to head. errno cannot tell,
 * because the write that failed may have been an earlier one. */
static bool reader_has_left(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) > 0 && !(output.revents & POLLNVAL);
}

static void do_nothing(int number)
{
    (void)number;
}

/* A handler, unlike ignoring, is not passed on to a program that bwscope runs. */
static void survive(int number)
{
    if (signal(number, SIG_IGN) != SIG_IGN)
        signal(number, do_nothing);
}

/* Otherwise a file of ours would get a standard descriptor's number. Each stand-in fails when it is
 * used, and is closed again for a program that bwscope runs. */
static void fill_closed_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_PATH | O_CLOEXEC);
}

int main(int count, char **words)
{
    fill_closed_descriptors();
    /* Only the character set follows the locale: numbers have a point everywhere. */
    setlocale(LC_CTYPE, "");
    /* A closed pipe or a size limit is an error to report, not a reason to die. */
    survive(SIGPIPE);
    survive(SIGXFSZ);
    if (count < 1)
        return EXIT_USAGE;
    const bool drop_in = is_bandwidthtest(count, words);
    const int status =
        drop_in ? command_bandwidthtest(count - 1, words + 1) : run(count - 1, words + 1);
    const int error = fflush(stdout) == 0 ? 0 : errno;
    if (!ferror(stdout))
        return status;
    if (!reader_has_left())
        print_warning("could not write the results%s%s", error ? ": " : "",
                      error ? strerror(error) : "");
    return drop_in ? EXIT_PROBLEM : EXIT_UNMEASURED;
}
