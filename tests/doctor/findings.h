/* What the tests of doctor and compare share. */
#pragma once

#include "engine/doctor/doctor.h"
#include "engine/import/import.h"
#include "engine/import/runs.h"
#include "tests/support/rig.h"

/* The ids of one severity, in order and with a space between them. */
struct label finding_ids(const struct diagnosis *diagnosis, enum severity severity);
/* The first with that id; the test fails if there is none. */
const struct finding *finding_named(const struct diagnosis *diagnosis, const char *id);
struct diagnosis judged(const struct model *model, struct expectations expected);

/* The runs in a text that must be readable. */
struct runs runs_of(const char *text);
/* A file under the source tree. The caller frees it. */
char *source_text(const char *path);
