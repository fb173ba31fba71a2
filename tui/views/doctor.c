#include "engine/doctor/doctor.h"
#include "tui/views/view.h"
#include "tui/widgets/finding.h"
#include "tui/widgets/gauge.h"
#include "tui/widgets/sheet.h"

static void write_diagnosis(struct sheet *sheet, const struct model *model, enum rate_unit unit)
{
    struct diagnosis diagnosis = {0};
    const struct named_model source = {NULL, model};
    doctor_judge(&source, 1, &(struct expectations){.unit = unit}, &diagnosis);
    sheet_paragraph(sheet, 0, "",
                    (diagnosis.severity == SEVERITY_PROBLEM ? ROLE_BAD : ROLE_TITLE) + BOLD,
                    diagnosis.verdict);
    for (size_t i = 0; i < diagnosis.finding_count; i++) {
        sheet_line(sheet);
        finding_write(sheet, &diagnosis.findings[i],
                      finding_place(&diagnosis.findings[i], &source, 1).text);
    }
    if (diagnosis.unchecked_count)
        sheet_line(sheet);
    for (size_t i = 0; i < diagnosis.unchecked_count; i++)
        sheet_paragraph(sheet, 13, i == 0 ? "Not checked" : "", ROLE_DIM,
                        diagnosis.unchecked[i].text);
    diagnosis_finish(&diagnosis);
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    const struct model *model = &app->feed.model;
    const struct progress *progress = &model->progress;
    struct sheet sheet = sheet_open(canvas, body, "Is this normal?", app->scroll);
    if (progress->done || model->settings.experiment != EXPERIMENT_DOCTOR) {
        write_diagnosis(&sheet, model, app->unit);
        return sheet_close(&sheet);
    }
    /* Show only progress until the run is done, since a verdict on partial results could change. */
    struct rect middle = rect_inset(sheet.inside, MAX((sheet.inside.width - 44) / 2, 0),
                                    MAX(sheet.inside.height / 2 - 1, 0));
    struct pen pen = pen_at(canvas, middle, 0);
    pen_prose(&pen, ROLE_TEXT,
              progress->pass == 0 ? "Listening for other load…"
                                  : "Measuring the link, memory and latency…");
    pen = pen_at(canvas, middle, 1);
    gauge_bar(&pen, middle.width,
              progress->pass == 0 ? 0.1 : 0.3 + 0.7 * progress->stage / MAX(progress->stages, 1),
              RAMP_H2D);
    return 0;
}

const struct view doctor_view = {
    .title = "Doctor",
    .draw = draw,
    .guide = "Doctor listens for other programs, measures each GPU, and compares what it finds "
             "with what the hardware should give. The green part of each bar is the normal range. "
             "A problem is something to mend, and a note is only worth knowing.",
    .hints = {{"↑ ↓", "scroll", "Down"}, {"Ctrl-R", "examine again"}},
    .measures = true,
    .experiment = EXPERIMENT_DOCTOR,
    .settings_keys = "sl",
    .needs_gpu = true,
};
