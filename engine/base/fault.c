#include "engine/base/fault.h"

#include <inttypes.h>
#include <string.h>

static const struct term terms[FAULT_KIND_COUNT] = {
    [FAULT_NONE] = {"none", NULL},
    [FAULT_INPUT] = {"input", NULL},
    [FAULT_NO_DRIVER] = {"no-driver", NULL},
    [FAULT_OLD_DRIVER] = {"old-driver", NULL},
    [FAULT_NO_DEVICE] = {"no-device", NULL},
    [FAULT_UNUSABLE] = {"unusable", NULL},
    [FAULT_NEARLY_FULL] = {"nearly-full", NULL},
    [FAULT_NO_ROOM] = {"no-room", NULL},
    [FAULT_UNSUPPORTED] = {"unsupported", NULL},
    [FAULT_CORRUPT] = {"corrupt", NULL},
    [FAULT_LOST] = {"lost", NULL},
    [FAULT_HUNG] = {"hung", NULL},
};
const struct vocabulary fault_kinds = VOCABULARY(terms);

const struct fault fault_hung = {
    FAULT_HUNG, "a call to the driver has not returned",
    "Look for the driver's Xid errors in the system's log; the GPU may need a reset."};

const struct fault fault_no_thread = {FAULT_UNUSABLE, "could not start a thread",
                                      "Raise this process's limits."};

bool fault_set(struct fault *fault, enum fault_kind kind, const char *next_step, const char *format,
               ...)
{
    FORMAT_INTO(fault->cause, sizeof fault->cause, format);
    fault->kind = kind;
    text_copy(fault->next_step, sizeof fault->next_step, next_step ? next_step : "");
    return false;
}

bool fault_locate(struct fault *fault, const char *file, int64_t line)
{
    const struct label number = label(":%" PRId64, line);
    const size_t length = strlen(file) + strlen(number.text) + strlen(": ") + strlen(fault->cause);
    text_format(fault->cause, sizeof fault->cause, "%s%s: %s",
                length < sizeof fault->cause ? file : text_path_end(file).text,
                line ? number.text : "", fault->cause);
    return false;
}

bool fault_is_refusal(const struct fault *fault)
{
    return fault->kind == FAULT_NO_ROOM || fault->kind == FAULT_UNSUPPORTED;
}
