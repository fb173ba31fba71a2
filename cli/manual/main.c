/* manual man|bash|zsh|fish */
#include "cli/manual/manual.h"
#include "cli/options.h"

#include <stdio.h>
#include <string.h>

void print_escaped(const char *text, const char *special, const char *const *escapes)
{
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*text);
    }
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } kinds[] = {
        {"man", print_man}, {"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; count == 2 && i < COUNT_OF(kinds); i++) {
        if (strcmp(words[1], kinds[i].name) == 0) {
            kinds[i].print();
            return EXIT_DONE;
        }
    }
    fputs("usage: manual man|bash|zsh|fish\n", stderr);
    return EXIT_USAGE;
}
