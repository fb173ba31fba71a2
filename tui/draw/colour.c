#include "tui/draw/colour.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int channel(int32_t colour, int index)
{
    return (int)((uint32_t)colour >> (unsigned)(16 - 8 * index) & 0xffU);
}

int colour_index_256(int32_t colour)
{
    const int mean = (channel(colour, 0) + channel(colour, 1) + channel(colour, 2)) / 3;
    const int grey = CLAMP((mean - 3) / 10, 0, 23);
    int cube = 0;
    int cube_error = 0;
    int grey_error = 0;
    for (int i = 0; i < 3; i++) {
        const int value = channel(colour, i);
        const int level = value < 115 ? value >= 48 : (value - 35) / 40;
        const int from_cube = value - (level ? 55 + 40 * level : 0);
        const int from_grey = value - (8 + 10 * grey);
        cube = 6 * cube + level;
        cube_error += from_cube * from_cube;
        grey_error += from_grey * from_grey;
    }
    return grey_error < cube_error ? 232 + grey : 16 + cube;
}

/* Whether the colours run straight from the first to the last, with no third hue between. */
static bool is_straight(const int32_t *colours, int count)
{
    const int middle = count / 2;
    const int32_t mixed = colour_mix(colours[0], colours[count - 1], (double)middle / (count - 1));
    for (int i = 0; i < 3; i++)
        if (abs(channel(colours[middle], i) - channel(mixed, i)) > 24)
            return false;
    return true;
}

void colour_ramp_256(const int32_t *colours, int count, int *indexes)
{
    enum { CUBE = 16, GREYS = 232 };
    static const int weights[3] = {36, 6, 1};
    for (int step = 0; step < count; step++)
        indexes[step] = colour_index_256(colours[step]);
    const int first = indexes[0];
    const int last = indexes[count - 1];
    if (first >= GREYS || last >= GREYS || !is_straight(colours, count))
        return;
    int strongest = 0;
    for (int i = 1; i < 3; i++)
        if (channel(colours[count / 2], i) > channel(colours[count / 2], strongest))
            strongest = i;
    /* The strongest channel is rounded up and the others down, so that it stays the strongest. */
    for (int step = 1; step < count - 1; step++) {
        indexes[step] = CUBE;
        for (int i = 0; i < 3; i++) {
            const int from = (first - CUBE) / weights[i] % 6;
            const int to = (last - CUBE) / weights[i] % 6;
            const double level = from + (to - from) * (double)step / (count - 1);
            indexes[step] += weights[i] * (int)floor(level + (i == strongest ? 0.8 : 0.3));
        }
    }
}

bool colour_parse(const char *text, int32_t *colour, struct fault *fault)
{
    const size_t digits = text[0] == '#' ? strspn(text + 1, "0123456789abcdefABCDEF") : 0;
    *colour = COLOUR_DEFAULT;
    if ((digits == 2 || digits == 6) && !text[1 + digits]) {
        *colour = (int32_t)strtol(text + 1, NULL, 16) * (digits == 2 ? 0x010101 : 1);
        return true;
    }
    int parts = 0;
    int32_t mixed = 0;
    const char *at = text;
    for (char *end = NULL; parts < 3; parts++, at = end) {
        const long value = strtol(at, &end, 10);
        if (end == at || value < 0 || value > 255)
            break;
        mixed = mixed * 256 + (int32_t)value;
    }
    if (parts == 3 && !*at)
        *colour = mixed;
    return !text[0] || *colour != COLOUR_DEFAULT ||
           fault_input(fault, "'%.40s' is not a colour: write #RRGGBB, #GG or \"R G B\"", text);
}

int32_t colour_mix(int32_t from, int32_t to, double share)
{
    int32_t colour = 0;
    for (int i = 0; i < 3; i++)
        colour =
            colour * 256 + (int32_t)(channel(from, i) * (1 - share) + channel(to, i) * share + 0.5);
    return colour;
}
