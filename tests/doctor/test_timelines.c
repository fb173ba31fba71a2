/* The analysis on timelines from an H100, and on random ones. */
#include "engine/base/random.h"
#include "tests/doctor/traced_rig.h"

/* The files have no stacks, so each kind of call or copy and each size is a line of its own. */
static int line_for(const char *what, uint64_t bytes)
{
    static struct label kinds[80];
    const struct label kind = label("%s %llu", what, (unsigned long long)bytes);
    int line = 0;
    while (kinds[line].text[0] && strcmp(kinds[line].text, kind.text) != 0)
        line++;
    kinds[line] = kind;
    return 1 + line;
}

struct row {
    char what[32];
    struct wire_span span;
};

static struct row parse_row(char *text)
{
    struct row row = {""};
    text_copy(row.what, sizeof row.what, strsep(&text, ","));
    row.span.thread = strtoul(text, &text, 10);
    row.span.start_ns = 50 * MS + strtoll(text + 1, &text, 10);
    row.span.end_ns = 50 * MS + strtoll(text + 1, &text, 10);
    row.span.bytes = strtoull(text + 1, &text, 10);
    row.span.correlation = strtoul(text + 1, &text, 10);
    row.span.kind = strstr(row.what, "Synchronize") ? WIRE_WAIT_CALL : WIRE_COPY;
    if (text_after(row.what, "cuMemcpy") || text_after(row.what, "cuGraph"))
        row.span.kind = text_after(row.what, "cuGraph") ? WIRE_GRAPH_CALL : WIRE_COPY_CALL;
    if (text_after(row.what, "kernel"))
        row.span.kind = WIRE_KERNEL;
    if (row.span.kind == WIRE_COPY) {
        row.span.direction = text_after(row.what, "h2d")   ? WIRE_H2D
                             : text_after(row.what, "d2h") ? WIRE_D2H
                                                           : WIRE_D2D;
        row.span.memory = strstr(row.what, "pinned")     ? WIRE_PINNED
                          : strstr(row.what, "pageable") ? WIRE_PAGEABLE
                                                         : WIRE_NOT_HOST;
    }
    return row;
}

static int by_start(const void *first, const void *second)
{
    const uint64_t a = ((const struct row *)first)->span.start_ns;
    const uint64_t b = ((const struct row *)second)->span.start_ns;
    return (a > b) - (a < b);
}

static void add_timeline(struct traced *traced, const char *name)
{
    static struct row rows[20000];
    char *whole = strdup(
        assert_run(0, "",
                   "gzip -dc \"$BWSCOPE_SOURCE/tests/doctor/timelines/%s.csv.gz\" | tail -n +2",
                   name)
            .out);
    char *rest = whole;
    size_t count = 0;
    for (char *line; (line = strsep(&rest, "\n")) && line[0];)
        rows[count++] = parse_row(line);
    free(whole);
    qsort(rows, count, sizeof *rows, by_start);
    for (struct row *row = rows; row < rows + count; row++) {
        uint64_t bytes = 0;
        for (size_t i = 0; row->span.kind == WIRE_COPY_CALL && i < count; i++)
            bytes +=
                rows[i].span.kind == WIRE_COPY && rows[i].span.correlation == row->span.correlation
                    ? rows[i].span.bytes
                    : 0;
        const int line = row->span.kind < WIRE_COPY ? line_for(row->what, bytes) : 0;
        traced_add(traced, line,
                   (struct wire_span){.kind = WIRE_SAMPLE, .start_ns = 1, .end_ns = 1});
        analysis_add(traced->analysis, &row->span, &(struct origin){line, 1, 1 + 2 * line});
        traced->cpu_ns = MAX(traced->cpu_ns, (int64_t)row->span.end_ns);
    }
}

