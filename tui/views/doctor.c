#include "engine/doctor/glance.h"
#include "engine/doctor/subject.h"
#include "engine/experiments/doctor_steps.h"
#include "tui/views/view.h"
#include "tui/widgets/finding.h"
#include "tui/widgets/gauge.h"
#include "tui/widgets/path_diagram.h"

#include <math.h>
#include <stdlib.h>

enum { SIDE_BY_SIDE_COLUMNS = 170, SIDE_COLUMNS = 84, GAUGE_MAX_COLUMNS = 60 };

static void write_steps(struct sheet *sheet, enum doctor_step now)
{
    static const struct look {
        const char *sign;
        int sign_role, style;
    } done = {"✓", ROLE_GOOD, ROLE_TEXT}, current = {"▶", ROLE_MARKER, ROLE_TITLE + BOLD},
      waiting = {"○", ROLE_BORDER, ROLE_DIM};
    for (int step = 0; step < DOCTOR_DONE; step++) {
        struct pen pen = sheet_line(sheet);
        const struct look *look = step == (int)now ? &current : &waiting;
        if (step < (int)now)
            look = &done;
        pen_put(&pen, look->sign_role + BOLD, "%s ", look->sign);
        pen_prose(&pen, look->style, doctor_step_names[step]);
    }
}

static void write_range(struct sheet *sheet, const struct app *app, const struct subject *subject,
                        enum direction direction, double top)
{
    const double due = glance_due_gb_per_s(subject->model, subject->index, direction);
    const double ceiling = due > gpu_ceiling_gb_per_s(subject->gpu, direction)
                               ? due
                               : link_ceiling_gb_per_s(subject->path);
    const double rate = subject->pinned.gb_per_s[direction];
    struct pen pen = sheet_line(sheet);
    pen_put(&pen, ROLE_TEXT, "%-7s",
            direction == DIRECTION_H2D ? label("GPU %d", subject->index).text : "");
    pen_put(&pen, (int)role_of(ramp_of(direction), 1) + BOLD, "%s", direction_title(direction));
    if (isnan(rate)) {
        pen_put(&pen, ROLE_DIM, "  not judged");
        return;
    }
    pen_put(&pen, (rate < normal_least_gb_per_s(ceiling) ? ROLE_BAD : ROLE_TITLE) + BOLD, "%11s  ",
            format_rate(rate, app->unit).text);
    const struct label range = label(
        "  normal: %s to %s", format_rate_number(normal_least_gb_per_s(ceiling), app->unit).text,
        format_rate_number(NORMAL_SHARE_MAX * ceiling, app->unit).text);
    gauge_against_range(
        &pen, MIN(pen_room(&pen) - text_length("  normal: 00.0 to 00.0  "), GAUGE_MAX_COLUMNS),
        rate / top, normal_least_gb_per_s(ceiling) / top, NORMAL_SHARE_MAX * ceiling / top,
        ramp_of(direction));
    if (!isnan(ceiling))
        pen_put(&pen, ROLE_DIM, "%s", range.text);
}

/* Each GPU's pinned rates on one scale, and the path of the first GPU with a problem. */
static void write_evidence(struct sheet *sheet, const struct app *app,
                           const struct diagnosis *diagnosis)
{
    const struct named_model source = {NULL, &app->feed.model};
    const struct expectations expected = {.unit = app->unit};
    size_t count = 0;
    struct subject *subjects = subjects_create(&source, 1, &expected, &count);
    double top = 0;
    FOR_EACH (const struct subject, one, subjects, count)
        top = fmax(top, fmax(rates_faster(one->pinned),
                             glance_due_gb_per_s(one->model, one->index, DIRECTION_H2D)));
    const bool troubled = diagnosis->severity == SEVERITY_PROBLEM && diagnosis->findings[0].gpus;
    path_diagram_write(sheet, app,
                       troubled ? bit_next(diagnosis->findings[0].gpus, 0) : app->settings.gpu);
    sheet_line(sheet);
    FOR_EACH (const struct subject, one, subjects, count)
        FOR_EACH_BIT (direction, DIRECTIONS_HOST)
            write_range(sheet, app, one, (enum direction)direction, top);
    free(subjects);
}

