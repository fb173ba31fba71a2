#include "tui/widgets/output_tail.h"

#include <string.h>

enum { TAIL_BYTES = 8192, TAIL_ROWS_MAX = 64, LINE_BYTES = 512 };

/* Returns what follows an escape sequence. */
static const char *after_escape(const char *text)
{
    if (text[1] == ']')
        return text + 1 + strcspn(text + 1, "\a\033\n");
    if (text[1] != '[')
        return text + 1 + (text[1] != '\0');
    text += 2 + strspn(text + 2, "0123456789;:?<=> ");
    return text + (*text != '\0');
}

/* Colours are dropped, and of a line that is redrawn after a carriage return, as a progress bar is,
 * only the last state is kept. Returns the number of lines, of which the last few are in `lines`.
 */
static size_t split_lines(const char *text, char lines[static TAIL_ROWS_MAX][LINE_BYTES])
{
    size_t count = 0;
    size_t length = 0;
    while (*text) {
        if (*text == '\033') {
            text = after_escape(text);
            continue;
        }
        const char byte = *text++;
        char *line = lines[count % TAIL_ROWS_MAX];
        if (byte == '\n') {
            lines[++count % TAIL_ROWS_MAX][0] = '\0';
            length = 0;
        } else if (byte == '\r') {
            length = 0;
        } else if (byte != '\a' && length + 1 < LINE_BYTES) {
            line[length++] = (char)(byte == '\t' ? ' ' : byte);
            line[length] = '\0';
        }
    }
    return count + (lines[count % TAIL_ROWS_MAX][0] != '\0');
}

void output_tail_draw(struct canvas *canvas, struct rect area,
                      const struct program_terminal *terminal)
{
    const struct rect inside = rect_inset(canvas_box(canvas, area, ROLE_BORDER), 1, 0);
    struct pen pen = pen_on_border(canvas, area, 0);
    pen_put(&pen, ROLE_TITLE + BOLD, " Output ");
    pen_put_right(&pen, ROLE_DIM, " q shows all of it, and lets you type ");
    char bytes[TAIL_BYTES + 1] = "";
    char lines[TAIL_ROWS_MAX][LINE_BYTES] = {""};
    const size_t size_bytes = MIN(terminal->output_bytes, TAIL_BYTES);
    for (size_t i = 0; i < size_bytes; i++) {
        const char byte = terminal->output[terminal->output_bytes - size_bytes + i];
        bytes[i] = (char)(byte ? byte : '?');
    }
    const size_t count = split_lines(bytes, lines);
    const size_t shown = MIN(count, (size_t)CLAMP(inside.height, 0, TAIL_ROWS_MAX - 1));
    for (size_t row = 0; row < shown; row++) {
        char line[LINE_BYTES];
        text_copy(line, sizeof line, lines[(count - shown + row) % TAIL_ROWS_MAX]);
        pen = pen_at(canvas, inside, (int)row);
        pen_prose(&pen, ROLE_TEXT, line);
    }
}
