/* bwscope peers: rates between GPUs, and the PCIe tree. */
#include "cli/options.h"
#include "cli/print/rates.h"
#include "engine/model/topology.h"
#include "engine/os/files.h"

#include <stdio.h>

void print_peers(const struct model *model, enum rate_unit unit)
{
    struct tree_line lines[TREE_MAX_LINES];
    const size_t count = topology_tree(model, lines);
    print_rates(model, unit);
    putchar('\n');
    const enum charset charset =
        file_takes_unicode(STANDARD_OUTPUT) ? CHARSET_UNICODE : CHARSET_ASCII;
    for (size_t i = 0; i < count; i++) {
        struct sentence line;
        text_format(line.text, sizeof line.text, "%s%s%s", lines[i].branches.text,
                    lines[i].name.text, lines[i].narrowest ? "  ◀ narrowest" : "");
        for (const char *at = line.text; *at;) {
            char bytes[4];
            fwrite(bytes, 1, text_encode(glyph_in(charset, text_next(&at)), bytes), stdout);
        }
        putchar('\n');
    }
}
