#include "tui/widgets/finding.h"

static const struct {
    const char *sign;
    int role;
} looks[SEVERITY_COUNT] = {[SEVERITY_OK] = {"✓", ROLE_GOOD},
                           [SEVERITY_NOTE] = {"●", ROLE_WARNING},
                           [SEVERITY_PROBLEM] = {"✗", ROLE_BAD}};

int severity_role(enum severity severity)
{
    return looks[severity].role;
}

const char *severity_sign(enum severity severity)
{
    return looks[severity].sign;
}

void finding_write(struct sheet *sheet, const struct finding *finding, const char *place)
{
    enum { INDENT = 13 };
    struct pen pen = sheet_line(sheet);
    const int role = looks[finding->severity].role;
    pen_put(&pen, role + BOLD, "%s %-*s", looks[finding->severity].sign, INDENT - 2,
            NAME_OF(severities, finding->severity));
    if (place[0])
        pen_put(&pen, ROLE_TITLE + BOLD, "%s: ", place);
    pen_prose(&pen, ROLE_TITLE + BOLD, finding->title);
    pen_put(&pen, ROLE_DIM, "  %s", finding->id);
    sheet_paragraph(sheet, INDENT, "  evidence", ROLE_TEXT, finding->evidence);
    sheet_paragraph(sheet, INDENT, "  expected", ROLE_TEXT, finding->expected);
    sheet_paragraph(sheet, INDENT, "  next step", ROLE_TITLE, finding->advice);
}
