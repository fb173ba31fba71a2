#include "tui/draw/glyph.h"

#include "engine/os/unicode.h"

uint32_t glyph_in(enum charset charset, uint32_t character)
{
    /* The Linux console's fonts have little beyond code page 437. */
    static const uint32_t twins[][3] = {
        {U'╭', U'┌', '+'}, {U'╮', U'┐', '+'}, {U'╰', U'└', '+'}, {U'╯', U'┘', '+'},
        {U'─', U'─', '-'}, {U'│', U'│', '|'}, {U'┤', U'┤', '|'}, {U'├', U'├', '+'},
        {U'┄', '-', '-'},  {U'┊', ':', ':'},  {U'→', U'→', '>'}, {U'←', U'←', '<'},
        {U'▲', U'▲', '^'}, {U'▼', U'▼', 'v'}, {U'◀', '<', '<'},  {U'●', '*', '*'},
        {U'·', U'·', '.'}, {U'…', '~', '~'},  {U'µ', U'µ', 'u'}, {U'°', U'°', ' '},
        {U'█', U'█', '#'}, {U'▀', U'▀', '"'}, {U'▄', U'▄', '-'}, {U'▁', '_', '_'},
        {U'▂', '_', '_'},  {U'▃', U'▄', '.'}, {U'▅', U'▄', '='}, {U'▆', U'█', '='},
        {U'▇', U'█', '#'}, {U'■', U'■', '#'}, {U'✓', '+', '+'},  {U'✗', 'x', 'x'},
        {U'↑', U'↑', '^'}, {U'↓', U'↓', 'v'}, {U'━', U'═', '='}, {U'┃', U'║', '|'},
        {U'×', 'x', 'x'},  {U'÷', U'÷', '/'}, {U'▶', '>', '>'},  {U'○', 'o', 'o'},
        {U'░', U'░', ':'},
    };
    if (character < 0x80 || charset == CHARSET_UNICODE)
        return character;
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        if (twins[i][0] == character)
            return twins[i][charset];
    const bool braille = character >= 0x2800 && character <= 0x28ff;
    return braille ? ':' : charset == CHARSET_ASCII ? '?' : character;
}

uint32_t glyph_in_one_cell(enum charset charset, uint32_t character)
{
    const uint32_t glyph = glyph_in(charset, character);
    return character_fills_one_cell(glyph) ? glyph : '?';
}

static const struct term graph_terms[GRAPH_STYLE_COUNT] = {
    [GRAPH_AUTO] = {"auto", "the best that the terminal and locale allow"},
    [GRAPH_BRAILLE] = {"braille", "2 by 4 dots in a cell"},
    [GRAPH_BLOCK] = {"block", "for fonts without braille"},
    [GRAPH_ASCII] = {"ascii", "for any terminal"},
};
const struct vocabulary graph_styles = VOCABULARY(graph_terms);
