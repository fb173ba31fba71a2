/* A theme: whatever is accepted gives each role a colour. */
#include "tests/fuzz/fuzz.h"
#include "tui/draw/theme.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    struct fault fault = {FAULT_NONE};
    struct theme theme;
    char *text = fuzz_text(data, size_bytes);
    if (theme_parse(text, "fuzz", &theme, &fault))
        for (int role = 0; role < ROLE_COUNT; role++)
            fuzz_require(theme.colours[role] >= COLOUR_DEFAULT && theme.colours[role] <= 0xffffff);
    else
        fuzz_require_reason(&fault);
    free(text);
    return 0;
}
