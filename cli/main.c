#include "cli/help.h"
#include "cli/print/output.h"
#include "engine/os/files.h"
#include "engine/os/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* bandwidthTest takes flags that bwscope's parser would refuse, so it is detected before
 * parsing. */
static bool is_bandwidthtest(int count, char **words)
{
    const char *name = commands[COMMAND_BANDWIDTHTEST].name;
    int first = 1;
    while (first < count && words[first][0] == '-')
        first++;
    const char *slash = strrchr(words[0], '/');
    return text_same(slash ? slash + 1 : words[0], name) ||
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
        printf("bwscope " BWSCOPE_VERSION "%s\n", process_caveat);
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

static int run_and_flush(int count, char **words)
{
    if (count < 1)
        return EXIT_USAGE;
    if (!file_takes_unicode(STANDARD_OUTPUT))
        microseconds_name = "us";
    const bool drop_in = is_bandwidthtest(count, words);
    const int status = drop_in ? command_bandwidthtest(count - 1, words + 1) : run(count, words);
    const int error = fflush(stdout) == 0 ? 0 : errno;
    if (!ferror(stdout))
        return status;
    if (!file_lost_reader(STANDARD_OUTPUT))
        print_warning("could not write the results%s%s", error ? ": " : "",
                      error ? strerror(error) : "");
    return drop_in ? EXIT_PROBLEM : EXIT_UNMEASURED;
}

int main(int count, char **words)
{
    return process_run(count, words, run_and_flush);
}