/* Each real gain was timed with the program mended. */
static void real_timelines_give_their_real_gains(void **state)
{
    static const struct {
        const char *name, *found;
        double step_ms, gain_percent;
    } cases[] = {
        {"dl-naive", "pageable-copies", 64, 28},
        {"dl-pinnb", "waits", 47, 15},
        {"misc-sync", "waits", 47, 9},
        {"graph-ingraph", "heavy-copies", 3.1, 93},
        {"misc-thread", "pageable-copies", 78, 39},
        {"misc-threadlate", "copies-fine", 80, NAN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct traced *traced = traced_create();
        add_timeline(traced, cases[i].name);
        assert_contains(traced_end(traced, 0), cases[i].found);
        const struct finding *first = &traced->diagnosis.findings[0];
        assert_string_equal(first->id, cases[i].found);
        assert_near(traced->summary->loop->phase.step_ns, cases[i].step_ms * MS, 8);
        if (!isnan(cases[i].gain_percent))
            assert_float_equal(first->gain_percent, cases[i].gain_percent, 8);
        traced_destroy(traced);
    }
}

static void act_at_random(struct traced *traced, uint64_t choice, int64_t jitter_ns,
                          uint64_t *bytes)
{
    const int line = 1 + (int)((choice >> 8U) % 99);
    const int64_t duration_ns = (int64_t)(choice >> 20U) % (8 * MS) + jitter_ns;
    const uint64_t size_bytes = UINT64_C(1) << (choice >> 44U) % 27;
    traced->thread = 1 + (choice >> 52U) % 8 / 6;
    /* A second thread's call overlaps what the first has just done. */
    if (traced->thread == 2)
        traced->cpu_ns -= MIN(duration_ns, jitter_ns);
    if (choice % 8 < 2) {
        traced_kernel(traced, duration_ns);
    } else if (choice % 8 < 4) {
        traced_cpu(traced, line, duration_ns);
    } else if (choice % 8 < 7) {
        traced_copy(traced, line, WIRE_H2D + choice % 8 % 2, WIRE_PINNED + (choice >> 4U) % 2,
                    size_bytes, 1);
        *bytes += size_bytes;
    } else {
        traced_call(traced, line, WIRE_WAIT_CALL + (choice >> 4U) % 3, duration_ns / 4);
    }
}

static void assert_parts_fit(const struct traced_phase *phase)
{
    int64_t idle_ns = 0;
    for (size_t i = 0; i < phase->share_count; i++)
        idle_ns += share_idle_ns(&phase->shares[i]);
    assert_in_range(idle_ns, 0, phase->phase.idle_ns);
    assert_in_range(phase->phase.idle_ns, 0, phase->phase.observed_ns);
    assert_in_range(phase->phase.observed_ns, 0, phase->phase.elapsed_ns);
    for (int track = 0; phase->step && track < TRACK_COUNT; track++)
        for (int i = 0; i < phase->step->counts[track]; i++) {
            const struct step_piece *piece = &phase->step->pieces[track][i];
            assert_in_range(piece->start_ns + piece->length_ns, 0, phase->step->elapsed_ns);
            assert_in_range(piece->filled_ns, 1, piece->length_ns);
        }
}

static void the_shares_of_a_phase_add_up_to_no_more_than_the_phase(void **state)
{
    for (uint64_t seed = 1; seed <= 60; seed++) {
        struct traced *traced = traced_create();
        uint64_t random = seed;
        uint64_t bytes = 0;
        for (int loop = 0; loop < 4; loop++) {
            const uint64_t body = random_next(&random);
            for (uint64_t steps = 1 + random_next(&random) % 150; steps > 0; steps--) {
                uint64_t same = body;
                for (uint64_t act = 0; act < 2 + body % 12; act++)
                    act_at_random(traced, random_next(&same), (int64_t)(random_next(&random) % MS),
                                  &bytes);
                if (seed % 2 && random_next(&random) % 20 == 0)
                    traced_switch_records(traced, traced->records_are_off);
                traced_flush(traced);
            }
        }
        traced_end(traced, 0);
        const struct trace *trace = traced->model.trace;
        int64_t elapsed_ns = 0;
        for (size_t i = 0; i < PHASE_MAX && trace->phases[i]; i++) {
            assert_parts_fit(trace->phases[i]);
            elapsed_ns += trace->phases[i]->phase.elapsed_ns;
        }
        assert_in_range(elapsed_ns, 1, traced->cpu_ns + MS);
        for (size_t i = 0; i < trace->site_count; i++)
            bytes -= trace->sites[i].sums.bytes;
        assert_int_equal(bytes, 0);
        for (size_t i = 0; i < traced->diagnosis.finding_count; i++)
            assert_false(traced->diagnosis.findings[i].gain_percent > 100);
        traced_destroy(traced);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_timelines_give_their_real_gains),
        cmocka_unit_test(the_shares_of_a_phase_add_up_to_no_more_than_the_phase),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
