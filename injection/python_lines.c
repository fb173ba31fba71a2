#include "injection/python_lines.h"

enum { NO_LINE = -128, FIRST_ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14 };

/* Each pair of bytes says how far the next change is, and by how many lines. */
static int in_pairs_to_changes(const uint8_t *table, size_t size_bytes, int position)
{
    int lines = 0;
    for (size_t i = 0; i + 1 < size_bytes && (position -= table[i]) >= 0; i += 2)
        lines += (int8_t)table[i + 1];
    return lines;
}

/* Each pair gives a range's length, and its line against the one before. */
static int in_pairs_of_ranges(const uint8_t *table, size_t size_bytes, int position)
{
    int lines = 0;
    for (size_t i = 0; i + 1 < size_bytes && position >= 0; position -= table[i], i += 2)
        lines += (int8_t)table[i + 1] == NO_LINE ? 0 : (int8_t)table[i + 1];
    return lines;
}

/* Six bits come in each byte, the lowest first, and the lowest of all is the sign. */
static int signed_number(const uint8_t *at, const uint8_t *end)
{
    unsigned value = 0;
    for (unsigned shift = 0; at < end && shift < 24; shift += 6) {
        value |= (*at & 63U) << shift;
        if (!(*at++ & 64U))
            break;
    }
    return value & 1U ? -(int)(value >> 1U) : (int)(value >> 1U);
}

/* Only an entry's first byte has its top bit set. It holds the entry's form and its length. */
static int in_locations(const uint8_t *table, size_t size_bytes, int position)
{
    unsigned lines = 0;
    for (const uint8_t *at = table; at < table + size_bytes && position >= 0; at++) {
        const unsigned form = *at >> 3U & 15U;
        if (!(*at & 128U))
            continue;
        if (form == NO_COLUMNS || form == LONG_FORM)
            lines += (unsigned)signed_number(at + 1, table + size_bytes);
        else if (form >= FIRST_ONE_LINE && form < NO_COLUMNS)
            lines += form - FIRST_ONE_LINE;
        position -= 2 * (int)((*at & 7U) + 1);
    }
    return (int)lines;
}

int python_lines_after(int minor, const uint8_t *table, size_t size_bytes, int position)
{
    if (minor < 10)
        return in_pairs_to_changes(table, size_bytes, position);
    return minor == 10 ? in_pairs_of_ranges(table, size_bytes, position)
                       : in_locations(table, size_bytes, position);
}
