#include "tui/widgets/event_log.h"

#include "engine/model/log.h"

void event_log_draw(struct canvas *canvas, const struct app *app, struct rect area)
{
    const struct model *model = &app->feed.model;
    struct rect inside = rect_inset(canvas_box(canvas, area, ROLE_BORDER), 1, 0);
    struct pen pen = pen_on_border(canvas, area, 0);
    pen_put(&pen, ROLE_TITLE + BOLD, " Events ");
    struct log_entry entries[EVENT_LOG_MAX_ROWS];
    const size_t count = log_latest(model, app->cursor_ns < 0 ? NEVER : app->cursor_ns + NS_PER_S,
                                    entries, (size_t)CLAMP(inside.height, 0, EVENT_LOG_MAX_ROWS));
    const int clock_columns = text_length(format_clock(model->now_ns).text);
    for (const struct log_entry *entry = entries; entry < entries + count && inside.height > 0;
         entry++) {
        pen = pen_at(canvas, inside, 0);
        pen_put(&pen, ROLE_DIM, "%*s ", clock_columns, format_clock(entry->time_ns).text);
        if (!entry->is_shift)
            pen_put(&pen, ROLE_MARKER, "· ");
        else if (shift_percent(&entry->shift) < 0)
            pen_put(&pen, ROLE_BAD, "▼ ");
        else
            pen_put(&pen, ROLE_GOOD, "▲ ");
        if (entry->gpu >= 0 && bit_count(model->gpu_set) > 1)
            pen_put(&pen, ROLE_DIM, "GPU %d%s: ", entry->gpu,
                    entry->alike_gpus
                        ? label(" and %d more alike", bit_count(entry->alike_gpus)).text
                        : "");
        const struct rect text = {pen.x, inside.y, pen_room(&pen), MIN(inside.height, 2)};
        const int rows =
            pen_paragraph(canvas, text, entry == entries ? ROLE_TITLE : ROLE_TEXT, entry->text);
        rect_take_top(&inside, MAX(rows, 1));
    }
}
