/* The same bytes as a config file, and as a command line with a word on each line. */
#include "cli/options.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    static struct options options;
    struct fault fault = {FAULT_NONE};
    char *text = fuzz_text(data, size_bytes);
    options_init(&options);
    if (options_read_config(&options, text, "fuzz", &fault))
        fuzz_require(!options.demo && options.engine.settings.load == LOAD_NONE);
    else
        fuzz_require_reason(&fault);

    char *words[64] = {NULL};
    int count = 0;
    for (char *rest = text; rest && count + 1 < (int)COUNT_OF(words);)
        words[count++] = strsep(&rest, "\n");
    if (!options_parse(&options, count, words, &fault))
        fuzz_require_reason(&fault);
    free(text);
    return 0;
}
