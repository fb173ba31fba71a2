#include "engine/trace/reports.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

/* No count, size or time in one report comes near this. */
#define FIGURE_MAX (UINT64_C(1) << 56U)

_Static_assert(WIRE_NO_CUPTI == BIT(TROUBLE_NO_CUPTI) &&
                   WIRE_OTHER_PROFILER == BIT(TROUBLE_OTHER_PROFILER) &&
                   WIRE_CUPTI_REFUSED == BIT(TROUBLE_CUPTI_REFUSED) &&
                   WIRE_NO_RECORDS == BIT(TROUBLE_NO_RECORDS) &&
                   WIRE_UNKNOWN_PYTHON == BIT(TROUBLE_UNKNOWN_PYTHON) &&
                   WIRE_STEPPED_ASIDE == BIT(TROUBLE_STEPPED_ASIDE),
               "the set is taken over as it is");

static bool is_sound(const struct wire_message *message, size_t size_bytes)
{
    const size_t head_bytes = offsetof(struct wire_message, rows);
    if (size_bytes < head_bytes || message->magic != WIRE_MAGIC ||
        message->row_count > WIRE_ROWS_MAX ||
        size_bytes != head_bytes + message->row_count * sizeof message->rows[0] ||
        message->troubles >= 2 * WIRE_STEPPED_ASIDE ||
        (message->span_ns | message->dropped) >= FIGURE_MAX)
        return false;
    for (const struct wire_row *row = message->rows; row < message->rows + message->row_count;
         row++)
        if (row->kind >= WIRE_KIND_COUNT || row->memory >= WIRE_MEMORY_COUNT ||
            !memchr(row->site, '\0', sizeof row->site) ||
            (row->count | row->bytes | row->smallest_bytes | row->largest_bytes | row->copy_ns |
             row->blocked_ns | row->waited_ns | row->repeats | row->blocking | row->slow |
             row->slow_ns) >= FIGURE_MAX)
            return false;
    return true;
}

/* A UUID's text starts with "GPU-" or "MIG-", and has four more dashes. */
static int gpu_with(const struct reports *reports, const uint8_t uuid[static WIRE_UUID_BYTES])
{
    struct label digits = {""};
    for (int i = 0; i < WIRE_UUID_BYTES; i++)
        text_append(digits.text, sizeof digits.text, "%s%02x",
                    i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "", uuid[i]);
    for (int gpu = 0; gpu < GPU_MAX; gpu++)
        if (strcmp(reports->uuids[gpu] + strlen("GPU"), digits.text) == 0)
            return gpu;
    return -1;
}

/* A process that has ended leaves its number to the next, so programs that run one after another
 * count as one. Beyond 64 at once, they share numbers. */
static int32_t number_of(struct reports *reports, int32_t pid, struct program *program)
{
    int32_t free_number = -1;
    for (int32_t number = TRACED_PROCESS_MAX - 1; number >= 0; number--) {
        if (reports->pids[number] == pid)
            return number;
        free_number = reports->pids[number] ? free_number : number;
    }
    if (free_number < 0)
        return (int32_t)((uint32_t)pid % TRACED_PROCESS_MAX);
    program->processes += program->processes < INT32_MAX;
    reports->pids[free_number] = pid;
    reports->gone &= ~BIT(free_number);
    return free_number;
}

size_t reports_read(struct reports *reports, const struct wire_message *message, size_t size_bytes,
                    int32_t pid, struct program *program, struct event events[static WIRE_ROWS_MAX])
{
    static const enum direction ways[WIRE_KIND_COUNT] = {DIRECTION_H2D, DIRECTION_D2H,
                                                         DIRECTION_D2D, DIRECTION_PEER};
    static const enum host_memory memories[WIRE_MEMORY_COUNT] = {
        HOST_MEMORY_NONE, HOST_MEMORY_PINNED, HOST_MEMORY_PAGEABLE};
    if (!is_sound(message, size_bytes)) {
        program->troubles |= BIT(TROUBLE_BAD_REPORTS);
        return 0;
    }
    const int32_t number = number_of(reports, pid ? pid : -1, program);
    program->troubles |= message->troubles;
    program->dropped = MIN(program->dropped + message->dropped, FIGURE_MAX);
    if (message->last && message->row_count < WIRE_ROWS_MAX)
        reports->pids[number] = 0;
    for (uint32_t i = 0; i < message->row_count; i++) {
        const struct wire_row *row = &message->rows[i];
        events[i] = (struct event){
            EVENT_CALLS, gpu_with(reports, row->uuid),
            .calls = {"",
                      row->kind == WIRE_PIN    ? CALL_PIN
                      : row->kind == WIRE_WAIT ? CALL_WAIT
                                               : CALL_COPY,
                      ways[row->kind],
                      memories[row->memory],
                      number,
                      (int64_t)message->span_ns,
                      row->smallest_bytes,
                      row->largest_bytes,
                      {row->count, row->bytes, (int64_t)row->copy_ns, (int64_t)row->blocked_ns,
                       (int64_t)row->waited_ns, row->repeats, row->blocking, row->slow,
                       (int64_t)row->slow_ns}}};
        text_copy(events[i].calls.site, sizeof events[i].calls.site, row->site);
    }
    return message->row_count;
}

bool reports_are_awaited(const struct reports *reports)
{
    for (int number = 0; number < TRACED_PROCESS_MAX; number++)
        if (reports->pids[number])
            return true;
    return false;
}

/* A process is forgotten only at the second look, since it may have reported just before the first.
 */
void reports_forget_ended(struct reports *reports, struct program *program)
{
    const uint64_t before = reports->gone;
    reports->gone = 0;
    for (int number = 0; number < TRACED_PROCESS_MAX; number++) {
        if (reports->pids[number] <= 0 || kill(reports->pids[number], 0) == 0 || errno != ESRCH)
            continue;
        if (bit_has(before, number)) {
            reports->pids[number] = 0;
            program->troubles |= BIT(TROUBLE_CUT_SHORT);
        } else {
            reports->gone |= BIT(number);
        }
    }
}
