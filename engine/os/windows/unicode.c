#include "engine/os/unicode.h"

#include "engine/os/windows/system.h"

struct wide wide_from(const char *utf8)
{
    struct wide wide;
    if (!MultiByteToWideChar(CP_UTF8, 0, utf8, -1, wide.text, COUNT_OF(wide.text)))
        wide.text[0] = L'\0';
    return wide;
}

void wide_to_utf8(const wchar_t *text, char *to, size_t capacity)
{
    if (!WideCharToMultiByte(CP_UTF8, 0, text, -1, to, (int)capacity, NULL, NULL))
        to[0] = '\0';
}

int64_t utf16_to_utf8(char *from, size_t size_bytes, char *to)
{
    wchar_t *units = (wchar_t *)from;
    const int count = (int)(size_bytes / 2);
    for (int i = count - 1; i > 0 && units[0] != 0xfeff; i--)
        units[i] = __builtin_bswap16(units[i]);
    units[0] = 0xfeff;
    const int length =
        WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, units, count, to, 4 * count, NULL, NULL);
    return length > 0 && size_bytes % 2 == 0 ? length : -1;
}

bool character_fills_one_cell(uint32_t character)
{
    /* Windows calls some arrows, lines and blocks full-width, which consoles draw in one cell. */
    if ((character >= ' ' && character < 0x7f) || (character >= 0x2010 && character <= 0x2027) ||
        (character >= 0x2190 && character <= 0x22ff) ||
        (character >= 0x2500 && character <= 0x25fc) || character == U'✓' || character == U'✗' ||
        (character >= 0x2800 && character <= 0x28ff))
        return true;
    /* East Asian scripts and emoji lie above these, and the marks that combine are told by Windows.
     */
    const bool is_narrow =
        (character >= 0xa0 && character < 0x1100) || (character >= 0x1e00 && character < 0x2000);
    WORD type = 0;
    return is_narrow && GetStringTypeW(CT_CTYPE3, &(wchar_t){(wchar_t)character}, 1, &type) &&
           (type & (C3_NONSPACING | C3_ALPHA)) != C3_NONSPACING;
}
