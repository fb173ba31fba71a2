/* What a traced program sends, as datagrams of one row each. */
#include "engine/trace/reports.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    static struct model model;
    static struct reports reports;
    static struct wire_message message;
    static struct event events[WIRE_ROWS_MAX];
    const size_t datagram_bytes = offsetof(struct wire_message, rows) + sizeof message.rows[0];
    struct event start = {EVENT_PROGRAM, -1, 1, .program = {"job", 1, 0, -1}};
    memset(&reports, 0, sizeof reports);
    model_init(&model, true);
    model_fold(&model, &(struct event){EVENT_SETTINGS, -1, .change.settings = settings_default()});
    model_fold(&model, &start);
    for (size_t at = 0; at < size_bytes; at += datagram_bytes) {
        const size_t length = MIN(size_bytes - at, datagram_bytes);
        memcpy(&message, data + at, length);
        const size_t count =
            reports_read(&reports, &message, length, data[at + length - 1], &start.program, events);
        for (size_t i = 0; i < count; i++) {
            events[i].time_ns = (int64_t)at * NS_PER_MS;
            model_fold(&model, &events[i]);
        }
    }
    model_fold(&model, &start);
    fuzz_use_model(&model);
    model_finish(&model);
    return 0;
}
