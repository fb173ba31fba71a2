#include "engine/os/unicode.h"

#include <iconv.h>
#include <wchar.h>

int64_t utf16_to_utf8(char *from, size_t size_bytes, char *to)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return -1;
    const char *start = to;
    size_t room = 2 * size_bytes;
    const bool whole = iconv(converter, &from, &size_bytes, &to, &room) != (size_t)-1;
    iconv_close(converter);
    return whole ? to - start : -1;
}

bool character_fills_one_cell(uint32_t character)
{
    return wcwidth((wchar_t)character) == 1;
}