static void write_findings(struct sheet *sheet, const struct model *model,
                           const struct diagnosis *diagnosis, bool problems)
{
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        if ((finding->severity == SEVERITY_PROBLEM) != problems)
            continue;
        sheet_line(sheet);
        finding_write(sheet, finding,
                      finding_place(finding, &(struct named_model){NULL, model}, 1).text);
    }
    if (!problems && diagnosis->unchecked_count)
        sheet_line(sheet);
    for (size_t i = 0; !problems && i < diagnosis->unchecked_count; i++)
        sheet_paragraph(sheet, 13, i == 0 ? "Not checked" : "", ROLE_DIM,
                        diagnosis->unchecked[i].text);
}

/* No verdict is given until the run is done, since one on partial results could change. */
static void draw_progress(struct canvas *canvas, const struct app *app, struct rect body)
{
    const struct progress *progress = &app->feed.model.progress;
    struct sheet sheet = sheet_open(canvas, body, "Is this normal?", 0);
    sheet.inside = rect_inset(sheet.inside, MAX((sheet.inside.width - 44) / 2, 0),
                              MAX((sheet.inside.height - DOCTOR_DONE - 2) / 2, 0));
    write_steps(&sheet, doctor_step_of(&app->feed.model));
    sheet_line(&sheet);
    struct pen pen = sheet_line(&sheet);
    gauge_bar(&pen, sheet.inside.width,
              progress->pass == 0 ? 0.1 : 0.3 + 0.7 * progress->stage / MAX(progress->stages, 1),
              RAMP_H2D);
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    const struct model *model = &app->feed.model;
    if (!model->progress.done && model->settings.experiment == EXPERIMENT_DOCTOR) {
        draw_progress(canvas, app, body);
        return 0;
    }
    struct diagnosis diagnosis = {0};
    doctor_judge(&(struct named_model){NULL, model}, 1, &(struct expectations){.unit = app->unit},
                 &diagnosis);
    const bool side_by_side = body.width >= SIDE_BY_SIDE_COLUMNS;
    int hidden = 0;
    if (side_by_side) {
        struct sheet side =
            sheet_open(canvas, rect_take_right(&body, SIDE_COLUMNS), "Pinned copies", app->scroll);
        sheet_line(&side);
        write_evidence(&side, app, &diagnosis);
        sheet_line(&side);
        if (model->settings.experiment == EXPERIMENT_DOCTOR)
            write_steps(&side, DOCTOR_DONE);
        hidden = sheet_close(&side);
    }
    struct sheet sheet = sheet_open(canvas, body, "Is this normal?", app->scroll);
    sheet_paragraph(&sheet, 0, "",
                    (diagnosis.severity == SEVERITY_PROBLEM ? ROLE_BAD
                     : diagnosis.healthy                    ? ROLE_GOOD
                                                            : ROLE_TITLE) +
                        BOLD,
                    diagnosis.verdict);
    write_findings(&sheet, model, &diagnosis, true);
    if (!side_by_side) {
        sheet_line(&sheet);
        write_evidence(&sheet, app, &diagnosis);
    }
    write_findings(&sheet, model, &diagnosis, false);
    diagnosis_finish(&diagnosis);
    const int below = sheet_close(&sheet);
    return MAX(hidden, below);
}

const struct view doctor_view = {
    .title = "Doctor",
    .draw = draw,
    .guide = "Doctor listens for other programs, measures each GPU, and compares what it finds "
             "with what the hardware should give. The green part of each bar is the normal range. "
             "A problem is something to mend, and a note is only worth knowing.",
    .hints = {{"↑ ↓", "scroll", "Down"}, {"Ctrl-R", "examine again"}},
    .experiment = EXPERIMENT_DOCTOR,
    .settings_keys = "sl",
    .needs_gpu = true,
};
