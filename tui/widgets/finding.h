/* One finding, as lines of a sheet. */
#pragma once

#include "engine/doctor/doctor.h"
#include "tui/widgets/sheet.h"

/* `place` says what it is about, and may be empty. */
void finding_write(struct sheet *sheet, const struct finding *finding, const char *place);
int severity_role(enum severity severity);
const char *severity_sign(enum severity severity);
