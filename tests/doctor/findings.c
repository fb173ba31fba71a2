#include "tests/doctor/findings.h"

#include "engine/doctor/doctor.h"
#include "engine/formats/text_file.h"
#include "engine/import/import.h"

struct label finding_ids(const struct diagnosis *diagnosis, enum severity severity)
{
    struct label ids = {""};
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        if (diagnosis->findings[i].severity == severity)
            text_join(ids.text, sizeof ids.text, " ", diagnosis->findings[i].id);
    return ids;
}

const struct finding *finding_named(const struct diagnosis *diagnosis, const char *id)
{
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        if (strcmp(diagnosis->findings[i].id, id) == 0)
            return &diagnosis->findings[i];
    fail_msg("no finding %s in: %s", id, diagnosis->verdict);
    abort();
}

struct diagnosis judged(const struct model *model, struct expectations expected)
{
    struct diagnosis diagnosis;
    doctor_judge(&(struct named_model){NULL, model}, 1, &expected, &diagnosis);
    return diagnosis;
}

struct runs runs_of(const char *text)
{
    struct runs runs = {0};
    struct fault fault = {FAULT_NONE};
    if (!import_bytes(&runs, text, strlen(text), "paste", &fault))
        fail_msg("%s", fault.cause);
    return runs;
}

char *source_text(const char *path)
{
    char whole[1024];
    struct fault fault = {FAULT_NONE};
    text_format(whole, sizeof whole, "%s/%s", getenv("BWSCOPE_SOURCE"), path);
    char *text = text_file_read(whole, &fault);
    if (!text)
        fail_msg("%s", fault.cause);
    return text;
}
